"""Scores in lanes as labels, or as shares of each row's weight."""

import numpy as np

from fpig.graph.tally import LANES, lane_width, load, spread
from fpig.numerics.kernels import kernel
from fpig.numerics.lanes import (
    at_most,
    exp,
    lane_max,
    lane_sum,
    larger,
    lowest_bit,
    magnitude,
    store,
)


def hard_shares(labels: np.ndarray, weights: np.ndarray, n_labels: int) -> np.ndarray:
    """Return shares, in lanes, that give each row's whole weight to its label."""
    shares = np.zeros((len(labels), lane_width(n_labels)), dtype=np.float32)
    shares[np.arange(len(labels)), labels] = weights
    return shares


@kernel
def best_score(scores: np.ndarray, row: int) -> float:
    width = scores.shape[1]
    best = load(scores, row * width)
    for lane in range(LANES, width, LANES):
        best = larger(best, load(scores, row * width + lane))
    return lane_max(best)


@kernel
def best_labels(scores: np.ndarray) -> np.ndarray:
    """Return each row's first greatest label, without a branch that depends on the scores."""
    labels, width = np.empty(len(scores), np.int32), scores.shape[1]
    for row in range(len(scores)):
        best, label = spread(best_score(scores, row)), 0
        for lane in range(width - LANES, -1, -LANES):
            equal = at_most(best, load(scores, row * width + lane))
            label = lane + lowest_bit(equal) if equal else label
        labels[row] = label
    return labels


@kernel
def exponentiate(scores: np.ndarray, row: int) -> tuple[float, float]:
    """Replace a row's scores by their odds against the best. Return that best, and their sum."""
    best, total, width = best_score(scores, row), spread(0), scores.shape[1]
    for at in range(row * width, (row + 1) * width, LANES):
        odds = exp(load(scores, at) - best)
        store(scores, at, odds)
        total += odds
    return best, lane_sum(total)


@kernel
def reassign(scores: np.ndarray, weights: np.ndarray, shares: np.ndarray) -> float:
    """Split each row's weight into `shares` by the softmax of its scores, which are used up.

    Return the part of all weight that moved.
    """
    moved, width = spread(0), scores.shape[1]
    for row in range(len(scores)):
        scale = weights[row] / exponentiate(scores, row)[1]
        for at in range(row * width, (row + 1) * width, LANES):
            share = load(scores, at) * scale
            moved += magnitude(share - load(shares, at))
            store(shares, at, share)
    return lane_sum(moved) / weights.sum() / 2


@kernel
def log_totals(scores: np.ndarray) -> np.ndarray:
    """Return the log of each row's summed exponentials. The scores are used up."""
    totals = np.empty(len(scores))
    for row in range(len(scores)):
        best, total = exponentiate(scores, row)
        totals[row] = best + np.log(total)
    return totals
