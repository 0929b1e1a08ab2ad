"""Linear discriminants, which see how all columns vary together and still fit in a table."""

import numpy as np
import scipy.linalg

from fpig.models.features import Features, principal_axes
from fpig.models.scoring.softmax import hard_shares
from fpig.models.training import Rows

_MOST_FEATURES = 1024
_REDUCED_FEATURES = 256
_LEAST_RIDGE = 0.002
_RIDGE_PER_FEATURE = 0.5


class Discriminant:
    """Fits directions along which rows scatter by 1 around their label's mean.

    The moments of each fold are kept, so that a fit without one fold costs no pass over the rows.
    """

    def __init__(
        self,
        features: Features,
        rows: Rows,
        labels: np.ndarray,
        n_labels: int,
        folds: list[np.ndarray],
    ) -> None:
        self._features, self._n_columns = features, len(rows.bins)
        self._axes = None
        points = features.points(rows.bins)
        if len(points) > min(_MOST_FEATURES, max(len(rows), _REDUCED_FEATURES)):
            self._axes = principal_axes(points, rows.weights, _REDUCED_FEATURES)[0]
            points = self._axes.T @ points
        self._points = points
        shares = hard_shares(labels, rows.weights, n_labels)
        self._moments = []
        for fold in folds:
            part = points.take(fold, axis=1) if len(folds) > 1 else points
            rooted = part * np.sqrt(rows.weights[fold], dtype=np.float32)
            sizes = shares[fold].sum(axis=0, dtype=np.float64)
            self._moments.append((rooted @ rooted.T, part @ shares[fold], sizes))

    def scores(self, rows: np.ndarray, without: int | None) -> np.ndarray:
        """Return some rows' (n_rows, n_labels) log densities, fitted without one fold."""
        factor, means = self._whitened_means(without)
        slopes = scipy.linalg.solve_triangular(
            factor, means, lower=True, trans="T", check_finite=False
        )
        return self._points[:, rows].T @ slopes.astype(np.float32) - (means**2).sum(axis=0) / 2

    def embedding(self) -> np.ndarray:
        """Return each bin's share of a row's coordinates along the directions that part labels."""
        factor, means = self._whitened_means(None)
        basis = np.linalg.qr(means)[0]
        directions = scipy.linalg.solve_triangular(
            factor, basis, lower=True, trans="T", check_finite=False
        )
        if self._axes is not None:
            directions = self._axes @ directions
        return self._features.by_token(directions, self._n_columns)

    def _whitened_means(self, without: int | None) -> tuple[np.ndarray, np.ndarray]:
        used = [moments for fold, moments in enumerate(self._moments) if fold != without]
        products, sums, sizes = (sum(parts) for parts in zip(*used, strict=True))
        total, means = max(sizes.sum(), 1e-9), sums / np.maximum(sizes, 1e-9)
        covariance = (products - means @ sums.T) / total
        ridge = (
            _RIDGE_PER_FEATURE * len(means) / total * max(np.trace(covariance) / len(means), 0.05)
        )
        covariance[np.diag_indices(len(means))] += _LEAST_RIDGE + ridge
        factor = scipy.linalg.cholesky(covariance, lower=True, overwrite_a=True, check_finite=False)
        return factor, scipy.linalg.solve_triangular(factor, means, lower=True, check_finite=False)


def discriminant_terms(
    embedding: np.ndarray, bin_counts: np.ndarray, sizes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each bin's term and each label's constant, for the means that the counts give."""
    means = (embedding.T @ bin_counts / np.maximum(sizes, 1e-9)).astype(np.float32)
    return embedding @ means, -(means**2).sum(axis=0) / 2
