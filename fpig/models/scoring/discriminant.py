"""Linear discriminants, which see how all columns vary together and still fit in a table."""

from functools import cached_property, reduce
from operator import add

import numpy as np

from fpig.models.features import Features, leading_axes
from fpig.models.sample import DistinctRows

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
        rows: DistinctRows,
        responsibilities: np.ndarray,
        folds: list[np.ndarray],
    ) -> None:
        self._features, self._n_columns = features, len(rows.bins)
        self._axes = None
        points = features.of(rows.bins)
        if len(features) > min(_MOST_FEATURES, max(len(rows), _REDUCED_FEATURES)):
            self._axes = leading_axes(points, _REDUCED_FEATURES, rows.weights)[0]
            points = points @ self._axes
        self._points = np.ascontiguousarray(points.T)
        self._moments = []
        for fold in folds:
            part = self._points.take(fold, axis=1) if len(folds) > 1 else self._points
            rooted = part * np.sqrt(rows.weights[fold], dtype=np.float32)
            sizes = responsibilities[fold].sum(axis=0, dtype=np.float64)
            self._moments.append((rooted @ rooted.T, part @ responsibilities[fold], sizes))

    def scores(self, rows: np.ndarray, without: int | None) -> np.ndarray:
        """Return some rows' (n_rows, n_labels) log densities, fitted without one fold."""
        means, slopes = self._whole if without is None else self._solve(without)
        return self._points.take(rows, axis=1).T @ slopes - (means * slopes).sum(axis=0) / 2

    def embedding(self) -> np.ndarray:
        """Return what each bin adds to a row's canonical variates."""
        means, slopes = self._whole
        spreads, axes = np.linalg.eigh((means.T @ slopes).astype(np.float64))
        kept = spreads > 1e-6 * max(spreads[-1], 1e-6)
        directions = slopes @ (axes[:, kept] / np.sqrt(spreads[kept]))
        if self._axes is not None:
            directions = self._axes @ directions
        return self._features.by_token(directions, self._n_columns)

    @cached_property
    def _whole(self) -> tuple[np.ndarray, np.ndarray]:
        return self._solve(None)

    def _solve(self, without: int | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the labels' means, and those divided by the shared covariance."""
        used = [moments for fold, moments in enumerate(self._moments) if fold != without]
        products, sums, sizes = (reduce(add, parts) for parts in zip(*used, strict=True))
        total, means = max(sizes.sum(), 1e-9), sums / np.maximum(sizes, 1e-9)
        covariance = (products - means @ sums.T) / total
        ridge = _RIDGE_PER_FEATURE * max(np.trace(covariance), 0.05 * len(means)) / total
        variances = np.maximum(covariance.diagonal(), 0) + _LEAST_RIDGE
        # Correlations no larger than chance would give are dropped (James and Stein).
        np.fill_diagonal(covariance, 0)
        observed = (np.square(covariance) @ (1 / variances)) @ (1 / variances)
        covariance *= max(1 - len(means) * (len(means) - 1) / total / max(observed, 1e-12), 0)
        np.fill_diagonal(covariance, variances + ridge)
        return means.astype(np.float32), np.linalg.solve(covariance, means).astype(np.float32)


def discriminant_terms(
    embedding: np.ndarray, bin_counts: np.ndarray, sizes: np.ndarray, n_columns: int
) -> np.ndarray:
    """Return each bin's term for each label, for the means that the counts give.

    A label's constant is shared out among the columns, so that each term reads on its own.
    """
    by_column = embedding.reshape(n_columns, len(embedding) // n_columns, embedding.shape[1])
    frequencies = (bin_counts / np.maximum(sizes, 1e-9)).astype(np.float32)
    parts = by_column.mT @ frequencies.reshape(n_columns, -1, len(sizes))
    means = parts.sum(axis=0)
    terms = by_column @ means - (parts * means).sum(axis=1, keepdims=True) / 2
    return terms.reshape(bin_counts.shape)
