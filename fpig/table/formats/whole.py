"""Formats that a library reads whole: Feather, JSON Lines and a table of a SQLite database."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import pyarrow as pa

from fpig.errors import InputError
from fpig.table.cells import is_text
from fpig.table.formats import streams
from fpig.table.formats.source import ReadOptions, Source, cell_array, choose_part, numbered_table
from fpig.table.frames import check_width
from fpig.table.layout.rows import Batch

_MOST_DATABASE_CELLS = 100_000_000
_JSON_BLOCK = 1 << 24  # No line may be longer.


class WholeTable(Source):
    """A table that is held in memory."""

    def __init__(self, table: pa.Table, header: list[str]) -> None:
        self.notes, self.left_out = [], []
        self.table, self.header, self.width = table, header, len(header)
        self.size, self.stored_bytes = 0, table.nbytes

    def batches(self) -> Iterator[Batch]:
        yield Batch(self.table, 1.0)


def read_feather(path: Path) -> WholeTable:
    import pyarrow.feather

    table = pyarrow.feather.read_table(streams.open_bytes(path))
    table.validate(full=True)  # Arrow trusts a file's offsets, and a damaged one would crash it.
    source = WholeTable(table, table.column_names)
    source.row_labels = tuple(
        name for name in table.column_names if name.startswith("__index_level_")
    )
    source.declared = {field.name: "text" for field in table.schema if is_text(field.type)}
    return source


def read_json_lines(path: Path) -> WholeTable:
    """A nested object's fields become columns, such as `address.town`."""
    import pyarrow.json

    blocks = pyarrow.json.ReadOptions(block_size=_JSON_BLOCK)
    with streams.unpacked(streams.open_bytes(path), path) as stream:
        table = pyarrow.json.read_json(stream, blocks)
    while any(pa.types.is_struct(field.type) for field in table.schema):
        table = table.flatten()
    return WholeTable(table, table.column_names)


def read_sqlite(path: Path, options: ReadOptions) -> WholeTable:
    """A column of mixed types, which SQLite allows, keeps each cell's own."""
    try:
        with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as connection:
            listed = connection.execute(
                "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') "
                "AND name NOT GLOB 'sqlite_*' ORDER BY name"
            )
            name = choose_part([name for (name,) in listed], options.table, "table")
            cursor = connection.execute('SELECT * FROM "{}"'.format(name.replace('"', '""')))
            header = [column[0] for column in cursor.description]
            check_width(len(header))
            rows = cursor.fetchmany(_MOST_DATABASE_CELLS // len(header))
            if cursor.fetchone():
                raise InputError(
                    f"its table {name!r} is past the limit of {_MOST_DATABASE_CELLS:,} cells. "
                    "Export it as Parquet or CSV, which are streamed."
                )
    except sqlite3.Error as error:
        raise InputError(f"it is a SQLite database that cannot be read ({error}).") from error
    columns = zip(*rows, strict=True) if rows else [()] * len(header)
    return WholeTable(numbered_table([cell_array(cells) for cells in columns]), header)
