"""From the counts on tokens to what each token says for each label.

A bin says the log of the label's density there. A node says its two bins' pointwise mutual
information under the label. An edge says the log of its count over what its two nodes predict.
A missing value says nothing.
"""

import numpy as np

from fpig.compute import kernel
from fpig.models.scoring.paths import BINS, EDGES, NODES, Tables
from fpig.table.binning import COARSE_SLOTS, Binning

_BANDWIDTH = 1.2
_NODE_BANDWIDTH = 1.0
_NODE_MIX = 0.0
_LEAST_BANDWIDTH = 0.08
_SHRINK_ROWS = 5.0
_EDGE_PSEUDO_ROWS = 5.0
_WIDEST_BIN = 0.5
_RARE = 1e-3


class TermMaker:
    """Smooths counts across neighbouring bins, and weighs each term by its columns' emphasis."""

    def __init__(self, binning: Binning, emphasis: np.ndarray) -> None:
        self._binning = binning
        self._emphasis = emphasis.astype(np.float32)
        self._medium_places = np.zeros((len(emphasis), binning.medium_slots), dtype=np.float32)
        self._medium_sizes = np.zeros(len(emphasis), dtype=np.int64)
        _place_groups(
            binning.places, binning.shares, binning.medium, self._medium_places, self._medium_sizes
        )

    def terms(self, counts: Tables) -> Tables:
        """Return a table of terms for each table of counts: bins, then any nodes and edges."""
        binning, weights = self._binning, self._emphasis
        counts = [np.ascontiguousarray(table, dtype=np.float32) for table in counts]
        terms = [np.zeros_like(table) for table in counts]
        n_labels = counts[BINS].shape[1]

        def shaped(kind: int, slots: int) -> tuple[np.ndarray, np.ndarray]:
            shape = (-1, *[slots] * (kind + 1), n_labels)
            return counts[kind].reshape(shape), terms[kind].reshape(shape)

        scales = _bandwidths(
            shaped(BINS, binning.slots)[0],
            binning.places,
            binning.sizes,
            _BANDWIDTH,
            _LEAST_BANDWIDTH,
        )
        scales[~binning.ordered] = 0
        _bin_terms(*shaped(BINS, binning.slots), binning.places, binning.sizes, scales, weights)
        if len(counts) > NODES:
            places, sizes = self._medium_places, self._medium_sizes
            _node_terms(
                *shaped(NODES, binning.medium_slots),
                places,
                sizes,
                scales * _NODE_BANDWIDTH,
                weights,
                _NODE_MIX,
            )
        if len(counts) > EDGES:
            _edge_terms(*shaped(EDGES, COARSE_SLOTS), weights)
        return terms


def label_sizes(bin_counts: np.ndarray, binning: Binning) -> np.ndarray:
    """Return each label's total weight."""
    return bin_counts[: binning.slots].sum(axis=0, dtype=np.float64)


def log_priors(sizes: np.ndarray) -> np.ndarray:
    """Return the log of each label's share; a label without rows can never win."""
    return np.where(sizes > 0, np.log(np.maximum(sizes / sizes.sum(), 1e-30)), -1e6)


@kernel
def _place_groups(
    places: np.ndarray, shares: np.ndarray, groups: np.ndarray, means: np.ndarray, sizes: np.ndarray
) -> None:
    for column in range(len(places)):
        held = np.zeros(means.shape[1])
        for slot in range(places.shape[1]):
            group, share = groups[column, slot], shares[column, slot]
            if share > 0:
                held[group] += share
                means[column, group] += (
                    (places[column, slot] - means[column, group]) * share / held[group]
                )
                sizes[column] = max(sizes[column], group + 1)


@kernel
def _bandwidths(
    counts: np.ndarray,
    places: np.ndarray,
    sizes: np.ndarray,
    _BANDWIDTH: float,
    _LEAST_BANDWIDTH: float,
) -> np.ndarray:
    """Return a width for each column and label, from its deviation shrunk to the pooled one."""
    n_labels = counts.shape[2]
    scales = np.empty((len(counts), n_labels), np.float32)
    rows, spread = np.empty(n_labels), np.empty(n_labels)
    for column in range(len(counts)):
        all_rows, all_spread = 1e-9, 0.0
        for label in range(n_labels):
            total, first, second = 1e-9, 0.0, 0.0
            for slot in range(sizes[column]):
                count, place = counts[column, slot, label], places[column, slot]
                total, first, second = (
                    total + count,
                    first + count * place,
                    second + count * place**2,
                )
            rows[label], spread[label] = total, max(second - first**2 / total, 0.0)
            all_rows, all_spread = all_rows + total, all_spread + spread[label]
        for label in range(n_labels):
            shrunk = spread[label] + _SHRINK_ROWS * all_spread / all_rows
            deviation = np.sqrt(shrunk / (rows[label] + _SHRINK_ROWS))
            width = _BANDWIDTH * deviation * max(rows[label], 1.0) ** (-1 / 6)
            scales[column, label] = max(width, _LEAST_BANDWIDTH)
    return scales


@kernel(fastmath={"contract"})
def _blur(values: np.ndarray, decays: np.ndarray, size: int) -> None:
    """Replace each of the first `size` rows by the sum of all, weighted by exp(-distance).

    This kernel is a product of steps between neighbours, so two sweeps apply it exactly.
    """
    for slot in range(1, size):
        for lane in range(values.shape[1]):
            values[slot, lane] += decays[slot, lane] * values[slot - 1, lane]
    for slot in range(size - 2, -1, -1):
        for lane in range(values.shape[1]):
            decay = decays[slot + 1, lane]
            values[slot, lane] += decay * (values[slot + 1, lane] - decay * values[slot, lane])


@kernel
def _fill_decays(
    decays: np.ndarray, places: np.ndarray, size: int, scales: np.ndarray, per_width: float
) -> None:
    for slot in range(1, size):
        gap = np.float32(per_width * (places[slot] - places[slot - 1]))
        for label in range(len(scales)):
            is_near = gap < 30 * scales[label] and scales[label] > 0
            decays[slot, label] = np.exp(-gap / scales[label]) if is_near else 0.0


@kernel
def _bin_terms(
    counts: np.ndarray,
    terms: np.ndarray,
    places: np.ndarray,
    sizes: np.ndarray,
    scales: np.ndarray,
    weights: np.ndarray,
) -> None:
    slots, n_labels = counts.shape[1:]
    decays, reach, mass = np.zeros((3, slots, n_labels), np.float32)
    widths, rows = np.empty(slots, np.float32), np.empty(n_labels, np.float32)
    for column in range(len(counts)):
        size, at, is_ordered = sizes[column], places[column], scales[column, 0] > 0
        _fill_decays(decays, at, size, scales[column], 2.0)
        rows[:] = 0
        for slot in range(size):
            span = (at[min(slot + 1, size - 1)] - at[max(slot - 1, 0)]) / 2
            widths[slot] = min(max(span, 1e-3), _WIDEST_BIN) if is_ordered else 1.0
            for label in range(n_labels):
                reach[slot, label], mass[slot, label] = widths[slot], counts[column, slot, label]
                rows[label] += mass[slot, label]
        _blur(reach, decays, size)
        # Two rounds of an exponential blur are close to a Gaussian one. Each keeps the total.
        for first in (True, False):
            for slot in range(size):
                for label in range(n_labels):
                    mass[slot, label] *= (1 if first else widths[slot]) / reach[slot, label]
            _blur(mass, decays, size)
        total, typical = rows.sum() + np.float32(1), 0.0
        for slot in range(size):
            pooled = (mass[slot].sum() + np.float32(_RARE)) / total
            unseen = not is_ordered and pooled * total < 1.5 * _RARE
            for label in range(n_labels):
                density = (
                    pooled
                    if unseen
                    else (mass[slot, label] + pooled) / (rows[label] + np.float32(1))
                )
                terms[column, slot, label] = weights[column] * np.log(density)
                typical += counts[column, slot, label] * terms[column, slot, label]
        # Equal for all labels, and such that gaps make a row no more usual.
        terms[column, -1] = typical / total


@kernel
def _node_terms(
    counts: np.ndarray,
    terms: np.ndarray,
    places: np.ndarray,
    sizes: np.ndarray,
    scales: np.ndarray,
    weights: np.ndarray,
    mix: float,
) -> None:
    slots, n_labels = counts.shape[2:]
    mass = np.zeros((slots, slots, n_labels), np.float32)
    decays, reach, margins = np.zeros((3, 2, slots, n_labels), np.float32)
    line, rows = np.zeros((slots, n_labels), np.float32), np.zeros(n_labels, np.float32)
    for node in range(len(counts)):
        height, width = sizes[node], sizes[node + 1]
        for side in range(2):
            _fill_decays(
                decays[side], places[node + side], sizes[node + side], scales[node + side], 1.4
            )
            reach[side] = 1
            _blur(reach[side], decays[side], sizes[node + side])
        for first in range(height):
            for second in range(width):
                for label in range(n_labels):
                    spread = reach[0, first, label] * reach[1, second, label]
                    mass[first, second, label] = counts[node, first, second, label] / spread
            _blur(mass[first], decays[1], width)
        margins[:], rows[:] = 0, 0
        for second in range(width):
            for first in range(height):
                for label in range(n_labels):
                    line[first, label] = mass[first, second, label]
            _blur(line, decays[0], height)
            for first in range(height):
                for label in range(n_labels):
                    held = mass[first, second, label] = line[first, label]
                    margins[0, first, label] += held
                    margins[1, second, label] += held
                    rows[label] += held
        weight, tiny = min(weights[node], weights[node + 1]), np.float32(1 / slots)
        for first in range(height):
            for second in range(width):
                for label in range(n_labels):
                    # Pseudo-rows keep a bin that the label lacks from saying anything.
                    total, pseudo = rows[label] + np.float32(1), np.float32(1 + mix * rows[label])
                    one, other = margins[0, first, label], margins[1, second, label]
                    expected = (one + tiny) * (other + tiny) / total
                    unseen = (one * tiny + other * tiny + tiny * tiny) / total
                    ratio = (mass[first, second, label] + unseen) / expected
                    ratio = (ratio * total + pseudo) / (total + pseudo)
                    terms[node, first, second, label] = weight * np.log(ratio)


@kernel
def _edge_terms(counts: np.ndarray, terms: np.ndarray, weights: np.ndarray) -> None:
    size, pseudo = counts.shape[1] - 1, np.float32(_EDGE_PSEUDO_ROWS)
    before, after = np.zeros((2, size), np.float32)
    for edge in range(len(counts)):
        weight = min(weights[edge], weights[edge + 1], weights[edge + 2])
        for label in range(counts.shape[4]):
            for middle in range(size):
                before[:], after[:], total = 0, 0, np.float32(1e-9)
                for first in range(size):
                    for last in range(size):
                        count = counts[edge, first, middle, last, label]
                        before[first] += count
                        after[last] += count
                        total += count
                for first in range(size):
                    for last in range(size):
                        expected = before[first] * after[last] / total
                        if expected > 1e-4:
                            ratio = (counts[edge, first, middle, last, label] + pseudo) / (
                                expected + pseudo
                            )
                            terms[edge, first, middle, last, label] = weight * np.log(ratio)
