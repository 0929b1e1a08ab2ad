"""A file's rows in chunks, with those marked that hold no data."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fpig.errors import FpigWarning, InputError
from fpig.table.cells import cell_text, is_text
from fpig.table.layout.body import Row, filled
from fpig.table.layout.edges import Edges

_EDGE_ROWS = 200
_EDGE_COLUMNS = 40


class Ragged(NamedTuple):
    """A row of text with too few cells, which were padded, or too many, which were joined."""

    row: int  # Its position in its batch.
    cells: int
    place: str  # Such as "line 12", if it is known.


class Batch(NamedTuple):
    """Some rows, and the share of the file that has been read with them."""

    cells: pa.Table
    share: float
    after_blank_line: Sequence[int] = ()  # Known for the last rows only.
    ragged: Sequence[Ragged] = ()


@dataclass(frozen=True)
class Chunk:
    """Rows as the file holds them, which of them are data, and the share of the file read."""

    cells: pa.Table
    is_data: np.ndarray
    share: float

    def __len__(self) -> int:
        return len(self.is_data)

    def __getitem__(self, rows: slice) -> "Chunk":
        return Chunk(self.cells[rows], self.is_data[rows], self.share)

    def data(self) -> pa.Table:
        return self.cells if self.is_data.all() else self.cells.filter(self.is_data)


@dataclass
class RowMarker:
    """Marks the rows of a laid-out table that are no data, and says which in `left_out`.

    It remembers what it has decided, as a table is read several times.

    Attributes
    ----------
    header : the names, which joined files repeat
    all_batches : yields the whole table again, for the rare total that must be proved
    judges_start, judges_end : whether to look for further header rows, and for a footer
    """

    header: Row | None
    all_batches: Callable[[], Iterable[Batch]]
    judges_start: bool
    judges_end: bool
    left_out: list[str]
    _edges: Edges | None = field(default=None, init=False)
    _footer_rows: int | None = field(default=None, init=False)
    _repeats_header: bool = field(default=False, init=False)
    _has_warned: bool = field(default=False, init=False)

    def chunks(self, batches: Iterable[Batch]) -> Iterator[Chunk]:
        """Yield the batches' rows, always holding back enough of them to hold a footer."""
        waiting: Chunk | None = None
        released = 0
        ragged: list[Ragged] = []
        after_blank: list[int] = []
        for batch in batches:
            start = released + len(waiting or ())
            ragged += [row._replace(row=start + row.row) for row in batch.ragged]
            after_blank = [row for row in after_blank if row >= released]
            after_blank += [start + row for row in batch.after_blank_line]
            chunk = Chunk(batch.cells, _holds_cells(batch.cells), batch.share)
            waiting = chunk if waiting is None else _join([waiting, chunk])
            if len(waiting) > 2 * _EDGE_ROWS:
                self._mark(waiting, is_first=not released)
                ready, waiting = waiting[:-_EDGE_ROWS], waiting[-_EDGE_ROWS:]
                ragged = self._check_ragged(ready, released, ragged)
                released += len(ready)
                yield ready
        if waiting is None or not len(waiting):
            return
        self._mark(waiting, is_first=not released)
        if self.judges_end:
            self._mark_footer(waiting, {row - released for row in after_blank})
        self._check_ragged(waiting, released, ragged)
        yield waiting

    def _mark(self, chunk: Chunk, is_first: bool) -> None:
        rows = np.flatnonzero(chunk.is_data)[:_EDGE_ROWS]
        if self._edges is None and len(rows) and (self.judges_start or self.judges_end):
            first = _texts(chunk.cells, rows)
            self._edges = Edges(first, self.judges_start, self._all_rows)
            self._repeats_header = self._is_header_foreign(first)
        if is_first and self.judges_start and self._edges:
            self._leave_out(chunk, rows[: self._edges.header_rows], "units, questions or a total")
        if self._repeats_header and self.header:
            self._leave_out(chunk, _copies(chunk, self.header), "the header again")

    def _is_header_foreign(self, first: list[Row]) -> bool:
        """Say whether the header could not also be a row of data."""
        names = (self.header or [])[:_EDGE_COLUMNS]
        others = [row for row in first[:_EDGE_COLUMNS] if row != names]
        return len(names) > 1 and not _recurs(names, others)

    def _mark_footer(self, chunk: Chunk, after_blank: set[int]) -> None:
        rows = np.flatnonzero(chunk.is_data)[-_EDGE_ROWS:]
        if self._footer_rows is None and self._edges and len(rows):
            is_empty = ~_holds_cells(chunk.cells)
            after_gap = [at in after_blank or (at > 0 and is_empty[at - 1]) for at in rows.tolist()]
            self._footer_rows = self._edges.count_footer_rows(_texts(chunk.cells, rows), after_gap)
        self._leave_out(chunk, rows[len(rows) - (self._footer_rows or 0) :], "a total or a note")

    def _all_rows(self) -> Iterator[pa.Table]:
        return (batch.cells for batch in self.all_batches())

    def _leave_out(self, chunk: Chunk, rows: np.ndarray, what: str) -> None:
        chunk.is_data[rows] = False
        if not len(rows) or any(f" for {what}," in note for note in self.left_out):
            return
        first = " ".join(filled(_texts(chunk.cells, rows[:1])[0]))[:40]
        more = f" and {len(rows) - 1:,} more are" if len(rows) > 1 else " is"
        self.left_out.append(f"The row {first!r}{more} taken for {what}, not data; see --all-rows.")

    def _check_ragged(self, chunk: Chunk, start: int, ragged: list[Ragged]) -> list[Ragged]:
        """Refuse a row of data that is too long, and warn of a short one. Return the later rows."""
        width = chunk.cells.num_columns
        for row, cells, place in ragged:
            if row >= start + len(chunk) or not chunk.is_data[row - start]:
                continue
            if cells > width:
                raise InputError(
                    f"{place} has {cells} cells, but the table has {width} columns. Put quotes "
                    "around a cell that holds the separator, or set --delimiter or --header."
                )
            if not self._has_warned:
                self._has_warned = True
                text = " ".join(filled(_texts(chunk.cells, np.array([row - start]))[0]))
                warnings.warn(
                    f"The row {text[:40]!r} has only {cells} of {width} cells. In such rows, "
                    "the last columns count as missing.",
                    FpigWarning,
                    stacklevel=1,
                )
        return [one for one in ragged if one.row >= start + len(chunk)]


def _recurs(names: Row, rows: list[Row]) -> bool:
    """Say whether most names also are values of their own columns."""
    columns = zip(names, *rows, strict=False)
    return 2 * sum(name in cells for name, *cells in columns) > len(names)


def _copies(chunk: Chunk, header: Row) -> np.ndarray:
    """Return the positions of the rows of data that spell the header."""
    rows = np.flatnonzero(chunk.is_data)
    at = next((at for at, name in enumerate(header) if name and at), 0)
    cells = chunk.cells.column(at)
    if is_text(cells.type):
        rows = np.flatnonzero(
            chunk.is_data & pc.equal(cells, header[at]).fill_null(False).to_numpy()
        )
    elif pa.types.is_union(cells.type):
        rows = rows[[cell == header[at] for cell in cells.take(rows).to_pylist()]]
    else:
        return rows[:0]
    if not len(rows):
        return rows
    names = header[:_EDGE_COLUMNS]
    texts = ([cell.lstrip("\ufeff") for cell in row] for row in _texts(chunk.cells, rows))
    return rows[[row == names for row in texts]]


def regroup(chunks: Iterable[Chunk], rows: int | None, size: int) -> Iterator[Chunk]:
    """Yield the same rows in chunks of about `size` bytes, or of `rows` rows if that is less."""
    waiting: list[Chunk] = []
    held_rows = held_bytes = 0
    for chunk in filter(len, chunks):
        waiting.append(chunk)
        held_rows += len(chunk)
        held_bytes += chunk.cells.get_total_buffer_size()
        if held_bytes < size and (rows is None or held_rows < rows):
            continue
        joined, step = _join(waiting), min(rows or held_rows, held_rows)
        whole = held_rows - held_rows % step
        yield from (joined[start : start + step] for start in range(0, whole, step))
        held_rows, held_bytes = held_rows - whole, 0
        waiting = [joined[whole:]] if held_rows else []
    if waiting:
        yield _join(waiting)


def _join(chunks: list[Chunk]) -> Chunk:
    cells = pa.concat_tables(chunk.cells for chunk in chunks)
    return Chunk(cells, np.concatenate([chunk.is_data for chunk in chunks]), chunks[-1].share)


def _holds_cells(cells: pa.Table) -> np.ndarray:
    filled = np.zeros(len(cells), bool)
    for column in cells.itercolumns():
        filled |= column.is_valid().to_numpy()
        if filled.all():
            break
    return filled


def _texts(cells: pa.Table, rows: np.ndarray) -> list[Row]:
    """Return the first cells of some rows that lie close together, as text."""
    near = cells.select(range(min(cells.num_columns, _EDGE_COLUMNS)))[rows[0] : rows[-1] + 1]
    values = [column.take(rows - rows[0]).to_pylist() for column in near.columns]
    return [["" if v is None else cell_text(v) for v in row] for row in zip(*values, strict=True)]
