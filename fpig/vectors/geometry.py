"""Nearest centres, k-means and principal axes, as BLAS calls in bounded memory."""

import numpy as np
from scipy import sparse

_CHUNK_CELLS = 1 << 19  # Distances worked out at a time: few enough to stay in the cache.


def nearest_centres(rows: np.ndarray, centres: np.ndarray, count: int = 1) -> np.ndarray:
    """Return the numbers of each row's `count` nearest centres, shaped (count, len(rows)).

    Distances come from dot products, so the caller first moves far-off data to the origin.
    """
    nearest = np.empty((count, len(rows)), np.intp)
    half_norms = 0.5 * squared_norms(centres)
    step = max(256, _CHUNK_CELLS // len(centres))
    for start in range(0, len(rows), step):
        closeness = rows[start : start + step] @ centres.T
        closeness -= half_norms
        for place in range(count):
            best = nearest[place, start : start + step] = closeness.argmax(axis=1)
            closeness[np.arange(len(best)), best] = -np.inf
    return nearest


def squared_norms(rows: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", rows, rows)


def label_sums(rows: np.ndarray, labels: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sum and the number of the rows that have each label."""
    members = sparse.csc_array(
        (np.ones(len(rows), rows.dtype), labels, np.arange(len(rows) + 1)), (size, len(rows))
    )
    return members @ rows, np.bincount(labels, minlength=size)


def label_means(rows: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the mean row of each label that occurs, in the labels' order."""
    sums, counts = label_sums(rows, labels, labels.max() + 1)
    return sums[counts > 0] / counts[counts > 0, None].astype(rows.dtype)


def label_groups(labels: np.ndarray, size: int) -> list[np.ndarray]:
    """Return the positions that have each label, ascending."""
    ends = np.cumsum(np.bincount(labels, minlength=size))
    return np.split(np.argsort(labels, kind="stable"), ends[:-1])


def rough_kmeans(rows: np.ndarray, size: int, rounds: int, rng: np.random.Generator) -> np.ndarray:
    """Return labels after a few of Lloyd's rounds from random rows. Some may go unused.

    A quantiser needs no convergence, and this spares it the import of scikit-learn.
    """
    labels = nearest_centres(rows, rows[rng.choice(len(rows), size, replace=False)])[0]
    for _ in range(rounds - 1):
        labels = nearest_centres(rows, label_means(rows, labels))[0]
    return labels


def principal_subspace(centred: np.ndarray, rank: int, rounds: int = 2) -> np.ndarray:
    """Return orthonormal columns that nearly span the leading principal axes, in no order.

    Subspace iteration costs O(rows * columns * rank) a round, far less than a decomposition.
    """
    size, width = centred.shape
    if rank >= width:
        return np.eye(width, dtype=centred.dtype)
    weights = np.random.default_rng(0).random((size, rank), np.float32) - np.float32(0.5)
    basis = centred.T @ weights
    for _ in range(rounds):
        basis = np.linalg.qr(centred.T @ (centred @ (basis / _peak(basis))))[0]
    return basis


def principal_axes(centred: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the leading principal axes as columns, and their variances, largest first."""
    basis = principal_subspace(centred, rank)
    projected = centred @ basis
    variances, rotation = np.linalg.eigh(projected.T @ projected / len(centred))
    return basis @ rotation[:, ::-1], np.maximum(variances[::-1], 0)


def _peak(values: np.ndarray) -> float:
    return float(np.abs(values).max()) or 1.0
