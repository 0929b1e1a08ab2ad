"""Centres of least squared error: Ward's merges and k-means++ on a coreset, then Lloyd steps."""

import numpy as np

from fpig.models.clustering.space import coreset
from fpig.models.clustering.ward import WardTree
from fpig.numerics.kmeans import label_means, lloyd, nearest_centres, plus_plus_seeds

_CORESET_ROWS = 2000
_CORESET_CELLS = 400_000
_STARTS = 8
_FOLLOWING_STEPS = 5  # Further steps creep along a flat valley, and only renumber rows.
_FINALISTS = 3
_CLEARLY_LESS = 0.95
_FINALIST_CELLS = 300_000


def fit_centres(
    values: np.ndarray, weights: np.ndarray, k: int, seed: int, earlier: np.ndarray | None = None
) -> np.ndarray:
    """Return up to k centres of (n_rows, n_columns) values, the largest cluster's first.

    `earlier` centres are moved to the rows, and kept unless new ones are clearly better.
    """
    # Distinct rows in an order set by their content make the result independent of row order.
    rng = np.random.default_rng(seed)
    order = np.argsort((values * rng.uniform(1, 2, values.shape[1])).sum(axis=1), kind="stable")
    values = values[order]
    first = np.flatnonzero(np.append(True, (values[1:] != values[:-1]).any(axis=1)))
    weights = np.add.reduceat(weights[order], first)
    origin = np.median(values[first[:: len(first) // 100 + 1]], axis=0)
    points, n_columns = np.subtract(values[first], origin, dtype=np.float64), values.shape[1]
    size = max(min(_CORESET_ROWS, _CORESET_CELLS // n_columns), 15 * k, 200)
    keys = 1 - rng.random(len(weights))

    chosen, own = coreset(points, weights, keys, size)
    few, k = points[chosen], min(k, len(chosen))
    starts = [label_means(few, WardTree(few, own).cut(k), own)]
    starts += list(plus_plus_seeds(few, own, k, _STARTS, rng))
    # Each round has more rows and fewer contenders.
    starts.sort(key=lambda centres: lloyd(few, own, centres, 80, 1e-4)[1])
    chosen, own = coreset(points, weights, keys, max(_FINALIST_CELLS // n_columns, size))
    few = points[chosen]
    centres = min(starts[:_FINALISTS], key=lambda centres: lloyd(few, own, centres, 50, 1e-4)[1])
    tolerance = 1e-9 if len(weights) <= _CORESET_ROWS else 1e-5
    labels, error = lloyd(points, weights, centres, 300, tolerance)
    if earlier is not None and len(earlier) == k:
        moved = earlier - origin
        own_labels, own_error = lloyd(points, weights, moved, _FOLLOWING_STEPS, tolerance)
        if error > _CLEARLY_LESS * own_error:
            centres, labels = moved, own_labels
    sizes = np.bincount(labels, weights)
    return centres[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]] + origin


def regroup_by_centres(
    values: np.ndarray, k: int, rows: np.ndarray, weights: np.ndarray, seed: int
) -> np.ndarray:
    """Return the labels of some of the rows, clustered afresh."""
    points = values[rows] - values[0]
    return nearest_centres(points, fit_centres(points, weights, k, seed))[0]
