"""Measures of a partition that need no labels."""

import numpy as np

from fpig.compute import kernel
from fpig.models.fitting.kmeans import centres_of, squared_distances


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
    offsets = points - centres_of(points, weights, labels)[labels].T
    shape = (offsets * (weights / weights.sum()).astype(np.float32)) @ offsets.T
    variances, axes = np.linalg.eigh(shape + grain)
    return silhouette((axes / np.sqrt(variances)).T.astype(np.float32) @ points, weights, labels)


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
