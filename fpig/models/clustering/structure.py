"""Whether a table has clusters that its columns share, only single columns' humps, or none.

Shuffling each column keeps the humps and ends all dependence. What shuffled columns would show is
known from the chi-square distribution, so no copy has to be made.
"""

from typing import Literal

import numpy as np
import scipy.special

from fpig.models.clustering import constants
from fpig.models.feature_weights import CLEAR_VALLEY
from fpig.models.features import Features, leading_axes
from fpig.models.sample import BinnedSample, DistinctRows
from fpig.pairs.binning import standardise

Structure = Literal["joint", "marginal", "none"]


def find_structure(sample: BinnedSample) -> Structure:
    """Say "joint" if the columns that depend on others are more than one cloud."""
    dependent = sample.evidence.dependence > by_chance(len(sample.binning.columns))
    humped = sample.evidence.valley > CLEAR_VALLEY
    discrete = ~sample.binning.ordered | (sample.binning.ties > constants.MANY_TIES)
    if (dependent & (humped | discrete)).any():
        return "joint"
    if dependent.any() and not is_one_cloud(sample, np.flatnonzero(~discrete & ~humped)):
        return "joint"
    return "marginal" if humped.any() else "none"


def by_chance(n_columns: int) -> float:
    """Return the normal deviate that no pair of so many shuffled columns is likely to reach."""
    return float(np.sqrt(4 * np.log(n_columns))) + constants.BEYOND_CHANCE


def is_one_cloud(sample: BinnedSample, columns: np.ndarray) -> bool:
    """Say if columns look like one ellipse, as they are or, given many rows, made normal."""
    binning = sample.binning.take(columns)
    frequencies, lows, highs = binning.frequencies, binning.lows, binning.highs
    views = [(lows / 2 + highs / 2) / np.maximum(-lows, highs).max(axis=1, keepdims=True)]
    if sample.rows.weights.sum() >= constants.ROWS_TO_NORMALISE:
        ranks = np.clip(binning.ranks, 1e-6, 1 - 1e-6)
        views.append(scipy.special.ndtri(ranks))
    return any(
        _is_elliptical(Features(columns, standardise(view, frequencies)), sample.rows)
        for view in views
    )


def _is_elliptical(features: Features, rows: DistinctRows) -> bool:
    """Test the main axes for skewness (Mardia's test) and for flatness."""
    # Rows are in a random order, so the first are a fair sample.
    rows = rows.take(np.arange(min(len(rows), constants.CLOUD_ROWS)))
    values, proportions = features.of(rows.bins), rows.weights / rows.weights.sum()
    values -= (proportions @ values).astype(np.float32)
    axes, variances = leading_axes(values, constants.CLOUD_AXES, rows.weights)
    wide = variances > constants.LEAST_VARIANCE
    points = axes[:, wide].T @ values.T / np.sqrt(variances[wide, None])
    size, n_rows = len(points), min(rows.weights.sum(), constants.CLOUD_ROWS)
    flatness = (3 - points**4 @ proportions) / np.sqrt(24 / n_rows)
    points = _with_normal_tails(points, proportions)
    skew = np.square((points[:, None] * points * proportions) @ points.T).sum() * n_rows / 6
    p_value = scipy.special.chdtrc(size * (size + 1) * (size + 2) / 6, skew)
    is_skewed = p_value < scipy.special.ndtr(-constants.SURE)
    return not (is_skewed or flatness.max(initial=0) > constants.SURE)


def _with_normal_tails(points: np.ndarray, proportions: np.ndarray) -> np.ndarray:
    """Pull in the rows that lie further out than a Gaussian's would: heavy tails look skewed."""
    squares = np.square(points).sum(axis=0)
    order = np.argsort(-squares, kind="stable")
    further = np.empty(len(squares))
    further[order] = proportions[order].cumsum() - proportions[order] / 2
    normal = scipy.special.chdtri(len(points), further)
    return points * np.sqrt(np.minimum(normal / np.maximum(squares, 1e-12), 1))
