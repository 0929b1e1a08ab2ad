"""How strongly each kind of term counts, chosen by the likelihood of labels that it did not see."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from fpig.models.features import Features, curved_features, straight_features
from fpig.models.scoring.discriminant import Discriminant
from fpig.models.scoring.paths import BINS, KINDS, Paths, Tables
from fpig.models.scoring.softmax import best_labels
from fpig.models.scoring.strengths import best_strengths
from fpig.models.scoring.terms import Smoothing, label_sizes, log_priors
from fpig.models.training import Rows, thin
from fpig.table.binning import Binning

_JUDGING_ROWS = 3000
_MOST_CURVED_FEATURES = 400
_SELDOM = 0.01


@dataclass(frozen=True)
class Blend:
    """What turns counts into scoring tables.

    Attributes
    ----------
    emphasis : each column's weight
    strengths : the weights of bin, node and edge terms
    plain_strengths : the same where the discriminant is left out
    seldom_missing : the columns in which the discriminant has not learnt to do without a value
    embedding : each bin's share of a row's discriminant coordinates
    offsets : a constant for each label
    """

    emphasis: np.ndarray
    strengths: np.ndarray
    plain_strengths: np.ndarray
    seldom_missing: np.ndarray
    embedding: np.ndarray
    offsets: np.ndarray


def fit_blend(
    paths: Paths,
    rows: Rows,
    shares: np.ndarray,
    n_labels: int,
    emphasis: np.ndarray,
    n_folds: int,
    curves: bool,
) -> tuple[Blend, Tables]:
    """Return the blend that best predicts the rows' `shares` of the labels, and their counts.

    With several folds, each is predicted from the others. With one, the shares are to be
    reproduced rather than predicted. `curves` adds a discriminant that bends along each column.
    """
    binning, smoothing, labels = (
        paths.binning,
        Smoothing.of(paths.binning, emphasis),
        best_labels(shares),
    )
    fold_of = np.empty(len(labels), dtype=np.int64)
    fold_of[np.argsort(labels, kind="stable")] = np.arange(len(labels)) % n_folds
    folds = [np.flatnonzero(fold_of == number) for number in range(n_folds)]
    discriminants = [
        Discriminant(features, rows, shares[:, :n_labels], folds)
        for features in _feature_sets(binning, rows, emphasis, curves)
    ]
    counted = [paths.count_shares(rows.bins.take(fold, axis=1), shares[fold]) for fold in folds]
    counts = [reduce(add, parts) for parts in zip(*counted, strict=True)]

    # A rare label must be among the judges too.
    rarity = np.bincount(labels, rows.weights)[labels] ** -0.5
    judges, weights = thin(rows.weights.copy(), rows.luck, _JUDGING_ROWS, rarity)
    zeros = np.zeros(shares.shape[1], dtype=np.float32)
    opinions = np.zeros((len(KINDS) + len(discriminants), len(judges), len(zeros)), np.float32)
    for number, own in enumerate(counted):
        without, seen = None, counts
        held = np.flatnonzero(fold_of[judges] == number)
        if n_folds > 1:
            without = number
            seen = [np.maximum(whole - part, 0) for whole, part in zip(counts, own, strict=True)]
            # No opinion can be judged on a label that the other folds lack.
            weights[held] *= label_sizes(seen[BINS], binning)[labels[judges[held]]] > 1e-6
        bins = rows.bins.take(judges[held], axis=1)
        for kind, table in enumerate(smoothing.terms(seen)):
            opinions[kind, held] = paths.scores(bins, {kind: table}, zeros)
        for at, discriminant in enumerate(discriminants, len(KINDS)):
            opinions[at, held, :n_labels] = discriminant.scores(judges[held], without)

    targets = shares[judges] / rows.weights[judges, None].astype(np.float32)
    priors = log_priors(label_sizes(counts[BINS], binning))
    strengths = best_strengths(opinions, priors, targets, weights)
    embeddings = [
        discriminant.embedding() * np.float32(strength**0.5)
        for discriminant, strength in zip(discriminants, strengths[len(KINDS) :], strict=True)
        if strength
    ]
    embedding = np.hstack([np.zeros((len(counts[BINS]), 0), dtype=np.float32), *embeddings])
    plain = strengths[: len(KINDS)]
    if embeddings:
        plain = best_strengths(opinions[: len(KINDS)], priors, targets, weights)
    gaps = counts[BINS][binning.slots - 1 :: binning.slots].sum(axis=1)
    seldom = gaps < _SELDOM * rows.weights.sum()
    blend = Blend(emphasis, strengths[: len(KINDS)], plain, seldom, embedding, np.zeros(n_labels))
    return blend, [table[:, :n_labels] for table in counts]


def _feature_sets(
    binning: Binning, rows: Rows, emphasis: np.ndarray, curves: bool
) -> list[Features]:
    straight = straight_features(binning, emphasis)
    if not curves or len(straight) > _MOST_CURVED_FEATURES:
        return [straight]
    gaps = np.flatnonzero(rows.bins.max(axis=1) == binning.slots - 1)
    curved = straight + curved_features(binning, emphasis, gaps)
    return (
        [straight, curved] if len(straight) < len(curved) <= _MOST_CURVED_FEATURES else [straight]
    )
