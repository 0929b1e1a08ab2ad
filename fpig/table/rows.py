"""A file's rows in chunks, with those marked that hold no data."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fpig.table.cells import cell_text
from fpig.table.formats.layout import count_footer_rows, is_units_row
from fpig.table.formats.source import Batch

_EDGE_ROWS = 30
_EDGE_COLUMNS = 40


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


def mark_data_rows(
    batches: Iterable[Batch], units: bool, footer: bool, notes: list[str]
) -> Iterator[Chunk]:
    """Mark empty rows and, where asked, a first row of units and closing totals or footnotes."""

    def leave_out(chunk: Chunk, at: int, what: str) -> None:
        chunk.is_data[at] = False
        cells = " ".join(filter(None, _texts(chunk.cells[at : at + 1])[0]))
        if (
            message := f"The row {cells[:40]!r} is taken for {what}, not data; see --all-rows."
        ) not in notes:
            notes.append(message)

    held, first = None, []
    for cells, share in batches:
        if not len(cells):
            continue
        chunk = Chunk(cells, _holds_cells(cells), share)
        if held is None:
            first = _texts(cells[:_EDGE_ROWS])
            if units and is_units_row(first):
                leave_out(chunk, 0, "units")
        elif len(chunk) < _EDGE_ROWS and len(held) < 2 * _EDGE_ROWS + len(chunk):
            chunk = _join([held, chunk])
        elif len(chunk) < _EDGE_ROWS:  # Keeps a footer within the last chunk.
            yield held[:-_EDGE_ROWS]
            chunk = _join([held[-_EDGE_ROWS:], chunk])
        else:
            yield held
        held = chunk
    if held is None:
        return
    if footer:
        filled = np.flatnonzero(held.is_data)[-_EDGE_ROWS:]
        last = _texts(held.cells, filled)
        for at in filled[len(filled) - count_footer_rows(last, first + last) :]:
            leave_out(held, int(at), "a total or a footnote")
    yield held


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


def _texts(cells: pa.Table, rows: np.ndarray | None = None) -> list[list[str]]:
    columns = cells.columns[:_EDGE_COLUMNS]
    values = [(column if rows is None else column.take(rows)).to_pylist() for column in columns]
    return [["" if v is None else cell_text(v) for v in row] for row in zip(*values, strict=True)]
