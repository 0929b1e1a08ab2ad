"""Internal validity indices: measures of a partition that need no true labels."""

import numpy as np

from fpig.numerics.kmeans import label_means, squared_distances, squared_norms


def neighbour_agreement(neighbours: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> float:
    """Return how often similar rows share a label: 0 by chance, and at most 1."""
    weights = weights / weights.sum()
    agreeing = (labels[neighbours] == labels).sum(axis=0) @ weights / len(neighbours)
    by_chance = np.square(np.bincount(labels, weights)).sum()
    return float((agreeing - by_chance) / (1 - by_chance + 1e-9))


def silhouette(points: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> float:
    """Return the mean silhouette, with root-mean-square distances to each cluster's rows."""
    squares = squared_distances(label_means(points, labels, weights), points, squared_norms(points))
    own, sizes = (labels, np.arange(len(labels))), np.bincount(labels, weights)
    scatter = np.bincount(labels, weights * squares[own]) / np.maximum(sizes, 1e-300)
    squares += np.where(sizes > 0, scatter, np.inf).astype(squares.dtype)[:, None]
    within = np.sqrt(squares[own])
    squares[own] = 1e30
    between = np.sqrt(squares.min(axis=0))
    widths = (between - within) / np.maximum(np.maximum(between, within), 1e-9)
    # A row alone in its cluster is no sign of a good one.
    return float(widths * (sizes[labels] > 1) @ weights / weights.sum())


def whitened_silhouette(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, covariance_floor: np.ndarray
) -> float:
    """Return the silhouette by Mahalanobis distance, under the clusters' pooled covariance."""
    whitening, _ = _whitening(points, weights, labels, covariance_floor)
    return silhouette(points @ whitening, weights, labels)


def tail_weight(points: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> float:
    """Return how much rows' squared distances from their centres vary: 1 for like Gaussians."""
    n_axes = points.shape[1]
    whitening, residuals = _whitening(points, weights, labels, 1e-4 * np.eye(n_axes))
    squares = squared_norms(residuals @ whitening)
    return float(np.square(squares - n_axes) @ weights / weights.sum() / (2 * n_axes))


def _whitening(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, covariance_floor: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the map that whitens the pooled covariance, and the rows' offsets from centres."""
    residuals = points - label_means(points, labels, weights).take(labels, axis=0)
    weighted = residuals * (weights / weights.sum()).astype(np.float32)[:, None]
    variances, axes = np.linalg.eigh(weighted.T @ residuals + covariance_floor)
    return (axes / np.sqrt(variances)).astype(np.float32), residuals
