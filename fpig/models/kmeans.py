"""Weighted k-means for a fit's inner steps, where scikit-learn's set-up would cost the most.

Points are shaped (n_dimensions, n_points), so that loops run along the points.
"""

import numpy as np

from fpig.numerics.kernels import kernel

_TILE = 256


def kmeans(
    points: np.ndarray, weights: np.ndarray, k: int, starts: int, rng: np.random.Generator
) -> np.ndarray:
    """Return the labels of the best of several greedy k-means++ runs."""
    draws = rng.random((starts, k, 2 + int(np.log(k))))
    runs = (lloyd(points, weights, _seed(points, weights, luck), 30, 1e-3) for luck in draws)
    return min(runs, key=lambda run: run[1])[0]


def nearest_centres(points: np.ndarray, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each point's nearest of the (k, n_dimensions) centres, and its squared distance."""
    labels, distances = np.empty(points.shape[1], np.int32), np.empty(points.shape[1], points.dtype)
    _assign(points, np.ascontiguousarray(centres, points.dtype), labels, distances)
    return labels, distances


def centres_of(points: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the (k, n_dimensions) weighted mean of each label's points."""
    centres = np.zeros((labels.max() + 1, len(points)), dtype=points.dtype)
    _move_centres(points, weights, labels.astype(np.int32), centres)
    return centres


@kernel
def lloyd(
    points: np.ndarray, weights: np.ndarray, centres: np.ndarray, rounds: int, tolerance: float
) -> tuple[np.ndarray, float]:
    """Move `centres` in place until the error falls by less than `tolerance` of itself."""
    labels, distances = np.empty(len(weights), np.int32), np.empty(len(weights), points.dtype)
    error = np.inf
    for done in range(rounds + 1):
        _assign(points, centres, labels, distances)
        previous, error = error, _weighted_sum(distances, weights)
        if previous - error <= tolerance * error or done == rounds:
            break
        _move_centres(points, weights, labels, centres)
    return labels, error


@kernel(fastmath={"contract"}, inline="always")
def squared_distances(points: np.ndarray, start: int, centre: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` with the squared distances from `centre` to the points from `start` on."""
    out[:] = 0
    for axis in range(len(points)):
        values, origin = points[axis, start : start + len(out)], centre[axis]
        for at in range(len(out)):
            offset = values[at] - origin
            out[at] += offset * offset


@kernel(fastmath={"reassoc"})
def _weighted_sum(values: np.ndarray, weights: np.ndarray) -> float:
    total = 0.0
    for at in range(len(values)):
        total += values[at] * weights[at]
    return total


@kernel(fastmath={"contract"})
def _assign(points: np.ndarray, centres: np.ndarray, labels: np.ndarray, best: np.ndarray) -> None:
    scratch = np.empty(_TILE, points.dtype)
    for start in range(0, len(labels), _TILE):
        found, least = labels[start : start + _TILE], best[start : start + _TILE]
        found[:], least[:] = 0, np.inf
        distances = scratch[: len(found)]
        for label in range(len(centres)):
            squared_distances(points, start, centres[label], distances)
            for at in range(len(found)):
                is_nearer = distances[at] < least[at]
                found[at] = np.int32(label) if is_nearer else found[at]
                least[at] = distances[at] if is_nearer else least[at]


@kernel
def _move_centres(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, centres: np.ndarray
) -> None:
    sums, sizes = np.zeros(centres.shape), np.zeros(len(centres))
    for at in range(len(labels)):
        own, weight = np.uint32(labels[at]), weights[at]
        sizes[own] += weight
        for axis in range(len(points)):
            sums[own, axis] += weight * points[axis, at]
    for label in range(len(centres)):
        if sizes[label] > 0:
            for axis in range(len(points)):
                centres[label, axis] = sums[label, axis] / sizes[label]


@kernel(fastmath={"contract"})
def _seed(points: np.ndarray, weights: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """Draw each centre several times by squared distance, and keep the draw that helps most."""
    centres = np.empty((len(luck), len(points)), points.dtype)
    nearest, trial, kept = np.ones((3, len(weights)), points.dtype)
    upto, centre = np.empty(len(weights)), np.empty(len(points), points.dtype)
    for label in range(len(luck)):
        total, least = 0.0, np.inf
        for at in range(len(weights)):
            total += weights[at] * nearest[at]
            upto[at] = total
        for draw in luck[label, : luck.shape[1] if label else 1]:
            chosen = 0
            while chosen < len(upto) - 1 and upto[chosen] <= draw * total:
                chosen += 1
            for axis in range(len(points)):
                centre[axis] = points[axis, chosen]
            squared_distances(points, 0, centre, trial)
            for at in range(len(trial) if label else 0):
                trial[at] = min(trial[at], nearest[at])
            error = _weighted_sum(trial, weights)
            if error < least:
                least, kept, trial = error, trial, kept
                for axis in range(len(points)):
                    centres[label, axis] = centre[axis]
        nearest, kept = kept, nearest
    return centres
