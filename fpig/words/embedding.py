"""A linear map that keeps what tells words apart, and drops what only tells printings apart."""

from dataclasses import dataclass

import numpy as np

from fpig.words.features import unit

_SHRINKAGE = 5.0


@dataclass(frozen=True)
class Embedding:
    """Maps zoning features to unit vectors, whose dot product is the similarity of two words."""

    book_mean: np.ndarray
    typed_mean: np.ndarray
    axes: np.ndarray  # (features, rank); empty if the features are used as they are.

    def embed(self, features: np.ndarray, typed: bool) -> np.ndarray:
        """Embed the features of scanned words, or of words that were set in type."""
        centred = features - (self.typed_mean if typed else self.book_mean)
        return unit(centred @ self.axes if self.axes.size else centred)


def discriminant_axes(book: np.ndarray, specimens: np.ndarray, rank: int) -> np.ndarray:
    """Return the axes that spread a book's words most, against the scatter of one word's printings.

    `book` is (words, features), and `specimens` is (words, printings, features).
    """
    size = specimens.shape[-1]
    means = specimens.mean(axis=1)
    within = _covariance((specimens - means[:, None]).reshape(-1, size))
    within += _SHRINKAGE * np.trace(within) / size * np.eye(size, dtype=np.float32)
    # A page or two show too few words; the specimens stand in for the rest.
    trust = len(book) / (len(book) + 500)
    spread = trust * _covariance(book) + (1 - trust) * _covariance(means)
    whiten = np.linalg.inv(np.linalg.cholesky(within)).T
    return whiten @ np.linalg.eigh(whiten.T @ spread @ whiten)[1][:, : -rank - 1 : -1]


def _covariance(rows: np.ndarray) -> np.ndarray:
    centred = rows - rows.mean(axis=0)
    return centred.T @ centred / np.float32(len(rows))
