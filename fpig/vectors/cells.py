"""One cell of the index: a PCA of its members, and each member's coordinates in bytes.

A cell is one run of bytes: its float32 mean, its packed axes, its packed members, and then the
members' slots as int32. A member's two terms are its squared distance from the mean, and a weight
for the part of it that the axes miss. Members added since the PCA was fitted have slots only,
at the end, and are always compared exactly.
"""

import secrets
from dataclasses import dataclass, field, replace

import numpy as np

from fpig.numerics.kmeans import (
    squared_norms,
)
from fpig.numerics.pca import principal_subspace
from fpig.numerics.threads import map_ranges, serial_blas
from fpig.vectors import holdout
from fpig.vectors.packing import aligned_bytes, pack, padded, quantise_rows
from fpig.vectors.router import Router
from fpig.vectors.simd import SIMD_WIDTH

# The columns of the kernel's table of cells.
TABLE_COLUMNS = 6
ADDRESS, RANK, CODED, FRESH, LIVE, SLOTS = range(TABLE_COLUMNS)
_MOST_FITTED = 1_024


def new_stamp() -> int:
    """Return a name for one version of a part, by which a file knows that it has that part."""
    return secrets.randbits(62)


@dataclass(frozen=True)
class Cell:
    data: np.ndarray
    depth: int
    rank: int
    coded: int  # Places in the packed blocks. One that is padding, or removed, has the slot -1.
    stamp: int = field(default_factory=new_stamp)

    @classmethod
    def empty(cls, depth: int) -> "Cell":
        return cls(np.zeros(4 * depth, np.uint8), depth, 0, 0)

    @classmethod
    def fit(
        cls, router: Router, rows: np.ndarray, slots: np.ndarray, holdout_share: float
    ) -> "Cell":
        """Encode `rows[slots]`. The held-out ones do not shape the PCA."""
        if len(slots) < 4:
            return cls.empty(router.depth).with_added(slots)
        projected, lost = router.project(rows[slots])
        unseen = holdout.draws(rows, slots) < holdout_share
        seen = np.flatnonzero(~unseen | unseen.all())
        fitted = projected[seen[:: 1 + len(seen) // _MOST_FITTED]]
        mean = fitted.mean(axis=0, dtype=np.float64).astype(np.float32)
        projected -= mean
        rank = min(router.rank, padded(len(slots)))
        axes, axis_scales = quantise_rows(principal_subspace(fitted - mean, rank).T)
        inside = projected @ (axes * axis_scales[:, None]).T
        squares = squared_norms(projected) + lost
        missed = np.sqrt(np.maximum(squares - squared_norms(inside), 0)) * (rank < len(router.mean))
        cosines = _missed_cosines(missed, lost / max(router.lost, 1e-4 * router.typical, 1e-20))
        parts = [
            mean.view(np.uint8),
            pack(axes, axis_scales),
            pack(*quantise_rows(inside), squares, 2 * cosines * missed),
            np.append(slots, np.full(padded(len(slots)) - len(slots), -1)).astype(np.int32),
        ]
        return cls(_join(parts), router.depth, rank, padded(len(slots)))

    @property
    def slots(self) -> np.ndarray:
        return self.data[self.slots_offset :].view(np.int32)

    @property
    def slots_offset(self) -> int:
        return self._members_offset + self.coded * (self.rank + 12)

    @property
    def _members_offset(self) -> int:
        return 4 * self.depth + self.rank * (self.depth + 4)

    def members(self) -> np.ndarray:
        slots = self.slots
        return slots[slots >= 0]

    def table_row(self) -> list[int]:
        fresh, live = len(self.slots) - self.coded, len(self.members())
        return [self.data.ctypes.data, self.rank, self.coded, fresh, live, self.slots_offset]

    def is_stale(self) -> bool:
        """Say whether so many members have come or gone that a new PCA would repay its cost."""
        coded = int(self._is_live().sum())
        return len(self.slots) - self.coded > 3 + coded // 48 or self.coded > 2 * coded + SIMD_WIDTH

    def is_sound(self, n_slots: int) -> bool:
        """Say whether the kernel can read this cell without leaving its memory or the rows'."""
        return bool(
            self.data.dtype == np.uint8
            and self.data.ndim == 1
            and self.rank in range(0, self.depth + 1, SIMD_WIDTH)
            and self.coded in range(0, len(self.data), SIMD_WIDTH)
            and len(self.data) in range(self.slots_offset + 4 * self.coded, 2**62, 4)
            and self.slots.max(initial=-1) < n_slots
            and self.slots[self.coded :].min(initial=0) >= 0
            and np.array_equal(self._squares() < np.inf, self._is_live())
        )

    def _blocks(self) -> np.ndarray:
        """Return the packed members as four-byte words, indexed by block, word and member."""
        words = self.data[self._members_offset : self.slots_offset].view(np.float32)
        return words.reshape(-1, self.rank // 4 + 3, SIMD_WIDTH)

    def _squares(self) -> np.ndarray:
        return self._blocks()[:, -2]

    def _is_live(self) -> np.ndarray:
        return self.slots[: self.coded].reshape(-1, SIMD_WIDTH) >= 0

    def with_added(self, slots: np.ndarray) -> "Cell":
        return replace(self, data=_join([self.data, slots.astype(np.int32)]), stamp=new_stamp())

    def without(self, gone: np.ndarray) -> "Cell":
        is_gone = np.isin(self.slots, gone)
        coded, fresh = np.split(self.slots, [self.coded])
        slots = np.where(is_gone[: self.coded], -1, coded), fresh[~is_gone[self.coded :]]
        cell = replace(
            self, data=_join([self.data[: self.slots_offset], *slots]), stamp=new_stamp()
        )
        cell._erase_removed()
        return cell

    def renumbered(self, live: np.ndarray) -> "Cell":
        """Return the cell for rows that are only those in the ascending slots `live`."""
        cell = replace(self, data=_join([self.data]), stamp=new_stamp())
        cell.slots[self.slots >= 0] = np.searchsorted(live, self.members())
        cell._erase_removed()
        return cell

    def _erase_removed(self) -> None:
        is_removed = ~self._is_live()
        self._blocks().transpose(0, 2, 1)[is_removed] = 0
        self._squares()[is_removed] = np.inf


def _missed_cosines(missed: np.ndarray, lost_ratios: np.ndarray) -> np.ndarray:
    """Guess the cosine between the parts of a member and of a near query that the axes miss.

    It is about 0.35 as a rule. But a member missed by unusually much is near only to queries that
    are missed in the same way. One unlike any in training gets 1, so its estimate is a lower bound.
    """
    usual = np.clip(0.2 + 0.15 * missed / (np.median(missed) + 1e-30), 0.35, 0.7)
    return np.maximum(usual, np.clip(lost_ratios / 2 - 0.2, 0, 1))


def fit_cells(
    router: Router, rows: np.ndarray, groups: list[np.ndarray], holdout_share: float
) -> list[Cell]:
    """Return a cell for each group of slots."""

    def fit(start: int, stop: int) -> list[Cell]:
        return [Cell.fit(router, rows, slots, holdout_share) for slots in groups[start:stop]]

    with serial_blas():
        return [cell for share in map_ranges(fit, len(groups), 8) for cell in share]


def side_by_side(cells: list[Cell]) -> list[Cell]:
    """Move cells into one allocation, which the system can back with huge pages."""
    sizes = [-(-len(cell.data) // 64) * 64 for cell in cells]
    homes = np.split(aligned_bytes(sum(sizes)), np.cumsum(sizes, dtype=int))
    for cell, home in zip(cells, homes, strict=False):
        home[: len(cell.data)] = cell.data
    return [
        replace(cell, data=home[: len(cell.data)]) for cell, home in zip(cells, homes, strict=False)
    ]


def _join(parts: list[np.ndarray]) -> np.ndarray:
    joined = aligned_bytes(sum(part.nbytes for part in parts))
    return np.concatenate([part.view(np.uint8) for part in parts], out=joined)
