"""The sequential scan, which compares a query with every word of a shelf, or of some books."""

import numpy as np

from fpig.words.shelf import Shelf


class SequentialScan:
    """Exact search by one matrix product, which a ranking can use in place of the clusters."""

    def __init__(self, shelf: Shelf, candidates: np.ndarray | None = None) -> None:
        assert shelf.vectors is not None
        self._candidates = np.arange(len(shelf.extents)) if candidates is None else candidates
        self.rows = shelf.vectors.vectors(self._candidates)
        self._half_squares = np.einsum("ij,ij->i", self.rows, self.rows) / 2

    def search(self, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the distances and numbers of each query's k nearest, nearest first."""
        excess = self._half_squares - queries @ self.rows.T
        k = min(k, len(self.rows))
        found = np.argpartition(excess, k - 1, axis=1)[:, :k]
        found = np.take_along_axis(found, np.take_along_axis(excess, found, 1).argsort(axis=1), 1)
        squares = 2 * np.take_along_axis(excess, found, 1) + (queries**2).sum(axis=1, keepdims=True)
        return np.sqrt(squares.clip(0)), self._candidates[found]
