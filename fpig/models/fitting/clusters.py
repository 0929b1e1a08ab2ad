"""The default clustering of a sample, from its rows to its scoring tables."""

from dataclasses import replace

import numpy as np

from fpig.models.emphasis import emphasis
from fpig.models.fitting.choice import choose_k
from fpig.models.fitting.relabel import relabel
from fpig.models.fitting.search import Search
from fpig.models.fitting.space import Space, summarise
from fpig.models.scoring.blend import fit_blend
from fpig.models.scoring.paths import Paths, Tables
from fpig.models.scoring.tables import TableScorer
from fpig.models.training import Training

_SEARCH_ROWS = 1000
_SEARCH_ROWS_PER_CLUSTER = 15
_FINAL_ROUNDS = 8
_FOLDS = 1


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
) -> tuple[TableScorer, Tables, dict[int, float] | None]:
    """Return the scorer, the counts behind it, and the score of each k tried if none was given."""
    space, chosen, search = start_search(training, column_weights, k or 0, seed)
    rows, curve = training.rows, None
    if k is None:
        k, curve = choose_k(search, training)
    labels = np.zeros(len(rows), dtype=np.int64)
    if (k := min(k, len(chosen))) > 1:
        found = search.best(k)
        labels = found.labels
        if len(chosen) < len(rows):
            shares = np.zeros((len(rows), k), dtype=np.float32)
            shares[chosen, labels] = search.space.rows.weights
            rounds = _FINAL_ROUNDS if found.model else 1
            labels = relabel(
                getattr(space, found.model or "gaussian"), shares, rows.weights, rounds
            ).argmax(axis=1)
            lost = np.isin(found.labels, labels, invert=True)
            labels[chosen[lost]] = found.labels[lost]
    return *_tables_for(space, np.unique(labels, return_inverse=True)[1]), curve


def _tables_for(space: Space, labels: np.ndarray) -> tuple[TableScorer, Tables]:
    """Fit tables that reproduce the labels. Clusters are numbered by size, and none is empty."""
    rows, binning, k = space.rows, space.paths.binning, labels.max() + 1
    blend, counts = fit_blend(space.paths, rows, labels, k, space.emphasis, _FOLDS)
    scorer = TableScorer.from_counts(binning, blend, counts)
    scores = scorer.bin_scores(rows.bins)
    offsets = _offsets_against_emptiness(scores, labels)
    if offsets.any():
        scorer = TableScorer.from_counts(binning, replace(blend, offsets=offsets), counts)
        scores = scorer.bin_scores(rows.bins)
    sizes = np.bincount(scores.argmax(axis=1), rows.weights, minlength=k)
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    return scorer.take(order), [table[:, order] for table in counts]


def _offsets_against_emptiness(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Raise the score of each cluster that wins no row, until it wins the likeliest of its own."""
    offsets = np.zeros(scores.shape[1])
    for _ in range(len(offsets)):
        raised = scores + offsets
        empty = np.flatnonzero(np.bincount(raised.argmax(axis=1), minlength=len(offsets)) == 0)
        if not len(empty):
            break
        own = raised[labels == empty[0]]
        offsets[empty[0]] += np.median(own.max(axis=1) - own[:, empty[0]]) + 1e-3
    return offsets
