"""How strongly each kind of term counts, chosen by the likelihood of labels that it did not see."""

from dataclasses import dataclass

import numpy as np
import scipy.optimize

from fpig.compute import kernel
from fpig.models.features import curved_features, straight_features
from fpig.models.scoring.discriminant import Discriminant
from fpig.models.scoring.paths import BINS, KINDS, Paths, Tables, sum_terms
from fpig.models.scoring.terms import TermMaker, label_sizes, log_priors
from fpig.models.training import Rows, thin

_JUDGING_ROWS = 4000
_MOST_CURVED_FEATURES = 400
_PENALTY = 2.0
_NEGLIGIBLE = 0.02


@dataclass(frozen=True)
class Blend:
    """What turns counts into scoring tables.

    Attributes
    ----------
    emphasis : each column's weight
    strengths : the weights of bin, node and edge terms
    embedding : each bin's share of a row's discriminant coordinates
    offsets : a constant for each label
    """

    emphasis: np.ndarray
    strengths: np.ndarray
    embedding: np.ndarray
    offsets: np.ndarray


def fit_blend(
    paths: Paths, rows: Rows, labels: np.ndarray, n_labels: int, emphasis: np.ndarray, n_folds: int
) -> tuple[Blend, Tables]:
    """Return the blend that best predicts the labels, and the rows' counts.

    With several folds, each is predicted from the others. With one, the labels are to be
    reproduced rather than predicted.
    """
    binning, maker = paths.binning, TermMaker(paths.binning, emphasis)
    by_label = np.argsort(labels, kind="stable")
    folds = [np.sort(by_label[fold::n_folds]) for fold in range(n_folds)]
    features = [straight_features(binning, emphasis)]
    gaps = np.flatnonzero(rows.bins.max(axis=1) == binning.slots - 1)
    curved = curved_features(binning, emphasis, gaps)
    if len(features[0]) + len(curved) <= _MOST_CURVED_FEATURES:
        features.append(features[0] + curved)
    discriminants = [Discriminant(part, rows, labels, n_labels, folds) for part in features]
    counted = [
        paths.count(rows.bins.take(fold, axis=1), labels[fold], rows.weights[fold], n_labels)
        for fold in folds
    ]
    counts = [sum(parts) for parts in zip(*counted, strict=True)]

    judges, weights = thin(rows.weights, rows.luck, _JUDGING_ROWS)
    opinions = np.zeros((len(KINDS) + len(discriminants), len(judges), n_labels), dtype=np.float32)
    for number, (fold, own) in enumerate(zip(folds, counted, strict=True)):
        without = number if n_folds > 1 else None
        held = np.isin(judges, fold)
        seen = (
            counts
            if without is None
            else [np.maximum(a - b, 0) for a, b in zip(counts, own, strict=True)]
        )
        tokens = paths.tokens(rows.bins.take(judges[held], axis=1))
        for kind, table in enumerate(maker.terms(seen)):
            opinions[kind, held] = sum_terms([tokens[kind]], [table])
        for at, discriminant in enumerate(discriminants):
            opinions[len(KINDS) + at, held] = discriminant.scores(judges[held], without)
        # No opinion can be judged on a label that the other folds lack.
        weights = np.where(
            held & (label_sizes(seen[BINS], binning)[labels[judges]] < 1e-9), 0, weights
        )

    priors = log_priors(label_sizes(counts[BINS], binning))
    strengths = _best_strengths(opinions, priors, labels[judges], weights)
    embeddings = [
        discriminant.embedding() * np.float32(strength**0.5)
        for discriminant, strength in zip(discriminants, strengths[len(KINDS) :], strict=True)
        if strength
    ]
    embedding = np.hstack([np.zeros((len(counts[BINS]), 0), dtype=np.float32), *embeddings])
    return Blend(emphasis, strengths[: len(KINDS)], embedding, np.zeros(n_labels)), counts


def _best_strengths(
    opinions: np.ndarray, priors: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Minimise the penalised log loss over strengths of 0 or more, by damped Newton steps."""
    opinions -= opinions[:, np.arange(len(labels)), labels][:, :, None]
    # Without evidence, the strengths fall back on the bins alone.
    usual = np.eye(len(opinions))[BINS] / 4

    def judge(strengths: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        loss, slope, curve = _log_loss(opinions, priors, labels, weights, strengths)
        away = strengths - usual
        penalty = _PENALTY * np.eye(len(away))
        return loss + away @ penalty @ away / 2, slope + penalty @ away, curve + penalty

    strengths = 0.2 / np.maximum(np.abs(opinions).mean(axis=(1, 2), dtype=np.float64) / 4, 1)
    loss, slope, curve = judge(strengths)
    for _ in range(20):
        root = np.linalg.cholesky(curve).T
        step = (
            scipy.optimize.nnls(root, root @ strengths - np.linalg.solve(root.T, slope))[0]
            - strengths
        )
        if -(slope @ step) < 0.01 + 1e-4 * loss:
            break
        while (trial := judge(strengths + step))[0] > loss and np.abs(step).max() > 1e-6:
            step /= 3
        strengths, (loss, slope, curve) = strengths + step, trial
    return np.where(strengths > _NEGLIGIBLE * strengths.max(), strengths, 0)


@kernel
def _log_loss(
    opinions: np.ndarray,
    priors: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    strengths: np.ndarray,
) -> tuple[float, np.ndarray, np.ndarray]:
    """Return the loss and its two derivatives. Opinions are relative to each row's own label."""
    size = len(strengths)
    loss, slope, curve = 0.0, np.zeros(size), np.zeros((size, size))
    odds, means = np.empty(len(priors)), np.empty(size)
    for row in range(len(labels)):
        best, total, weight = -np.inf, 0.0, weights[row]
        for label in range(len(priors)):
            odds[label] = priors[label] - priors[labels[row]]
            for one in range(size):
                odds[label] += strengths[one] * opinions[one, row, label]
            best = max(best, odds[label])
        for label in range(len(priors)):
            odds[label] = np.exp(odds[label] - best) if odds[label] > best - 20 else 0.0
            total += odds[label]
        loss += weight * (best + np.log(total))
        means[:] = 0
        for label in range(len(priors)):
            for one in range(size if odds[label] and label != labels[row] else 0):
                pull = odds[label] / total * opinions[one, row, label]
                means[one] += pull
                for other in range(size):
                    curve[one, other] += weight * pull * opinions[other, row, label]
        for one in range(size):
            slope[one] += weight * means[one]
            for other in range(size):
                curve[one, other] -= weight * means[one] * means[other]
    return loss, slope, curve
