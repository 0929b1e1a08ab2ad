"""How strongly each kind of term counts, chosen by the likelihood of labels that it did not see."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from fpig.models.features import Features, linear_features, step_features
from fpig.models.sample import DistinctRows, priority_sample
from fpig.models.scoring.coefficients import fit_coefficients
from fpig.models.scoring.discriminant import Discriminant
from fpig.models.scoring.terms import TermEstimator, label_sizes, log_priors
from fpig.numerics.softmax import best_labels
from fpig.pairs.binning import Binning
from fpig.pairs.incidence import ScoreTables
from fpig.pairs.tokens import BINS, KINDS, Paths, Tables

_VALIDATION_ROWS = 3000
_MOST_STEP_FEATURES = 400
_SELDOM = 0.01


@dataclass(frozen=True)
class Blend:
    """What turns counts into scoring tables.

    Attributes
    ----------
    feature_weights : how much each column counts
    coefficients : those of bin, node and edge terms
    fallback_coefficients : the same where the discriminant is left out
    seldom_missing : the columns in which the discriminant has not learnt to do without a value
    embedding : what each bin adds to a row's discriminant coordinates
    offsets : a constant for each label
    """

    feature_weights: np.ndarray
    coefficients: np.ndarray
    fallback_coefficients: np.ndarray
    seldom_missing: np.ndarray
    embedding: np.ndarray
    offsets: np.ndarray


def fit_blend(
    binning: Binning,
    rows: DistinctRows,
    responsibilities: np.ndarray,
    feature_weights: np.ndarray,
    n_folds: int,
    nonlinear: bool,
) -> tuple[Blend, Tables]:
    """Return the blend that best predicts the rows' responsibilities, and their counts.

    With several folds, each is predicted from the others. With one, the responsibilities are to
    be reproduced, not predicted. `nonlinear` adds a discriminant that bends along each column.
    """
    paths, estimator = Paths(binning), TermEstimator(binning, feature_weights)
    labels, n_labels = best_labels(responsibilities), responsibilities.shape[1]
    fold_of = np.empty(len(labels), dtype=np.int64)
    fold_of[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % n_folds
    folds = [np.flatnonzero(fold_of == number) for number in range(n_folds)]
    discriminants = [
        Discriminant(features, rows, responsibilities, folds)
        for features in _feature_sets(binning, rows, feature_weights, nonlinear)
    ]
    fold_counts = [
        paths.expected_counts(rows.bins.take(fold, axis=1), responsibilities[fold])
        for fold in folds
    ]
    counts = [reduce(add, parts) for parts in zip(*fold_counts, strict=True)]

    # A rare label must be among the validation rows too.
    rarity = np.bincount(labels, rows.weights)[labels] ** -0.5
    validation, weights = priority_sample(rows.weights.copy(), rows.keys, _VALIDATION_ROWS, rarity)
    base_scores = np.zeros((len(KINDS) + len(discriminants), len(validation), n_labels), np.float32)
    for number, own in enumerate(fold_counts):
        in_fold = np.flatnonzero(fold_of[validation] == number)
        held_out, seen = None, counts
        if n_folds > 1:
            held_out = number
            seen = [np.maximum(whole - part, 0) for whole, part in zip(counts, own, strict=True)]
            # No score can be judged on a label that the other folds lack.
            weights[in_fold] *= label_sizes(seen[BINS], binning)[labels[validation[in_fold]]] > 1e-6
        bins = rows.bins.take(validation[in_fold], axis=1)
        for kind, terms in enumerate(estimator.terms(seen)):
            base_scores[kind, in_fold] = ScoreTables([terms]).add_up([paths.tokens(kind, bins)])
        for at, discriminant in enumerate(discriminants, len(KINDS)):
            base_scores[at, in_fold] = discriminant.scores(validation[in_fold], held_out)

    targets = responsibilities[validation] / rows.weights[validation, None].astype(np.float32)
    priors = log_priors(label_sizes(counts[BINS], binning))
    coefficients = fit_coefficients(base_scores, priors, targets, weights)
    of_terms, of_discriminants = np.split(coefficients, [len(KINDS)])
    embeddings = [
        discriminant.embedding() * np.float32(coefficient**0.5)
        for discriminant, coefficient in zip(discriminants, of_discriminants, strict=True)
        if coefficient
    ]
    embedding = np.hstack([np.zeros((len(counts[BINS]), 0), dtype=np.float32), *embeddings])
    fallback = of_terms
    if embeddings:
        fallback = fit_coefficients(base_scores[: len(KINDS)], priors, targets, weights)
    gaps = counts[BINS][binning.slots - 1 :: binning.slots].sum(axis=1)
    seldom = gaps < _SELDOM * rows.weights.sum()
    return Blend(feature_weights, of_terms, fallback, seldom, embedding, np.zeros(n_labels)), counts


def _feature_sets(
    binning: Binning, rows: DistinctRows, feature_weights: np.ndarray, nonlinear: bool
) -> list[Features]:
    linear = linear_features(binning, feature_weights)
    if not nonlinear or len(linear) > _MOST_STEP_FEATURES:
        return [linear]
    gaps = np.flatnonzero(rows.bins.max(axis=1) == binning.slots - 1)
    both = linear + step_features(binning, feature_weights, gaps)
    return [linear, both] if len(linear) < len(both) <= _MOST_STEP_FEATURES else [linear]
