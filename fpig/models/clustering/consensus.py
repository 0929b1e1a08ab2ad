"""A steady answer among near ties: of several runs, the one that agrees most with the others."""

from collections.abc import Iterable

import numpy as np

from fpig.models.clustering import constants
from fpig.models.clustering.overlap import shared_weights
from fpig.numerics.softmax import best_labels


def medoid_run(runs: Iterable[np.ndarray], weights: np.ndarray) -> np.ndarray:
    """Return the responsibilities of the run with the greatest mean adjusted Rand index.

    Runs are taken only until most of those so far agree.
    """
    taken, labels = [], []
    agreement = np.eye(constants.CONSENSUS_RUNS)
    for count, responsibilities in zip(range(constants.CONSENSUS_RUNS), runs, strict=False):
        taken.append(responsibilities)
        labels.append(best_labels(responsibilities))
        for other in range(count):
            index = _adjusted_rand_index(labels[count], labels[other], weights)
            agreement[count, other] = agreement[other, count] = index
        if (agreement >= constants.SAME_PARTITION).sum(axis=1).max() >= constants.AGREEING_RUNS:
            break
    return taken[int(agreement.sum(axis=1).argmax())]


def _adjusted_rand_index(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> float:
    """scikit-learn's takes no weights."""
    shared = shared_weights(first, second, weights / weights.sum())
    in_first, in_second = (np.square(shared.sum(axis=axis)).sum() for axis in (1, 0))
    by_chance = in_first * in_second
    return (np.square(shared).sum() - by_chance) / ((in_first + in_second) / 2 - by_chance + 1e-12)
