"""The default clustering of a sample, from its rows to its scoring tables."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fpig.graph.tally import in_lanes
from fpig.models.emphasis import emphasis
from fpig.models.fitting.choice import choose_k
from fpig.models.fitting.islands import find_islands
from fpig.models.fitting.relabel import relabel
from fpig.models.fitting.search import Partition, Search
from fpig.models.fitting.space import Space, summarise
from fpig.models.scoring.blend import fit_blend
from fpig.models.scoring.paths import Paths, Tables
from fpig.models.scoring.softmax import best_labels, hard_shares
from fpig.models.scoring.tables import TableScorer
from fpig.models.training import Training

_SEARCH_ROWS = 1000
_SEARCH_ROWS_PER_CLUSTER = 15
_FINAL_ROUNDS = 6


class Clusters(NamedTuple):
    """A scorer, the counts behind it, and the labels that it gives the sample's rows."""

    scorer: TableScorer
    counts: Tables
    labels: np.ndarray


def training_space(training: Training, column_weights: np.ndarray) -> Space:
    weights = emphasis(training.evidence) * column_weights
    return Space.of(Paths(training.binning), weights / weights.max(), training.rows)


def start_search(space: Space, k: int, seed: int) -> tuple[np.ndarray, Search]:
    """Return the rows that stand for the whole space, and a search among those."""
    size = max(_SEARCH_ROWS, _SEARCH_ROWS_PER_CLUSTER * k)
    chosen, weights = summarise(space.points, space.rows.weights, space.rows.luck, size)
    return chosen, Search(
        space if len(chosen) == len(space.rows) else space.take(chosen, weights), seed
    )


def fit_clusters(
    training: Training, column_weights: np.ndarray, k: int | None, seed: int
) -> tuple[Clusters, dict[int, float] | None]:
    """Return the clusters, and the score of each k tried if none was given."""
    space, curve = training_space(training, column_weights), None
    chosen, search = start_search(space, k or 0, seed)
    if k is None:
        k, curve = choose_k(search, training)
    shares = _partition(space, chosen, search, k)
    islands = find_islands(space, best_labels(shares))
    for count, island in enumerate(islands, 1):
        labels = best_labels(shares)
        if not _is_submerged(island, labels, space.rows.weights):
            continue
        if curve is not None:
            k += 1
            shares = _set_apart(shares, [island], k - 1, space.rows.weights)
        elif count < k:
            rival = _around_islands(space, islands[:count], k, seed)
            new, old = (search.merits(one[chosen]) for one in (best_labels(rival), labels))
            shares = rival if np.greater(new, old).sum() >= 2 else shares
    return _tables_for(space, shares), curve


def _partition(space: Space, chosen: np.ndarray, search: Search, k: int) -> np.ndarray:
    """Return every row's shares of up to k clusters."""
    if (k := min(k, len(chosen))) == 1:
        return hard_shares(np.zeros(len(space.rows), dtype=np.int32), space.rows.weights, 1)
    found = search.best(k)
    return found.shares if len(chosen) == len(space.rows) else _extend(space, search, chosen, found)


def _is_submerged(island: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> bool:
    own = np.bincount(labels[island], weights[island])
    return bool(weights[labels == own.argmax()].sum() > 1.2 * own.max())


def _around_islands(space: Space, islands: list[np.ndarray], k: int, seed: int) -> np.ndarray:
    """Return the shares of k clusters, of which the last are the islands."""
    weights, others = space.rows.weights, k - len(islands)
    inland = np.setdiff1d(np.arange(len(weights)), np.concatenate(islands))
    rest = space.take(inland, weights[inland])
    found = _partition(rest, *start_search(rest, others, seed), others)
    shares = np.zeros((len(weights), found.shape[1]), dtype=np.float32)
    shares[inland] = found
    return _set_apart(shares, islands, others, weights)


def _set_apart(
    shares: np.ndarray, islands: list[np.ndarray], first: int, weights: np.ndarray
) -> np.ndarray:
    """Return the shares with the islands as clusters, numbered from `first`."""
    shares = in_lanes(np.pad(shares[:, :first], ((0, 0), (0, len(islands)))))
    for label, island in enumerate(islands, first):
        shares[island] = 0
        shares[island, label] = weights[island]
    return shares


def _extend(space: Space, search: Search, chosen: np.ndarray, found: Partition) -> np.ndarray:
    """Return the shares of all the sample's rows, from a partition of the chosen ones."""
    weights = space.rows.weights
    shares = np.zeros((len(weights), found.shares.shape[1]), dtype=np.float32)
    shares[chosen] = found.shares
    # Where both models fit, the one with fewer parameters draws the truer borders.
    is_gaussian = 0.75 < search.tail_weight(found) < 1.2
    model = space.graph if found.model == "graph" and not is_gaussian else space.gaussian
    relabel(model, shares, weights, _FINAL_ROUNDS if found.model else 1)
    # A cluster that this emptied keeps the rows that it had.
    lost = np.isin(found.labels, best_labels(shares), invert=True)
    shares[chosen[lost]] = hard_shares(found.labels[lost], weights[chosen[lost]], shares.shape[1])
    return shares


def _tables_for(space: Space, shares: np.ndarray) -> Clusters:
    """Fit tables that reproduce the shares. Clusters are numbered by size, and none is empty."""
    rows, binning, labels = space.rows, space.paths.binning, best_labels(shares)
    k, n_folds = int(labels.max()) + 1, 1 if len(rows) <= 2 * _SEARCH_ROWS else 2
    blend, counts = fit_blend(space.paths, rows, shares, k, space.emphasis, n_folds, curves=False)
    scorer = TableScorer.from_counts(binning, blend, counts)
    scores = scorer.bin_scores(rows.bins)
    offsets = _offsets_against_emptiness(scores, labels)
    if offsets.any():
        scorer = TableScorer.from_counts(binning, replace(blend, offsets=offsets), counts)
        scores = scorer.bin_scores(rows.bins)
    labels = scores.argmax(axis=1)
    sizes = np.bincount(labels, rows.weights, minlength=k)
    order = np.argsort(-sizes, kind="stable")
    kept = order[: np.count_nonzero(sizes)]
    return Clusters(
        scorer.take(kept), [table[:, kept] for table in counts], order.argsort()[labels]
    )


def _offsets_against_emptiness(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Raise the score of each cluster that wins no row, until it wins the likeliest of its own."""
    offsets = np.zeros(scores.shape[1])
    for _ in range(len(offsets)):
        raised = scores + offsets
        won = np.bincount(raised.argmax(axis=1), minlength=len(offsets))
        empty = np.flatnonzero((won == 0) & (np.bincount(labels) > 0))
        if not len(empty):
            break
        own = raised[labels == empty[0]]
        offsets[empty[0]] += np.median(own.max(axis=1) - own[:, empty[0]]) + 1e-3
    return offsets
