"""Lloyd's k-means from the two kinds of start that the FPIG paper compares with."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import cluster
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

_FLOATS = [np.float64, np.float32]


class KMeans(ClusterMixin, BaseEstimator):
    """Cluster with scikit-learn's k-means, started from rows picked at random.

    It stops at a local minimum of the sum of squared errors, so the result depends on the seed.
    A round takes O(n_samples * n_clusters * n_features) time.

    Parameters
    ----------
    n_clusters : int, default=8
    n_init : int, default=1
        Starts to try. The one with the least sum of squared errors is kept.
    max_iter : int, default=300
        Most rounds for each start.
    random_state : int, RandomState or None, default=None

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
    inertia_ : float
        The sum of squared errors.
    n_iter_ : int
    """

    _start: ClassVar[str] = "random"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        n_init: int = 1,
        max_iter: int = 300,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.n_init = n_init
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Cluster rows.

        Parameters
        ----------
        X : array of shape (n_rows, n_features)
        y : ignored

        Returns
        -------
        self : KMeans
        """
        values = validate_data(self, X, dtype=_FLOATS)
        self._lloyd = cluster.KMeans(init=self._start, **self.get_params()).fit(values)
        self.cluster_centers_ = self._lloyd.cluster_centers_
        self.inertia_ = self._lloyd.inertia_
        self.n_iter_ = self._lloyd.n_iter_
        self.labels_ = self._lloyd.labels_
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
        values = validate_data(self, X, dtype=self.cluster_centers_.dtype, reset=False)
        return self._lloyd.predict(values)


class KMeansPlusPlus(KMeans):
    """Cluster with scikit-learn's k-means, started from rows that k-means++ spreads out.

    Each next starting row is drawn with a chance in proportion to its squared distance from
    those before. Parameters, attributes and cost are those of `KMeans`.
    """

    _start = "k-means++"
