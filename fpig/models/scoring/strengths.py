"""The weights with which several opinions, added up, best predict the rows' labels."""

import numpy as np

from fpig.compute import kernel
from fpig.graph.tally import LANES, load, spread
from fpig.lanes import lane_sum, store
from fpig.models.scoring.softmax import exponentiate

_PENALTY = 2.0
_NEGLIGIBLE_LOSS = 5e-4
_MOST_STEPS = 30


def best_strengths(
    opinions: np.ndarray, priors: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Minimise the log loss over strengths of 0 or more, and drop opinions that hardly help.

    `opinions` are (n_opinions, n_rows, lanes) scores, and `targets` the true probabilities.
    Without evidence, a small penalty leads to the first opinion alone.
    """
    opinions -= np.einsum("orl,rl->or", opinions, targets)[:, :, None]
    strengths = 0.2 / np.maximum(np.abs(opinions).mean(axis=(1, 2)) / 4, 1).astype(np.float64)
    free, enough = np.ones(len(opinions), dtype=bool), _NEGLIGIBLE_LOSS * weights.sum()
    loss, slope, curve = _log_loss(opinions, priors, weights, strengths)
    for _ in range(_MOST_STEPS):
        step = _newton_step(strengths, slope, curve, free)
        if -(slope @ step) < 0.05 + enough / 10:
            # The rise in loss without an opinion, once the others have made up for it.
            rises = strengths**2 / np.diag(np.linalg.inv(curve)) / 2
            rises[0] = np.inf
            rises[strengths <= 0] = np.inf
            if rises.min() > enough:
                break
            free[rises.argmin()], loss = False, np.inf
            step = _newton_step(strengths, slope, curve, free)
        while (trial := _log_loss(opinions, priors, weights, strengths + step))[0] > loss:
            step /= 3
            if np.abs(step).max() < 1e-6:
                break
        strengths, (loss, slope, curve) = strengths + step, trial
    return strengths


@kernel
def _newton_step(
    strengths: np.ndarray, slope: np.ndarray, curve: np.ndarray, free: np.ndarray
) -> np.ndarray:
    """Minimise the quadratic model a coordinate at a time, keeping each strength at 0 or more."""
    step = np.zeros(len(strengths))
    for _ in range(200):
        for one in range(len(step)):
            pull = slope[one]
            for other in range(len(step)):
                pull += curve[one, other] * step[other]
            step[one] = max(
                step[one] - pull / curve[one, one] if free[one] else -np.inf, -strengths[one]
            )
    return step


@kernel
def _log_loss(
    opinions: np.ndarray,
    priors: np.ndarray,
    weights: np.ndarray,
    strengths: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the loss, up to a constant, and its derivatives. Opinions are 0 at their targets."""
    size, n_rows, width = opinions.shape
    loss, slope, curve = 0.0, np.zeros(size), np.zeros((size, size))
    odds, means = np.empty((1, width), np.float32), np.empty(size)
    for one in range(size):
        away = strengths[one] - (0.25 if one == 0 else 0.0)
        loss, slope[one], curve[one, one] = loss + _PENALTY * away**2 / 2, _PENALTY * away, _PENALTY
    for row in range(n_rows):
        for lane in range(0, width, LANES):
            score = load(priors, lane)
            for one in range(size):
                score += strengths[one] * load(opinions, (one * n_rows + row) * width + lane)
            store(odds, lane, score)
        best, total = exponentiate(odds, 0)
        loss += weights[row] * (best + np.log(total))
        for one in range(size):
            mean = spread(0)
            for lane in range(0, width, LANES):
                mean += load(odds, lane) * load(opinions, (one * n_rows + row) * width + lane)
            means[one] = lane_sum(mean) / total
            slope[one] += weights[row] * means[one]
            for other in range(one + 1):
                product = spread(0)
                for lane in range(0, width, LANES):
                    first = load(opinions, (one * n_rows + row) * width + lane) - means[one]
                    second = load(opinions, (other * n_rows + row) * width + lane) - means[other]
                    product += load(odds, lane) * first * second
                curve[one, other] += weights[row] * lane_sum(product) / total
                curve[other, one] = curve[one, other]
    return loss, slope, curve
