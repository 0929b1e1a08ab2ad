"""A second model of a cluster: a Gaussian over the rows' principal coordinates.

It sees that all columns can rise together within one cluster, which a chain of pairs cannot.
Matrices are stored as (row, column, lanes), so that eight labels are fitted at once.
"""

from typing import Any

import numpy as np

from fpig.compute import kernel
from fpig.graph.tally import LANES, load, spread
from fpig.lanes import lane_max, lane_sum, larger, log, smaller, store
from fpig.models.scoring.terms import NEVER

_OWN_COVARIANCE = 0.6


class GaussianModel:
    """Each cluster's covariance is shrunk to the shared one, and `grain` is added to it."""

    def __init__(self, points: np.ndarray, grain: np.ndarray) -> None:
        # With 1 as a last coordinate, one matrix holds a label's size, sums and products.
        self._rows = np.ones((points.shape[1], len(points) + 1), dtype=np.float32)
        self._rows[:, :-1] = points.T
        self._grain = grain.astype(np.float32)

    def scores(self, shares: np.ndarray) -> np.ndarray:
        matrices = _moments(self._rows, shares)
        _to_forms(matrices, self._grain)
        return _apply_forms(self._rows, matrices)


@kernel
def _moments(rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the upper triangle of each label's weighted sums of products."""
    size, width = rows.shape[1], shares.shape[1]
    moments = np.zeros((width // LANES, size, size, LANES), np.float32)
    for group in range(len(moments)):
        matrix = moments[group]
        for row in range(len(rows)):
            share = load(shares, row * width + group * LANES)
            for first in range(size if lane_max(share) > 0 else 0):
                part = share * rows[row, first]
                for second in range(first, size):
                    at = (first * size + second) * LANES
                    store(matrix, at, load(matrix, at) + part * rows[row, second])
    return moments


@kernel
def _to_forms(matrices: np.ndarray, grain: np.ndarray) -> None:
    """Turn moments into the quadratic forms that give each label's log density and prior."""
    size = matrices.shape[1]
    last = size - 1
    shared, all_rows = np.zeros((last, last), np.float32), 0.0
    means = np.empty((len(matrices), last, LANES), np.float32)
    for group in range(len(matrices)):
        matrix, mean = matrices[group], means[group]
        rows = load(matrix, (size * size - 1) * LANES) + 1e-9
        all_rows += lane_sum(rows)
        for first in range(last):
            store(mean, first * LANES, load(matrix, (first * size + last) * LANES) / rows)
        for first in range(last):
            for second in range(first, last):
                at = (first * size + second) * LANES
                scatter = load(matrix, at) - rows * load(mean, first * LANES) * load(
                    mean, second * LANES
                )
                store(matrix, at, scatter)
                shared[first, second] += lane_sum(scatter)
    for group in range(len(matrices)):
        matrix, mean = matrices[group], means[group]
        rows = load(matrix, (size * size - 1) * LANES)
        unlike = _unlikeness(matrix, shared, all_rows, grain)
        own = smaller(_OWN_COVARIANCE / (rows + last), unlike / (rows + 1e-9))
        for first in range(last):
            for second in range(first, last):
                at = (first * size + second) * LANES
                common = (1 - own * rows) * (shared[first, second] / all_rows)
                store(matrix, at, own * load(matrix, at) + common + grain[first, second])
            store(matrix, (first * size + last) * LANES, load(mean, first * LANES))
        is_empty = 1 - smaller(rows * 1e9, 1)
        _sweep(matrix, 2 * log(rows + 1e-9) + is_empty * NEVER)


@kernel
def _unlikeness(scatter: np.ndarray, shared: np.ndarray, all_rows: float, grain: np.ndarray) -> Any:
    """Return the part of each label's difference from the shared covariance that is not chance."""
    size = len(scatter)
    rows, observed, by_chance = load(scatter, (size * size - 1) * LANES) + 1e-9, spread(1e-9), 0.0
    for first in range(size - 1):
        for second in range(first, size - 1):
            scale = (shared[first, first] / all_rows + grain[first, first]) * (
                shared[second, second] / all_rows + grain[second, second]
            )
            gap = (
                load(scatter, (first * size + second) * LANES) / rows
                - shared[first, second] / all_rows
            )
            observed += gap * gap / scale
            squares = shared[first, first] * shared[second, second] + shared[first, second] ** 2
            by_chance += squares / all_rows**2 / scale
    return larger(1 - by_chance / (rows * observed), 0)


@kernel
def _sweep(matrix: np.ndarray, constant: Any) -> None:
    """Turn the triangle of [[C, m], [m', ·]] into that of -(x - m)' C⁻¹ (x - m) - log|C| + constant.

    The sweep operator leaves -C⁻¹, C⁻¹m and -m'C⁻¹m in just those places.
    """
    size = len(matrix)
    column = np.empty(size * LANES, np.float32)
    corner = (size * size - 1) * LANES
    store(matrix, corner, constant)
    for pivot in range(size - 1):
        for other in range(size):
            at = (min(other, pivot) * size + max(other, pivot)) * LANES
            store(column, other * LANES, load(matrix, at))
        variance = larger(load(column, pivot * LANES), 1e-3)
        inverse = 1 / variance
        store(matrix, corner, load(matrix, corner) - log(variance))
        for first in range(size):
            ratio = load(column, first * LANES) * inverse
            for second in range(first, size):
                at = (first * size + second) * LANES
                store(matrix, at, load(matrix, at) - ratio * load(column, second * LANES))
        for other in range(size):
            at = (min(other, pivot) * size + max(other, pivot)) * LANES
            store(matrix, at, load(column, other * LANES) * inverse)
        store(matrix, (pivot * size + pivot) * LANES, 0 - inverse)


@kernel
def _apply_forms(rows: np.ndarray, forms: np.ndarray) -> np.ndarray:
    size, width = rows.shape[1], len(forms) * LANES
    scores = np.empty((len(rows), width), np.float32)
    for group in range(len(forms)):
        form = forms[group]
        for row in range(len(rows)):
            total = spread(0)
            for first in range(size):
                inner = load(form, (first * size + first) * LANES) * (rows[row, first] / 2)
                for second in range(first + 1, size):
                    inner += load(form, (first * size + second) * LANES) * rows[row, second]
                total += inner * rows[row, first]
            store(scores, row * width + group * LANES, total)
    return scores
