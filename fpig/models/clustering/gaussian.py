"""A mixture of Gaussians over the rows' principal components.

It sees that all columns can rise together within one cluster, which a chain of pairs cannot.
"""

import numpy as np

from fpig.models.clustering import constants
from fpig.models.scoring.terms import log_priors

_ROUNDING = 1e-5  # Of a float32 sum of squares, with room to spare.


class GaussianModel:
    """Each cluster's covariance is shrunk to the pooled one, and a floor is added to it."""

    def __init__(self, points: np.ndarray, covariance_floor: np.ndarray) -> None:
        # With 1 as a last coordinate, the products of pairs of coordinates are sufficient
        # statistics, and each step of EM is one product of matrices.
        coordinates = np.vstack([points.T, np.ones(len(points))], dtype=np.float32)
        size = len(coordinates)
        self._first, self._second = np.triu_indices(size)
        self._statistics = np.empty((len(self._first), len(points)), np.float32)
        for axis, start in enumerate(np.searchsorted(self._first, np.arange(size))):
            products = self._statistics[start : start + size - axis]
            np.multiply(coordinates[axis], coordinates[axis:], out=products)
        self._symmetric = np.empty((size, size), np.intp)
        for entries in ((self._first, self._second), (self._second, self._first)):
            self._symmetric[entries] = np.arange(len(self._first))
        self._floor = covariance_floor

    def log_joint(self, responsibilities: np.ndarray) -> np.ndarray:
        sizes, means, covariances = self._estimate(responsibilities)
        precisions = np.linalg.inv(covariances)
        pulls = (precisions @ means[:, :, None])[:, :, 0]
        constants = log_priors(sizes) - np.linalg.slogdet(covariances)[1] / 2
        # -(x - m)' P (x - m) / 2, as a coefficient for each of the statistics.
        forms = np.empty((len(sizes), *self._symmetric.shape))
        forms[:, :-1, :-1] = precisions * (np.eye(means.shape[1]) / 2 - 1)
        forms[:, :-1, -1] = pulls
        forms[:, -1, -1] = constants - (pulls * means).sum(axis=1) / 2
        return self._statistics.T @ forms[:, self._first, self._second].T.astype(np.float32)

    def _estimate(self, responsibilities: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return each cluster's size, mean and covariance."""
        moments = (self._statistics @ responsibilities).T.astype(np.float64)[:, self._symmetric]
        sizes, n_axes = moments[:, -1, -1], len(self._floor)
        moments = moments / (sizes + 1e-9)[:, None, None]
        means = moments[:, :-1, -1]
        own = moments[:, :-1, :-1] - means[:, :, None] * means[:, None, :]
        pooled = (own * (sizes / sizes.sum())[:, None, None]).sum(axis=0)
        trust = np.minimum(
            constants.MOST_OWN_COVARIANCE * sizes / (sizes + n_axes),
            self._beyond_chance(own, pooled, sizes),
        )
        # A floor wider than the clusters themselves would blur tight ones into each other.
        portion = min(max(pooled.trace() / self._floor.trace(), constants.LEAST_FLOOR_PORTION), 1)
        rounding = np.diag(_ROUNDING * np.square(means).max(axis=0))
        shared = pooled + portion * self._floor + rounding
        return sizes, means, shared + trust[:, None, None] * (own - pooled)

    def _beyond_chance(self, own: np.ndarray, pooled: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Return the part of each covariance's difference from the pooled that is not chance."""
        variances = pooled.diagonal()
        floored = variances + self._floor.diagonal()
        scales = (1 + np.eye(len(pooled))) / (floored[:, None] * floored)
        observed = (np.square(own - pooled) * scales).sum(axis=(1, 2))
        by_chance = ((variances[:, None] * variances + np.square(pooled)) * scales).sum()
        return np.maximum(1 - by_chance / (sizes * observed + 1e-18), 0)
