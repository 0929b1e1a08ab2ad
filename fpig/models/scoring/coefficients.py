"""Stacking: the coefficients with which several base scores, added up, best predict the labels."""

import numpy as np
from scipy.optimize import fmin_l_bfgs_b

from fpig.numerics.softmax import softmax

_RIDGE = 2.0
_FIRST_PRIOR = 0.25
_LASSO = 1e-3


def fit_coefficients(
    base_scores: np.ndarray, priors: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Minimise the log loss over coefficients of 0 or more.

    `base_scores` are shaped (n_scores, n_rows, n_labels), and `targets` are the true
    probabilities. Without evidence, a ridge leads to the first score alone. A lasso drops the
    others where they hardly help, which spares every later prediction their look-ups.
    """
    at_target = np.einsum("srl,rl->sr", base_scores, targets)
    margins = (base_scores - at_target[:, :, None]).reshape(len(base_scores), -1)
    # The solver works on coefficients of like effect.
    units = 1 / np.maximum(np.abs(margins).mean(axis=1, dtype=np.float64) / 4, 1)
    is_first, total = np.arange(len(margins)) == 0, max(weights.sum(), 1.0)
    lasso, weights = _LASSO * ~is_first, weights / total
    start = np.tile(priors.astype(np.float32), len(targets))

    def loss_and_gradient(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        coefficients = scaled * units
        scores = coefficients.astype(np.float32) @ margins + start
        probabilities, log_totals = softmax(scores.reshape(targets.shape), weights)
        away = coefficients - _FIRST_PRIOR * is_first
        loss = log_totals @ weights + _RIDGE / total * (away @ away) / 2 + lasso @ coefficients
        slope = margins @ probabilities.ravel() + _RIDGE / total * away + lasso
        return loss, slope * units

    first_guess, bounds = np.full(len(margins), 0.2), [(0, None)] * len(margins)
    found = fmin_l_bfgs_b(loss_and_gradient, first_guess, bounds=bounds, factr=1e11, pgtol=3e-4)[0]
    return found * units
