"""A column's bins joined into a few groups of like size, to compare or to draw."""

from dataclasses import dataclass

import numpy as np

from fpig.pairs.binning import Binning
from fpig.pairs.naming import span_name

_LEAST_LEVEL_ROWS = 20
_LONG_TAIL = 0.02  # The share of rows in levels too rare to be named.
_NAMED_LEVELS = 3


@dataclass(frozen=True)
class Groups:
    """Groups of a column's cells, which are its fine, medium or coarse bins. The last is gaps."""

    binning: Binning
    column: int
    cell_of_bin: np.ndarray
    of_cell: np.ndarray

    @classmethod
    def even(
        cls, binning: Binning, column: int, cell_of_bin: np.ndarray, counts: np.ndarray, most: int
    ) -> "Groups":
        """Make about `most` groups from the cells' counts, and others for unseen values."""
        present, size = counts[:-1], binning.sizes[column]
        is_seen, is_fine = present > 0, len(counts) == binning.slots
        levels, order = binning.levels[column], np.arange(len(present))
        if levels and is_fine and is_seen.sum() > most:
            # Groups of the commonest levels would be lucky ones, and seem to shrink in new rows.
            order[: len(levels)] = np.argsort(levels)
        ranks = np.empty(len(present))
        ranks[order] = (present[order].cumsum() - present[order] / 2) / (present.sum() + 1e-9)
        groups = is_seen.cumsum() - 1 if is_seen.sum() <= most else (ranks * most).astype(int)
        # An empty cell joins the one before it.
        groups = groups[
            np.maximum.accumulate(np.where(is_seen, np.arange(len(groups)), is_seen.argmax()))
        ]
        if levels is None:
            groups[0] = -1 if is_fine else groups[0]
        elif not is_fine or present[size - 1] > _LONG_TAIL * present.sum():
            # Beside many rare levels, a nearly rare one owes its name to luck.
            groups[present < min(_LEAST_LEVEL_ROWS, present.sum() / 10)] = most
        if is_fine:
            groups[size - 1 :] = most
        of_cell = np.unique(np.append(groups, most + 1), return_inverse=True)[1]
        return cls(binning, column, cell_of_bin, of_cell)

    def __len__(self) -> int:
        return int(self.of_cell[-1]) + 1

    @property
    def of_bin(self) -> np.ndarray:
        return self.of_cell[self.cell_of_bin]

    @property
    def members(self) -> np.ndarray:
        """The (n_cells, n_groups) matrix that sums cells into groups."""
        return np.eye(len(self))[self.of_cell]

    def name(self, group: int) -> str:
        binning, at, mask = self.binning, self.column, self.of_bin == group
        last = binning.sizes[at] - 1
        if mask[-1]:
            return "missing"
        if not binning.is_number[at]:
            named = np.flatnonzero(mask[:last])
            if mask[last] or not len(named):
                return "(other)"
            first = span_name(binning, at, np.arange(len(mask)) == named[0])
            is_few = len(named) <= _NAMED_LEVELS
            return span_name(binning, at, mask) if is_few else f"{first} and {len(named) - 1} more"
        if mask[1:last].any():
            return span_name(binning, at, mask)
        side, end = ("below", 0) if mask[0] else ("above", last)
        return f"far {side} {binning.columns[at].format(binning.lows[at, end])}"
