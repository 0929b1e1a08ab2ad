"""The best partition into k clusters: three starts, EM under two models, and then a vote."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fpig.models.clustering import constants
from fpig.models.clustering.em import run_em
from fpig.models.clustering.neighbours import similar_rows, spectral_points
from fpig.models.clustering.space import FeatureSpace
from fpig.models.clustering.validity import (
    neighbour_agreement,
    whitened_silhouette,
)
from fpig.models.clustering.ward import WardTree
from fpig.models.sample import hard_responsibilities
from fpig.numerics.kmeans import kmeans
from fpig.numerics.softmax import best_labels, softmax

_MODELS = ("graph", "gaussian")


@dataclass(frozen=True)
class Partition:
    """Each row's label and responsibilities, and the name of the model that gave them, if any."""

    labels: np.ndarray
    responsibilities: np.ndarray
    model: str


class PartitionSearch:
    """Finds and judges partitions of a small `FeatureSpace`, for any k."""

    def __init__(self, space: FeatureSpace, seed: int) -> None:
        self.space, self._seed = space, seed
        self._weights = space.rows.weights

    def best(self, k: int) -> Partition:
        """Return the candidate with the best sum of standardised validity indices."""
        candidates = self.candidates(k, self.spectrum(k))
        if len(candidates) == 1:
            return candidates[0]
        indices = np.array([self.validity(one.labels) for one in candidates])
        indices -= indices.mean(axis=0)
        return candidates[(indices / (indices.std(axis=0) + 1e-9)).sum(axis=1).argmax()]

    def candidates(self, k: int, spectrum: np.ndarray) -> list[Partition]:
        """Return the distinct partitions that each start gives under each model."""
        starts = list({_pattern(labels): labels for labels in self.starts(k, spectrum)}.values())
        found = [self.refine(labels, model) for labels in starts for model in _MODELS]
        found = [one for one in found if _count(one.labels) == k] or [
            Partition(labels, hard_responsibilities(labels, self._weights, k), "")
            for labels in starts
        ]
        return list({_pattern(one.labels): one for one in found}.values())

    def starts(self, k: int, spectrum: np.ndarray) -> list[np.ndarray]:
        """Return first labels from spectral clustering, from k-means and from Ward's method."""
        return [
            self.spectral_labels(spectrum, k),
            kmeans(
                self.space.whitened,
                self._weights,
                k,
                constants.KMEANS_STARTS,
                np.random.default_rng(self._seed),
            ),
            self.tree.cut(k),
        ]

    def spectrum(self, size: int) -> np.ndarray:
        """Return the rows' coordinates in the neighbour graph, for up to `size` clusters."""
        count = min(max(len(self._weights) // (2 * size), 2), constants.NEIGHBOURS)
        return spectral_points(self.neighbours[:count], size, np.random.default_rng(self._seed))

    def spectral_labels(self, spectrum: np.ndarray, k: int) -> np.ndarray:
        """Group rows by their direction in the first k coordinates of a `spectrum`."""
        lengths = np.maximum(np.linalg.norm(spectrum[:, :k], axis=1, keepdims=True), 1e-9)
        rng = np.random.default_rng(self._seed)
        return kmeans(
            spectrum[:, :k] / lengths, np.ones(len(spectrum)), k, constants.SPECTRAL_STARTS, rng
        )

    def refine(self, labels: np.ndarray, model: str) -> Partition:
        """Run EM from some labels, under the "graph" or the "gaussian" model."""
        start = hard_responsibilities(labels, self._weights, labels.max() + 1)
        responsibilities = run_em(
            getattr(self.space, model), start, self._weights, constants.SEARCH_ROUNDS[model]
        )
        return Partition(best_labels(responsibilities), responsibilities, model)

    def validity(self, labels: np.ndarray) -> tuple[float, float, float]:
        """Return the likelihood as Markov chains, the neighbours' agreement and the silhouette."""
        space, weights = self.space, self._weights
        members = hard_responsibilities(labels, weights, labels.max() + 1)
        log_densities = softmax(space.graph.log_joint(members, node_weight=1), weights)[1]
        return (
            log_densities @ weights / weights.sum(),
            neighbour_agreement(self.neighbours, weights, labels),
            whitened_silhouette(space.points, weights, labels, space.covariance_floor),
        )

    @cached_property
    def neighbours(self) -> np.ndarray:
        space, count = self.space, min(constants.NEIGHBOURS, len(self._weights))
        return similar_rows(space.binning, space.rows.bins, space.feature_weights, count)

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
