"""Rows as points: a number becomes its bin's place, and a category a set of indicators."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from fpig.numerics.kernels import kernel
from fpig.table.binning import Binning

_EXACT_AXES_FEATURES = 160
_KNOT_SHARES = (0.2, 0.4, 0.6, 0.8)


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

    def points(self, bins: np.ndarray) -> np.ndarray:
        """Return the (n_features, n_rows) values."""
        points = np.empty((len(self), bins.shape[1]), dtype=np.float32)
        _look_up(bins, self.columns, self.values, points)
        return points

    def by_token(self, directions: np.ndarray, n_columns: int) -> np.ndarray:
        """Turn (n_features, r) linear maps into a table with a row for each column and bin."""
        table = np.zeros((n_columns, self.values.shape[1], directions.shape[1]), dtype=np.float32)
        _fold(self.columns, self.values, np.ascontiguousarray(directions, np.float32), table)
        return table.reshape(n_columns * self.values.shape[1], directions.shape[1])


def straight_features(binning: Binning, emphasis: np.ndarray) -> Features:
    """Return places, and indicators of medium bins for unordered columns. Missing is the mean."""
    groups = np.arange(binning.medium_slots - 1)
    member = (binning.medium[:, None, :] == groups[:, None]) & ~binning.ordered[:, None, None]
    shares = (member * binning.shares[:, None, :]).sum(axis=2)
    two_valued = (shares > 0).sum(axis=1) == 2
    shares[two_valued, 1] = 0
    columns, group = np.nonzero(shares)
    known = binning.medium[columns] < len(groups)
    indicators = (member[columns, group] - shares[columns, group, None]) * known
    indicators[two_valued[columns]] *= np.sqrt(2)
    ordered = np.flatnonzero(binning.ordered)
    columns = np.concatenate([ordered, columns])
    return _scaled(columns, np.concatenate([binning.places[ordered], indicators]), emphasis)


def curved_features(binning: Binning, emphasis: np.ndarray, gaps: np.ndarray) -> Features:
    """Return soft steps at quantiles of each ordered column, and indicators for its `gaps`."""
    ordered = np.flatnonzero(binning.ordered)
    shares = binning.shares[ordered]
    ranks = shares.cumsum(axis=1) - shares / 2
    steps = np.clip((ranks[:, None, :] - np.array(_KNOT_SHARES)[:, None]) * 5, -0.5, 0.5)
    steps -= (steps * shares[:, None, :]).sum(axis=2, keepdims=True)
    steps[:, :, -1] = 0
    missing = np.zeros((len(gaps), binning.slots))
    missing[:, -1] = 1
    columns = np.concatenate([ordered.repeat(len(_KNOT_SHARES)), gaps])
    return _scaled(columns, np.concatenate([steps.reshape(-1, binning.slots), missing]), emphasis)


def principal_axes(
    points: np.ndarray, weights: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `most` (n_features, n_axes) main directions of centred points, and variances."""
    scaled = points * np.sqrt(weights / weights.sum(), dtype=np.float32)
    basis = None
    if len(points) > max(_EXACT_AXES_FEATURES, most + 10):
        width = min(most + 10, len(weights))
        sketch = np.random.default_rng(0).standard_normal((len(weights), width), dtype=np.float32)
        for _ in range(3):
            basis = scipy.linalg.qr(scaled @ sketch, mode="economic", check_finite=False)[0]
            sketch = scaled.T @ basis
        scaled = sketch.T
    variances, axes = np.linalg.eigh((scaled @ scaled.T).astype(np.float64))
    kept = max(min(most, int((variances > 1e-5).sum())), 1)
    variances, axes = variances[: -kept - 1 : -1], axes[:, : -kept - 1 : -1].astype(np.float32)
    return (axes if basis is None else basis @ axes), np.maximum(variances, 0)


def _scaled(columns: np.ndarray, values: np.ndarray, emphasis: np.ndarray) -> Features:
    if not len(columns):
        columns, values = np.zeros(1, dtype=np.int64), np.zeros((1, values.shape[1]))
    return Features(columns, (values * np.sqrt(emphasis[columns, None])).astype(np.float32))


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
