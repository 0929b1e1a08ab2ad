"""How far a clustering can be trusted: each cluster's stability, and a verdict on the whole."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fpig.models.clustering import constants
from fpig.models.clustering.choice import Curve
from fpig.models.clustering.overlap import shared_weights
from fpig.models.clustering.structure import Structure
from fpig.models.sample import subsample
from fpig.numerics.threads import serial_blas

Recluster = Callable[[np.ndarray, np.ndarray, int], np.ndarray]
"""Takes the numbers of some rows, their weights and a seed, and returns their labels."""


@dataclass(frozen=True)
class Trust:
    """`is_apart` says that there is room between the clusters, and not just a steady cut."""

    structure: Structure
    is_apart: bool
    stability: np.ndarray


@dataclass(frozen=True)
class PendingTrust:
    """What it takes to measure trust. That waits until it is asked for: it outlasts the fit."""

    find_structure: Callable[[], Structure]
    is_apart: Callable[[], bool]
    find_stability: Callable[[], np.ndarray]

    @cached_property
    def structure(self) -> Structure:
        with serial_blas():
            return self.find_structure()

    def measure(self) -> Trust:
        with serial_blas():
            return Trust(self.structure, self.is_apart(), self.find_stability())


def mean_jaccard(
    labels: np.ndarray, weights: np.ndarray, k: int, recluster: Recluster, seed: int
) -> np.ndarray:
    """Return each cluster's mean Jaccard index with its best match in subsamples (Hennig 2007)."""
    rng = np.random.default_rng(seed)
    if k == 1:
        return np.ones(1)
    totals, seen = np.zeros((2, k))
    affordable = min(constants.RESAMPLED_CLUSTERS // k, constants.RESAMPLED_ROWS // len(labels))
    for _ in range(np.clip(affordable, 2, constants.RESAMPLES)):
        rows, drawn = subsample(weights, constants.RESAMPLE_SHARE, rng)
        if len(rows) < 2:
            continue
        again = recluster(rows, drawn, int(rng.integers(2**31)))
        shared = shared_weights(labels[rows], again, drawn, (k, again.max() + 1))
        either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        totals += (shared / np.maximum(either, 1e-300)).max(axis=1)
        seen += shared.any(axis=1)
    return totals / np.maximum(seen, 1)


def other_sizes(curve: Curve, k: int) -> list[int]:
    """Return the other numbers of clusters that scored about as well as the best."""
    best = max(curve.values(), default=0)
    if k == 1 or not best:
        return []
    good = (size for size, score in curve.items() if score >= constants.ABOUT_AS_GOOD * best)
    return sorted(set(good) - {k})


def verdict(trust: Trust, others: list[int]) -> str:
    """Return one plain sentence on the clusters, and one that names other good numbers."""
    k, unsteady = len(trust.stability), int((trust.stability < constants.STABLE).sum())
    if trust.structure == "none":
        cut = " These groups only cut one cloud of rows into parts." if k > 1 else ""
        return f"No clusters: the rows show no groups beyond chance.{cut}"
    if k == 1:
        return "One cluster was kept, though the rows show signs of groups."
    if trust.structure == "marginal":
        text = "Only single columns: the clusters follow humps that no other column shares."
    elif unsteady:
        verb = "changes" if unsteady == 1 else "change"
        text = f"Weak clusters: {unsteady} of the {k} {verb} when the rows are resampled."
    elif not trust.is_apart:
        text = "Weak clusters: they come back when the rows are resampled, but they overlap."
    else:
        text = "Clear clusters: they stand apart, and come back when the rows are resampled."
    if not others:
        return text
    *first, last = map(str, others)
    named = f"{', '.join(first)} or {last}" if first else last
    return f"{text} {named} clusters fit about as well."
