"""Hochbaum and Shmoys's farthest-first traversal, as Weka runs it."""

import warnings
from numbers import Integral
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from fpig.errors import FpigWarning, InputError


class FarthestFirst(ClusterMixin, BaseEstimator):
    """Cluster by making the row farthest from all centres the next centre.

    The largest radius is at most twice the optimum, but outliers tend to become centres. Ties go
    to the earlier row or centre. Fitting takes O(n_samples * n_clusters * n_features) time.

    Parameters
    ----------
    n_clusters : int, default=8
        Centres to pick. Fewer are picked, with a warning, if distinct rows run out.
    normalise : bool, default=True
        Divide each column by its range before measuring distances, as Weka does.
    first : int or None, default=None
        Number of the row that is the first centre. By default it is picked at random.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    cluster_centers_ : ndarray of shape (n_centres, n_features)
        The rows picked, in order and in their own units.
    center_indices_ : ndarray of shape (n_centres,)
        Their row numbers.
    """

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        normalise: bool = True,
        first: int | None = None,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.normalise = normalise
        self.first = first
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster rows.

        Parameters
        ----------
        X : array of shape (n_rows, n_features)
        y : ignored

        Returns
        -------
        self : FarthestFirst
        """
        values = validate_data(self, X, dtype=np.float64)
        if not isinstance(self.n_clusters, Integral) or self.n_clusters < 1:
            raise InputError(f"n_clusters must be 1 or more, and whole, not {self.n_clusters!r}.")
        first = self._first_row(len(values))
        ranges = np.ptp(values, axis=0)
        # A constant column gets an infinite unit, so that it never counts.
        self._units: np.ndarray | float = (
            np.where(ranges > 0, ranges, np.inf) if self.normalise else 1.0
        )
        picked, labels = _traverse(values / self._units, first, self.n_clusters)
        if len(picked) < self.n_clusters:
            warnings.warn(
                f"{self.n_clusters} clusters were asked for, but only {len(picked)} rows differ.",
                FpigWarning,
                stacklevel=2,
            )
        self.center_indices_ = np.array(picked)
        self.cluster_centers_: np.ndarray = values[picked]
        self.labels_ = labels
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Find each row's nearest centre.

        Parameters
        ----------
        X : array of shape (n_rows, n_features)

        Returns
        -------
        array of shape (n_rows,)
        """
        check_is_fitted(self)
        values = validate_data(self, X, dtype=np.float64, reset=False)
        distances = cdist(values / self._units, self.cluster_centers_ / self._units, "sqeuclidean")
        return distances.argmin(axis=1)

    def _first_row(self, n_rows: int) -> int:
        if self.first is None:
            return check_random_state(self.random_state).randint(n_rows)
        if not isinstance(self.first, Integral) or not 0 <= self.first < n_rows:
            raise InputError(f"first must be a row number below {n_rows}, not {self.first!r}.")
        return int(self.first)


def _traverse(points: np.ndarray, row: int, most: int) -> tuple[list[int], np.ndarray]:
    """Return the rows picked, starting from `row`, and each point's nearest among them."""
    picked: list[int] = []
    labels = np.zeros(len(points), dtype=np.int64)
    nearest = np.full(len(points), np.inf)
    while len(picked) < most and nearest[row] > 0:
        distances = cdist(points[[row]], points, "sqeuclidean")[0]
        labels[distances < nearest] = len(picked)
        np.minimum(nearest, distances, out=nearest)
        picked.append(row)
        row = int(nearest.argmax())
    return picked, labels
