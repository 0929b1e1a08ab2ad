"""Options that several commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

Reading = dict[str, Any]
"""Keyword arguments for `read_table`, `read_chunks` and `TableFile`."""

TablePath = Annotated[
    Path,
    typer.Argument(
        metavar="FILE",
        help="CSV, Excel, Parquet, SQLite, JSON Lines and more; - for standard input.",
    ),
]
IndexPath = Annotated[Path, typer.Argument(metavar="INDEX", help="The index file.")]
ModelPath = Annotated[
    Path, typer.Argument(metavar="MODEL", help="A model from `cluster` or `classify --save`.")
]
Rename = Annotated[
    list[str] | None,
    typer.Option(metavar="OLD=NEW", help="Read the file's column OLD as NEW. Repeatable."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Output = Annotated[
    Path | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write the rows to .csv, .tsv, .csv.gz, .xlsx or .parquet; - for standard output.",
    ),
]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="COL", help="Leave a column out. Repeatable.")
]
Categorical = Annotated[
    list[str] | None, typer.Option(metavar="COL", help="Read a column as categories. Repeatable.")
]
Numeric = Annotated[
    list[str] | None, typer.Option(metavar="COL", help="Read a column as numbers. Repeatable.")
]
Missing = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CODE",
        help="A code for missing, such as -999, or COL=CODE, or none. Repeatable. Default: found.",
    ),
]
ColumnWeights = Annotated[
    list[str] | None,
    typer.Option("--weight", metavar="COL=W", help="Count a column W times. Repeatable."),
]
SampleWeight = Annotated[
    str | None, typer.Option(metavar="COL", help="The column that holds each row's weight.")
]
Save = Annotated[
    Path | None, typer.Option(metavar="MODEL", help="Save the model, for `fpig predict`.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Work on a Dask cluster, whose workers can read FILE."),
]

READING = {
    "delimiter": (str, "CHAR", "The field separator, or 'tab'. Default: found from the file."),
    "decimal": (str, ".|,", "The decimal mark. Default: found from the file."),
    "dates": (str, "dmy|mdy", "The order in dates such as 01/02/2024. Default: found."),
    "encoding": (str, "NAME", "The text encoding, such as cp1252. Default: Unicode."),
    "header": (int, "ROW", "The row of column names, from 1; 0 for none. Default: found."),
    "sheet": (str, "NAME", "The Excel sheet. Default: the largest."),
    "table": (str, "NAME", "The table of a SQLite file, or the file in a zip, if several."),
    "all_rows": (bool, None, "Take rows that look like units, totals or notes for data too."),
}


def reads_tables(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the reading options, which it receives as its `reading` parameter."""

    @wraps(command)
    def run(**given: Any) -> None:
        reading = {name: given.pop(name) for name in READING}
        command(**given, reading=reading)

    own = inspect.signature(command, eval_str=True).parameters.values()
    shared = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                kind | None, typer.Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
            ],
        )
        for name, (kind, metavar, text) in READING.items()
    ]
    parameters = [parameter for parameter in own if parameter.name != "reading"] + shared
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
