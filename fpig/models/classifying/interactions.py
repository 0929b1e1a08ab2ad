"""The pairs of columns that say more of the class together than apart.

Neither column of such a pair need say anything alone, so a search column by column misses it.
"""

from typing import NamedTuple

import numpy as np

from fpig.pairs.binning import Binning

_SCREENED_ROWS = 3000
_SCREENED_CLASSES = 3
_MOST_STEPS = 1024
_MOST_FOUND = 8
_ROWS_PER_STEP = 4
_BEYOND_CHANCE = 6.0  # In squared deviations, past the greatest that so many tests show.


class Interaction(NamedTuple):
    """Two columns, the bins of the first that lie below its best cut, and chi-square a row."""

    columns: tuple[int, int]
    below: np.ndarray
    strength: float


def find_interactions(
    binning: Binning, bins: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> list[Interaction]:
    """Return the strongest pairs, from rows in a random order.

    Each column becomes a few steps. What a sum of steps leaves unexplained of a class is then
    correlated with the product of each two steps.
    """
    bins, labels = bins[:, :_SCREENED_ROWS], labels[:_SCREENED_ROWS]
    weights = (weights[:_SCREENED_ROWS] / weights[:_SCREENED_ROWS].mean()).astype(np.float32)
    n_columns, n_rows = bins.shape
    affordable = min(n_rows // _ROWS_PER_STEP, _MOST_STEPS)
    if not 2 <= n_columns <= affordable:
        return []
    cuts = np.array([0.25, 0.5, 0.75] if 9 * n_columns <= affordable else [0.5])
    below = (binning.ranks[:, None, :] < cuts[:, None]).reshape(-1, binning.slots)
    columns = np.arange(n_columns).repeat(len(cuts))
    steps = np.array([own.take(bins[at]) for own, at in zip(below, columns, strict=True)], "f4")
    steps -= (steps @ weights / n_rows)[:, None]

    squares = np.zeros((len(steps), len(steps)), np.float32)
    for residuals in _residuals(steps, labels, weights):
        weighted = steps * (residuals * weights)
        variances = np.square(weighted) @ np.square(steps).T
        squares = np.maximum(squares, np.square(weighted @ steps.T) / (variances + 0.05))
    by_pair = squares.reshape(n_columns, len(cuts), n_columns, len(cuts))
    best = np.triu(by_pair.max(axis=(1, 3)), 1)
    first, second = np.nonzero(best > 2 * np.log(squares.size) + _BEYOND_CHANCE)
    found = []
    for at in np.argsort(-best[first, second], kind="stable")[:_MOST_FOUND]:
        one, other = int(first[at]), int(second[at])
        cut = by_pair[one, :, other].max(axis=1).argmax()
        strength = float(best[one, other]) / n_rows
        found.append(Interaction((one, other), below[one * len(cuts) + cut], strength))
    return found


def _residuals(steps: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return what a ridge regression on the steps leaves of each of the largest classes."""
    sizes = np.bincount(labels, weights)
    largest = np.argsort(-sizes, kind="stable")[: min(_SCREENED_CLASSES, max(len(sizes) - 1, 1))]
    targets = ((labels == largest[:, None]) - sizes[largest, None] / sizes.sum()).astype("f4")
    weighted = steps * weights
    products = weighted @ steps.T + np.eye(len(steps), dtype=np.float32)
    return targets - np.linalg.solve(products, weighted @ targets.T).T @ steps
