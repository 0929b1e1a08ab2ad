"""How much each column counts in a clustering: less if it is noise, or one of many copies."""

from typing import NamedTuple

import numpy as np

from fpig.compute import kernel
from fpig.pairs.order import Dependence
from fpig.table.binning import Binning

_COPY_LIKENESS = 0.95
_FREE_COPIES = 2.0
_NOISE_WEIGHT = 0.25
_VALLEY_CELLS = 16
VALLEY_EVIDENCE = 3.0


class ColumnEvidence(NamedTuple):
    """What each column shows, without labels."""

    dependent: np.ndarray
    """From 0 to 1: how surely it depends on another column."""
    split: np.ndarray
    """From 0 to 1: how surely its own values fall into groups."""
    copies: np.ndarray
    """How many columns repeat it, itself included."""


def weigh_evidence(binning: Binning, between: Dependence, n_rows: float) -> ColumnEvidence:
    """Sum up each column's dependence on the others, and look for valleys in its histogram."""
    by_chance = 2 + 0.8 * np.log(len(binning.columns))
    dependent = np.clip(between.evidence.max(axis=1) / by_chance - 1, 0, 1)
    valleys = valley_depths(binning.places, binning.shares * n_rows) * binning.ordered
    overlap = np.clip((between.likeness - _COPY_LIKENESS) / (1 - _COPY_LIKENESS) * 2, 0, 1)
    return ColumnEvidence(dependent, np.clip(valleys - VALLEY_EVIDENCE, 0, 1), 1 + overlap.sum(1))


def emphasis(evidence: ColumnEvidence) -> np.ndarray:
    """Return each column's weight, at most 1. All noise together counts less than the rest."""
    telling = np.maximum(evidence.dependent, evidence.split)
    noise = min(_NOISE_WEIGHT, 0.5 * max(telling.sum(), 1) / max((1 - telling).sum(), 1))
    weights = (noise + (1 - noise) * telling) * np.minimum(_FREE_COPIES / evidence.copies, 1)
    return weights / weights.max()


@kernel
def valley_depths(places: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each row of weighted places, measure its histogram's clearest valley, in deviations.

    A valley counts only by what it lacks of 60% of its lower bank. Cells are never finer than
    the values' own spacing, so that whole numbers show no valleys between them.
    """
    depths = np.zeros(len(places))
    for line in range(len(places)):
        low, high, distinct = np.inf, -np.inf, 0
        for at in range(places.shape[1]):
            if weights[line, at] > 0:
                low, high = min(low, places[line, at]), max(high, places[line, at])
                distinct += 1
        cells = min(_VALLEY_CELLS, distinct // 2)
        if cells < 3 or high <= low:
            continue
        counts = np.zeros(cells)
        for at in range(places.shape[1]):
            cell = int((places[line, at] - low) / (high - low) * cells)
            counts[min(max(cell, 0), cells - 1)] += weights[line, at]
        for cell in range(1, cells - 1):
            left, right = 0.0, 0.0
            for other in range(cells):
                if other < cell:
                    left = max(left, counts[other])
                elif other > cell:
                    right = max(right, counts[other])
            bank = 0.6 * min(left, right)
            depth = (bank - counts[cell]) / np.sqrt(0.6 * bank + counts[cell] + 1)
            depths[line] = max(depths[line], depth)
    return depths
