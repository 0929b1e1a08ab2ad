"""`fpig index`: keep a table in one file, and find the rows most like a given one."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fpig.cli import fitting
from fpig.cli.console import note, print_frame, progress
from fpig.cli.options import (
    Categorical,
    Ignore,
    Missing,
    Numeric,
    Output,
    Reading,
    TablePath,
    reads_tables,
)
from fpig.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from fpig.index.pair_index import PairIndex
    from fpig.table.reading import TableFile

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode=None,
    help="""Keep a table in one file, and find its most similar rows.

    \b
    Examples:
      fpig index build cars.fpig cars.csv --id plate
      fpig index search cars.fpig wanted.csv -k 5 --rows
    """,
)

IndexPath = Annotated[Path, typer.Argument(metavar="INDEX", help="The index file.")]
IdColumn = Annotated[
    str | None,
    typer.Option("--id", metavar="COL", help="The column of ids. Default: number the rows."),
]
Clusters = Annotated[
    int | None, typer.Option("-k", metavar="N", min=1, help="The number of clusters.")
]
_SEARCH_HITS = 1_000_000


class _LateTextIdError(Exception):
    """An id that is no integer, after a first chunk of integers."""


@app.command()
@reads_tables
def build(
    index: IndexPath,
    file: TablePath,
    reading: Reading,
    id_column: IdColumn = None,
    k: Clusters = None,
    ignore: Ignore = None,
    categorical: Categorical = None,
    numeric: Numeric = None,
    missing: Missing = None,
    replace: Annotated[bool, typer.Option("--replace", help="Replace an existing index.")] = False,
) -> None:
    """Build an index from a table of any length. Rows without --id are numbered from 0.

    \b
    Example:
      fpig index build cars.fpig cars.csv --id plate --ignore comment
    """
    from fpig.index.pair_index import PairIndex

    fitting.check_clusters(k)
    fitting.quiet_column_warnings()
    columns = fitting.column_options(ignore, categorical, numeric, missing)
    table = fitting.open_table(file, reading, columns, id_column)

    def create(integer_ids: bool) -> PairIndex:
        with progress("Indexing", 2) as advance:
            return PairIndex.create(
                index,
                _frames(table, id_column, advance, integer_ids),
                id_column=id_column,
                n_clusters=k or "auto",
                **columns,
                replace=replace,
                progress=advance,
            )

    try:
        built = create(integer_ids=True)
    except _LateTextIdError:
        built = create(integer_ids=False)
    fitting.tell_reading(table, built.model.schema_)
    note(f"Indexed {_rows(len(built))} in {index}.")


@app.command()
@reads_tables
def add(
    index: IndexPath,
    file: TablePath,
    reading: Reading,
    id_column: Annotated[
        str | None,
        typer.Option("--id", metavar="COL", help="The column of ids. Default: as at build."),
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the rows whose ids exist.")
    ] = False,
) -> None:
    """Add rows to the existing clusters: all of them, or after an error none.

    \b
    Example:
      fpig index add cars.fpig new_cars.csv
    """
    opened = _open(index)
    id_column = id_column or opened.info()["id_column"]
    if replace and id_column is None:
        raise InputError("--replace needs the new rows' ids. Name their column with --id.")
    table = _table(file, id_column, reading, opened)
    with progress("Adding", 1) as advance:
        frames = _frames(table, id_column, advance)
        ids = opened.add(frames, id_column=id_column, replace=replace, number=id_column is None)
    fitting.tell_reading(table)
    numbered = f" as ids {ids[0]} to {ids[-1]}" if id_column is None else ""
    note(f"Added {_rows(len(ids))}{numbered}; {index} holds {len(opened):,}.")


@app.command()
def remove(
    index: IndexPath,
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="The rows' ids.")],
) -> None:
    """Remove rows by id. `fpig index compact` then erases them from the file.

    \b
    Example:
      fpig index remove cars.fpig 17 42
    """
    opened = _open(index)
    note(f"Removed {_rows(opened.remove(ids))}; {index} holds {len(opened):,}.")


@app.command()
@reads_tables
def search(
    index: IndexPath,
    file: TablePath,
    reading: Reading,
    k: Annotated[int, typer.Option("-k", metavar="N", min=1, help="Hits for each row.")] = 10,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL=VALUE",
            help="Keep rows with this value, or within COL=LOW..HIGH (either end may be empty). "
            "Repeat it for more columns, or for more values of one.",
        ),
    ] = None,
    cluster: Annotated[
        list[int] | None, typer.Option(metavar="N", help="Keep this cluster. Repeatable.")
    ] = None,
    rows: Annotated[
        bool, typer.Option("--rows", help="Show each hit's cluster and cells.")
    ] = False,
    pairs: Annotated[
        bool,
        typer.Option("--pairs", help="Show the column pairs that a hit shares with its query."),
    ] = False,
    output: Output = None,
) -> None:
    """Find the nearest indexed rows, by Gower distance, to each row of FILE (numbered from 0).

    \b
    Example:
      fpig index search cars.fpig wanted.csv -k 5 --where fuel=diesel --where price=..9000 --rows
    """
    from fpig.table.writing import check_outputs, composed_cells, output_format, write_tables

    check_outputs([index, file], [output])
    if output:
        output_format(output)
    opened = _open(index)
    conditions = _conditions(where, opened) if where else None
    table = _table(file, None, reading, opened)

    counts = []

    def hits(advance: Callable[[float], None]) -> Iterator["pd.DataFrame"]:
        for queries in table.frames(max(_SEARCH_HITS // k, 1), advance):
            found = opened.search(
                queries, k, where=conditions, cluster=cluster or None, rows=rows, shared_pairs=pairs
            )
            if pairs:
                shared = ["; ".join(map(" + ".join, hit)) for hit in found["shared_pairs"]]
                found["shared_pairs"] = shared
            counts.append(len(found))
            yield found

    if output:
        with progress("Searching", 1) as advance:
            write_tables((composed_cells(found, output) for found in hits(advance)), output)
    else:
        for found in hits(lambda share: None):
            print_frame(found)
    fitting.tell_reading(table)
    if not sum(counts) and (where or cluster):
        note("No row of the index passes the filters.")
    elif output and str(output) != "-":
        note(f"Wrote {fitting.counted(sum(counts), 'hit')} to {output}.")


@app.command()
def info(
    index: IndexPath,
    as_json: Annotated[bool, typer.Option("--json", help="Print the sizes as JSON.")] = False,
) -> None:
    """Show an index's size and columns.

    \b
    Example:
      fpig index info cars.fpig
    """
    import pandas as pd

    opened = _open(index)
    facts = opened.info()
    if as_json:
        print(json.dumps(facts))
        return
    shown = {name: f"{fact:,}" if isinstance(fact, int) else fact for name, fact in facts.items()}
    print_frame(pd.DataFrame([shown]))
    print()
    print_frame(opened.columns()[["column", "kind", "range", "note"]])


@app.command()
def check(index: IndexPath) -> None:
    """Read all of an index, and fail if any of it is damaged.

    \b
    Example:
      fpig index check cars.fpig
    """
    opened = _open(index)
    opened.check()
    print(f"OK: {_rows(len(opened))}, and their postings, clusters and graph agree.")


@app.command()
def compact(index: IndexPath) -> None:
    """Erase removed rows, and give their space back.

    \b
    Example:
      fpig index compact cars.fpig
    """
    opened = _open(index)
    before = opened.info()["bytes"]
    opened.compact()
    note(f"{index} went from {before:,} to {opened.info()['bytes']:,} bytes.")


@app.command()
def refit(index: IndexPath, k: Clusters = None) -> None:
    """Learn ranges, bins and clusters again from the present rows. Cluster numbers change.

    \b
    Example:
      fpig index refit cars.fpig -k 6
    """
    fitting.check_clusters(k)
    opened = _open(index)
    opened.refit(k)
    note(f"Refitted {_rows(len(opened))}.")


def _open(index: Path) -> "PairIndex":
    from fpig.index.pair_index import PairIndex

    return PairIndex.open(index, in_memory=False)


def _table(file: Path, id_column: str | None, reading: Reading, index: "PairIndex") -> "TableFile":
    """Keep ids and known categories as the file spells them, so that 007 does not become 7."""
    known = index.columns()
    names, kinds = known["column"], known["kind"]
    columns = {
        "ignore": names[known["note"].str.match("as asked|amounts in")],
        "categorical": names[kinds == "category"],
        "numeric": names[kinds == "number"],
    }
    return fitting.open_table(file, reading, columns, id_column)


def _frames(
    table: "TableFile",
    id_column: str | None,
    advance: Callable[[float], None],
    integer_ids: bool = False,
) -> Iterator["pd.DataFrame"]:
    """Yield the file's chunks with their ids trimmed and, if asked and possible, as integers."""
    from fpig.index.ids import as_integers
    from fpig.table.schema import find_column

    for number, frame in enumerate(table.frames(advance=advance)):
        name = None if id_column is None else find_column(frame.columns.tolist(), id_column)
        if name is not None and frame[name].dtype == "string":
            frame[name] = frame[name].str.strip().replace("", None)
            integers = as_integers(frame[name].array) if integer_ids else None
            if integers is not None:
                frame[name] = integers
            elif integer_ids and number:
                raise _LateTextIdError
            else:
                integer_ids = False
        yield frame


def _conditions(given: list[str], index: "PairIndex") -> dict[str, Any]:
    from fpig.table.schema import find_column

    kinds = index.columns().set_index("column")["kind"]
    names, conditions = kinds.index.tolist(), dict[str, Any]()
    for text in given:
        # A column's name may itself hold an equals sign.
        cuts = [sign.start() for sign in re.finditer("=", text)]
        if not cuts:
            raise InputError(f"--where {text!r} must be COL=VALUE or COL=LOW..HIGH.")
        cut = next((cut for cut in cuts if text[:cut] in names), cuts[0])
        name, value = find_column(names, text[:cut]), text[cut + 1 :]
        is_range = ".." in value and kinds[name] != "category"
        if name in conditions and (is_range or isinstance(conditions[name], tuple)):
            raise InputError(f"--where gives {name!r} a range and another condition. Keep one.")
        if is_range:
            conditions[name] = tuple(end.strip() or None for end in value.split("..", 1))
        else:
            conditions.setdefault(name, []).append(value)
    return conditions


def _rows(count: int) -> str:
    return fitting.counted(count, "row")
