"""`fpig evaluate`: all methods on one table."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fpig.cli import fitting, options
from fpig.cli.console import note, printable, progress
from fpig.cli.outputs import check_outputs
from fpig.cli.sources import labelled_table

if TYPE_CHECKING:
    from fpig.evaluation.comparison import Comparison


@options.reads_tables
def evaluate(
    source: Annotated[
        Path, typer.Argument(metavar="TABLE", help="iris, wine, breast-cancer, digits, or a file.")
    ],
    reading: options.Reading,
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="The file's column of true classes.")
    ] = None,
    k: Annotated[
        int | None,
        typer.Option("-k", metavar="N", min=1, help="Clusters. Default: as many as classes."),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="Write an HTML page with charts.")
    ] = None,
    seeds: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Runs of each random method. Default: 3 to 30."),
    ] = None,
    method: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Run only this method. Repeatable.")
    ] = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    missing: options.Missing = None,
) -> None:
    """Compare FPIG with six other clustering methods on one table.

    \b
    Examples:
      fpig evaluate iris
      fpig evaluate plants.csv --label species --report methods.html
    """
    if report:
        check_outputs([source], page=report)

    with _lasting_objects():
        from fpig.evaluation.comparison import compare_methods
        from fpig.evaluation.methods import pick_methods

    fitting.check_clusters(k)
    pick_methods(method)  # An unknown name is refused before the table is read.
    columns = fitting.column_options(ignore, categorical, numeric, missing)
    frame, classes = labelled_table(source, label, columns, reading)
    if classes is None:
        note("Without --label COL there are no true classes, and every column is clustered.")
    comparison = compare_methods(
        frame, classes, k=k, seeds=seeds, methods=method, **columns, progress=progress
    )
    if report:
        from fpig.reports.comparison import write_comparison_report

        write_comparison_report(comparison, report, f"Methods compared on {source.name}")
    (_print_json if as_json else _print_table)(comparison)


@contextmanager
def _lasting_objects() -> Iterator[None]:
    """Hide what imports create from the garbage collector, which would search it many times."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _print_json(comparison: "Comparison") -> None:
    import json

    from fpig.evaluation.wording import skip_notes

    table = comparison.table
    print(json.dumps(table.astype(object).where(table.notna(), None).to_dict("records"), indent=2))
    for line in skip_notes(comparison):
        note(printable(line))


def _print_table(comparison: "Comparison") -> None:
    from fpig.evaluation.wording import footnotes, headline, text_table

    table = text_table(comparison)
    lines = [table.columns.tolist(), *table.to_numpy().tolist()]
    # Not `print_frame`, which would break figures across lines in a narrow terminal.
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    print(headline(comparison), end="\n\n")
    for name, *figures in lines:
        print(" ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]).rstrip())
    print("", *map(printable, footnotes(comparison)), sep="\n")
