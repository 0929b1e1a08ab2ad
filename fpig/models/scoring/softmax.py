"""Scores as probabilities."""

import numpy as np

from fpig.compute import kernel

_NEGLIGIBLE = -16.0


def reassign(scores: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> tuple[float, float]:
    """Split each row's weight among the labels, into `shares`, by the softmax of its scores.

    Return the share of the weight that moved, and the mean log of the summed exponentials.
    """
    return _reassign(np.ascontiguousarray(scores, dtype=np.float32), weights, shares)


def hard_shares(labels: np.ndarray, weights: np.ndarray, n_labels: int) -> np.ndarray:
    """Return (n_rows, n_labels) shares that give each row's whole weight to its label."""
    shares = np.zeros((len(labels), n_labels), dtype=np.float32)
    shares[np.arange(len(labels)), labels] = weights
    return shares


@kernel
def _reassign(scores: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> tuple[float, float]:
    odds = np.empty(scores.shape[1], np.float32)
    moved, likelihood, all_weight = 0.0, 0.0, 0.0
    for row in range(len(scores)):
        best, total = scores[row, 0], np.float32(0)
        for label in range(len(odds)):
            best = max(best, scores[row, label])
        for label in range(len(odds)):
            behind = scores[row, label] - best
            odds[label] = np.exp(behind) if behind > _NEGLIGIBLE else 0.0
            total += odds[label]
        scale = np.float32(weights[row]) / total
        for label in range(len(odds)):
            moved += abs(odds[label] * scale - shares[row, label])
            shares[row, label] = odds[label] * scale
        likelihood += weights[row] * (best + np.log(total))
        all_weight += weights[row]
    return moved / all_weight / 2, likelihood / all_weight
