"""Relabel rows until stable (soft EM), under either of two models of a cluster."""

from typing import Protocol

import numpy as np

from fpig.models.scoring.paths import Paths, sum_terms
from fpig.models.scoring.softmax import reassign
from fpig.models.scoring.terms import TermMaker, log_priors

_TOLERANCE = 2e-3
_OWN_COVARIANCE = 0.6


class ClusterModel(Protocol):
    """Fits itself to rows that are split among labels, and scores those rows."""

    def scores(self, shares: np.ndarray) -> np.ndarray: ...


class GraphModel:
    """A cluster is its counts on the graph: on bins, and by `strengths` on nodes and edges."""

    def __init__(
        self, paths: Paths, maker: TermMaker, tokens: list[np.ndarray], strengths: tuple[float, ...]
    ) -> None:
        self._paths, self._maker, self._strengths = paths, maker, strengths
        self._tokens = tokens[: len(strengths)]

    def scores(self, shares: np.ndarray) -> np.ndarray:
        terms = self._maker.terms(self._paths.count_shares(self._tokens, shares))
        for table, strength in zip(terms, self._strengths, strict=True):
            table *= strength
        return sum_terms(self._tokens, terms) + log_priors(shares.sum(axis=0)).astype(np.float32)


class GaussianModel:
    """A cluster is a Gaussian over (n_dimensions, n_rows) points, shrunk to the shared shape.

    It sees that all columns can rise together within one cluster, which a chain of pairs cannot.
    `grain` is added to each covariance.
    """

    def __init__(self, points: np.ndarray, grain: np.ndarray) -> None:
        self._size, self._grain = len(points), grain
        self._pairs = np.triu_indices(self._size + 1)
        self._products = self.products(points)

    def products(self, points: np.ndarray) -> np.ndarray:
        """Return each point's products of two coordinates, counting 1 as a last coordinate."""
        extended = np.vstack([points, np.ones_like(points[:1])])
        return extended[self._pairs[0]] * extended[self._pairs[1]]

    def scores(self, shares: np.ndarray) -> np.ndarray:
        return self._products.T @ self.coefficients(shares)

    def coefficients(self, shares: np.ndarray) -> np.ndarray:
        """Return what multiplies the `products` to give each label's log density and prior."""
        size, (first, second) = self._size, self._pairs
        moments = np.empty((shares.shape[1], size + 1, size + 1))
        moments[:, first, second] = moments[:, second, first] = (self._products @ shares).T
        rows = moments[:, -1:, -1:] + 1e-9
        means = moments[:, :-1, -1:] / rows
        scatter = moments[:, :-1, :-1] - rows * means * means.mT
        own = _OWN_COVARIANCE * rows / (rows + size)
        covariances = own / rows * scatter + (1 - own) / rows.sum() * scatter.sum(axis=0)
        covariances += self._grain
        precisions = np.linalg.inv(covariances)
        pulls = precisions @ means
        moments[:, :-1, :-1] = -precisions
        moments[:, :-1, -1:] = pulls
        moments[:, -1, -1] = (
            2 * np.log(rows[:, 0, 0])
            - (pulls * means).sum(axis=(1, 2))
            - np.linalg.slogdet(covariances)[1]
        )
        return (moments[:, first, second] * np.where(first == second, 0.5, 1)).T.astype(np.float32)


def relabel(
    model: ClusterModel, shares: np.ndarray, weights: np.ndarray, rounds: int
) -> np.ndarray:
    """Alternate between fitting the model and splitting each row's weight among the labels."""
    shares = shares.copy()
    for _ in range(rounds):
        moved, _ = reassign(model.scores(shares), weights, shares)
        if moved < _TOLERANCE:
            break
    return shares
