"""From a labelled sample to the classifier's scorer: counts first, then boosting on top."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fpig.models.classifying.boosting import LEAST_ROWS, boost
from fpig.models.classifying.interactions import find_interactions
from fpig.models.sample import BinnedSample, chained, distinct_rows, hard_responsibilities
from fpig.models.scoring.blend import Stacking
from fpig.models.scoring.classes import ClassScorer
from fpig.models.scoring.values import ValueTable, find_value_tables
from fpig.numerics.hashing import mix_all
from fpig.pairs.binning import Binning

_FOLDS = 3
_MOST_PARTS = 12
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
        marks += mix_all(positions.astype(np.uint64) + np.uint64(2))
    binning, rows, sources = distinct_rows(binning, bins, weights, seed, marks)
    order, parts = _natural_repeats(binning, rows.bins, rows.weights, seed)
    if len(order) > len(rows):
        keys = np.arange(1, len(order) + 1) / len(order)
        rows = replace(rows.take(order, (rows.weights / parts)[order]), keys=keys)
        sources = sources[order]
    labels = labels[sources]

    interactions = find_interactions(binning, rows.bins, labels, rows.weights)
    attractions = {one.columns: _INTERACTION_WEIGHT * one.strength for one in interactions}
    sample = chained(binning, rows, sources, attractions)
    places = [sample.binning.names.index(name) for name in binning.names] if attractions else []
    interactions = [
        one._replace(columns=(places[one.columns[0]], places[one.columns[1]]))
        for one in interactions
    ]
    binning, rows = sample.binning, sample.rows

    feature_weights = np.array([column_weights.get(name, 1.0) for name in binning.names])
    stacking = Stacking(
        binning,
        rows,
        hard_responsibilities(labels, rows.weights, n_labels),
        feature_weights / feature_weights.max(),
        _FOLDS,
        nonlinear=True,
    )
    tables = [table for table, _ in found]

    def held_out_terms(table: ValueTable, positions: np.ndarray, chosen: np.ndarray) -> np.ndarray:
        return table.held_out_terms(
            positions[sources[chosen]], labels[chosen], rows.weights[chosen]
        )

    extras = [lambda chosen, one=one: held_out_terms(*one, chosen) for one in found]
    blend, coefficients = stacking.fit(extras)
    boosted = None
    if len(rows) >= LEAST_ROWS:
        scores = stacking.held_out_scores(coefficients, extras)
        boosted = boost(binning, rows, labels, scores, interactions)
    of_values = coefficients[len(coefficients) - len(tables) :].tolist()
    values = tuple(
        replace(table, coefficient=own) for table, own in zip(tables, of_values, strict=True) if own
    )
    return ClassScorer(binning, blend, stacking.counts, values, boosted), sample


def _natural_repeats(
    binning: Binning, bins: np.ndarray, weights: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Split each row into about as many parts as chance alone would give it repeats.

    A table of a few coarse columns has few distinct rows, and each must be in every fold. Other
    repeats are copies or weights, which must stay in one. Return the parts' rows, shuffled, and
    how many parts each row has.
    """
    expected = np.full(len(weights), 4 * weights.sum())
    for frequencies, own in zip(binning.frequencies, bins, strict=True):
        if expected.max() < 2:
            break
        expected *= np.where(frequencies > 0, frequencies, 0.1).take(own)
    parts = np.clip(np.minimum(weights + 1e-6, expected), 1, _MOST_PARTS).astype(np.int64)
    return np.random.default_rng(seed).permutation(np.arange(len(parts)).repeat(parts)), parts
