"""Reading a table from a file, whole or in chunks."""

import copy
import csv
import os
import shutil
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fpig.errors import FpigWarning, InputError
from fpig.table.cells import arrow_text, is_text
from fpig.table.conversion import plan_conversions
from fpig.table.formats.archive import is_archive, unzip_table
from fpig.table.formats.choice import open_source
from fpig.table.formats.source import ReadOptions, most_bytes, parse_ahead
from fpig.table.frames import check_width, distinct_names, match_name
from fpig.table.layout.rows import Chunk, RowMarker, regroup
from fpig.table.numbers import EXACT_INTEGERS

CHUNK_BYTES = 16 << 20
_PLAN_ROWS = 1000
_PLAN_BYTES = 16 << 20
_PLAN_CELLS = 1_000_000


def read_table(path: str | os.PathLike[str], **options: Any) -> pd.DataFrame:
    """Read a table from a file, or from standard input for "-".

    It takes CSV, TSV (also compressed or zipped), Excel, Parquet, Feather, JSON Lines, SQLite, ARFF
    and .npy. Numbers and dates held as text are converted. Titles, further header rows, totals and
    notes are left out, with an `FpigWarning` that says which.

    Parameters
    ----------
    path : str or path
    delimiter, decimal : str, optional
        The field separator and the decimal mark, by default found from the first rows.
    dates : {"dmy", "mdy"}, optional
        The order in dates such as 01/02/2024. Without it they stay text, which a model reads.
    encoding : str, optional
        Needed for text that is not Unicode, such as "cp1252".
    header : int, optional
        The row of column names, from 1, or 0 if there is none. By default it is found.
    sheet : str, optional
        The Excel sheet, by default the largest.
    table : str, optional
        The table of a SQLite database, or the file in a zip archive, if it holds several.
    all_rows : bool, optional
        Take rows that look like units, totals or notes for data too.
    text : list of str, optional
        Columns to leave as they are, such as identifiers.

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> _ = Path("prices.csv").write_text("item;price\\ntea;1,50\\nbun;0,75\\n")
    >>> read_table("prices.csv")["price"].tolist()
    [1.5, 0.75]
    """
    table = TableFile(path, **options)
    frame = table.read()
    _warn_of_left_out(table)
    return frame


def read_chunks(
    path: str | os.PathLike[str], rows: int | None = None, **options: Any
) -> Iterator[pd.DataFrame]:
    """Read a table as `read_table` does, in frames of about 16 MB.

    Values do not depend on the chunking, but a column is text in a chunk where it has a word.

    Parameters
    ----------
    path : str or path
    rows : int, optional
        The most rows in a frame.
    **options
        As for `read_table`.

    Returns
    -------
    iterator of DataFrames
    """
    table = TableFile(path, **options)

    def frames() -> Iterator[pd.DataFrame]:
        yield from table.frames(rows)
        _warn_of_left_out(table)

    return frames()


def _warn_of_left_out(table: "TableFile") -> None:
    if table.left_out:
        said = " ".join(table.left_out).replace("--all-rows", "all_rows=True")
        said = said.replace("--header", "header=").replace("--sheet", "sheet=")
        warnings.warn(f"In {table.title}: {said}", FpigWarning, stacklevel=3)


class TooLargeError(InputError):
    """A table that outgrew the memory that it was allowed."""


class TableFile:
    """A table that can be read many times: as typed frames, or as the cells that the file holds.

    Columns in `text` stay as they are, and those in `numeric` are known to hold numbers. `rename`
    is given the file's names, and returns those that frames and these two options use.

    Attributes
    ----------
    header : list of str
        Column names as the file spells them.
    names : list of str
        The same, trimmed and made distinct, as frames have them.
    left_out : list of str
        What is not taken for data. Rows at the end are known once they have been read.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        text: Iterable[str] = (),
        numeric: Iterable[str] = (),
        rename: Callable[[list[str]], list[str]] = list,
        **options: Any,
    ) -> None:
        self.options = ReadOptions(**options)
        self.title = "standard input" if str(path) == "-" else str(path)
        self.spool = _spool(Path(path))
        self.path = Path(self.spool.name, "table") if self.spool else Path(path).resolve()
        with self._explained():
            if is_archive(self.path):
                self.spool = self.spool or tempfile.TemporaryDirectory(prefix="fpig-")
                self.path = unzip_table(self.path, self.options, Path(self.spool.name))
            self.source = open_source(self.path, self.options)
            check_width(self.source.width)
            self.header = self.source.header or [f"x{at}" for at in range(self.source.width)]
            names = (name.strip() or f"Unnamed: {at}" for at, name in enumerate(self.header))
            self.names = rename(distinct_names(names))
            self.left_out = list(self.source.left_out)
            judges = not self.options.all_rows
            has_header = judges and self.source.header is not None
            self.marker = RowMarker(
                self.source.header if judges else None,
                self.source.batches,
                has_header,
                judges,
                self.left_out,
            )
            rows = min(_PLAN_ROWS, _PLAN_CELLS // max(1, self.source.width))
            head = next(
                (chunk for chunk in self._chunks(rows, _PLAN_BYTES) if chunk.is_data.any()), None
            )
            if head is None:
                raise InputError("it has no rows of data.")
            kept, numbers = (
                {match_name(self.names, n) for n in names} for names in (text, numeric)
            )
            cells = head.data().rename_columns(self.names)
            declared = {
                name: self.source.declared[spelled]
                for name, spelled in zip(self.names, self.header, strict=True)
                if spelled in self.source.declared
            }
            self.plan = plan_conversions(
                cells.select([name for name in self.names if name not in kept]),
                self.options,
                self.source.delimiter,
                declared,
                {name for name in numbers if name},
            )

    @property
    def notes(self) -> list[str]:
        """What was decided or left out in reading."""
        return self.source.notes + self.left_out

    def read(
        self, advance: Callable[[float], None] | None = None, limit: int | None = None
    ) -> pd.DataFrame:
        """Return all rows of data. `advance` is told each further share of the file read.

        It raises `TooLargeError` once they take `limit` bytes, by default far more than the file.
        """
        limit = limit or most_bytes(self.source.stored_bytes)
        tables, size = [], 0
        for table in self._map(self._typed, advance, size=CHUNK_BYTES // 4):
            tables.append(table)
            size += table.nbytes
            if size > limit:
                raise TooLargeError(
                    f"Cannot read {self.title} whole: its {self.source.stored_bytes:,} bytes grow "
                    f"past the limit of {limit:,}. Read it in chunks, or drop repeated rows."
                )
        if not tables:  # A piece of nothing but blank lines.
            return pd.DataFrame()
        for at, name in enumerate(tables[0].column_names):
            types = {table.field(at).type for table in tables}
            if len(types) > 1 and any(map(is_text, types)):
                tables = [t.set_column(at, name, arrow_text(t.column(at))) for t in tables]
        whole = pa.concat_tables(tables, promote_options="permissive")
        tables.clear()
        return _to_frame(whole)

    def frames(
        self, rows: int | None = None, advance: Callable[[float], None] | None = None
    ) -> Iterator[pd.DataFrame]:
        """Yield the rows of data as frames, whose index counts on from chunk to chunk."""
        return (frame for _, frame in self.typed_chunks(rows, advance) if len(frame))

    def chunks(self, advance: Callable[[float], None] | None = None) -> Iterator[Chunk]:
        """Yield every row below the header, with its cells as they are."""
        return self._map(lambda chunk: chunk, advance)

    def typed_chunks(
        self, rows: int | None = None, advance: Callable[[float], None] | None = None
    ) -> Iterator[tuple[Chunk, pd.DataFrame]]:
        """Yield each of `chunks` with its rows of data as a frame, indexed as in `frames`."""
        return _counted_on(self._map(self._with_frame, advance, rows))

    def pieces(self, size: int) -> "list[TableFile] | None":
        """Return consecutive parts that other processes can read, if the format allows it."""
        sources = None if self.spool else self.source.pieces(size)
        if sources is None:
            return None
        pieces = [copy.copy(self) for _ in sources]
        for at, (piece, source) in enumerate(zip(pieces, sources, strict=True)):
            piece.source, piece.marker = source, copy.copy(self.marker)
            piece.marker.judges_start &= at == 0
            piece.marker.judges_end &= at == len(sources) - 1
        return pieces

    def _chunks(self, rows: int | None, size: int) -> Iterator[Chunk]:
        batches = self.source.batches()
        if self.source.laid_out:
            marked = self.marker.chunks(batches)
        else:
            marked = (Chunk(one.cells, np.ones(len(one.cells), bool), one.share) for one in batches)
        return regroup(marked, rows, size)

    def _map(
        self,
        convert: Callable[[Chunk], Any],
        advance: Callable[[float], None] | None,
        rows: int | None = None,
        size: int | None = None,
    ) -> Iterator[Any]:
        done = 0.0
        with self._explained():
            chunks = self._chunks(rows, size or CHUNK_BYTES)
            for result, share in parse_ahead(lambda chunk: (convert(chunk), chunk.share), chunks):
                yield result
                if advance:
                    advance(share - done)
                done = share

    def _with_frame(self, chunk: Chunk) -> tuple[Chunk, pd.DataFrame]:
        return chunk, _to_frame(self._typed(chunk))

    def _typed(self, chunk: Chunk) -> pa.Table:
        columns = {}
        with self._explained():
            for name, cells in zip(self.names, chunk.data().columns, strict=True):
                if name in self.plan:
                    cells = self.plan[name](cells)
                elif pa.types.is_union(cells.type):
                    cells = arrow_text(cells)
                elif pa.types.is_decimal(cells.type):
                    cells = _from_decimals(cells)
                if name not in self.source.row_labels:
                    columns[name] = cells
        return pa.table(columns)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        """Name the file in any fault of reading it."""
        try:
            yield
        except (_Unreadable, MemoryError):
            raise
        except (InputError, pa.ArrowException, csv.Error, OSError) as error:
            cause = getattr(error, "strerror", None) or error
            raise _Unreadable(f"Cannot read {self.title}: {cause}") from error


class _Unreadable(InputError):
    pass


def _counted_on(
    pairs: Iterable[tuple[Chunk, pd.DataFrame]],
) -> Iterator[tuple[Chunk, pd.DataFrame]]:
    start = 0
    for chunk, frame in pairs:
        frame.index = pd.RangeIndex(start, start + len(frame))
        start += len(frame)
        yield chunk, frame


def _to_frame(table: pa.Table) -> pd.DataFrame:
    text = pd.StringDtype("pyarrow")
    frame = table.to_pandas(
        date_as_object=False,
        split_blocks=table.num_columns < 100,  # pandas slows down, and warns, with more blocks.
        types_mapper={pa.string(): text, pa.large_string(): text}.get,
    )
    for at, cells in enumerate(table.itercolumns()):
        if cells.null_count and pa.types.is_integer(cells.type) and _is_beyond_floats(cells):
            nullable = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}
            frame.isetitem(at, cells.to_pandas(types_mapper=nullable.get).array)
    return frame


def _from_decimals(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Return decimals as floats or, if whole and too long for those, as their digits."""
    is_long = cells.type.scale == 0 and _is_beyond_floats(cells)
    return cells.cast(pa.string() if is_long else pa.float64())


def _is_beyond_floats(cells: pa.ChunkedArray) -> bool:
    return any(abs(end or 0) >= EXACT_INTEGERS for end in pc.min_max(cells).as_py().values())


def _spool(path: Path) -> tempfile.TemporaryDirectory | None:
    """Copy a pipe to a private folder, since a table is read more than once."""
    if str(path) != "-" and (path.is_file() or path.is_dir()):
        return None
    if str(path) != "-" and not path.exists():
        raise InputError(f"Cannot read {path}: there is no such file.")
    folder = tempfile.TemporaryDirectory(prefix="fpig-")
    with Path(folder.name, "table").open("wb") as copy_:
        if str(path) == "-":
            shutil.copyfileobj(sys.stdin.buffer, copy_)
        else:
            with path.open("rb") as pipe:
                shutil.copyfileobj(pipe, copy_)
    return folder
