"""What every format's reader offers, and the options that it is given."""

import codecs
import datetime as dt
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from fpig.errors import InputError
from fpig.numerics.threads import map_ahead
from fpig.table.frames import match_name
from fpig.table.layout.rows import Batch

Result = TypeVar("Result")
_MOST_THREADS = 8
_FREE_BYTES, _GROWTH = 500_000_000, 500


def parse_ahead(work: Callable[[Any], Result], chunks: Iterable[Any]) -> Iterator[Result]:
    """Yield `work(chunk)` in order, from as many threads as Arrow uses. Each holds a chunk."""
    threads = min(pa.cpu_count(), _MOST_THREADS)
    return map_ahead(work, chunks, threads, threads)


def most_bytes(stored_bytes: int) -> int:
    """Return the memory that a file of some size may take when it is read."""
    return max(_FREE_BYTES, _GROWTH * stored_bytes)


@dataclass(frozen=True)
class ReadOptions:
    """What a file cannot always say about itself. See `read_table`."""

    delimiter: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None
    header: int | None = None
    sheet: str | None = None
    table: str | None = None
    all_rows: bool | None = None

    def __post_init__(self) -> None:
        if self.delimiter in ("tab", "\\t"):
            object.__setattr__(self, "delimiter", "\t")
        mark = self.delimiter
        if mark is not None and (len(mark) != 1 or not mark.isascii() or mark in '"\r\n\0'):
            raise InputError(f"The delimiter must be one ASCII character or 'tab', not {mark!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.dates not in (None, "dmy", "mdy"):
            raise InputError(f"The date order must be 'dmy' or 'mdy', not {self.dates!r}.")
        if self.header is not None and self.header < 0:
            raise InputError(f"The header must be a row from 1, or 0 for none, not {self.header}.")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"{self.encoding!r} is not a known text encoding.") from None
        if self.encoding and codecs.lookup(self.encoding).name == "utf-8":
            object.__setattr__(self, "encoding", None)


class Source:
    """A table in a file.

    Attributes
    ----------
    header : list of str or None
        The column names as the file spells them, if it has any.
    width : int
        The number of columns.
    size, stored_bytes : int
        An estimate of the bytes that the table takes in memory, and those that it takes on disk.
    notes, left_out : list of str
        Choices made in reading that the user should know of, and parts of the file not read.
    declared : mapping
        The types that the file states for columns that `batches` gives as text: "text",
        "number", or a format of dates for `pandas.to_datetime`.
    """

    header: list[str] | None
    width: int
    size: int
    stored_bytes: int
    notes: list[str]
    left_out: list[str]
    declared: Mapping[str, str] = {}
    # People lay out CSV and Excel files, which may so hold empty rows, units and totals.
    laid_out = False
    delimiter = ""
    encoding = "utf-8"
    row_labels: tuple[str, ...] = ()  # Columns that only store a pandas index.

    def batches(self) -> Iterator[Batch]:
        """Yield the rows below the header, in order. Empty cells are null."""
        raise NotImplementedError

    def pieces(self, size: int) -> "list[Source] | None":
        """Return consecutive parts of about `size` bytes that can be read apart, if possible."""
        return None


def text_table(rows: list[list[str]], width: int) -> pa.Table:
    """Return rows of equal length as a table of text, with null for an empty cell."""
    columns = zip(*rows, strict=True) if rows else [()] * width
    arrays = [pa.array([cell or None for cell in column], pa.string()) for column in columns]
    return numbered_table(arrays)


def numbered_table(arrays: list[pa.Array]) -> pa.Table:
    return pa.table(arrays, names=[str(position) for position in range(len(arrays))])


def cell_array(cells: Iterable[Any]) -> pa.Array:
    """Return Python values as a column. One of mixed types keeps each cell's own."""
    values = [None if cell == "" else cell for cell in cells]
    types = set(map(type, values)) - {type(None)}
    if types == {dt.date, dt.datetime}:
        midnight = dt.time()
        return pa.array(
            [dt.datetime.combine(v, midnight) if type(v) is dt.date else v for v in values]
        )
    if types == {int}:
        return pa.array(values, pa.int64())
    if types <= {int, float}:
        numbers = pa.array([v if v is None else float(v) for v in values], pa.float64())
        try:
            return numbers.cast(pa.int64())
        except pa.ArrowInvalid:
            return numbers
    if len(types) == 1:
        return pa.array(values)
    kinds = sorted(types, key=str)
    chosen = np.array([0 if v is None else kinds.index(type(v)) for v in values], np.int8)
    children = [pa.array([v if type(v) is kind else None for v in values]) for kind in kinds]
    return pa.UnionArray.from_sparse(pa.array(chosen), children)


def choose_part(names: list[str], wanted: str | None, noun: str) -> str:
    """Return the table of a database, or the file of an archive, that `--table` names."""
    if wanted is None and len(names) == 1:
        return names[0]
    if wanted is not None and (name := match_name(names, wanted)):
        return name
    if not names:
        raise InputError(f"it holds no {noun}.")
    listed = ", ".join(map(repr, names[:20])) + ", …" * (len(names) > 20)
    fault = f"it holds {len(names):,} {noun}s" if wanted is None else f"it has no {noun} {wanted!r}"
    raise InputError(f"{fault}. Choose with --table (table= in Python): {listed}.")
