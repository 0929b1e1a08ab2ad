"""The weights with which several opinions, added up, best predict the rows' labels."""

import numpy as np

from fpig.graph.tally import LANES, load, spread
from fpig.models.scoring.softmax import exponentiate
from fpig.numerics.kernels import kernel
from fpig.numerics.lanes import lane_sum, magnitude, store

_PENALTY = 2.0
_NEGLIGIBLE_LOSS = 5e-4
_MOST_STEPS = 30


@kernel
def best_strengths(
    opinions: np.ndarray, priors: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Minimise the log loss over strengths of 0 or more, and drop opinions that hardly help.

    `opinions` are (n_opinions, n_rows, lanes) scores, and `targets` the true probabilities.
    Without evidence, a small penalty leads to the first opinion alone.
    """
    size, enough = len(opinions), _NEGLIGIBLE_LOSS * weights.sum()
    strengths, free = _centre(opinions, targets), np.ones(size, np.bool_)
    loss, slope, curve = _log_loss(opinions, priors, weights, strengths)
    for _ in range(_MOST_STEPS):
        aim, change = _newton_aim(strengths, slope, curve, free)
        if -change < 0.03 + enough / 20:
            weakest, least = 0, enough
            for one in range(1, size):
                if strengths[one] > 0:
                    free[one] = False
                    rise = _newton_aim(strengths, slope, curve, free)[1]
                    free[one] = True
                    weakest, least = (one, rise) if rise < least else (weakest, least)
            if not weakest:
                break
            free[weakest], loss = False, np.inf
            aim = _newton_aim(strengths, slope, curve, free)[0]
        for _ in range(12):
            trial, slope, curve = _log_loss(opinions, priors, weights, aim)
            if trial <= loss:
                break
            for one in range(size):
                aim[one] = (aim[one] + 2 * strengths[one]) / 3
        strengths, loss = aim, trial
    return strengths


@kernel
def _centre(opinions: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Make each opinion 0 at its target, in place, and return cautious first strengths."""
    size, n_rows, width = opinions.shape
    strengths = np.empty(size)
    for one in range(size):
        extent = spread(0)
        for row in range(n_rows):
            start, expected = (one * n_rows + row) * width, spread(0)
            for lane in range(0, width, LANES):
                expected += load(opinions, start + lane) * load(targets, row * width + lane)
            for lane in range(0, width, LANES):
                centred = load(opinions, start + lane) - lane_sum(expected)
                store(opinions, start + lane, centred)
                extent += magnitude(centred)
        strengths[one] = 0.2 / max(lane_sum(extent) / (n_rows * width) / 4, 1)
    return strengths


@kernel
def _newton_aim(
    strengths: np.ndarray, slope: np.ndarray, curve: np.ndarray, free: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the quadratic model's best strengths, 0 where not `free`, and its change in loss."""
    aim, pulls, change = strengths.copy(), slope.copy(), 0.0
    for _ in range(200):
        longest = 0.0
        for one in range(len(aim)):
            step = max(-pulls[one] / curve[one, one], -aim[one]) if free[one] else -aim[one]
            change += step * (pulls[one] + step * curve[one, one] / 2)
            aim[one], longest = aim[one] + step, max(longest, abs(step))
            for other in range(len(aim)):
                pulls[other] += step * curve[one, other]
        if longest < 1e-5:
            break
    return aim, change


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
