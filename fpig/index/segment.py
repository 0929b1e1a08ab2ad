"""A segment: a run of rows with its ids, clusters and postings, written once and never edited.

A removed row is only marked, until its segment is written again.
"""

import secrets
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fpig.index.ids import ROW_BITS, IdFinder, read_ids, write_ids
from fpig.index.layout import arrange
from fpig.index.ranges import Ranges
from fpig.index.rows import read_rows, write_rows
from fpig.index.values import Values
from fpig.pairs.binning import Binning
from fpig.pairs.postings import Postings, encode_postings
from fpig.store.file import Transaction

# These bound the memory that a build takes, whatever the table's size.
MAX_CELLS = 1 << 23
MAX_BYTES = 1 << 27


def capacity(width: int) -> int:
    """Return the most rows that a segment of this many columns holds."""
    return min(max(MAX_CELLS // width, 1), 1 << ROW_BITS)


def narrowest(numbers: np.ndarray) -> np.ndarray:
    """Return whole numbers in the smallest dtype that holds them."""
    ends = numbers.min(initial=0), numbers.max(initial=0)
    return numbers.astype(np.result_type(*map(np.min_scalar_type, ends)))


@dataclass(frozen=True)
class Segment:
    """A segment's entry in the catalogue. `first_id` is set if its ids are consecutive."""

    name: str
    size: int
    first_id: int | None
    removed: int = 0

    @classmethod
    def write(cls, tx: Transaction, frame: pd.DataFrame) -> "Segment":
        """Store rows whose index holds their ids. `write_postings` completes the segment."""
        name = secrets.token_hex(6)
        write_rows(tx, f"segments/{name}/rows", frame)
        return cls(name, len(frame), write_ids(tx, f"segments/{name}/ids", frame.index.to_numpy()))

    def write_postings(
        self,
        tx: Transaction,
        ranges: Ranges,
        binning: Binning,
        frame: pd.DataFrame,
        values: Values,
        clusters: np.ndarray,
    ) -> None:
        """Store the posting lists, search order and clusters of the segment's coerced rows."""
        tx.put_bytes(self.key("postings"), encode_postings(binning.coarse_bins(frame)))
        order, lengths = arrange(ranges, values)
        tx.put_array(self.key("lead/rows"), order)
        tx.put_array(self.key("lead/lengths"), lengths)
        tx.put_array(self.key("clusters"), narrowest(clusters))

    def postings(self, tx: Transaction) -> Postings:
        return Postings(tx.get_bytes(self.key("postings")))

    def key(self, part: str) -> str:
        return f"segments/{self.name}/{part}"

    def __len__(self) -> int:
        return self.size - self.removed

    def live(self, tx: Transaction) -> np.ndarray:
        """Mark the rows that have not been removed."""
        if not self.removed:
            return np.ones(self.size, bool)
        return np.unpackbits(tx.get_array(self.key("live")), count=self.size).view(bool)

    def without(self, tx: Transaction, rows: np.ndarray) -> "Segment":
        """Mark rows as removed, and return the new entry."""
        live = self.live(tx)
        live[rows] = False
        tx.put_array(self.key("live"), np.packbits(live))
        return replace(self, removed=self.removed + len(rows))

    def ids(self, tx: Transaction, rows: np.ndarray | None = None) -> np.ndarray:
        if self.first_id is None:
            return read_ids(tx, self.key("ids"), rows)
        return self.first_id + (np.arange(self.size) if rows is None else rows)

    def find(self, tx: Transaction, finder: IdFinder) -> tuple[np.ndarray, np.ndarray]:
        """Return which of the finder's ids are here and not removed, and in which rows."""
        if self.first_id is None:
            which, rows = finder.find(tx, self.key("ids"))
        else:
            ids = finder.ids
            which = np.flatnonzero((ids >= self.first_id) & (ids < self.first_id + self.size))
            rows = ids[which] - self.first_id
        if self.removed and len(rows):
            live = self.live(tx)[rows]
            return which[live], rows[live]
        return which, rows

    def cells(self, tx: Transaction, rows: np.ndarray | None = None) -> pd.DataFrame:
        """Return rows by position, without their ids. By default, all, even the removed."""
        return read_rows(tx, self.key("rows"), rows)

    def frame(self, tx: Transaction, rows: np.ndarray | None = None) -> pd.DataFrame:
        return with_ids(self.cells(tx, rows), self.ids(tx, rows))

    def clusters(self, tx: Transaction, rows: np.ndarray | None = None) -> np.ndarray:
        clusters = tx.get_array(self.key("clusters"))
        return (clusters if rows is None else clusters[rows]).astype(np.int64)

    def live_frame(self, tx: Transaction) -> pd.DataFrame:
        return self.frame(tx)[self.live(tx)] if self.removed else self.frame(tx)

    def delete(self, tx: Transaction) -> None:
        tx.delete_prefix(self.key(""))


def with_ids(frame: pd.DataFrame, ids: np.ndarray) -> pd.DataFrame:
    """Return the same cells, indexed by `ids`."""
    frame = frame.copy(deep=False)
    frame.index = pd.Index(ids, dtype=ids.dtype)
    return frame
