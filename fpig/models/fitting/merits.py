"""Measures of a partition that need no labels."""

import numpy as np

from fpig.models.kmeans import centres_of, squared_distances
from fpig.numerics.kernels import kernel


@kernel
def agreement(neighbours: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> float:
    """Return how often similar rows share a label: 0 by chance, and at most 1."""
    sizes, agreeing, total = np.zeros(len(labels)), 0.0, weights.sum()
    for row in range(len(labels)):
        sizes[labels[row]] += weights[row] / total
        for rank in range(len(neighbours)):
            agreeing += weights[row] * (labels[neighbours[rank, row]] == labels[row])
    by_chance = 0.0
    for size in sizes:
        by_chance += size**2
    return (agreeing / total / len(neighbours) - by_chance) / (1 - by_chance + 1e-9)


def silhouette(points: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> float:
    """Return the mean silhouette, with root-mean-square distances to each cluster's rows."""
    return _silhouette(points, weights, labels, centres_of(points, weights, labels))


def separation(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, grain: np.ndarray
) -> float:
    """Return the silhouette on axes along which the clusters' shared shape is round."""
    rounding, _ = _rounding(points, weights, labels, grain)
    return silhouette(rounding @ points, weights, labels)


def tail_weight(points: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> float:
    """Return how much rows' squared distances from their centres vary: 1 for like Gaussians."""
    rounding, offsets = _rounding(points, weights, labels, 1e-4 * np.eye(len(points)))
    squares = np.square(rounding @ offsets).sum(axis=0)
    return float(np.square(squares - len(points)) @ weights / weights.sum() / (2 * len(points)))


def _rounding(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, grain: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the map that makes the clusters' shared shape round, and the offsets from centres."""
    offsets, weighted = _offsets(points, weights, labels, centres_of(points, weights, labels))
    variances, axes = np.linalg.eigh(weighted @ offsets.T + grain)
    return (axes / np.sqrt(variances)).T.astype(np.float32), offsets


@kernel
def _offsets(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, centres: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    offsets, weighted, total = np.empty_like(points), np.empty_like(points), weights.sum()
    for axis in range(len(points)):
        for row in range(len(labels)):
            offsets[axis, row] = points[axis, row] - centres[labels[row], axis]
            weighted[axis, row] = offsets[axis, row] * (weights[row] / total)
    return offsets, weighted


@kernel
def _silhouette(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, centres: np.ndarray
) -> float:
    squares = np.empty(len(labels), points.dtype)
    within, between = np.zeros(len(labels)), np.full(len(labels), 1e30)
    for label in range(len(centres)):
        squared_distances(points, 0, centres[label], squares)
        size, scatter = 0.0, 0.0
        for row in range(len(labels)):
            held = weights[row] * (labels[row] == label)
            size, scatter = size + held, scatter + held * squares[row]
        for row in range(len(labels) if size else 0):
            square = squares[row] + scatter / size
            if labels[row] != label:
                between[row] = min(between[row], square)
            else:
                # A row alone in its cluster is no sign of a good one.
                within[row] = square if size > 1 else -1
    total = 0.0
    for row in range(len(labels)):
        if within[row] >= 0:
            near, far = np.sqrt(within[row]), np.sqrt(between[row])
            total += weights[row] * (far - near) / max(far, near, 1e-9)
    return total / weights.sum()
