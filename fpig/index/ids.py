"""Row ids: accepting them, and finding them in a segment without reading all of its own."""

from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fpig.errors import InputError
from fpig.index.rows import read_rows, write_rows
from fpig.numerics.kernels import kernel
from fpig.store.file import Transaction
from fpig.table.cells import cell_text

ROW_BITS = 20
_ROW_MASK = np.uint64((1 << ROW_BITS) - 1)
_PAGE = 2048


def as_ids(given: Any, kind: str | None = None) -> np.ndarray:
    """Return ids as int64 or as text. With the index's `kind`, 7, 7.0 and "7" are one id."""
    if isinstance(given, str | Number):
        given = [given]
    if not isinstance(given, pd.Index | pd.Series | np.ndarray):
        given = pd.Series(list(given), dtype=object)
    if isinstance(given, pd.MultiIndex) or given.ndim != 1:
        raise _unusable("tuples")
    if (gaps := pd.isna(given)).any():
        raise InputError(f"Row {np.argmax(gaps) + 1} of those given has no id.")
    if given.dtype.kind in "Mmb":
        raise _unusable(str(given.dtype))
    if given.dtype.kind == "i" and kind != "text":
        return np.asarray(given, np.int64)
    cells = np.asarray(given, object)
    held = pd.api.types.infer_dtype(cells)
    if held != "string":
        for cell in cells:
            whole = isinstance(cell, float | np.floating) and _is_exactly_whole(float(cell))
            if isinstance(cell, bool) or not (whole or isinstance(cell, str | int | np.integer)):
                raise _unusable(f"values such as {cell!r}")
        cells = np.fromiter(map(cell_text, cells), object, len(cells))
    if kind == "text" or (kind is None and held in ("string", "mixed-integer", "mixed")):
        return cells
    integers = as_integers(cells)
    if integers is not None:
        return integers
    if kind is None:
        return cells
    text = next(text for text in cells if as_integers([text]) is None)
    raise InputError(f"This index's ids are 64-bit integers, and {text[:60]!r} is not one.")


def _is_exactly_whole(number: float) -> bool:
    return abs(number) <= 2**53 and number.is_integer()


def as_integers(texts: Any) -> np.ndarray | None:
    """Return texts as int64 if each is spelled as an integer prints: 7, but not 007 or 7.0."""
    try:
        spelled = pa.array(texts, pa.large_string())
        integers = spelled.cast(pa.int64())
    except (pa.ArrowInvalid, UnicodeEncodeError):
        return None
    same = not spelled.null_count and integers.cast(spelled.type).equals(spelled)
    return integers.to_numpy() if same else None


def _unusable(what: str) -> InputError:
    return InputError(
        f"Ids must be integers or text, not {what}. Name an id column, or number the rows "
        "with reset_index()."
    )


def id_kind(ids: np.ndarray) -> str:
    return "text" if ids.dtype == object else "integer"


def named(ids: np.ndarray) -> str:
    """Return words such as "id 7" or "ids 'a', 'b', 'c' and 5 more"."""
    count, shown = len(ids), ", ".join(repr(one)[:60] for one in ids[:3].tolist())
    return f"id{'s' * (count > 1)} {shown}" + (f" and {count - 3:,} more" if count > 3 else "")


def write_ids(tx: Transaction, key: str, ids: np.ndarray) -> int | None:
    """Store a segment's ids. Consecutive integers need no space: their first is returned."""
    if ids.dtype != object and ids[-1] >= ids[0] and (np.diff(ids) == 1).all():
        return int(ids[0])
    column = pd.array(ids, "string[pyarrow]") if ids.dtype == object else ids
    write_rows(tx, key, pd.DataFrame({"id": column}))
    table = np.sort(_hashes(ids) | np.arange(len(ids), dtype=np.uint64))
    tx.put_array(f"{key}/hashes", table, block_bytes=_PAGE * table.itemsize)
    tx.put_array(f"{key}/fences", table[::_PAGE])
    return None


def read_ids(tx: Transaction, key: str, rows: np.ndarray | None = None) -> np.ndarray:
    column = read_rows(tx, key, rows)["id"]
    return column.to_numpy(np.int64 if column.dtype.kind == "i" else object)


class IdFinder:
    """Looks for the same ids in one segment after another, hashing them only once."""

    def __init__(self, ids: np.ndarray) -> None:
        self.ids = ids

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        hashes = _hashes(self.ids)
        order = np.argsort(hashes)
        return hashes[order], order

    def find(self, tx: Transaction, key: str) -> tuple[np.ndarray, np.ndarray]:
        """Return which of the ids a segment has stored, and in which rows."""
        hashes, order = self._sorted
        fences = tx.get_array(f"{key}/fences")
        # A page is wanted if a hash lies between its fence and the next, either included.
        before = np.searchsorted(hashes, fences & ~_ROW_MASK)
        through = np.append(np.searchsorted(hashes, fences[1:], side="right"), len(hashes))
        spans = np.flatnonzero(np.diff(through > before, prepend=False, append=False)) * _PAGE
        found = _matches(hashes, tx.get_array(f"{key}/hashes", spans.reshape(-1, 2).tolist()))
        which, rows = order[found[:, 0]], found[:, 1]
        if not len(rows):
            return which, rows
        same = read_ids(tx, key, rows) == self.ids[which]
        return which[same], rows[same]


@kernel
def _matches(hashes: np.ndarray, table: np.ndarray) -> np.ndarray:
    """Merge two sorted arrays; return (position in `hashes`, row) wherever the hashes agree."""
    found = np.empty((0, 2), np.int64)
    while True:
        count = asked = entry = 0
        while asked < len(hashes) and entry < len(table):
            wanted, equal = hashes[asked], entry
            while equal < len(table) and table[equal] & ~_ROW_MASK == wanted:
                if len(found):
                    found[count, 0], found[count, 1] = asked, table[equal] & _ROW_MASK
                count += 1
                equal += 1
            behind = table[entry] < wanted
            entry += behind
            asked += not behind
        if count == len(found):
            return found
        found = np.empty((count, 2), np.int64)  # The first pass only counted.


def _hashes(ids: np.ndarray) -> np.ndarray:
    """Return a hash of each id, with the low bits left free for a row number."""
    if ids.dtype == object:
        _, offsets, content = pa.array(ids, pa.large_string()).buffers()
        hashes = np.empty(len(ids), np.uint64)
        _fnv1a(np.frombuffer(content, np.uint8), np.frombuffer(offsets, np.int64), hashes)
    else:
        hashes = ids.view(np.uint64)
    return ((hashes ^ (hashes >> 32)) * np.uint64(0x9E3779B97F4A7C15)) & ~_ROW_MASK


@kernel
def _fnv1a(content: np.ndarray, offsets: np.ndarray, hashes: np.ndarray) -> None:
    for at in range(len(hashes)):
        state = np.uint64(0xCBF29CE484222325)
        for byte in content[offsets[at] : offsets[at + 1]]:
            state = (state ^ np.uint64(byte)) * np.uint64(0x100000001B3)
        hashes[at] = state
