"""`fpig cluster`: find a table's clusters, describe them, and label its rows."""

import re
import sys
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fpig.cli import fitting, options
from fpig.cli.console import print_frame, progress
from fpig.cli.outputs import check_outputs
from fpig.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from fpig.models.clusterer import FPIG
    from fpig.table.reading import TableFile

IN_MEMORY_BYTES = 64 << 20
_REPORT_ROWS, _REPORT_CELLS = 50_000, 5_000_000


class Objective(StrEnum):
    likelihood = "likelihood"
    sse = "sse"


@options.reads_tables
def cluster(
    file: options.TablePath,
    reading: options.Reading,
    k: Annotated[
        str,
        typer.Option(
            "-k", metavar="N", help="The number of clusters, a range such as 4-8, or auto."
        ),
    ] = "auto",
    output: options.Output = None,
    save: options.Save = None,
    report: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="Write an HTML page about the clusters.")
    ] = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    missing: options.Missing = None,
    weight: options.ColumnWeights = None,
    sample_weight: options.SampleWeight = None,
    objective: Annotated[
        Objective, typer.Option(help="sse minimises squared distances, for complete numbers only.")
    ] = Objective.likelihood,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="The random seed.")
    ] = 0,
    scheduler: options.Scheduler = None,
) -> None:
    """Find and describe the clusters in a table of any length.

    -o writes the input's rows as they are, with a `cluster` column added.

    \b
    Examples:
      fpig cluster customers.csv -o segments.csv --report segments.html
      fpig cluster sales.xlsx -k 4 --ignore notes --weight spend=2 --save sales.fpig
    """
    n_clusters = _parse_k(k)
    column_weights = fitting.parse_weights(weight)
    check_outputs([file], table=output, model=save, page=report)

    from fpig.models.clusterer import FPIG

    columns = fitting.column_options(ignore, categorical, numeric, missing)
    table = fitting.open_table(file, reading, columns)
    model = FPIG(
        n_clusters,
        objective=objective.value,
        **columns,
        column_weights=column_weights,
        random_state=seed,
    )
    fitting.quiet_column_warnings()
    labels = _fit(model, table, sample_weight, scheduler)
    fitting.tell_reading(table, model.schema_)
    if save:
        model.save(save)
    if output:
        _write_labels(labels, table, output)
    if report:
        _write_report(model, table, report)
    _describe(model, stderr=str(output) == "-")


def _parse_k(text: str) -> int | tuple[int, int] | str:
    if text == "auto":
        return text
    match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", text)
    if not match or not 0 < int(match[1]) <= int(match[2] or match[1]):
        raise InputError(
            f"-k must be a whole number from 1, a range such as 4-8, or auto, not {text!r}."
        )
    least, most = int(match[1]), int(match[2] or match[1])
    fitting.check_clusters(most)
    return least if least == most else (least, most)


def _fit(
    model: "FPIG", table: "TableFile", weights: str | None, scheduler: str | None
) -> "np.ndarray":
    """Fit the model, and return the labels of all rows."""
    if scheduler:
        from fpig.table.partitions import connected, dask_frame

        with connected(scheduler), progress("Clustering"):
            model.fit(dask_frame(table), sample_weight=weights)
            lazy: Any = model.labels_
            return lazy.values.compute()
    from fpig.table.reading import TooLargeError

    if table.source.size <= IN_MEMORY_BYTES:
        # The size is only an estimate, which a compressed file may far outgrow.
        with progress("Clustering"), suppress(TooLargeError):
            frame = table.read(limit=4 * IN_MEMORY_BYTES + table.source.stored_bytes)
            return model.fit(frame, sample_weight=weights).labels_
    with progress("Clustering", 2) as advance:
        return model.fit_chunks(lambda: table.frames(advance=advance), weights).labels_


def _write_labels(labels: "np.ndarray", table: "TableFile", output: Path) -> None:
    import pandas as pd

    from fpig.table.appending import beside, write_appended

    results = pd.DataFrame({"cluster": labels}, copy=False)
    with progress("Writing", 1) as advance:
        write_appended(table, beside(table, results, advance), output)
    fitting.tell_new_name(table, "cluster")


def _write_report(model: "FPIG", table: "TableFile", page: Path) -> None:
    from fpig.models.base import sample_rows
    from fpig.models.chunks import Chunks
    from fpig.reports.clusters import write_cluster_report

    with progress("Reporting"):
        sample = Chunks(table.frames, None).sample(sample_rows(_REPORT_ROWS, _REPORT_CELLS), 0)
        write_cluster_report(model, sample.frame, page, f"Clusters in {Path(table.title).name}")


def _describe(model: "FPIG", stderr: bool) -> None:
    clusters = model.describe()
    found = fitting.counted(len(clusters), "cluster")
    rows = fitting.counted(clusters["size"].sum(), "row")
    print(f"\n{found} in {rows}\n{model.verdict_}\n", file=sys.stderr if stderr else sys.stdout)
    shown = clusters[["cluster", "size"]].assign(
        share=clusters["share"].map("{:.1%}".format),
        stability=clusters["stability"].map("{:.2f}".format),
        description=clusters["summary"],
    )
    print_frame(shown, stderr=stderr)
