"""From a labelled sample to the classifier's scorer: counts first, then boosting on top."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from fpig.models.classifying.boosting import LEAST_ROWS, boost
from fpig.models.classifying.interactions import Interaction, find_interactions
from fpig.models.sample import (
    BinnedSample,
    DistinctRows,
    chained,
    distinct_rows,
    hard_responsibilities,
)
from fpig.models.scoring.blend import Stacking
from fpig.models.scoring.classes import ClassScorer
from fpig.models.scoring.values import ValueTable, find_value_tables
from fpig.numerics.hashing import mix_all
from fpig.pairs.binning import Binning

_FOLDS = 3
_MOST_PARTS = 12  # Enough for a row to be in every fold, and among the validation rows.
_DEPENDENT_REPEATS = 4  # Dependent columns repeat about so many times more than independent ones.
_GAP_SHARE = 0.1  # A guess, as a binning keeps no count of gaps.
_INTERACTION_WEIGHT = 5.0  # Against dependence, in the chain: a pair of copies scores about 3.


def learn_classes(
    binning: Binning,
    frame: pd.DataFrame,
    labels: np.ndarray,
    weights: np.ndarray,
    n_labels: int,
    column_weights: dict[str, float],
    seed: int,
) -> tuple[ClassScorer, BinnedSample]:
    """Return the scorer, and the rows that it learnt from."""
    bins = binning.bins(frame)
    found = find_value_tables(binning, frame, bins, labels, weights, n_labels)
    marks = labels.astype(np.uint64)
    for _, positions in found:
        marks += mix_all((positions + 2).astype(np.uint64))
    binning, rows, sources = distinct_rows(binning, bins, weights, seed, marks)
    rows, sources = _split_repeats(binning, rows, sources, seed)
    labels = labels[sources]
    sample, interactions = _chained_by_interactions(binning, rows, sources, labels)
    binning, rows = sample.binning, sample.rows

    def held_out_terms(table: ValueTable, positions: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return table.held_out_terms(positions[chosen], labels[chosen], rows.weights[chosen])

    extras = [partial(held_out_terms, table, positions[sources]) for table, positions in found]
    feature_weights = np.array([column_weights.get(name, 1.0) for name in binning.names])
    stacking = Stacking(
        binning,
        rows,
        hard_responsibilities(labels, rows.weights, n_labels),
        feature_weights / feature_weights.max(),
        _FOLDS,
        nonlinear=True,
    )
    blend, coefficients = stacking.fit(extras)
    boosted = None
    if len(rows) >= LEAST_ROWS:
        scores = stacking.held_out_scores(coefficients, extras)
        boosted = boost(binning, rows, labels, scores, interactions)
    of_values = zip(found, coefficients[len(coefficients) - len(found) :].tolist(), strict=True)
    values = tuple(replace(table, coefficient=own) for (table, _), own in of_values if own)
    return ClassScorer(binning, blend, stacking.counts, values, boosted), sample


def _chained_by_interactions(
    binning: Binning, rows: DistinctRows, sources: np.ndarray, labels: np.ndarray
) -> tuple[BinnedSample, list[Interaction]]:
    """Chain the columns so that the graph shows the interactions, and number those to match."""
    found = find_interactions(binning, rows.bins, labels, rows.weights)
    attractions = {one.columns: _INTERACTION_WEIGHT * one.strength for one in found}
    sample = chained(binning, rows, sources, attractions)

    def renumbered(one: Interaction) -> Interaction:
        first, second = (sample.binning.names.index(binning.names[at]) for at in one.columns)
        return one._replace(columns=(first, second))

    return sample, [renumbered(one) for one in found]


def _split_repeats(
    binning: Binning, rows: DistinctRows, sources: np.ndarray, seed: int
) -> tuple[DistinctRows, np.ndarray]:
    """Split each row into about as many parts as chance alone would give it repeats.

    A table of a few coarse columns has few distinct rows, and each must be in every fold. Other
    repeats are copies or weights, which must stay in one.
    """
    expected = np.full(len(rows), _DEPENDENT_REPEATS * rows.weights.sum())
    for frequencies, bins in zip(binning.frequencies, rows.bins, strict=True):
        expected *= np.where(frequencies > 0, frequencies, _GAP_SHARE).take(bins)
        if expected.max() < 2:
            return rows, sources
    parts = np.clip(np.minimum(rows.weights + 1e-6, expected), 1, _MOST_PARTS).astype(np.int64)
    order = np.random.default_rng(seed).permutation(np.arange(len(parts)).repeat(parts))
    keys = np.arange(1, len(order) + 1) / len(order)
    return replace(rows.take(order, (rows.weights / parts)[order]), keys=keys), sources[order]
