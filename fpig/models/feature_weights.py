"""How much each column counts in a clustering: less if it is noise, or one of many copies."""

from typing import NamedTuple

import numpy as np

from fpig.numerics.kernels import kernel
from fpig.pairs.binning import Binning
from fpig.pairs.chain import Dependence
from fpig.pairs.grid import OFF_GRID

_COPY_SIMILARITY = 0.95
_RELATED_SIMILARITY = 0.8
_FREE_RELATIVES = 3.0
_MARGIN = 1.5
_RAMP = 1.5
_VALLEY_CELLS = 16
_SPREAD_STEPS = 8
_PEAK_SHARE = 0.7
_SPIKE = 5.0
_COMMON_LEVEL = 0.05
CLEAR_VALLEY = 3.0  # In deviations; each column is searched at many places.


class ColumnEvidence(NamedTuple):
    """What each column shows, without labels."""

    dependence: np.ndarray
    """Its dependence on one other column, or on all, as a normal deviate."""
    valley: np.ndarray
    """The clearest valley in its histogram, as a normal deviate."""
    copies: np.ndarray
    """How many columns repeat it, itself included."""

    def telling(self) -> np.ndarray:
        """Return how surely each column is more than noise, from 0 to 1."""
        by_chance = np.sqrt(2 * np.log(len(self.copies))) + _MARGIN
        dependence = (self.dependence - by_chance) / _RAMP
        return np.clip(np.maximum(dependence, self.valley - CLEAR_VALLEY), 0, 1)


def weigh_evidence(
    binning: Binning, between: Dependence, bins: np.ndarray, n_rows: float
) -> ColumnEvidence:
    """Sum up each column's dependence on the others, and look for valleys in its histogram."""

    def alike(least: float) -> np.ndarray:
        return 1 + np.clip((between.similarity - least) / (1 - least) * 2, 0, 1).sum(axis=1)

    weights = _without_spikes(binning) * n_rows * binning.ordered[:, None]
    valleys = _valley_depths(binning.scaled, binning.lows, binning.highs, weights)
    copies = np.maximum(alike(_COPY_SIMILARITY), alike(_RELATED_SIMILARITY) / _FREE_RELATIVES)
    copies = np.maximum(copies, np.sqrt(_level_copies(binning, bins)))
    # Many faint dependences add up. Alike columns repeat each other's chance findings.
    size = len(copies)
    repeats = max(between.similarity.sum() - size**2 / min(n_rows, 3000), 0)
    together = between.evidence.sum(axis=1) / np.sqrt(size + repeats)
    return ColumnEvidence(np.maximum(between.evidence.max(axis=1), together), valleys, copies)


def learn_feature_weights(evidence: ColumnEvidence) -> np.ndarray:
    """Return each column's weight, at most 1. All noise together counts less than the rest."""
    telling = evidence.telling()
    noise = min(1, 0.5 * max(telling.sum(), 1) / max((1 - telling).sum(), 1))
    weights = (noise + (1 - noise) * telling) / evidence.copies
    return weights / weights.max()


def _level_copies(binning: Binning, bins: np.ndarray) -> np.ndarray:
    """Count the categories that repeat a common level of each, as "No internet service" is.

    Such columns are copies in part only, so they are discounted by the root of this.
    """
    columns = np.flatnonzero(~binning.ordered)
    copies = np.ones(len(bins))
    if len(columns) > 1:
        # Levels that hold the same rows have the same sum of the rows' random marks.
        marks = np.random.default_rng(0).random(bins.shape[1])
        sums = np.array([np.bincount(bins[at], marks, binning.slots) for at in columns])
        is_common = (binning.frequencies[columns] >= _COMMON_LEVEL) & (sums > 0)
        _, kinds, repeats = np.unique(sums[is_common], return_inverse=True, return_counts=True)
        np.maximum.at(copies, columns[np.nonzero(is_common)[0]], repeats[kinds])
    return copies


def _without_spikes(binning: Binning) -> np.ndarray:
    """Return the bins' frequencies, with a spike of one value cut down: it is not a hump."""
    frequencies = binning.frequencies
    beside = np.maximum(np.roll(frequencies, 1, axis=1), np.roll(frequencies, -1, axis=1))
    is_spike = (binning.lows == binning.highs) & (frequencies > _SPIKE * beside)
    return np.where(is_spike, 0, frequencies)


@kernel
def _valley_depths(
    scaled: np.ndarray, lows: np.ndarray, highs: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Measure the clearest valley in each column's histogram, in deviations.

    A valley counts only by what it lacks of 70% of its lower peak. Cells are never finer than
    the values' own spacing, so that whole numbers show no valleys between them.
    """
    depths = np.zeros(len(scaled))
    for line in range(len(scaled)):
        low, high, distinct = np.inf, -np.inf, 0
        for at in range(scaled.shape[1]):
            if weights[line, at] > 0:
                low, high = min(low, scaled[line, at]), max(high, scaled[line, at])
                distinct += 1
        cells = min(_VALLEY_CELLS, distinct // 2)
        if cells < 3 or high <= low:
            continue
        counts = np.zeros(cells)
        for at in range(1, scaled.shape[1] - 1):
            if weights[line, at] > 0:
                # A tail's wide bins are spread over their extent, or each would be a peak.
                beside = at - 1 if weights[line, at - 1] > 0 else at + 1
                apart = lows[line, at] / 2 - lows[line, beside] / 2
                apart += highs[line, at] / 2 - highs[line, beside] / 2
                slope = (scaled[line, at] - scaled[line, beside]) / apart
                half = (highs[line, at] / 2 - lows[line, at] / 2) * slope
                for step in range(_SPREAD_STEPS):
                    value = scaled[line, at] + half * ((2 * step + 1) / _SPREAD_STEPS - 1)
                    cell = int((value - low) / (high - low) * cells + OFF_GRID)
                    counts[min(max(cell, 0), cells - 1)] += weights[line, at] / _SPREAD_STEPS
        for width in range(1, min(cells // 3, 5) + 1):
            depths[line] = max(depths[line], _deepest(counts, width))
    return depths


@kernel
def _deepest(counts: np.ndarray, width: int) -> float:
    runs = np.zeros(len(counts) - width + 1)
    for start in range(len(runs)):
        for cell in range(start, start + width):
            runs[start] += counts[cell]
    deepest = 0.0
    for start in range(width, len(runs) - width):
        left, right = 0.0, 0.0
        for other in range(len(runs)):
            if other <= start - width:
                left = max(left, runs[other])
            elif other >= start + width:
                right = max(right, runs[other])
        peak = _PEAK_SHARE * min(left, right)
        deepest = max(deepest, (peak - runs[start]) / np.sqrt(_PEAK_SHARE * peak + runs[start] + 1))
    return deepest
