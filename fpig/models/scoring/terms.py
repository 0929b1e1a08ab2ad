"""From the counts on tokens to what each token says for each label.

A bin says the log of the label's density there. A node says its two bins' pointwise mutual
information under the label. An edge says the log of its count over what its two nodes predict.
A missing value says nothing. `docs/methods.md` has the formulas.
"""

import numpy as np

from fpig.numerics.kernels import kernel
from fpig.pairs.binning import COARSE_SLOTS, Binning
from fpig.pairs.tokens import BINS, EDGES, NODES, Tables

NEVER = -1e6
"""The log prior of a label without rows."""
_BANDWIDTH = 1.2
_LEAST_BANDWIDTH = 0.08
_NO_SMOOTHING = 1e-9
_SHRINKAGE_ROWS = 5.0
_EDGE_PSEUDO_ROWS = 5.0
_WIDEST_BIN = 0.5
_PSEUDO_COUNT = 1e-3
_TINY = np.float32(1e-20)  # Keeps a fading tail from becoming subnormal, which is slow.


def label_sizes(bin_counts: np.ndarray, binning: Binning) -> np.ndarray:
    """Return each label's total weight."""
    return bin_counts[: binning.slots].sum(axis=0, dtype=np.float64)


def log_priors(sizes: np.ndarray) -> np.ndarray:
    """Return the log of each label's share of all weight."""
    priors = sizes / sizes.sum()
    return np.log(priors, out=np.full(len(sizes), NEVER), where=priors > 1e-30)


class TermEstimator:
    """Turns counts into terms, each times the least feature weight among its columns."""

    def __init__(self, binning: Binning, feature_weights: np.ndarray) -> None:
        self._binning, self._weights = binning, feature_weights.astype(np.float32)
        self._medium_scaled, self._medium_sizes = _medium_bins(binning)
        scaled = binning.scaled[:, :-1]
        self._powers = np.stack([np.ones_like(scaled), scaled, np.square(scaled)], axis=1)

    def terms(self, counts: Tables) -> Tables:
        """Return the terms of bins and, if their counts are given too, of nodes and edges."""
        binning, n_labels = self._binning, counts[BINS].shape[1]
        by_bin = np.ascontiguousarray(counts[BINS], np.float32).reshape(-1, binning.slots, n_labels)
        bandwidths = _bandwidths(by_bin, self._powers)
        bandwidths[~binning.ordered] = _NO_SMOOTHING
        densities = np.ones_like(by_bin)
        _fill_densities(
            by_bin, binning.scaled, binning.sizes, binning.ordered, bandwidths, densities
        )
        terms = [_weighted_logs(densities, self._weights)]
        # A gap gets the column's mean term under every label, so that it makes no row more usual.
        present = by_bin[:, :-1].reshape(len(by_bin), -1)
        usual = np.vecdot(present, terms[BINS][:, :-1].reshape(present.shape))
        terms[BINS][:, -1] = (usual / (present.sum(axis=1) + 1))[:, None]

        pair_weights = np.minimum(self._weights[:-1], self._weights[1:])
        if len(counts) > NODES:
            shape = -1, binning.medium_slots, binning.medium_slots, n_labels
            by_pair = np.ascontiguousarray(counts[NODES], np.float32).reshape(shape)
            lifts = np.ones(by_pair.shape, np.float32)
            _fill_lifts(by_pair, self._medium_scaled, self._medium_sizes, bandwidths, lifts)
            terms.append(_weighted_logs(lifts, pair_weights))
        if len(counts) > EDGES:
            by_triple = counts[EDGES].astype(np.float32).reshape(-1, *[COARSE_SLOTS] * 3, n_labels)
            weights = np.minimum(pair_weights[:-1], pair_weights[1:])
            terms.append(_weighted_logs(_triple_lifts(by_triple), weights))
        return [table.reshape(-1, n_labels) for table in terms]


def _weighted_logs(ratios: np.ndarray, weights: np.ndarray) -> np.ndarray:
    logs = np.log(ratios, out=ratios)
    logs[: len(weights)] *= weights.reshape(-1, *[1] * (ratios.ndim - 1))
    return logs


def _medium_bins(binning: Binning) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean scaled value of each medium bin, and how many each column has."""
    shape = len(binning.columns), binning.medium_slots
    groups = (binning.medium + np.arange(shape[0])[:, None] * shape[1]).ravel()
    frequencies, sums = (
        np.bincount(groups, part.ravel(), shape[0] * shape[1]).reshape(shape)
        for part in (binning.frequencies, binning.frequencies * binning.scaled)
    )
    means = sums / np.maximum(frequencies, 1e-300)
    return means.astype(np.float32), np.count_nonzero(frequencies, axis=1)


def _bandwidths(counts: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """Return each column's and label's bandwidth, from its variance shrunk to the pooled one."""
    rows, sums, squares = (powers @ counts[:, :-1]).swapaxes(0, 1)
    scatter = np.maximum(squares - sums**2 / (rows + 1e-9), 0)
    pooled = scatter.sum(axis=1, keepdims=True) / (rows.sum(axis=1, keepdims=True) + 1e-9)
    deviations = np.sqrt((scatter + _SHRINKAGE_ROWS * pooled) / (rows + _SHRINKAGE_ROWS))
    return np.maximum(_BANDWIDTH * deviations / np.maximum(rows, 1) ** (1 / 6), _LEAST_BANDWIDTH)


def _triple_lifts(counts: np.ndarray) -> np.ndarray:
    """Compare triples' counts with those expected if the ends are independent given the middle."""
    lifts, present = np.ones(counts.shape, np.float32), counts[:, :-1, :-1, :-1]
    first, second = np.einsum("pabcl->pabl", present), np.einsum("pabcl->pbcl", present)
    middle = first.sum(axis=1, keepdims=True) + 1e-9
    expected = (first / middle)[:, :, :, None] * second[:, None]
    lifts[:, :-1, :-1, :-1] = (present + _EDGE_PSEUDO_ROWS) / (expected + _EDGE_PSEUDO_ROWS)
    return lifts


@kernel
def _fill_densities(
    counts: np.ndarray,
    scaled: np.ndarray,
    sizes: np.ndarray,
    ordered: np.ndarray,
    bandwidths: np.ndarray,
    densities: np.ndarray,
) -> None:
    """Estimate each label's density in each bin. Arrays are indexed by column, bin and label."""
    _, slots, n_labels = counts.shape
    decays, reach = np.empty((2, slots, n_labels), np.float32)
    widths, rows = np.ones(slots, np.float32), np.empty(n_labels, np.float32)
    for column in range(len(counts)):
        size, at, mass = sizes[column], scaled[column], densities[column]
        _fill_decays(decays, at, size, bandwidths[column], 2)
        rows[:] = 0
        for slot in range(size):
            width = (at[min(slot + 1, size - 1)] - at[max(slot - 1, 0)]) / 2
            widths[slot] = min(max(width, 1e-3), _WIDEST_BIN) if ordered[column] else 1
            for label in range(n_labels):
                reach[slot, label], mass[slot, label] = widths[slot], counts[column, slot, label]
                rows[label] += counts[column, slot, label]
        _smooth(reach, decays, size)
        # Two rounds of an exponential kernel are close to a Gaussian one. Each keeps the total.
        for done in range(2):
            for slot in range(size):
                for label in range(n_labels):
                    mass[slot, label] *= (widths[slot] if done else np.float32(1)) / reach[
                        slot, label
                    ]
            _smooth(mass, decays, size)
        all_rows = rows.sum() + 1
        for slot in range(size):
            pooled = _PSEUDO_COUNT
            for label in range(n_labels):
                pooled += mass[slot, label]
            # A level that no row has is as unlikely under one label as under another.
            is_seen, background = ordered[column] or pooled > 1.5 * _PSEUDO_COUNT, pooled / all_rows
            for label in range(n_labels):
                own = (mass[slot, label] + background) / (rows[label] + 1)
                mass[slot, label] = own if is_seen else background


@kernel
def _fill_lifts(
    counts: np.ndarray,
    scaled: np.ndarray,
    sizes: np.ndarray,
    bandwidths: np.ndarray,
    lifts: np.ndarray,
) -> None:
    """Estimate p(a, b) / p(a) p(b) under each label. Arrays are indexed by node, a, b and label."""
    _, slots, _, n_labels = counts.shape
    decays, reaches, margins = np.empty((3, 2, slots, n_labels), np.float32)
    joint = np.empty((slots, slots, n_labels), np.float32)
    rows, pseudo = np.empty(n_labels, np.float32), np.float32(1 / slots)
    for node in range(len(sizes) - 1):
        height, breadth = sizes[node], sizes[node + 1]
        for side in range(2):
            column = node + side
            _fill_decays(decays[side], scaled[column], sizes[column], bandwidths[column], 1.4)
            reaches[side] = 1
            _smooth(reaches[side], decays[side], sizes[column])
        for a in range(height):
            for b in range(breadth):
                for label in range(n_labels):
                    reach = reaches[0, a, label] * reaches[1, b, label]
                    joint[a, b, label] = counts[node, a, b, label] / reach
            _smooth(joint[a], decays[1], breadth)
        margins[:], rows[:] = pseudo, 1
        for b in range(breadth):
            _smooth(joint[:, b], decays[0], height)
            for a in range(height):
                for label in range(n_labels):
                    margins[0, a, label] += joint[a, b, label]
                    margins[1, b, label] += joint[a, b, label]
                    rows[label] += joint[a, b, label]
        for a in range(height):
            for b in range(breadth):
                for label in range(n_labels):
                    # Pseudo-rows keep a bin that the label lacks from saying anything.
                    first, second, total = margins[0, a, label], margins[1, b, label], rows[label]
                    observed = joint[a, b, label] * total + (first + second - pseudo) * pseudo
                    expected = first * second
                    lifts[node, a, b, label] = (observed * total + expected) / (
                        expected * total + expected
                    )


@kernel
def _fill_decays(
    decays: np.ndarray, scaled: np.ndarray, size: int, bandwidths: np.ndarray, rate: float
) -> None:
    """Set each label's kernel between each bin and the one before: exp(−rate × gap / bandwidth)."""
    for slot in range(1, size):
        gap = np.float32(rate * max(scaled[slot] - scaled[slot - 1], 1e-6))
        for label in range(len(bandwidths)):
            exponent = gap / bandwidths[label]
            decays[slot, label] = np.exp(-exponent) if exponent < 20 else 0


@kernel(inline="always")
def _smooth(values: np.ndarray, decays: np.ndarray, size: int) -> None:
    """Replace each label's first `size` bins by the sum of all, weighted by the kernel.

    The kernel is a product of the `decays` between neighbours, so two sweeps apply it exactly.
    """
    for slot in range(1, size):
        for label in range(values.shape[1]):
            values[slot, label] += _TINY + decays[slot, label] * values[slot - 1, label]
    for slot in range(size - 1, 0, -1):
        for label in range(values.shape[1]):
            decay, own = decays[slot, label], values[slot - 1, label]
            values[slot - 1, label] = own + _TINY + decay * (values[slot, label] - decay * own)
