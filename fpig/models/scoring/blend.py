"""How strongly each kind of term counts, chosen by the likelihood of labels that it did not see."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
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


ExtraScores = Callable[[np.ndarray], np.ndarray]
"""Takes the numbers of some rows, and returns scores for them that did not see their labels."""


class Stacking:
    """The counts and discriminants of each fold, and the blend that best predicts the others.

    With one fold, the responsibilities are to be reproduced, not predicted. `nonlinear` adds a
    discriminant that bends along each column.
    """

    def __init__(
        self,
        binning: Binning,
        rows: DistinctRows,
        responsibilities: np.ndarray,
        feature_weights: np.ndarray,
        n_folds: int,
        nonlinear: bool,
    ) -> None:
        self._binning, self._rows, self._responsibilities = binning, rows, responsibilities
        self._feature_weights, self._paths = feature_weights, Paths(binning)
        self._estimator = TermEstimator(binning, feature_weights)
        self._labels = best_labels(responsibilities)
        self._fold_of = np.empty(len(rows), dtype=np.int64)
        self._fold_of[np.argsort(self._labels, kind="stable")] = np.arange(len(rows)) % n_folds
        folds = [np.flatnonzero(self._fold_of == number) for number in range(n_folds)]
        self._discriminants = [
            Discriminant(features, rows, responsibilities, folds)
            for features in _feature_sets(binning, rows, feature_weights, nonlinear)
        ]
        self._fold_counts = [
            self._paths.expected_counts(rows.bins.take(fold, axis=1), responsibilities[fold])
            for fold in folds
        ]
        self.counts: Tables = [reduce(add, parts) for parts in zip(*self._fold_counts, strict=True)]
        self._priors = log_priors(label_sizes(self.counts[BINS], binning))

    def fit(self, extras: Sequence[ExtraScores] = ()) -> tuple[Blend, np.ndarray]:
        """Return the blend, and the coefficients of terms, of discriminants and of `extras`."""
        rows, n_labels = self._rows, len(self._priors)
        validation, weights = self._validation_rows()
        n_own = len(KINDS) + len(self._discriminants)
        base_scores = np.zeros((n_own + len(extras), len(validation), n_labels), np.float32)
        for number, in_fold, scores in self._base_scores(
            validation, range(len(base_scores)), extras
        ):
            base_scores[number, in_fold] = scores
        targets = self._responsibilities[validation] / rows.weights[validation, None].astype("f4")
        coefficients = fit_coefficients(base_scores, self._priors, targets, weights)
        of_terms, of_discriminants, _ = np.split(coefficients, [len(KINDS), n_own])
        embeddings = [
            discriminant.embedding() * np.float32(coefficient**0.5)
            for discriminant, coefficient in zip(self._discriminants, of_discriminants, strict=True)
            if coefficient
        ]
        by_bin, slots = self.counts[BINS], self._binning.slots
        embedding = np.hstack([np.zeros((len(by_bin), 0), dtype=np.float32), *embeddings])
        fallback = of_terms
        if embeddings:
            rest = np.delete(base_scores, np.s_[len(KINDS) : n_own], axis=0)
            fallback = fit_coefficients(rest, self._priors, targets, weights)[: len(KINDS)]
        seldom = by_bin[slots - 1 :: slots].sum(axis=1) < _SELDOM * rows.weights.sum()
        offsets = np.zeros(n_labels)
        blend = Blend(self._feature_weights, of_terms, fallback, seldom, embedding, offsets)
        return blend, coefficients

    def held_out_scores(
        self, coefficients: np.ndarray, extras: Sequence[ExtraScores]
    ) -> np.ndarray:
        """Return every row's blended scores, from the folds that it is not in."""
        total = np.tile(self._priors.astype(np.float32), (len(self._rows), 1))
        used = np.flatnonzero(coefficients).tolist()
        for number, in_fold, scores in self._base_scores(np.arange(len(total)), used, extras):
            total[in_fold] += np.float32(coefficients[number]) * scores
        return total

    def _validation_rows(self) -> tuple[np.ndarray, np.ndarray]:
        rows, labels = self._rows, self._labels
        # A rare label must be among them too.
        rarity = np.bincount(labels, rows.weights)[labels] ** -0.5
        chosen, weights = priority_sample(rows.weights, rows.keys, _VALIDATION_ROWS, rarity)
        if len(self._fold_counts) > 1:
            # No score can be judged on a label that the other folds lack.
            weights = weights * (np.bincount(labels)[labels[chosen]] > 1)
        return chosen, weights

    def _base_scores(
        self, chosen: np.ndarray, wanted: Collection[int], extras: Sequence[ExtraScores]
    ) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Yield a base score's number, the places in `chosen` of one fold, and their scores."""
        for fold, own in enumerate(self._fold_counts):
            in_fold = np.flatnonzero(self._fold_of[chosen] == fold)
            held_out, seen, rows = None, self.counts, chosen[in_fold]
            if len(self._fold_counts) > 1:
                held_out = fold
                seen = [np.maximum(whole - part, 0) for whole, part in zip(seen, own, strict=True)]
            bins = self._rows.bins.take(rows, axis=1)
            for kind, terms in enumerate(self._estimator.terms(seen)):
                if kind in wanted:
                    yield (
                        kind,
                        in_fold,
                        ScoreTables([terms]).add_up([self._paths.tokens(kind, bins)]),
                    )
            others: list[ExtraScores] = [
                partial(one.scores, without=held_out) for one in self._discriminants
            ]
            for number, scores in enumerate([*others, *extras], len(KINDS)):
                if number in wanted:
                    yield number, in_fold, scores(rows)


def _feature_sets(
    binning: Binning, rows: DistinctRows, feature_weights: np.ndarray, nonlinear: bool
) -> list[Features]:
    linear = linear_features(binning, feature_weights)
    if not nonlinear or len(linear) > _MOST_STEP_FEATURES:
        return [linear]
    gaps = np.flatnonzero(rows.bins.max(axis=1) == binning.slots - 1)
    both = linear + step_features(binning, feature_weights, gaps)
    return [linear, both] if len(linear) < len(both) <= _MOST_STEP_FEATURES else [linear]
