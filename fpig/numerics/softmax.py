"""From (n_rows, n_labels) log scores to labels and probabilities, in float32.

Along so short an axis, SciPy's functions take several times as long as these loops.
"""

import numpy as np

from fpig.numerics.kernels import kernel

_NEGLIGIBLE = np.float32(-20)  # Lower exponents lead to subnormal numbers, which are slow.


def softmax(scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's probabilities times its weight, and the log of its summed exponentials."""
    odds, best = np.empty(scores.shape, np.float32), np.empty(len(scores))
    _subtract_best(scores, odds, best)
    totals = np.exp(odds, out=odds) @ np.ones(scores.shape[1], np.float32)
    _scale_rows(odds, weights / totals)
    return odds, best + np.log(totals)


def exp_or_zero(exponents: np.ndarray) -> np.ndarray:
    """Exponentiate, and make tiny results 0."""
    return np.exp(np.where(exponents > _NEGLIGIBLE, exponents, -np.inf))


def best_labels(scores: np.ndarray) -> np.ndarray:
    """Return each row's first greatest label."""
    labels = np.empty(len(scores), np.int32)
    _find_best(scores, labels)
    return labels


@kernel
def _find_best(scores: np.ndarray, labels: np.ndarray) -> None:
    for row in range(len(scores)):
        best, found = scores[row, 0], 0
        for label in range(1, scores.shape[1]):
            # Arithmetic, since a branch on the scores would be mispredicted.
            found = max(found, label * (scores[row, label] > best))
            best = max(best, scores[row, label])
        labels[row] = found


@kernel
def _subtract_best(scores: np.ndarray, relative: np.ndarray, bests: np.ndarray) -> None:
    for row in range(len(scores)):
        best = scores[row, 0]
        for label in range(1, scores.shape[1]):
            best = max(best, scores[row, label])
        for label in range(scores.shape[1]):
            lag = scores[row, label] - best
            relative[row, label] = lag if lag > _NEGLIGIBLE else np.float32(-np.inf)
        bests[row] = best


@kernel
def _scale_rows(values: np.ndarray, factors: np.ndarray) -> None:
    for row in range(len(values)):
        factor = np.float32(factors[row])
        for label in range(values.shape[1]):
            values[row, label] *= factor
