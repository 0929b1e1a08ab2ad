"""Where to look for shapes, and when they beat a mixture's clusters."""

from functools import cached_property

import numpy as np

from fpig.models.clustering import constants
from fpig.models.clustering.density import DensityTree
from fpig.models.clustering.structure import by_chance
from fpig.models.feature_weights import CLEAR_VALLEY
from fpig.models.sample import BinnedSample, DistinctRows, priority_sample
from fpig.models.scoring.shapes import ShapeScorer
from fpig.numerics.kernels import kernel
from fpig.pairs.binning import Binning
from fpig.pairs.chain import chi_square_deviate, row_hashes
from fpig.pairs.grid import regroup

_ROWS_PER_CELL, _MOST_GROUPS = 2, 24


def shape_columns(sample: BinnedSample, column_weights: np.ndarray) -> tuple[np.ndarray, bool]:
    """Return the two or three continuous columns that stand out from noise, or none.

    Also say whether they depend on each other. In a table of only such columns, all are taken.
    """
    binning, evidence, nothing = sample.binning, sample.evidence, (np.empty(0, np.intp), False)
    least = by_chance(len(binning.columns))
    counted = column_weights >= column_weights.max() / 2
    continuous = binning.ordered & (binning.ties < constants.SHAPE_TIES) & counted
    dependent = (evidence.dependence > least) & counted
    telling = dependent | (evidence.valley > CLEAR_VALLEY)
    if not 2 <= continuous.sum() <= constants.SHAPE_SEARCHED_COLUMNS:
        return nothing
    # A shape leaves out every other column, so it must hold all the measurements that tell.
    measured = telling & counted & binning.ordered & (binning.ties < constants.MANY_TIES)
    if measured.sum() > max(constants.GRID_CELLS) or (measured & ~continuous).any():
        return nothing
    dependent[continuous] |= _fine_dependence(sample, np.flatnonzero(continuous)) > least
    telling |= dependent
    columns = np.flatnonzero(continuous & telling)
    if len(columns) < 2 and continuous.all():
        columns = np.flatnonzero(continuous)
    if len(columns) not in constants.GRID_CELLS or 2 * len(columns) < (telling & counted).sum():
        return nothing
    return columns, bool(dependent[columns].sum() > 1)


class ShapeSearch:
    """A density tree over a fair sample of the rows that are complete in some columns.

    Labels are given and taken for all the rows, and scorers label them.
    """

    def __init__(self, binning: Binning, columns: np.ndarray, rows: DistinctRows) -> None:
        self._binning, self._columns = binning, columns
        complete = np.flatnonzero((rows.bins[columns] < binning.slots - 1).all(axis=0))
        rows = rows.take(complete)
        chosen, weights = priority_sample(rows.weights, rows.keys, constants.SHAPE_ROWS)
        self._chosen, self._n_rows = complete[chosen], min(weights.sum(), constants.SHAPE_ROWS)
        self._rows = rows.take(chosen, weights / np.median(weights) if len(chosen) else weights)

    def is_possible(self) -> bool:
        """Say whether the rows trace anything. A few points, each repeated, part at no cost."""
        points = len(np.unique(row_hashes(self._rows.bins[self._columns], 0)))
        return points >= max(constants.SHAPE_LEAST_ROWS, self._n_rows / constants.CORE_NEIGHBOUR)

    @property
    def has_gaps(self) -> bool:
        return self._tree.natural_size() > 1

    def natural_size(self, mixture: np.ndarray) -> int | None:
        """Return the number of shapes, or None if the mixture's clusters are the better count."""
        k = self._tree.natural_size()
        if k == 1 or (labels := self._tree.cut(k)) is None:
            return None
        # Clusters that touch show no gap, but a mixture's borders between them still lie low.
        depth = self._tree.border_depth(mixture[self._chosen], labels)
        return None if len(np.unique(mixture)) > k and depth > constants.DEEP_BORDER else k

    def scorer(self, k: int) -> ShapeScorer | None:
        """Return the scorer of k shapes, if the tree has that many parts."""
        if (labels := self._tree.cut(k)) is None:
            return None
        rows, size = self._rows, constants.GRID_CELLS[len(self._columns)]
        return ShapeScorer.fit(self._binning, self._columns, rows.bins, labels, rows.weights, size)

    def cuts_less(self, labels: np.ndarray, rival: np.ndarray) -> bool:
        """Say whether some labels part clearly fewer neighbours than a rival's do."""
        own, other = (self._tree.normalised_cut(one[self._chosen]) for one in (labels, rival))
        return own < constants.BETTER_CUT * other

    @cached_property
    def _tree(self) -> DensityTree:
        points = self._binning.scaled_values(self._rows.bins)[self._columns]
        steps = [np.diff(np.unique(values)) for values in points]
        resolution = max((np.median(step) for step in steps if len(step)), default=0)
        return DensityTree(points.T, self._rows.weights, resolution)


def _fine_dependence(sample: BinnedSample, columns: np.ndarray) -> np.ndarray:
    """Return each column's strongest dependence on a fine grid: a spiral has none on a coarse."""
    chosen, _ = priority_sample(sample.rows.weights, sample.rows.keys, constants.SHAPE_ROWS)
    weights = sample.rows.weights[chosen]
    size = int(np.clip(np.sqrt(len(chosen) / _ROWS_PER_CELL), 2, _MOST_GROUPS))
    groups = np.minimum(sample.binning.ranks[columns] * size, size - 1).astype(np.uint8)
    groups[:, -1] = size
    cells = regroup(sample.rows.bins[columns].take(chosen, axis=1), groups)
    squares = _chi_squares(cells, weights / weights.mean(), size)
    return chi_square_deviate(squares.max(axis=1), (size - 1) ** 2)


@kernel
def _chi_squares(cells: np.ndarray, weights: np.ndarray, size: int) -> np.ndarray:
    """Return Pearson's statistic for each two columns, over the rows that have both."""
    squares = np.zeros((len(cells), len(cells)))
    for one in range(len(cells)):
        for other in range(one):
            counts, margins = np.zeros((size, size)), np.zeros((2, size))
            for row in range(len(weights)):
                first, second = cells[one, row], cells[other, row]
                if first < size and second < size:
                    counts[first, second] += weights[row]
                    margins[0, first] += weights[row]
                    margins[1, second] += weights[row]
            total = max(margins[0].sum(), 1e-300)
            for first in range(size):
                for second in range(size):
                    expected = margins[0, first] * margins[1, second] / total
                    squares[one, other] += (counts[first, second] - expected) ** 2 / max(
                        expected, 1
                    )
            squares[other, one] = squares[one, other]
    return squares
