"""Weighted k-means on (n_points, n_dimensions) arrays.

A fit runs it dozens of times on a thousand points, where scikit-learn's set-up would cost the most.
"""

import numpy as np

from fpig.numerics.kernels import kernel

_TILE_PRODUCTS = 1 << 16  # Few enough to stay in the processor's cache.


def kmeans(
    points: np.ndarray, weights: np.ndarray, k: int, starts: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the labels of the best of several greedy k-means++ runs."""
    points = np.ascontiguousarray(points)
    seeds = plus_plus_seeds(points, weights, k, starts, rng)
    runs = (lloyd(points, weights, centres, rounds=30, tolerance=1e-3) for centres in seeds)
    return min(runs, key=lambda run: run[1])[0]


def quantise(points: np.ndarray, k: int, rounds: int, rng: np.random.Generator) -> np.ndarray:
    """Return up to k labels after a few of Lloyd's rounds from random points, unconverged."""
    points = np.ascontiguousarray(points)
    centres = points[rng.choice(len(points), k, replace=False)]
    labels, _ = lloyd(points, np.ones(len(points)), centres, rounds - 1, tolerance=0)
    return np.unique(labels, return_inverse=True)[1]


def plus_plus_seeds(
    points: np.ndarray, weights: np.ndarray, k: int, starts: int, rng: np.random.Generator
) -> np.ndarray:
    """Return (starts, k, n_dimensions) centres (Arthur and Vassilvitskii, 2007).

    Each is drawn several times by squared distance, and the draw that helps most is kept.
    """
    draws, each = rng.random((starts, k, 2 + int(np.log(k)))), np.arange(starts)
    chosen = np.empty((starts, k), np.intp)
    nearest = np.ones((starts, len(points)), points.dtype)
    weights, norms = (weights / weights.max()).astype(points.dtype), squared_norms(points)
    for label in range(k):
        cumulative = (weights * nearest).cumsum(axis=1, dtype=np.float64)
        targets = draws[:, label, : None if label else 1] * cumulative[:, -1:]
        drawn = np.array([cumulative[at, :-1].searchsorted(targets[at], "right") for at in each])
        trials = squared_distances(points[drawn.ravel()], points, norms).reshape(*drawn.shape, -1)
        if label:
            np.minimum(trials, nearest[:, None], out=trials)
        best = (trials @ weights).argmin(axis=1)
        chosen[:, label], nearest = drawn[each, best], trials[each, best]
        nearest[each, chosen[:, label]] = 0
    return points[chosen]


def lloyd(
    points: np.ndarray, weights: np.ndarray, centres: np.ndarray, rounds: int, tolerance: float
) -> tuple[np.ndarray, float]:
    """Move `centres` in place until the squared error falls by less than `tolerance` of itself.

    Return the labels and that error.
    """
    labels, squares = nearest_centres(points, centres)
    error = squares @ weights
    for _ in range(rounds):
        _move_centres(points, weights, labels, centres)
        labels, squares = nearest_centres(points, centres)
        previous, error = error, squares @ weights
        if previous - error <= tolerance * error:
            break
    return labels, float(error)


def nearest_centres(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's nearest centre, the first among equals, and its squared distance."""
    points = np.ascontiguousarray(points)
    centres = np.ascontiguousarray(centres, points.dtype)
    labels, squares = np.empty(len(points), np.int32), np.empty(len(points), points.dtype)
    step, norms = max(_TILE_PRODUCTS // len(centres), 256), squared_norms(centres)
    for start in range(0, len(points), step):
        tile = slice(start, start + step)
        products = centres @ points[tile].T
        _choose_nearest(points[tile], centres, norms, products, labels[tile], squares[tile])
    return labels, squares


def label_means(
    points: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Return the mean point of each label from 0 to the greatest; zeros for one without points."""
    centres = np.zeros((labels.max() + 1, points.shape[1]), dtype=points.dtype)
    weights = np.ones(len(points)) if weights is None else weights
    _move_centres(np.ascontiguousarray(points), weights, labels.astype(np.int32), centres)
    return centres


def label_groups(labels: np.ndarray, size: int) -> list[np.ndarray]:
    """Return the positions that have each label, ascending."""
    ends = np.cumsum(np.bincount(labels, minlength=size))
    return np.split(np.argsort(labels, kind="stable"), ends[:-1])


def squared_norms(points: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", points, points)


def squared_distances(centres: np.ndarray, points: np.ndarray, norms: np.ndarray) -> np.ndarray:
    """Return (n_centres, n_points) distances, for points near the origin with these `norms`."""
    squares = -2 * centres @ points.T
    squares += norms
    squares += squared_norms(centres)[:, None]
    return np.maximum(squares, 0, out=squares)


@kernel
def _choose_nearest(
    points: np.ndarray,
    centres: np.ndarray,
    norms: np.ndarray,
    products: np.ndarray,
    labels: np.ndarray,
    squares: np.ndarray,
) -> None:
    """Rank centres by dot products, and by exact distances where rounding could mislead."""
    best, second = np.empty_like(squares), np.empty_like(squares)
    for at in range(len(points)):
        labels[at], best[at], second[at] = 0, np.inf, np.inf
    reach = 0.0
    for label in range(len(centres)):
        norm, own = norms[label], products[label]
        reach = max(reach, np.sqrt(norm))
        for at in range(len(points)):
            cost = norm - own[at] - own[at]
            labels[at] = np.int32(label) if cost < best[at] else labels[at]
            second[at] = min(second[at], max(cost, best[at]))
            best[at] = min(best[at], cost)
    rounding = 2 * (points.shape[1] + 4) * np.finfo(points.dtype).eps * reach
    for at in range(len(points)):
        squares[at] = _squared_distance(points, at, centres, labels[at])
        if not second[at] - best[at] > rounding * (2 * reach + np.sqrt(squares[at])):
            squares[at] = np.inf
            for label in range(len(centres)):
                square = _squared_distance(points, at, centres, label)
                if square < squares[at]:
                    labels[at], squares[at] = label, square


@kernel(fastmath={"reassoc"})
def _squared_distance(points: np.ndarray, at: int, centres: np.ndarray, label: int) -> float:
    total = points.dtype.type(0)
    for axis in range(points.shape[1]):
        offset = points[at, axis] - centres[label, axis]
        total += offset * offset
    return total


@kernel
def _move_centres(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, centres: np.ndarray
) -> None:
    sums, sizes = np.zeros(centres.shape), np.zeros(len(centres))
    for at in range(len(labels)):
        own, weight = np.uint32(labels[at]), weights[at]
        sizes[own] += weight
        for axis in range(points.shape[1]):
            sums[own, axis] += weight * points[at, axis]
    for label in range(len(centres)):
        if sizes[label] > 0:
            for axis in range(points.shape[1]):
                centres[label, axis] = sums[label, axis] / sizes[label]
