"""Centres of least squared error: Ward's merges and k-means++ on a summary, then Lloyd steps."""

import numpy as np

from fpig.models.fitting.space import summarise
from fpig.models.fitting.ward import WardTree
from fpig.models.kmeans import centres_of, kmeans, lloyd, nearest_centres

_SUMMARY_ROWS = 2000
_SUMMARY_CELLS = 400_000
_STARTS = 8
_FINALISTS = 3
_FINALIST_CELLS = 300_000


def fit_centres(values: np.ndarray, weights: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Return up to k centres of (n_rows, n_columns) values, the largest cluster's first."""
    # Distinct rows in an order set by their content make the result independent of row order.
    rng = np.random.default_rng(seed)
    keys = (values * rng.uniform(1, 2, values.shape[1])).sum(axis=1)
    order = np.argsort(keys, kind="stable")
    values = values[order]
    first = np.flatnonzero(np.append(True, (values[1:] != values[:-1]).any(axis=1)))
    points = np.ascontiguousarray(values[first].T, dtype=np.float64)
    weights = np.add.reduceat(weights[order], first)
    size = max(min(_SUMMARY_ROWS, _SUMMARY_CELLS // len(points)), 15 * k, 200)
    luck = 1 - rng.random(len(weights))
    chosen, held = summarise(points, weights, luck, size)
    few, k = points.take(chosen, axis=1), min(k, len(chosen))
    starts = [WardTree(few, held).cut(k), *(kmeans(few, held, k, 1, rng) for _ in range(_STARTS))]
    finalists = [centres_of(few, held, labels) for labels in starts]
    # Each round has more rows and fewer contenders.
    for rows, kept in ((max(_FINALIST_CELLS // len(points), size), _FINALISTS), (0, 1)):
        finalists.sort(key=lambda centres: lloyd(few, held, centres, 50, 1e-4)[1])
        finalists = finalists[:kept]
        if rows:
            chosen, held = summarise(points, weights, luck, rows)
            few = points.take(chosen, axis=1)
    centres = finalists[0]
    lloyd(points, weights, centres, 300, 1e-9 if len(weights) <= _SUMMARY_ROWS else 1e-5)
    sizes = np.bincount(nearest_centres(points, centres)[0], weights)
    return centres[np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]]
