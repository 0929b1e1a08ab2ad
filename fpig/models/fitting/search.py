"""The best partition into k clusters: several starts, each relabelled two ways, then a vote."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fpig.models.fitting.merits import agreement, separation, tail_weight
from fpig.models.fitting.neighbours import similar_rows, spectral_points
from fpig.models.fitting.relabel import relabel
from fpig.models.fitting.space import Space
from fpig.models.fitting.ward import WardTree
from fpig.models.kmeans import kmeans
from fpig.models.scoring.softmax import best_labels, hard_shares, log_totals

_NEIGHBOURS = 10
_ROUNDS = 10
_HEAVY_TAILS = 3.0
_MODELS = ("graph", "gaussian")


@dataclass(frozen=True)
class Partition:
    """Each row's label and shares, and the name of the `Space` model that gave them, if any."""

    labels: np.ndarray
    shares: np.ndarray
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
        found = [one for one in found if _count(one.labels) == k] or [
            Partition(labels, hard_shares(labels, self._weights, k), "") for labels in starts
        ]
        best, *others = candidates = list({_pattern(one.labels): one for one in found}.values())
        if others:
            merits = np.array([self.merits(one.labels) for one in candidates])
            merits -= merits.mean(axis=0)
            best = candidates[(merits / (merits.std(axis=0) + 1e-9)).sum(axis=1).argmax()]
        if best.model == "gaussian" and self.tail_weight(best) > _HEAVY_TAILS:
            # A Gaussian hands all outliers to its widest cluster; the graph's counts do not.
            mended = self.refine(best.labels, "graph")
            best = mended if _count(mended.labels) == k else best
        return best

    def tail_weight(self, partition: Partition) -> float:
        return tail_weight(self.space.points, self._weights, partition.labels)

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
        relabel(getattr(self.space, model), shares, self._weights, rounds)
        return Partition(best_labels(shares), shares, model)

    def merits(self, labels: np.ndarray) -> tuple[float, float, float]:
        """Judge a partition by its likelihood, its neighbours' agreement and its separation."""
        space, weights = self.space, self._weights
        chains = space.graph.scores(hard_shares(labels, weights, labels.max() + 1), 1.0, 0.0)
        return (
            log_totals(chains) @ weights / weights.sum(),
            agreement(self.neighbours, weights, labels),
            separation(space.points, weights, labels, space.grain),
        )

    @cached_property
    def neighbours(self) -> np.ndarray:
        space = self.space
        count = min(_NEIGHBOURS, len(self._weights))
        return similar_rows(space.paths.binning, space.rows.bins, space.emphasis, count)

    @cached_property
    def tree(self) -> WardTree:
        return WardTree(self.space.points, self._weights)


def _count(labels: np.ndarray) -> int:
    return int(np.count_nonzero(np.bincount(labels)))


def _pattern(labels: np.ndarray) -> bytes:
    """Return a key that is equal for partitions that differ only in their labels' numbers."""
    first_rows = np.zeros(labels.max() + 1, dtype=np.int64)
    first_rows[labels[::-1]] = np.arange(len(labels))[::-1]
    return first_rows[labels].tobytes()
