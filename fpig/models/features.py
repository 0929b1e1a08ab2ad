"""Rows as points: a number becomes its bin's scaled value, and a category a set of indicators."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from fpig.numerics.kernels import kernel
from fpig.numerics.kmeans import label_means
from fpig.numerics.pca import principal_axes
from fpig.pairs.binning import Binning

_MAP_AXES, _MAP_ROWS, _MAP_RIDGE = 30, 5000, 0.5
_KNOT_QUANTILES = (0.2, 0.4, 0.6, 0.8)


@dataclass(frozen=True)
class Features:
    """Functions of one column each: feature `f` of a row is `values[f, bin of columns[f]]`."""

    columns: np.ndarray
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.columns)

    def __add__(self, other: "Features") -> "Features":
        columns = np.concatenate([self.columns, other.columns])
        return Features(columns, np.concatenate([self.values, other.values]))

    def of(self, bins: np.ndarray) -> np.ndarray:
        """Return the (n_rows, n_features) values."""
        points = np.empty((len(self), bins.shape[1]), dtype=np.float32)
        _look_up(bins, self.columns, self.values, points)
        return points.T

    def by_token(self, directions: np.ndarray, n_columns: int) -> np.ndarray:
        """Turn (n_features, r) linear maps into a table with a row for each column and bin."""
        table = np.zeros((n_columns, self.values.shape[1], directions.shape[1]), dtype=np.float32)
        _fold(self.columns, self.values, np.ascontiguousarray(directions, np.float32), table)
        return table.reshape(n_columns * self.values.shape[1], directions.shape[1])


def linear_features(binning: Binning, feature_weights: np.ndarray) -> Features:
    """Return scaled values, and indicators of unordered columns' bins. Missing is the mean."""
    groups = np.arange(binning.medium_slots - 1)
    member = (binning.medium[:, None, :] == groups[:, None]) & ~binning.ordered[:, None, None]
    frequencies = (member * binning.frequencies[:, None, :]).sum(axis=2)
    two_valued = (frequencies > 0).sum(axis=1) == 2
    frequencies[two_valued, 1] = 0
    columns, group = np.nonzero(frequencies)
    known = binning.medium[columns] < len(groups)
    indicators = (member[columns, group] - frequencies[columns, group, None]) * known
    indicators[two_valued[columns]] *= np.sqrt(2)
    ordered = np.flatnonzero(binning.ordered)
    columns = np.concatenate([ordered, columns])
    return _weighted(
        columns, np.concatenate([binning.scaled[ordered], indicators]), feature_weights
    )


def step_features(binning: Binning, feature_weights: np.ndarray, gaps: np.ndarray) -> Features:
    """Return soft steps at quantiles of each ordered column, and indicators for its `gaps`."""
    ordered = np.flatnonzero(binning.ordered)
    frequencies = binning.frequencies[ordered]
    ranks = binning.ranks[ordered]
    steps = np.clip((ranks[:, None, :] - np.array(_KNOT_QUANTILES)[:, None]) * 5, -0.5, 0.5)
    steps -= (steps * frequencies[:, None, :]).sum(axis=2, keepdims=True)
    steps[:, :, -1] = 0
    missing = np.zeros((len(gaps), binning.slots))
    missing[:, -1] = 1
    columns = np.concatenate([ordered.repeat(len(_KNOT_QUANTILES)), gaps])
    return _weighted(
        columns, np.concatenate([steps.reshape(-1, binning.slots), missing]), feature_weights
    )


def leading_axes(
    values: np.ndarray, most: int, weights: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the principal axes along which standardised features vary, and their variances."""
    axes, variances = principal_axes(values, most, weights)
    kept = max(int((variances > 1e-5).sum()), 1)
    return axes[:, :kept], variances[:kept]


def map_coordinates(binning: Binning, bins: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the rows' first two canonical variates: they spread most, and least within labels."""
    values = linear_features(binning, np.ones(len(bins))).of(bins)
    values -= values.mean(axis=0)
    axes, _ = leading_axes(values[:: len(labels) // _MAP_ROWS + 1], _MAP_AXES)
    points = (values @ axes).astype(np.float64)
    within = points - label_means(points, labels)[labels]
    ridge = _MAP_RIDGE * len(labels) * np.eye(points.shape[1])
    _, directions = scipy.linalg.eigh(points.T @ points, within.T @ within + ridge)
    flat = points @ directions[:, :-3:-1] * np.sqrt(len(labels))
    return np.pad(flat, ((0, 0), (0, 2 - flat.shape[1])))


def _weighted(columns: np.ndarray, values: np.ndarray, feature_weights: np.ndarray) -> Features:
    if not len(columns):
        columns, values = np.zeros(1, dtype=np.int64), np.zeros((1, values.shape[1]))
    return Features(columns, (values * np.sqrt(feature_weights[columns, None])).astype(np.float32))


@kernel
def _look_up(bins: np.ndarray, columns: np.ndarray, values: np.ndarray, points: np.ndarray) -> None:
    for feature in range(len(columns)):
        source, lookup, target = bins[columns[feature]], values[feature], points[feature]
        for row in range(len(source)):
            target[row] = lookup[source[row]]


@kernel
def _fold(
    columns: np.ndarray, values: np.ndarray, directions: np.ndarray, table: np.ndarray
) -> None:
    for feature in range(len(columns)):
        for slot in range(values.shape[1]):
            for axis in range(directions.shape[1]):
                table[columns[feature], slot, axis] += (
                    values[feature, slot] * directions[feature, axis]
                )
