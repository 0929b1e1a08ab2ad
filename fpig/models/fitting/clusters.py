"""The default clustering of a sample, from its rows to its scoring tables."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fpig.models.emphasis import emphasis
from fpig.models.fitting.choice import choose_k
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


def start_search(
    training: Training, column_weights: np.ndarray, k: int, seed: int
) -> tuple[Space, np.ndarray, Search]:
    """Return the whole sample's space, the rows that stand for it, and a search among those."""
    weights = emphasis(training.evidence) * column_weights
    space = Space.of(Paths(training.binning), weights / weights.max(), training.rows)
    size = max(_SEARCH_ROWS, _SEARCH_ROWS_PER_CLUSTER * k)
    chosen, weights = summarise(space.points, training.rows.weights, training.rows.luck, size)
    return (
        space,
        chosen,
        Search(space if len(chosen) == len(space.rows) else space.take(chosen, weights), seed),
    )


def fit_clusters(
    training: Training, column_weights: np.ndarray, k: int | None, seed: int
) -> tuple[Clusters, dict[int, float] | None]:
    """Return the clusters, and the score of each k tried if none was given."""
    space, chosen, search = start_search(training, column_weights, k or 0, seed)
    rows, curve = training.rows, None
    if k is None:
        k, curve = choose_k(search, training)
    shares = hard_shares(np.zeros(len(rows), dtype=np.int32), rows.weights, 1)
    if (k := min(k, len(chosen))) > 1:
        found = search.best(k)
        shares = found.shares if len(chosen) == len(rows) else _extend(space, search, chosen, found)
    return _tables_for(space, shares), curve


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
