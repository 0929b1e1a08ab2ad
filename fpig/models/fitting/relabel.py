"""Relabelling until stable (soft EM): rows relabel the graph, and the graph the rows."""

from itertools import pairwise
from typing import Protocol

import numpy as np

from fpig.graph.tally import LANES, add_scores, count_shares, load
from fpig.models.scoring.paths import KINDS, Paths, Tables
from fpig.models.scoring.softmax import reassign
from fpig.models.scoring.terms import Smoothing, fill_terms, log_priors
from fpig.numerics.kernels import kernel
from fpig.numerics.lanes import store

_TOLERANCE = 2e-3
_LEAST_MOVE = 0.75


class ClusterModel(Protocol):
    def scores(self, shares: np.ndarray) -> np.ndarray:
        """Fit to rows that are split among labels, and return their scores. Both are in lanes."""


class GraphModel:
    """A cluster is its counts on the graph's bins, nodes and edges.

    At full strength, nodes would make each cluster a Markov chain, and one chain can explain the
    very dependence that separates clusters. So they count half while rows are relabelled.
    """

    def __init__(self, paths: Paths, emphasis: np.ndarray, bins: np.ndarray) -> None:
        self._smoothing = Smoothing.of(paths.binning, emphasis)
        self._starts = np.cumsum([0, *(one.n_tokens for one in paths.tokenisers)], dtype=np.int32)
        self._tokens = np.vstack([paths.tokens(kind, bins) + self._starts[kind] for kind in KINDS])
        self._counts = self._terms = np.empty((0, 0), dtype=np.float32)
        self._tables: Tables = []

    def scores(
        self, shares: np.ndarray, node_strength: float = 1 / 2, edge_strength: float = 1 / 3
    ) -> np.ndarray:
        if self._counts.shape[1] != shares.shape[1]:
            both = np.zeros((2, self._starts[-1], shares.shape[1]), dtype=np.float32)
            self._counts, self._terms = both
            self._tables = [one[a:b] for one in both for a, b in pairwise(self._starts.tolist())]
        self._counts.fill(0)
        count_shares(self._counts, self._tokens, shares)
        fill_terms(*self._tables, node_strength, edge_strength, *self._smoothing)
        scores = _priors(shares)
        add_scores(scores, self._tokens, self._terms)
        return scores


@kernel
def _priors(shares: np.ndarray) -> np.ndarray:
    """Return the labels' log priors, repeated for each row."""
    sizes, scores = np.zeros(shares.shape[1], np.float32), np.empty_like(shares)
    for row in range(len(shares)):
        for lane in range(0, len(sizes), LANES):
            store(sizes, lane, load(sizes, lane) + load(shares, row * len(sizes) + lane))
    priors = log_priors(sizes)
    for row in range(len(shares)):
        for lane in range(0, len(sizes), LANES):
            store(scores, row * len(sizes) + lane, load(priors, lane))
    return scores


def relabel(model: ClusterModel, shares: np.ndarray, weights: np.ndarray, rounds: int) -> None:
    """Alternate between fitting the model and splitting each row's weight among the labels."""
    # Less than one row's worth of change is no change.
    tolerance = max(_TOLERANCE, _LEAST_MOVE / max(len(weights), 50))
    for _ in range(rounds):
        if reassign(model.scores(shares), weights, shares) < tolerance:
            break
