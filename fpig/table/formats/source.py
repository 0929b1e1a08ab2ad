"""What every format's reader offers, and the options that it is given."""

import codecs
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import pyarrow as pa

from fpig.errors import InputError
from fpig.numerics.threads import map_ahead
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
