"""Whether a table has clusters at all.

It has none if each column has one mode, and the columns are independent or merely correlated:
they look like one Gaussian, as they are or, given many rows, after each is made normal.
"""

import numpy as np
import scipy.special

from fpig.models.feature_weights import CLEAR_VALLEY
from fpig.models.features import Features, leading_axes
from fpig.models.sample import BinnedSample, DistinctRows
from fpig.pairs.binning import standardise

_ROWS = 2000
_AXES = 8
_LEAST_VARIANCE = 0.03
_MANY_TIES = 0.3
_SURE = 2.6
_ROWS_TO_NORMALISE = 1500


def has_structure(sample: BinnedSample) -> bool:
    binning, evidence = sample.binning, sample.evidence
    if evidence.valley.max() > CLEAR_VALLEY:
        return True
    dependent = evidence.dependence > np.sqrt(4 * np.log(len(binning.columns))) + 1.5
    if not dependent.any():
        return False
    discrete = ~binning.ordered | (np.square(binning.frequencies).sum(axis=1) > _MANY_TIES)
    if (dependent & discrete).any():
        return True
    columns, rows = np.flatnonzero(~discrete), sample.rows
    frequencies, lows, highs = (
        binning.frequencies[columns],
        binning.lows[columns],
        binning.highs[columns],
    )
    views = [(lows / 2 + highs / 2) / np.maximum(-lows, highs).max(axis=1, keepdims=True)]
    if rows.weights.sum() >= _ROWS_TO_NORMALISE:
        ranks = np.clip(frequencies.cumsum(axis=1) - frequencies / 2, 1e-6, 1 - 1e-6)
        views.append(scipy.special.ndtri(ranks))
    return all(
        _is_not_gaussian(Features(columns, standardise(v, frequencies)), rows) for v in views
    )


def _is_not_gaussian(features: Features, rows: DistinctRows) -> bool:
    """Test the main axes for skewness (Mardia's test) and for flatness."""
    # Rows are in a random order, so the first are a fair sample.
    bins, weights = np.ascontiguousarray(rows.bins[:, :_ROWS]), rows.weights[:_ROWS]
    values = features.of(bins)
    proportions = weights / weights.sum()
    values -= (proportions @ values).astype(np.float32)
    axes, variances = leading_axes(values, _AXES, weights)
    wide = variances > _LEAST_VARIANCE
    points = axes[:, wide].T @ values.T / np.sqrt(variances[wide, None])
    size, n_rows = len(points), min(weights.sum(), _ROWS)
    skew = np.square((points[:, None] * points * proportions) @ points.T).sum() * n_rows / 6
    by_chance = scipy.special.chdtrc(size * (size + 1) * (size + 2) / 6, skew)
    flatness = (3 - points**4 @ proportions) / np.sqrt(24 / n_rows)
    return bool(by_chance < scipy.special.ndtr(-_SURE) or flatness.max(initial=0) > _SURE)
