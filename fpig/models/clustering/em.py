"""Expectation-maximisation, and the mixture whose clusters are counts on the graph.

Responsibilities are (n_rows, n_clusters) float32, and each row's add up to its weight.
"""

from typing import Protocol

import numpy as np

from fpig.models.clustering import constants
from fpig.models.scoring.terms import TermEstimator, label_sizes, log_priors
from fpig.numerics.softmax import softmax
from fpig.pairs.binning import Binning
from fpig.pairs.incidence import ScoreTables, sum_by_token
from fpig.pairs.tokens import BINS, NODES, Paths


class Mixture(Protocol):
    def log_joint(self, responsibilities: np.ndarray) -> np.ndarray:
        """Fit the clusters (the M step), and return log p(row, cluster) for the E step."""


class GraphModel:
    """A cluster is its counts on the graph's bins and nodes.

    At full weight, nodes would make each cluster a Markov chain, and one chain can explain the
    very dependence that separates clusters. So they count half during EM.
    """

    def __init__(self, binning: Binning, feature_weights: np.ndarray, bins: np.ndarray) -> None:
        self._paths, self._estimator = Paths(binning), TermEstimator(binning, feature_weights)
        self._tokens = [self._paths.tokens(kind, bins) for kind in (BINS, NODES)]

    def log_joint(self, responsibilities: np.ndarray, node_weight: float = 0.5) -> np.ndarray:
        counts = [
            sum_by_token(tokens, self._paths.n_tokens[kind], responsibilities)
            for kind, tokens in enumerate(self._tokens)
        ]
        terms = self._estimator.terms(counts)
        terms[NODES] *= node_weight
        priors = log_priors(label_sizes(counts[BINS], self._paths.binning))
        return ScoreTables(terms, priors).add_up(self._tokens)


def run_em(
    model: Mixture, responsibilities: np.ndarray, weights: np.ndarray, rounds: int
) -> np.ndarray:
    """Return the responsibilities once little weight moves any more, or after so many rounds."""
    enough = (
        max(constants.EM_TOLERANCE, constants.LEAST_MOVED_ROWS / max(len(weights), 50))
        * weights.sum()
    )
    for _ in range(rounds):
        before = responsibilities
        responsibilities, _ = softmax(model.log_joint(before), weights)
        moved = responsibilities - before
        if np.abs(moved, out=moved).sum() / 2 < enough:
            break
    return responsibilities
