"""Relabelling until stable (soft EM): rows relabel the graph, and the graph the rows."""

from typing import Protocol

import numpy as np

from fpig.graph.tally import add_scores, count_shares
from fpig.models.scoring.paths import BINS, KINDS, Paths, Tables
from fpig.models.scoring.softmax import reassign
from fpig.models.scoring.terms import TermMaker, label_sizes, log_priors

_TOLERANCE = 2e-3


class ClusterModel(Protocol):
    def scores(self, shares: np.ndarray) -> np.ndarray:
        """Fit to rows that are split among labels, and return their scores. Both are in lanes."""


class GraphModel:
    """A cluster is its counts on the graph's bins, nodes and edges.

    At full strength, nodes would make each cluster a Markov chain, and one chain can explain the
    very dependence that separates clusters. So they count half while rows are relabelled.
    """

    def __init__(self, paths: Paths, emphasis: np.ndarray, bins: np.ndarray) -> None:
        self._binning, self._maker = paths.binning, TermMaker(paths.binning, emphasis)
        self._starts = np.cumsum([0, *(one.n_tokens for one in paths.tokenisers)], dtype=np.int32)
        self._tokens = np.vstack([paths.tokens(kind, bins) + self._starts[kind] for kind in KINDS])
        self._counts = self._terms = np.empty((0, 0), dtype=np.float32)
        self._views: list[Tables] = []

    def scores(
        self, shares: np.ndarray, strengths: tuple[float, float, float] = (1.0, 1 / 2, 1 / 3)
    ) -> np.ndarray:
        if self._counts.shape[1] != shares.shape[1]:
            self._counts, self._terms = np.zeros((2, self._starts[-1], shares.shape[1]), np.float32)
            self._views = [np.split(one, self._starts[1:-1]) for one in (self._counts, self._terms)]
        counts, terms = self._views
        self._counts.fill(0)
        count_shares(self._counts, self._tokens, shares)
        for table, strength in zip(terms, strengths, strict=True):
            if not strength:
                table.fill(0)
        self._maker.fill(counts, terms, strengths)
        scores = np.empty_like(shares)
        scores[:] = log_priors(label_sizes(counts[BINS], self._binning))
        add_scores(scores, self._tokens, self._terms)
        return scores


def relabel(model: ClusterModel, shares: np.ndarray, weights: np.ndarray, rounds: int) -> None:
    """Alternate between fitting the model and splitting each row's weight among the labels."""
    for _ in range(rounds):
        if reassign(model.scores(shares), weights, shares) < _TOLERANCE:
            break
