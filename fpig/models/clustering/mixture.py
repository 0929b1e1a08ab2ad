"""A mixture's clusters of a whole sample: searched on a coreset, with the far ones set apart."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain

import numpy as np

from fpig.models.clustering import constants
from fpig.models.clustering.choice import Curve, choose_partition, partition_score
from fpig.models.clustering.consensus import medoid_run
from fpig.models.clustering.em import Mixture, run_em
from fpig.models.clustering.far_clusters import find_far_clusters
from fpig.models.clustering.search import Partition, PartitionSearch
from fpig.models.clustering.space import FeatureSpace, coreset
from fpig.models.clustering.structure import find_structure
from fpig.models.clustering.validity import silhouette, tail_weight
from fpig.models.sample import BinnedSample, hard_responsibilities, subsample
from fpig.numerics.softmax import best_labels


class MixtureSearch:
    """Finds the responsibilities of all of a space's rows, from a coreset fit for k clusters."""

    def __init__(self, space: FeatureSpace, k: int, seed: int, by_consensus: bool = True) -> None:
        self.space, self._seed, self._by_consensus = space, seed, by_consensus
        self._size = max(constants.SEARCH_ROWS, constants.SEARCH_ROWS_PER_CLUSTER * k)

    def given(self, k: int) -> np.ndarray:
        """Return the responsibilities for up to k clusters, among them far ones that pay."""
        responsibilities = self._plain(k)
        far_clusters = find_far_clusters(self.space, best_labels(responsibilities))
        for count, members in enumerate(far_clusters[: k - 1], 1):
            labels = best_labels(responsibilities)
            if not _is_own_cluster(members, labels, self.space.rows.weights):
                near, rest = self._without(far_clusters[:count], k)
                rival = self._joined(near, rest._plain(k - count), far_clusters[:count])
                chosen, search = self._coreset
                new, old = (search.validity(one[chosen]) for one in (best_labels(rival), labels))
                responsibilities = rival if np.greater(new, old).sum() >= 2 else responsibilities
        return responsibilities

    def best(self, sample: BinnedSample, sizes: range) -> tuple[np.ndarray, Curve]:
        """Return the responsibilities for the best of some sizes, and each one's score."""
        responsibilities, curve = self._choose(sample, sizes)
        far_clusters = find_far_clusters(self.space, best_labels(responsibilities))[: sizes[-1] - 1]
        if not far_clusters:
            return responsibilities, curve
        # They would decide the number by themselves, so it is chosen again without them.
        n_far, (near, rest) = len(far_clusters), self._without(far_clusters, sizes.start)
        others = range(max(sizes.start - n_far, 1), sizes.stop - n_far)
        responsibilities, curve = rest._choose(sample.take(near), others)
        curve = {k + n_far: score for k, score in curve.items()}
        return self._joined(near, responsibilities, far_clusters), curve

    def score(self, labels: np.ndarray) -> float:
        """Return the score by which partitions are chosen, for labels of all the rows."""
        chosen, search = self._coreset
        return partition_score(
            search, np.unique(labels[chosen], return_inverse=True)[1].astype("i4")
        )

    def _plain(self, k: int) -> np.ndarray:
        if (k := min(k, len(self.space.rows))) == 1:
            return self.space.rows.weights[:, None].astype(np.float32)
        chosen, search = self._coreset
        return self._extended(chosen, search, search.best(k))

    def _choose(self, sample: BinnedSample, sizes: range) -> tuple[np.ndarray, Curve]:
        chosen, search = self._coreset
        found, curve = choose_partition(search, sizes)
        if found is None:
            return self._plain(sizes.start), curve
        if 1 in sizes and find_structure(sample) == "none" and not _is_plain(search.space, found):
            return self._plain(1), curve
        k = len(np.unique(found.labels))
        if (
            len(chosen) < len(self.space.rows)
            and constants.SEARCH_ROWS_PER_CLUSTER * k > self._size
        ):
            # The coreset was too thin for so many, and may have hidden more.
            larger = MixtureSearch(self.space, 2 * k, self._seed)
            responsibilities, finer = larger._choose(
                sample, range(max(k // 2, sizes.start), sizes.stop)
            )
            return responsibilities, {size: curve[size] for size in curve if size < k // 2} | finer
        if k > constants.FULLY_SEARCHED:
            return self._extended(chosen, search, search.best(k)), curve
        reruns = self._reruns(curve, k) if self._by_consensus else ()
        runs = chain([self._extended(chosen, search, found)], reruns)
        return medoid_run(runs, self.space.rows.weights), curve

    def _reruns(self, curve: Curve, k: int) -> Iterator[np.ndarray]:
        """Choose again on subsamples, among the sizes that scored nearly as well as k."""
        least = constants.CONTENDING * curve[k]
        near = [size for size in curve if curve[size] >= least and size <= constants.FULLY_SEARCHED]
        space, rng = self.space, np.random.default_rng(self._seed)
        for _ in range(constants.CONSENSUS_RUNS):
            rows, weights = subsample(space.rows.weights, constants.RESAMPLE_SHARE, rng)
            keys = 1 - rng.random(len(rows))
            chosen, weights = coreset(space.points[rows], weights, keys, self._size)
            search = PartitionSearch(space.take(rows[chosen], weights), int(rng.integers(2**31)))
            found, _ = choose_partition(search, range(min(near), max(near) + 1))
            if found is not None:
                yield self._extended(rows[chosen], search, found)

    @cached_property
    def _coreset(self) -> tuple[np.ndarray, PartitionSearch]:
        space = self.space
        chosen, weights = coreset(space.points, space.rows.weights, space.rows.keys, self._size)
        few = space if len(chosen) == len(space.rows) else space.take(chosen, weights)
        return chosen, PartitionSearch(few, self._seed)

    def _extended(
        self, chosen: np.ndarray, search: PartitionSearch, found: Partition
    ) -> np.ndarray:
        """Return the responsibilities of all the rows, from a partition of the `chosen` ones."""
        weights, name = self.space.rows.weights, finishing_model(search.space, found)
        if len(chosen) == len(weights) and name == found.model:
            return found.responsibilities
        k = found.responsibilities.shape[1]
        start = np.zeros((len(weights), k), dtype=np.float32)
        start[chosen] = found.responsibilities
        model: Mixture = self.space.graph if name == "graph" else self.space.gaussian
        rounds = constants.FINAL_ROUNDS if found.model else 1
        responsibilities = run_em(model, start, weights, rounds)
        # A cluster that this emptied keeps the rows that it had.
        lost = np.isin(found.labels, best_labels(responsibilities), invert=True)
        kept = chosen[lost]
        responsibilities[kept] = hard_responsibilities(found.labels[lost], weights[kept], k)
        return responsibilities

    def _without(
        self, far_clusters: list[np.ndarray], k: int
    ) -> tuple[np.ndarray, "MixtureSearch"]:
        weights = self.space.rows.weights
        near = np.setdiff1d(np.arange(len(weights)), np.concatenate(far_clusters))
        return near, MixtureSearch(
            self.space.take(near, weights[near]), k, self._seed, self._by_consensus
        )

    def _joined(
        self, near: np.ndarray, found: np.ndarray, far_clusters: list[np.ndarray]
    ) -> np.ndarray:
        weights, k = self.space.rows.weights, found.shape[1]
        responsibilities = np.zeros((len(weights), k + len(far_clusters)), dtype=np.float32)
        responsibilities[near, :k] = found
        for label, members in enumerate(far_clusters, k):
            responsibilities[members, label] = weights[members]
        return responsibilities


def finishing_model(space: FeatureSpace, found: Partition) -> str:
    """Name the model for the last rounds. A Gaussian hands all outliers to its widest cluster."""
    if found.model != "gaussian":
        return found.model
    tails = tail_weight(space.points, space.rows.weights, found.labels)
    return "graph" if tails > constants.HEAVY_TAILS else "gaussian"


def _is_own_cluster(members: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> bool:
    own = np.bincount(labels[members], weights[members])
    return bool(weights[labels == own.argmax()].sum() <= 1.2 * own.max())


def _is_plain(space: FeatureSpace, found: Partition) -> bool:
    """Say whether a table too small for any test has clusters that anyone would see."""
    weights = space.rows.weights
    sizes = np.bincount(found.labels, weights)
    return bool(
        weights.sum() <= constants.TOO_FEW_TO_TEST
        and 2 * len(sizes) <= len(weights)
        and sizes.min() >= weights.sum() / 10
        and silhouette(space.points, weights, found.labels) >= constants.PLAIN_SILHOUETTE
    )
