"""Spectral clustering that finds its own number of clusters."""

from numbers import Integral, Real
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from fpig.baselines.spectrum import Spectrum, choose_spectrum
from fpig.errors import checked_count
from fpig.numerics.kmeans import (
    label_groups,
    label_means,
    nearest_centres,
    quantise,
    squared_norms,
)

_SHARPNESS = 0.2  # The λ of Sanguinetti, Laidler and Lawrence.
_ROWS_A_LANDMARK = 20
_PATIENCE = 10


class AutoSpectral(ClusterMixin, BaseEstimator):
    """Cluster by the leading eigenvectors of D^-½ A D^-½, where A = exp(-distance² / σ²).

    In q eigenvectors, q clusters lie along q rays, and any further cluster lies near the
    origin. So, after Sanguinetti, Laidler and Lawrence (2005), k-means with distances
    elongated along the rays is run with an extra centre at the origin, and q grows until that
    centre wins no row. That test can pass too early when the graph is in pieces, so q starts at
    the clearest gap in the eigenvalues, which counts the pieces. If it has not passed by twice
    that number plus 10, the rows have no crisp clusters, and the first q stands.

    Rows too isolated to link to any other join the nearest cluster. Beyond `n_landmarks`
    distinct rows, weighted k-means centres stand in for them, so that time is linear in the
    rows, and memory is O(n_landmarks²).

    Parameters
    ----------
    n_clusters : int, optional
        Skip the search, and use this many eigenvectors and centres.
    sigma2 : float, optional
        σ². By default, one that bridges the gaps inside clusters but not those between them, if
        the minimum spanning tree tells the two apart. Otherwise, the one near the squared
        distance to the seventh nearest neighbour that gives the clearest gap in the eigenvalues.
    max_clusters : int, default=200
        Where the search stops.
    n_landmarks : int, default=1000
    random_state : int, RandomState or None, default=None
        Picks the landmarks. Without landmarks the result is deterministic.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
        Each cluster's median. `predict` does not use them, as rings share one.
    n_clusters_ : int
    sigma2_ : float
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        sigma2: float | None = None,
        max_clusters: int = 200,
        n_landmarks: int = 1_000,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.sigma2 = sigma2
        self.max_clusters = max_clusters
        self.n_landmarks = n_landmarks
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster rows.

        Parameters
        ----------
        X : array of shape (n_rows, n_features)
        y : ignored

        Returns
        -------
        self : AutoSpectral
        """
        if self.n_clusters is not None:
            checked_count("n_clusters", self.n_clusters)
        checked_count("max_clusters", self.max_clusters)
        check_scalar(self.n_landmarks, "n_landmarks", Integral, min_val=2)
        if self.sigma2 is not None:
            check_scalar(self.sigma2, "sigma2", Real, min_val=0, include_boundaries="neither")
        values = validate_data(self, X, dtype=np.float64)
        self._mean = values.mean(axis=0)
        rows = values - self._mean
        points, weights = self._landmarks(rows)
        norms = squared_norms(points)
        distances = np.maximum(norms[:, None] + norms - 2 * points @ points.T, 0)
        np.fill_diagonal(distances, 0)
        spectrum = choose_spectrum(
            distances, weights, self.sigma2, self.n_clusters, self.max_clusters
        )
        linked = spectrum.linked
        groups = self._group(spectrum, weights[linked])

        self.sigma2_ = float(spectrum.sigma2)
        nearest = nearest_centres(rows, points[linked])[0]
        used = np.unique(nearest)
        self._points = points[linked][used]
        self._point_labels = np.unique(groups[used], return_inverse=True)[1]
        self.labels_ = self._point_labels[np.searchsorted(used, nearest)]
        self.n_clusters_ = int(self.labels_.max()) + 1
        members = label_groups(self.labels_, self.n_clusters_)
        self.cluster_centers_ = np.array([np.median(values[own], axis=0) for own in members])
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Give each row the cluster of the nearest training row, or landmark.

        Parameters
        ----------
        X : array of shape (n_rows, n_features)

        Returns
        -------
        array of shape (n_rows,)
        """
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, reset=False)
        return self._point_labels[nearest_centres(values - self._mean, self._points)[0]]

    def _landmarks(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the points of the graph, and how many rows each stands for."""
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        if len(rows) > _ROWS_A_LANDMARK * self.n_landmarks:
            rows = rng.choice(rows, _ROWS_A_LANDMARK * self.n_landmarks, replace=False)
        points, weights = np.unique(rows, axis=0, return_counts=True)
        if len(points) <= self.n_landmarks:
            return points, weights
        labels = quantise(points, self.n_landmarks, 3, rng)
        weights = np.bincount(labels, weights)
        return label_means(points, labels), weights

    def _group(self, spectrum: Spectrum, weights: np.ndarray) -> np.ndarray:
        vectors = spectrum.vectors()
        most = vectors.shape[1]
        first = most if self.n_clusters else min(spectrum.pieces, most)
        for size in range(first, min(most, 2 * first + _PATIENCE)):
            labels = _elongated_kmeans(vectors[:, :size], weights, with_origin=True)
            if labels.max() < size:
                return labels
        return _elongated_kmeans(vectors[:, :first], weights, with_origin=False)


def _elongated_kmeans(points: np.ndarray, weights: np.ndarray, with_origin: bool) -> np.ndarray:
    """Return labels for as many rays as `points` has columns; the next label is the origin's."""
    size = points.shape[1]
    norms = squared_norms(points)[:, None]
    # Pivoting takes the longest point, then the longest at right angles to those before.
    centres = points[linalg.qr(points.T, mode="r", pivoting=True)[1][:size]]
    if with_origin:
        centres = np.vstack([centres, np.zeros(size)])
    labels = np.full(len(points), -1)
    for _ in range(100):
        lengths = np.sqrt(squared_norms(centres))
        products = points @ centres.T
        distances = norms + lengths**2 - 2 * products
        radial = (products[:, :size] / np.maximum(lengths[:size], 1e-150) - lengths[:size]) ** 2
        distances[:, :size] = _SHARPNESS * radial + (distances[:, :size] - radial) / _SHARPNESS
        labels, before = distances.argmin(axis=1), labels
        if np.array_equal(labels, before):
            break
        used = np.unique(labels)
        centres[used] = label_means(points, labels, weights)[used]
    return labels
