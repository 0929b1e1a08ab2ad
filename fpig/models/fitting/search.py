"""The best partition into k clusters: several starts, each relabelled two ways, then a vote."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fpig.models.fitting.kmeans import centres_of, kmeans
from fpig.models.fitting.neighbours import similar_rows, spectral_points
from fpig.models.fitting.relabel import relabel
from fpig.models.fitting.space import Space
from fpig.models.fitting.ward import WardTree
from fpig.models.scoring.softmax import hard_shares, reassign

_NEIGHBOURS = 10
_ROUNDS = 10
_MODELS = ("graph", "gaussian")


@dataclass(frozen=True)
class Partition:
    """Each row's label, and the name of the `Space` model under which it is stable."""

    labels: np.ndarray
    model: str


class Search:
    """Finds and judges partitions of a small `Space`, for any k."""

    def __init__(self, space: Space, seed: int) -> None:
        self.space, self._seed = space, seed
        self._weights = space.rows.weights

    def best(self, k: int) -> Partition:
        """Return the candidate that does best on the three `merits` together."""
        starts = self.starts(k)
        found = [self.refine(labels, model) for labels in starts for model in _MODELS]
        whole = [one for one in found if len(np.unique(one.labels)) == k]
        distinct = {
            _pattern(one.labels): one
            for one in whole or [Partition(labels, "") for labels in starts]
        }
        candidates = list(distinct.values())
        if len(candidates) == 1:
            return candidates[0]
        merits = np.array([self.merits(one.labels) for one in candidates])
        return candidates[
            ((merits - merits.mean(axis=0)) / (merits.std(axis=0) + 1e-9)).sum(axis=1).argmax()
        ]

    def starts(self, k: int) -> list[np.ndarray]:
        """Return first labels from the neighbour graph, from k-means and from Ward's merges."""
        starts = [
            self.split(self.spectrum(k), k, 4),
            kmeans(self.space.levelled, self._weights, k, 6, np.random.default_rng(self._seed)),
            self.tree.cut(k),
        ]
        return list({_pattern(labels): labels for labels in starts}.values())

    def spectrum(self, size: int) -> np.ndarray:
        """Return the rows' coordinates in the neighbour graph, for up to `size` clusters."""
        count = min(max(len(self._weights) // (2 * size), 2), _NEIGHBOURS)
        return spectral_points(self.neighbours[:count], size, np.random.default_rng(self._seed))

    def split(self, spectrum: np.ndarray, k: int, tries: int) -> np.ndarray:
        """Group rows by their direction in the first k coordinates of a `spectrum`."""
        directions = spectrum[:k] / np.maximum(np.linalg.norm(spectrum[:k], axis=0), 1e-9)
        rng = np.random.default_rng(self._seed)
        return kmeans(directions, np.ones(len(self._weights)), k, tries, rng)

    def refine(self, labels: np.ndarray, model: str, rounds: int = _ROUNDS) -> Partition:
        shares = hard_shares(labels, self._weights, labels.max() + 1)
        shares = relabel(getattr(self.space, model), shares, self._weights, rounds)
        return Partition(shares.argmax(axis=1), model)

    def merits(self, labels: np.ndarray) -> tuple[float, float, float]:
        """Judge a partition by its likelihood, its neighbours' agreement and its silhouette."""
        return self.likelihood(labels), self.agreement(labels), self.separation(labels)

    def likelihood(self, labels: np.ndarray) -> float:
        """Return the rows' mean log likelihood when each cluster is a Markov chain of columns."""
        shares = hard_shares(labels, self._weights, labels.max() + 1)
        return reassign(self.space.graph_model((1.0, 1.0)).scores(shares), self._weights, shares)[1]

    def agreement(self, labels: np.ndarray) -> float:
        """Return how often similar rows share a label: 0 by chance, and at most 1."""
        total = self._weights.sum()
        agreeing = (labels[self.neighbours] == labels).mean(axis=0) @ self._weights / total
        by_chance = np.square(np.bincount(labels, self._weights) / total).sum()
        return float((agreeing - by_chance) / (1 - by_chance + 1e-9))

    def separation(self, labels: np.ndarray) -> float:
        """Return the silhouette on axes along which the clusters' shared shape is round."""
        points, weights = self.space.points, self._weights
        offsets = points - centres_of(points, weights, labels)[labels].T
        shape = (offsets * (weights / weights.sum()).astype(np.float32)) @ offsets.T
        rounding = np.linalg.inv(np.linalg.cholesky(shape + self.space.grain))
        return self.silhouette(labels, rounding.astype(np.float32) @ points)

    def silhouette(self, labels: np.ndarray, points: np.ndarray) -> float:
        """Return the mean silhouette, with root-mean-square distances to each cluster's rows."""
        weights, own = self._weights, (np.arange(len(labels)), labels)
        centres, sizes = centres_of(points, weights, labels), np.bincount(labels, weights)
        squares = np.square(points).sum(axis=0)[:, None] - 2 * points.T @ centres.T
        squares = np.maximum(squares + np.square(centres).sum(axis=1), 0)
        scatter = np.bincount(labels, weights * squares[own]) / np.maximum(sizes, 1e-300)
        distances = np.sqrt(squares + np.where(sizes > 0, scatter, 1e30))
        within = distances[own]
        distances[own] = 1e15
        between = distances.min(axis=1)
        widths = (between - within) / np.maximum(np.maximum(between, within), 1e-9)
        # A row alone in its cluster is no sign of a good one.
        return float(widths @ (weights * (sizes[labels] > 1)) / weights.sum())

    @cached_property
    def neighbours(self) -> np.ndarray:
        space = self.space
        count = min(_NEIGHBOURS, len(self._weights))
        return similar_rows(space.paths.binning, space.rows.bins, space.emphasis, count)

    @cached_property
    def tree(self) -> WardTree:
        return WardTree(self.space.points, self._weights)


def _pattern(labels: np.ndarray) -> bytes:
    """Return a key that is equal for partitions that differ only in their labels' numbers."""
    first_rows = np.zeros(labels.max() + 1, dtype=np.int64)
    first_rows[labels[::-1]] = np.arange(len(labels))[::-1]
    return first_rows[labels].tobytes()
