"""A segment's ids: storing them, and finding some without reading all."""

from functools import cached_property

import numpy as np
import pandas as pd

from fpig.index.rows import read_rows, write_rows
from fpig.numerics.hashing import hash_texts, mix_all
from fpig.numerics.kernels import kernel
from fpig.store.file import Transaction

ROW_BITS = 20
_ROW_MASK = np.uint64((1 << ROW_BITS) - 1)
_PAGE = 2048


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
    return mix_all(hash_texts(ids) if ids.dtype == object else ids.view(np.uint64)) & ~_ROW_MASK
