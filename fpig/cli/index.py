"""`fpig index`: keep a table in one file, and find the rows most like a given one."""

import re
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import AbstractContextManager, closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fpig.cli import fitting
from fpig.cli.console import note, print_frame, print_json, progress
from fpig.cli.options import (
    AsJson,
    Categorical,
    ColumnWeights,
    Ignore,
    IndexPath,
    Missing,
    Numeric,
    Output,
    Reading,
    TablePath,
    reads_tables,
)
from fpig.cli.outputs import check_outputs
from fpig.cli.upkeep import add_upkeep
from fpig.errors import InputError
from fpig.progress import Advance, no_progress

if TYPE_CHECKING:
    import networkx as nx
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
        with closing(_frames(table, id_column, integer_ids)) as frames:
            return PairIndex.create(
                index,
                frames,
                id_column=id_column,
                n_clusters=k or "auto",
                **columns,
                replace=replace,
                progress=_known_totals,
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
    with closing(_frames(table, id_column)) as frames:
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
    weight: ColumnWeights = None,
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
    as_json: AsJson = False,
    output: Output = None,
) -> None:
    """Find the nearest indexed rows, by Gower distance, to each row of FILE (numbered from 0).

    FILE may have only some of the columns; the others then do not count.

    \b
    Example:
      fpig index search cars.fpig wanted.csv -k 5 --where fuel=diesel --where price=..9000 --rows
    """
    check_outputs([index, file], output, as_json=as_json)
    weights, opened = fitting.parse_weights(weight), _open(index)
    conditions = _conditions(where, opened) if where else None
    table = _table(file, None, reading, opened)

    counts = []

    def hits(advance: Callable[[float], None]) -> Iterator["pd.DataFrame"]:
        for queries in table.frames(max(_SEARCH_HITS // k, 1), advance):
            found = opened.search(
                queries,
                k,
                weights=weights,
                where=conditions,
                cluster=cluster or None,
                rows=rows,
                shared_pairs=pairs,
            )
            if pairs and (output or not as_json):
                shared = ["; ".join(map(" + ".join, hit)) for hit in found["shared_pairs"]]
                found["shared_pairs"] = shared
            counts.append(len(found))
            yield found

    with (progress if output else no_progress)("Searching", 1) as advance:
        _emit(hits(advance), output, as_json)
    fitting.tell_reading(table)
    if not sum(counts) and (where or cluster):
        note("No row of the index passes the filters.")
    elif output and str(output) != "-":
        note(f"Wrote {fitting.counted(sum(counts), 'hit')} to {output}.")


@app.command()
def rows(
    index: IndexPath,
    nodes: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="NODE...",
            help="Nodes of the graph: as 2,0,1 (shown on hovering in the page), or by label.",
        ),
    ] = None,
    as_json: AsJson = False,
    output: Output = None,
) -> None:
    """Print the rows on a node, an edge or a path of the index's graph. Without one, list nodes.

    \b
    Examples:
      fpig index rows cars.fpig
      fpig index rows cars.fpig 0,2,1 1,1,3 -o these.csv
      fpig index rows cars.fpig "fuel: diesel, doors: 5"
    """
    import pandas as pd

    from fpig.graph.attributes import node_key, node_label
    from fpig.table.frames import distinct_names

    check_outputs([index], output, as_json=as_json)
    opened = _open(index)
    graph = opened.graph()
    names = [(node_key(node), node_label(graph, node)) for node in graph]
    if nodes:
        ids = opened.postings([_node(graph, names, text) for text in nodes])
        cells = [opened.clusters(ids).rename_axis("id").reset_index(), opened.rows(ids)]
        found = pd.concat([part.reset_index(drop=True) for part in cells], axis=1)
        found.columns = distinct_names(found.columns)
    else:
        found = pd.DataFrame(names, columns=["node", "label"])
        found["rows"] = [count for _, count in graph.nodes(data="count")]
    _emit([found], output, as_json)


@app.command()
def refit(index: IndexPath, k: Clusters = None) -> None:
    """Learn ranges, bins and clusters again from the present rows. Cluster numbers change.

    \b
    Example:
      fpig index refit cars.fpig -k 6
    """
    fitting.check_clusters(k)
    opened = _open(index)
    opened.refit(k, progress=progress)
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
    table: "TableFile", id_column: str | None, integer_ids: bool = False
) -> Generator["pd.DataFrame", None, None]:
    """Yield the file's chunks with their ids trimmed and, if asked and possible, as integers."""
    from fpig.store.ids import as_integers
    from fpig.table.schema import find_column

    with progress("Reading", 1) as advance:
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


def _known_totals(step: str, total: float | None) -> AbstractContextManager[Advance]:
    """Show progress, but not that of storing rows, for which `_frames` has a better measure."""
    return (no_progress if total is None else progress)(step, total)


def _emit(frames: Iterable["pd.DataFrame"], output: Path | None, as_json: bool) -> None:
    from fpig.table.writing import composed_cells, write_tables

    if output:
        frames = list(frames) if as_json else frames
        write_tables((composed_cells(frame, output) for frame in frames), output)
    if as_json:
        print_json(frames)
    elif not output:
        for frame in frames:
            print_frame(frame)


def _node(graph: "nx.DiGraph", names: list[tuple[str, str]], text: str) -> Any:
    """Return the node that a user means. A keyboard has no dash for a label's ranges."""
    found = [
        node
        for node, own in zip(graph, names, strict=True)
        if text.strip().replace("–", "-") in (name.replace("–", "-") for name in own)
    ]
    if len(found) != 1:
        raise InputError(
            f"{text!r} names {len(found) or 'no'} nodes of the graph. Run the command without a "
            "NODE to list them."
        )
    return found[0]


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


add_upkeep(
    app,
    "fpig index {} cars.fpig",
    _open,
    lambda opened: opened.columns()[["column", "kind", "range", "note"]],
)
