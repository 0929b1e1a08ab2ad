"""From the counts on tokens to what each token says for each label.

A bin says the log of the label's density there. A node says its two bins' pointwise mutual
information under the label. An edge says the log of its count over what its two nodes predict.
A missing value says nothing. Counts and terms are in lanes.
"""

from typing import Any, NamedTuple

import numpy as np

from fpig.graph.tally import LANES, in_lanes, load, spread
from fpig.models.scoring.paths import Tables
from fpig.numerics.kernels import kernel
from fpig.numerics.lanes import exp, lane_sum, larger, log, root, store
from fpig.table.binning import COARSE_SLOTS, Binning

_BANDWIDTH = 1.2
_LEAST_BANDWIDTH = 0.08
_SHRINK_ROWS = 5.0
_EDGE_PSEUDO_ROWS = 5.0
_WIDEST_BIN = 0.5
_RARE = 1e-3
_NO_BLUR = 1e9
NEVER = -1e6


class Smoothing(NamedTuple):
    """Where each column's fine and medium bins lie, and how much the column counts."""

    places: np.ndarray
    sizes: np.ndarray
    medium_places: np.ndarray
    medium_sizes: np.ndarray
    ordered: np.ndarray
    emphasis: np.ndarray

    @classmethod
    def of(cls, binning: Binning, emphasis: np.ndarray) -> "Smoothing":
        places = np.zeros((len(emphasis), binning.medium_slots), dtype=np.float32)
        sizes = np.zeros(len(emphasis), dtype=np.int64)
        _place_groups(binning.places, binning.shares, binning.medium, places, sizes)
        return cls(
            binning.places, binning.sizes, places, sizes, binning.ordered, emphasis.astype("f4")
        )

    def terms(self, counts: Tables) -> Tables:
        """Return a table of terms in lanes for each table of counts, at full strength."""
        counts = [in_lanes(table) for table in counts]
        terms = [np.zeros_like(table) for table in counts]
        fill_terms(*counts, *terms, 1.0, 1.0, *self)
        return terms


@kernel
def fill_terms(
    bin_counts: np.ndarray,
    node_counts: np.ndarray,
    edge_counts: np.ndarray,
    bin_terms: np.ndarray,
    node_terms: np.ndarray,
    edge_terms: np.ndarray,
    node_strength: float,
    edge_strength: float,
    *smoothing: Any,
) -> None:
    """Write terms into tables that are zero, or that this has filled before."""
    places, sizes, medium_places, medium_sizes, ordered, emphasis = smoothing
    sharpness = _bin_terms(bin_counts, bin_terms, places, sizes, ordered, emphasis)
    _node_terms(
        node_counts, node_terms, medium_places, medium_sizes, sharpness, emphasis, node_strength
    )
    _edge_terms(edge_counts, edge_terms, emphasis, edge_strength)


def label_sizes(bin_counts: np.ndarray, binning: Binning) -> np.ndarray:
    """Return each label's total weight."""
    return bin_counts[: binning.slots].sum(axis=0, dtype=np.float64)


@kernel
def log_priors(sizes: np.ndarray) -> np.ndarray:
    """Return the log of each label's share; a label without rows can never win."""
    priors, total = np.empty(len(sizes), np.float32), sizes.sum()
    for label, size in enumerate(sizes):
        priors[label] = np.log(size / total) if size > 1e-30 * total else NEVER
    return priors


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
                pull = share / held[group]
                means[column, group] += pull * (places[column, slot] - means[column, group])
                sizes[column] = max(sizes[column], group + 1)


@kernel
def _blur(values: np.ndarray, start: int, step: int, decays: np.ndarray, size: int) -> None:
    """Replace each of `size` places by the sum of all, weighted by exp(-distance).

    That weight is a product of `decays` between neighbours, so two sweeps apply it exactly.
    """
    carried = load(values, start)
    for slot in range(1, size):
        # The tiny term keeps a fading tail from becoming subnormal, which is slow.
        carried = load(values, start + slot * step) + 1e-20 + load(decays, slot * LANES) * carried
        store(values, start + slot * step, carried)
    for slot in range(size - 2, -1, -1):
        decay, own = load(decays, (slot + 1) * LANES), load(values, start + slot * step)
        carried = own * (1 - decay * decay) + 1e-20 + decay * carried
        store(values, start + slot * step, carried)


@kernel
def _fill_decays(decays: np.ndarray, places: np.ndarray, size: int, sharpness: Any) -> None:
    for slot in range(1, size):
        gap = max(places[slot] - places[slot - 1], 1e-6)
        store(decays, slot * LANES, exp(sharpness * -gap))


@kernel
def _fill_sharpness(
    counts: np.ndarray, places: np.ndarray, size: int, rows: np.ndarray, sharpness: np.ndarray
) -> None:
    """Set 1 / bandwidth for each label of a column, from its deviation shrunk to the pooled one."""
    width, all_rows, all_scatter = counts.shape[1], 1e-9, 0.0
    for lane in range(0, width, LANES):
        total = first = second = spread(0)
        for slot in range(size):
            count = load(counts, slot * width + lane)
            total += count
            first += count * places[slot]
            second += count * places[slot] ** 2
        scatter = larger(second - first * first / (total + 1e-9), 0)
        store(rows, lane, total)
        store(sharpness, lane, scatter)
        all_rows, all_scatter = all_rows + lane_sum(total), all_scatter + lane_sum(scatter)
    for lane in range(0, width, LANES):
        total, scatter = load(rows, lane), load(sharpness, lane)
        deviation = root((scatter + _SHRINK_ROWS * all_scatter / all_rows) / (total + _SHRINK_ROWS))
        bandwidth = _BANDWIDTH * deviation * exp(log(larger(total, 1)) * (-1 / 6))
        store(sharpness, lane, 1 / larger(bandwidth, _LEAST_BANDWIDTH))


@kernel
def _bin_terms(
    counts: np.ndarray,
    terms: np.ndarray,
    places: np.ndarray,
    sizes: np.ndarray,
    ordered: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Fill the terms of bins, and return each column's and label's 1 / bandwidth."""
    slots, width = places.shape[1], counts.shape[1]
    sharpness = np.empty((len(places), width), np.float32)
    decays, reach = np.empty(slots * LANES, np.float32), np.empty(slots * LANES, np.float32)
    spans, pooled = np.empty(slots, np.float32), np.empty(slots, np.float32)
    rows = np.empty(width, np.float32)
    for column in range(len(places)):
        size, at = sizes[column], places[column]
        held, mass = counts[column * slots :], terms[column * slots :]
        _fill_sharpness(held, at, size, rows, sharpness[column])
        for slot in range(size):
            span = (at[min(slot + 1, size - 1)] - at[max(slot - 1, 0)]) / 2
            spans[slot] = min(max(span, 1e-3), _WIDEST_BIN) if ordered[column] else 1.0
            pooled[slot] = _RARE
        total = 1.0
        for lane in range(0, width, LANES):
            if not ordered[column]:
                store(sharpness, column * width + lane, spread(_NO_BLUR))
            # Two rounds of an exponential blur are close to a Gaussian one. Each keeps the total.
            _fill_decays(decays, at, size, 2 * load(sharpness, column * width + lane))
            for slot in range(size):
                store(reach, slot * LANES, spread(spans[slot]))
            _blur(reach, 0, LANES, decays, size)
            for slot in range(size):
                here = slot * width + lane
                store(mass, here, load(held, here) / load(reach, slot * LANES))
            _blur(mass, lane, width, decays, size)
            for slot in range(size):
                here = slot * width + lane
                store(mass, here, load(mass, here) * spans[slot] / load(reach, slot * LANES))
            _blur(mass, lane, width, decays, size)
            for slot in range(size):
                pooled[slot] += lane_sum(load(mass, slot * width + lane))
            total += lane_sum(load(rows, lane))
        typical = spread(0)
        for lane in range(0, width, LANES):
            for slot in range(size):
                here, density = slot * width + lane, spread(pooled[slot] / total)
                # A level that no row has is as unlikely under one label as under another.
                if ordered[column] or pooled[slot] > 1.5 * _RARE:
                    density = (load(mass, here) + density) / (load(rows, lane) + 1)
                term = weights[column] * log(density)
                store(mass, here, term)
                typical += load(held, here) * term
        # Equal for all labels, and such that gaps make a row no more usual.
        for lane in range(0, width, LANES):
            store(mass, (slots - 1) * width + lane, spread(lane_sum(typical) / total))
    return sharpness


@kernel
def _node_terms(
    counts: np.ndarray,
    terms: np.ndarray,
    places: np.ndarray,
    sizes: np.ndarray,
    sharpness: np.ndarray,
    weights: np.ndarray,
    strength: float,
) -> None:
    slots, width = places.shape[1], counts.shape[1]
    line, tiny = slots * width, 1 / slots
    decays, portions = (
        np.empty((2, slots * LANES), np.float32),
        np.empty((2, slots * LANES), np.float32),
    )
    margins = np.empty((2, slots * LANES), np.float32)
    for node in range(len(places) - 1):
        height, breadth = sizes[node], sizes[node + 1]
        weight = strength * min(weights[node], weights[node + 1])
        for lane in range(0, width, LANES):
            start = node * slots * line + lane
            for side in range(2):
                size, portion = sizes[node + side], portions[side]
                sharp = 1.4 * load(sharpness, (node + side) * width + lane)
                _fill_decays(decays[side], places[node + side], size, sharp)
                for slot in range(size):
                    store(portion, slot * LANES, spread(1))
                    store(margins[side], slot * LANES, spread(0))
                _blur(portion, 0, LANES, decays[side], size)
                for slot in range(size):
                    store(portion, slot * LANES, 1 / load(portion, slot * LANES))
            down, across, total = decays[0], decays[1], spread(1)
            for first in range(height):
                for second in range(breadth):
                    here = start + first * line + second * width
                    portion_of = load(portions, first * LANES) * load(
                        portions, (slots + second) * LANES
                    )
                    store(terms, here, load(counts, here) * portion_of)
                _blur(terms, start + first * line, width, across, breadth)
            for second in range(breadth):
                _blur(terms, start + second * width, line, down, height)
                below = spread(0)
                for first in range(height):
                    mass = load(terms, start + first * line + second * width)
                    store(margins, first * LANES, load(margins, first * LANES) + mass)
                    below += mass
                store(margins, (slots + second) * LANES, below)
                total += below
            for first in range(height):
                for second in range(breadth):
                    here = start + first * line + second * width
                    one, other = (
                        load(margins, first * LANES),
                        load(margins, (slots + second) * LANES),
                    )
                    # Pseudo-rows keep a bin that the label lacks from saying anything.
                    joint = load(terms, here) * total + (one + other + tiny) * tiny
                    expected = (one + tiny) * (other + tiny)
                    ratio = (joint * total + expected) / (expected * (total + 1))
                    store(terms, here, weight * log(ratio))


@kernel
def _edge_terms(
    counts: np.ndarray, terms: np.ndarray, weights: np.ndarray, strength: float
) -> None:
    slots, size, width = COARSE_SLOTS, COARSE_SLOTS - 1, counts.shape[1]
    before, after = np.empty(size * LANES, np.float32), np.empty(size * LANES, np.float32)
    for edge in range(len(weights) - 2):
        weight = strength * min(weights[edge], weights[edge + 1], weights[edge + 2])
        for lane in range(0, width, LANES):
            for middle in range(size):
                start, total = (edge * slots * slots + middle) * slots * width + lane, spread(1e-9)
                for slot in range(size):
                    starting = ending = spread(0)
                    for other in range(size):
                        starting += load(counts, start + (slot * slots * slots + other) * width)
                        ending += load(counts, start + (other * slots * slots + slot) * width)
                    store(before, slot * LANES, starting)
                    store(after, slot * LANES, ending)
                    total += starting
                for first in range(size):
                    for last in range(size):
                        here = start + (first * slots * slots + last) * width
                        expected = load(before, first * LANES) * load(after, last * LANES) / total
                        ratio = (load(counts, here) + _EDGE_PSEUDO_ROWS) / (
                            expected + _EDGE_PSEUDO_ROWS
                        )
                        store(terms, here, weight * log(ratio))
