"""The default clustering of a sample, from its rows to its scoring tables."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fpig.models.clustering.choice import choose_k
from fpig.models.clustering.em import Mixture, run_em
from fpig.models.clustering.far_clusters import find_far_clusters
from fpig.models.clustering.search import Partition, PartitionSearch
from fpig.models.clustering.space import FeatureSpace, coreset
from fpig.models.feature_weights import learn_feature_weights
from fpig.models.sample import BinnedSample, hard_responsibilities
from fpig.models.scoring.blend import fit_blend
from fpig.models.scoring.tables import TableScorer
from fpig.numerics.softmax import best_labels
from fpig.pairs.tokens import Tables

_SEARCH_ROWS = 1000
_SEARCH_ROWS_PER_CLUSTER = 15
_FINAL_ROUNDS = 6


class Clusters(NamedTuple):
    """A scorer, the counts behind it, and the labels that it gives the sample's rows."""

    scorer: TableScorer
    counts: Tables
    labels: np.ndarray


def feature_space(sample: BinnedSample, column_weights: np.ndarray) -> FeatureSpace:
    weights = learn_feature_weights(sample.evidence) * column_weights
    return FeatureSpace.of(sample.binning, weights / weights.max(), sample.rows)


def start_search(space: FeatureSpace, k: int, seed: int) -> tuple[np.ndarray, PartitionSearch]:
    """Return the rows of a coreset, and a search among those."""
    size = max(_SEARCH_ROWS, _SEARCH_ROWS_PER_CLUSTER * k)
    chosen, weights = coreset(space.points, space.rows.weights, space.rows.keys, size)
    few = space if len(chosen) == len(space.rows) else space.take(chosen, weights)
    return chosen, PartitionSearch(few, seed)


def fit_clusters(
    sample: BinnedSample, column_weights: np.ndarray, k: int | None, seed: int
) -> tuple[Clusters, dict[int, float] | None]:
    """Return the clusters, and the score of each k tried if none was given."""
    space = feature_space(sample, column_weights)
    chosen, search = start_search(space, k or 0, seed)
    wanted, curve = choose_k(search, sample) if k is None else (k, None)
    responsibilities = _partition(space, chosen, search, wanted)
    far_clusters = find_far_clusters(space, best_labels(responsibilities))
    if k is None and far_clusters:
        # They would decide the number by themselves, so it is chosen again without them.
        responsibilities, curve = _partition_around(space, sample, far_clusters, None, seed)
    for count, members in enumerate(far_clusters[: (k or 1) - 1], 1):
        labels = best_labels(responsibilities)
        if not _is_own_cluster(members, labels, space.rows.weights):
            rival, _ = _partition_around(space, sample, far_clusters[:count], k, seed)
            new, old = (search.validity(one[chosen]) for one in (best_labels(rival), labels))
            responsibilities = rival if np.greater(new, old).sum() >= 2 else responsibilities
    return _tables_for(space, responsibilities), curve


def _partition(
    space: FeatureSpace, chosen: np.ndarray, search: PartitionSearch, k: int
) -> np.ndarray:
    """Return every row's responsibilities, for up to k clusters."""
    if (k := min(k, len(chosen))) == 1:
        return space.rows.weights[:, None].astype(np.float32)
    found = search.best(k)
    if len(chosen) == len(space.rows):
        return found.responsibilities
    return _extend(space, search, chosen, found)


def _is_own_cluster(members: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> bool:
    own = np.bincount(labels[members], weights[members])
    return bool(weights[labels == own.argmax()].sum() <= 1.2 * own.max())


def _partition_around(
    space: FeatureSpace,
    sample: BinnedSample,
    far_clusters: list[np.ndarray],
    k: int | None,
    seed: int,
) -> tuple[np.ndarray, dict[int, float] | None]:
    """Cluster the other rows, and add the far clusters. Without k, also return its curve."""
    weights, n_far, curve = space.rows.weights, len(far_clusters), None
    near = np.setdiff1d(np.arange(len(weights)), np.concatenate(far_clusters))
    rest = space.take(near, weights[near])
    chosen, search = start_search(rest, k or 0, seed)
    if k is None:
        others, scores = choose_k(search, sample.take(near))
        k, curve = others + n_far, {size + n_far: score for size, score in scores.items()}
    found = _partition(rest, chosen, search, k - n_far)
    responsibilities = np.zeros((len(weights), found.shape[1] + n_far), dtype=np.float32)
    responsibilities[near, :-n_far] = found
    for label, members in enumerate(far_clusters, found.shape[1]):
        responsibilities[members, label] = weights[members]
    return responsibilities, curve


def _extend(
    space: FeatureSpace, search: PartitionSearch, chosen: np.ndarray, found: Partition
) -> np.ndarray:
    """Return the responsibilities of all the sample's rows, from a partition of the coreset."""
    weights, k = space.rows.weights, found.responsibilities.shape[1]
    start = np.zeros((len(weights), k), dtype=np.float32)
    start[chosen] = found.responsibilities
    # Where both models fit, the one with fewer parameters draws the truer borders.
    is_gaussian = 0.75 < search.tail_weight(found) < 1.2
    model: Mixture = space.graph if found.model == "graph" and not is_gaussian else space.gaussian
    responsibilities = run_em(model, start, weights, _FINAL_ROUNDS if found.model else 1)
    # A cluster that this emptied keeps the rows that it had.
    lost = np.isin(found.labels, best_labels(responsibilities), invert=True)
    kept = chosen[lost]
    responsibilities[kept] = hard_responsibilities(found.labels[lost], weights[kept], k)
    return responsibilities


def _tables_for(space: FeatureSpace, responsibilities: np.ndarray) -> Clusters:
    """Fit tables that reproduce the responsibilities. Clusters go by size, and none is empty."""
    rows, binning, labels = space.rows, space.binning, best_labels(responsibilities)
    k, n_folds = int(labels.max()) + 1, 1 if len(rows) <= 2 * _SEARCH_ROWS else 2
    blend, counts = fit_blend(
        binning, rows, responsibilities[:, :k].copy(), space.feature_weights, n_folds, False
    )
    scorer = TableScorer.from_counts(binning, blend, counts)
    scores = scorer.bin_scores(rows.bins)
    offsets = _offsets_against_emptiness(scores, labels)
    if offsets.any():
        scorer = TableScorer.from_counts(binning, replace(blend, offsets=offsets), counts)
        scores = scorer.bin_scores(rows.bins)
    labels = best_labels(scores)
    sizes = np.bincount(labels, rows.weights, minlength=k)
    order = np.argsort(-sizes, kind="stable")
    kept = order[: np.count_nonzero(sizes)]
    return Clusters(
        scorer.take(kept), [table[:, kept] for table in counts], order.argsort()[labels]
    )


def _offsets_against_emptiness(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Raise the score of each cluster that wins no row, until it wins the likeliest of its own."""
    offsets = np.zeros(scores.shape[1], np.float32)
    for _ in range(len(offsets)):
        raised = scores + offsets
        won = np.bincount(raised.argmax(axis=1), minlength=len(offsets))
        empty = np.flatnonzero((won == 0) & (np.bincount(labels) > 0))
        if not len(empty):
            break
        own = raised[labels == empty[0]]
        offsets[empty[0]] += np.median(own.max(axis=1) - own[:, empty[0]]) + 1e-3
    return offsets
