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
    import pandas as pd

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
        str | None,
        typer.Option("-k", metavar="N", help="The number of clusters, or a range. Default: auto."),
    ] = None,
    output: options.Output = None,
    save: options.Save = None,
    report: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="Write an HTML page about the clusters.")
    ] = None,
    outcome: Annotated[
        list[str] | None,
        typer.Option(metavar="COL", help="Keep a column out, and show it by cluster. Repeatable."),
    ] = None,
    name: Annotated[
        list[str] | None, typer.Option(metavar="N=NAME", help="Name cluster N. Repeatable.")
    ] = None,
    examples: Annotated[
        int, typer.Option(metavar="N", min=0, max=20, help="Typical rows of each in the report.")
    ] = 0,
    like: Annotated[
        Path | None,
        typer.Option(metavar="MODEL", help="Keep an earlier model's settings, numbers and names."),
    ] = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    missing: options.Missing = None,
    weight: options.ColumnWeights = None,
    sample_weight: options.SampleWeight = None,
    objective: Annotated[
        Objective | None,
        typer.Option(help="sse minimises squared distances, for complete numbers only."),
    ] = None,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="The random seed.")
    ] = 0,
    scheduler: options.Scheduler = None,
) -> None:
    """Find and describe the clusters in a table of any length.

    -o writes the input's rows as they are, with `cluster` and `cluster_name` added.

    \b
    Examples:
      fpig cluster customers.csv -o segments.csv --report segments.html
      fpig cluster sales.xlsx -k 4 --ignore notes --weight spend=2 --save sales.fpig
      fpig cluster february.csv --like january.fpig --outcome churned --name 0=Loyal
    """
    names, columns = (
        _parse_names(name),
        fitting.column_options(ignore, categorical, numeric, missing),
    )
    given = {
        "n_clusters": None if k is None else _parse_k(k),
        "objective": objective and objective.value,
        "outcome": outcome,
        "column_weights": fitting.parse_weights(weight),
    }
    if examples and not report:
        raise InputError("--examples are shown in a report. Add --report PAGE.")
    if like and (ignore or categorical or numeric or missing):
        raise InputError(
            "--like reads the columns as the earlier model does, so it takes no --ignore, "
            "--categorical, --numeric or --missing."
        )
    # Next month's model may take the place of the last.
    check_outputs([file], table=output, model=save, page=report)

    from fpig.models.clusterer import FPIG

    if like:
        from fpig.cli.new_rows import open_for
        from fpig.models.restoring import load_model

        earlier = load_model(like)
        model, table = FPIG.like(earlier), open_for(earlier, file, [], reading)
    else:
        model, table = FPIG(**columns), fitting.open_table(file, reading, columns)
    model.set_params(**{key: value for key, value in given.items() if value}, random_state=seed)
    fitting.quiet_column_warnings()
    labels = _fit(model, table, sample_weight, scheduler)
    model.rename(names)
    fitting.tell_reading(table, model.schema_)
    if save:
        model.save(save)
    if output:
        _write_labels(model, labels, table, output)
    if report:
        _write_report(model, table, report, examples)
    _describe(model, stderr=str(output) == "-")


def _parse_names(given: list[str] | None) -> dict[int, str]:
    names = {}
    for text in given or ():
        if not (match := re.fullmatch(r"\s*(\d{1,9})\s*=(.+)", text)):
            raise InputError(f"--name {text!r} must be N=NAME, such as 0=Loyal.")
        names[int(match[1])] = match[2]
    return names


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


def _write_labels(model: "FPIG", labels: "np.ndarray", table: "TableFile", output: Path) -> None:
    import pandas as pd

    from fpig.table.appending import beside, write_appended

    results = pd.DataFrame(fitting.cluster_columns(model, labels), copy=False)
    with progress("Writing", 1) as advance:
        write_appended(table, beside(table, results, advance), output)
    fitting.tell_new_name(table, "cluster")


def _write_report(model: "FPIG", table: "TableFile", page: Path, examples: int) -> None:
    from fpig.models.chunks import Chunks, sample_rows
    from fpig.reports.clusters import write_cluster_report

    with progress("Reporting"):
        sample = Chunks(table.frames, None).sample(sample_rows(_REPORT_ROWS, _REPORT_CELLS), 0)
        write_cluster_report(
            model, sample.frame, page, f"Segments in {Path(table.title).name}", examples=examples
        )


def _describe(model: "FPIG", stderr: bool) -> None:
    clusters = model.describe()
    found = fitting.counted(len(clusters), "cluster")
    rows = fitting.counted(clusters["size"].sum(), "row")
    print(f"\n{found} in {rows}\n{model.verdict_}\n", file=sys.stderr if stderr else sys.stdout)
    shown = clusters[["cluster", "name", "size"]].assign(
        share=clusters["share"].map("{:.1%}".format),
        stability=clusters["stability"].map("{:.2f}".format),
        description=clusters["summary"],
    )
    print_frame(shown, stderr=stderr)
    if hasattr(model, "outcomes_"):
        print(file=sys.stderr if stderr else sys.stdout)
        print_frame(_outcome_lines(model), stderr=stderr)


def _outcome_lines(model: "FPIG") -> "pd.DataFrame":
    import pandas as pd

    from fpig.models.outcomes import outcome_title, value_text

    lines, names = [], model.names_
    for line in model.outcomes_.itertuples():
        numbers = line.value, line.low, line.high, line.overall
        value, low, high, overall = (value_text(one, line.level is not None) for one in numbers)
        title = outcome_title(line.outcome, line.level)
        lines.append((title, line.cluster, names[line.cluster], value, f"{low} to {high}", overall))
    return pd.DataFrame(
        lines, columns=["outcome", "cluster", "name", "value", "95% interval", "overall"]
    )
