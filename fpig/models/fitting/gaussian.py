"""A second model of a cluster: a Gaussian over the rows' principal coordinates.

It sees that all columns can rise together within one cluster, which a chain of pairs cannot.
Matrices are stored as (row, column, lanes), so that eight labels are fitted at once.
"""

from typing import Any

import numpy as np

from fpig.graph.tally import LANES, load, spread
from fpig.models.scoring.terms import NEVER
from fpig.numerics.kernels import kernel
from fpig.numerics.lanes import lane_max, lane_sum, larger, log, smaller, store

_OWN_COVARIANCE = 0.6
_LEAST_GRAIN_PORTION = 0.03
# Four rows at a time share each load and store of a matrix.
_TOGETHER = 4


class GaussianModel:
    """Each cluster's covariance is shrunk to the shared one, and `grain` is added to it."""

    def __init__(self, points: np.ndarray, grain: np.ndarray) -> None:
        # With 1 as a last coordinate, one matrix holds a label's size, sums and products.
        padded = -(-points.shape[1] // _TOGETHER) * _TOGETHER
        self._rows = np.ones((padded, len(points) + 1), dtype=np.float32)
        self._rows[: points.shape[1], :-1] = points.T
        self._grain = grain.astype(np.float32)

    def scores(self, shares: np.ndarray) -> np.ndarray:
        matrices = _moments(self._rows, shares)
        peaks = _to_forms(matrices, self._grain)
        return _apply_forms(self._rows, matrices, peaks)[: len(shares)]


@kernel
def _moments(rows: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Return the upper triangle of each label's weighted sums of products."""
    size, width = rows.shape[1], shares.shape[1]
    moments = np.zeros((width // LANES, size, size, LANES), np.float32)
    for group in range(len(moments)):
        matrix = moments[group]
        for row in range(0, len(rows), _TOGETHER):
            a, b, c, d = rows[row], rows[row + 1], rows[row + 2], rows[row + 3]
            at = row * width + group * LANES
            in_a, in_b = _share(shares, at), _share(shares, at + width)
            in_c, in_d = _share(shares, at + 2 * width), _share(shares, at + 3 * width)
            for first in range(size if lane_max(in_a + in_b + in_c + in_d) > 0 else 0):
                of_a, of_b, of_c, of_d = (
                    in_a * a[first],
                    in_b * b[first],
                    in_c * c[first],
                    in_d * d[first],
                )
                for second in range(np.uint64(first), np.uint64(size)):
                    at = (first * size + np.int64(second)) * LANES
                    total = load(matrix, at) + of_a * a[second] + of_b * b[second]
                    store(matrix, at, total + of_c * c[second] + of_d * d[second])
    return moments


@kernel
def _share(shares: np.ndarray, at: int) -> Any:
    return load(shares, at) if at < shares.size else spread(0)


@kernel
def _to_forms(matrices: np.ndarray, grain: np.ndarray) -> np.ndarray:
    """Turn moments into the quadratic forms of squared distance. Return each label's peak score."""
    size = matrices.shape[1]
    last = size - 1
    peaks = np.empty(len(matrices) * LANES, np.float32)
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
    # Grain wider than the clusters themselves would blur tight ones into each other.
    within, added = 0.0, 0.0
    for axis in range(last):
        within, added = within + shared[axis, axis] / all_rows, added + grain[axis, axis]
    portion = min(max(within / added, _LEAST_GRAIN_PORTION), 1.0)
    for group in range(len(matrices)):
        matrix, mean = matrices[group], means[group]
        rows = load(matrix, (size * size - 1) * LANES)
        unlike = _unlikeness(matrix, shared, all_rows, grain)
        own = smaller(_OWN_COVARIANCE / (rows + last), unlike / (rows + 1e-9))
        for first in range(last):
            for second in range(first, last):
                at = (first * size + second) * LANES
                common = (1 - own * rows) * (shared[first, second] / all_rows)
                store(matrix, at, own * load(matrix, at) + common + portion * grain[first, second])
            store(matrix, (first * size + last) * LANES, load(mean, first * LANES))
        is_empty = 1 - smaller(rows * 1e9, 1)
        store(peaks, group * LANES, log(rows + 1e-9) - _sweep(matrix) / 2 + is_empty * NEVER)
    return peaks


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
def _sweep(matrix: np.ndarray) -> Any:
    """Turn the triangle of [[C, m], [m', ·]] into that of -(x - m)' C⁻¹ (x - m). Return log|C|.

    The sweep operator leaves -C⁻¹, C⁻¹m and -m'C⁻¹m in just those places.
    """
    size = len(matrix)
    column = np.empty(size * LANES, np.float32)
    corner = (size * size - 1) * LANES
    log_determinant = spread(0)
    store(matrix, corner, spread(0))
    for pivot in range(size - 1):
        for other in range(size):
            at = (min(other, pivot) * size + max(other, pivot)) * LANES
            store(column, other * LANES, load(matrix, at))
        variance = larger(load(column, pivot * LANES), 1e-4)
        inverse = 1 / variance
        log_determinant += log(variance)
        for first in range(size):
            ratio = load(column, first * LANES) * inverse
            for second in range(first, size):
                at = (first * size + second) * LANES
                store(matrix, at, load(matrix, at) - ratio * load(column, second * LANES))
        for other in range(size):
            at = (min(other, pivot) * size + max(other, pivot)) * LANES
            store(matrix, at, load(column, other * LANES) * inverse)
        store(matrix, (pivot * size + pivot) * LANES, 0 - inverse)
    return log_determinant


@kernel
def _apply_forms(rows: np.ndarray, forms: np.ndarray, peaks: np.ndarray) -> np.ndarray:
    size, width = rows.shape[1], len(forms) * LANES
    scores = np.empty((len(rows), width), np.float32)
    for group in range(len(forms)):
        form = forms[group]
        for row in range(0, len(rows), _TOGETHER):
            a, b, c, d = rows[row], rows[row + 1], rows[row + 2], rows[row + 3]
            for_a = for_b = for_c = for_d = spread(0)
            for first in range(size):
                entry = load(form, (first * size + first) * LANES) * 0.5
                of_a, of_b, of_c, of_d = (
                    entry * a[first],
                    entry * b[first],
                    entry * c[first],
                    entry * d[first],
                )
                for second in range(np.uint64(first + 1), np.uint64(size)):
                    entry = load(form, (first * size + np.int64(second)) * LANES)
                    of_a, of_b = of_a + entry * a[second], of_b + entry * b[second]
                    of_c, of_d = of_c + entry * c[second], of_d + entry * d[second]
                for_a, for_b = for_a + of_a * a[first], for_b + of_b * b[first]
                for_c, for_d = for_c + of_c * c[first], for_d + of_d * d[first]
            for step, total in enumerate((for_a, for_b, for_c, for_d)):
                store(
                    scores, (row + step) * width + group * LANES, total + load(peaks, group * LANES)
                )
    return scores
