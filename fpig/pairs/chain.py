"""The order of columns: by content first, then chained so that neighbours are dependent."""

from typing import NamedTuple

import numpy as np

from fpig.numerics.hashing import mix
from fpig.numerics.kernels import kernel
from fpig.pairs.binning import WIDE_COLUMNS, Binning

_GROUPS = 4
_CANDIDATE_LINKS = 12


class Dependence(NamedTuple):
    """How much each two columns say about each other. Arrays are square, with a zero diagonal."""

    strength: np.ndarray
    """Chi-square per row, less what independent columns would show."""
    evidence: np.ndarray
    """How unlikely that is under independence, as a normal deviate."""
    similarity: np.ndarray
    """From 0 to 1, which a copy of the column reaches."""


def content_order(binning: Binning, bins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Order columns by a hash of what they hold, whatever the order of rows and columns.

    Only columns that the hash cannot tell apart, such as copies, go by name.
    """
    repeats = np.minimum(weights * 1024, 2.0**62).astype(np.uint64)
    rows = np.zeros(len(weights), dtype=np.uint64)
    _add_row_hashes(bins, _column_hashes(bins, rows, repeats), rows)
    marks = _column_hashes(bins, rows, repeats)
    return np.lexsort((binning.names, marks))


def row_hashes(bins: np.ndarray, seed: int) -> np.ndarray:
    """Return a hash of each row's bins."""
    hashes = np.zeros(bins.shape[1], dtype=np.uint64)
    _add_row_hashes(bins, np.arange(len(bins), dtype=np.uint64) + np.uint64(seed << 20), hashes)
    return hashes


def dependence(binning: Binning, bins: np.ndarray, weights: np.ndarray) -> Dependence:
    """Measure dependence on four groups of bins a column, with one product of matrices."""
    n_columns = len(bins)
    n_contrasts = _GROUPS - 1 if n_columns <= WIDE_COLUMNS else 1
    scores = np.zeros((n_contrasts + 1, n_columns, bins.shape[1]), dtype=np.float32)
    _fill_contrasts(bins, weights, binning.scaled, binning.ordered, scores)
    contrasts = scores[1:].reshape(-1, bins.shape[1])
    products = (contrasts @ contrasts.T).reshape(n_contrasts, n_columns, n_contrasts, n_columns)
    shared = (products**2).sum(axis=(0, 2))
    ranks = np.maximum(np.rint(np.diag(shared)), 1)
    freedom, total = np.outer(ranks, ranks), weights.sum()
    strength = shared - freedom / total
    similarity = np.where(
        np.outer(binning.ordered, binning.ordered),
        (scores[0] @ scores[0].T) ** 2,
        shared / np.maximum.outer(ranks, ranks),
    )
    found = Dependence(strength, chi_square_deviate(shared * total, freedom), similarity)
    for measure in found:
        np.fill_diagonal(measure, 0)
    return found


def chi_square_deviate(statistic: np.ndarray, freedom: np.ndarray | int) -> np.ndarray:
    """Return the normal deviate of a chi-square, by its cube root (Wilson and Hilferty)."""
    spread = 2 / (9 * freedom)
    return (np.cbrt(statistic / freedom) - 1 + spread) / np.sqrt(spread)


def chain_order(strength: np.ndarray) -> np.ndarray:
    """Link the strongest pairs first while the links form paths, and return the one path left."""
    n_columns = len(strength)
    neighbours = np.full((n_columns, 2), -1)
    far_end = np.arange(n_columns)
    while (neighbours >= 0).sum() < 2 * (n_columns - 1):
        ends = np.flatnonzero(neighbours[:, 1] < 0)
        among = strength[np.ix_(ends, ends)]
        best = np.argsort(-among, axis=1, kind="stable")[:, :_CANDIDATE_LINKS]
        first, second = np.arange(len(ends)).repeat(best.shape[1]), best.ravel()
        order = np.argsort(-among[first, second], kind="stable")
        _link(ends[first[order]], ends[second[order]], neighbours, far_end)
    path = [int(np.argmax(neighbours[:, 1] < 0))]
    for _ in range(n_columns - 1):
        one, other = neighbours[path[-1]]
        path.append(int(other if len(path) > 1 and one == path[-2] else one))
    return np.array(path)


@kernel
def _link(
    first: np.ndarray, second: np.ndarray, neighbours: np.ndarray, far_end: np.ndarray
) -> None:
    for at in range(len(first)):
        one, other = first[at], second[at]
        is_free = neighbours[one, 1] < 0 and neighbours[other, 1] < 0
        if is_free and one != other and far_end[one] != other:
            neighbours[one, int(neighbours[one, 0] >= 0)] = other
            neighbours[other, int(neighbours[other, 0] >= 0)] = one
            start, end = far_end[one], far_end[other]
            far_end[start], far_end[end] = end, start


@kernel
def _add_row_hashes(bins: np.ndarray, marks: np.ndarray, hashes: np.ndarray) -> None:
    codes = np.empty(128, np.uint64)
    for column in range(len(bins)):
        for slot in range(len(codes)):
            codes[slot] = mix(mix(marks[column] + np.uint64(1)) + np.uint64(slot))
        for row in range(len(hashes)):
            hashes[row] += codes[bins[column, row]]


@kernel
def _column_hashes(bins: np.ndarray, rows: np.ndarray, repeats: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(bins), np.uint64)
    for column in range(len(bins)):
        total = np.uint64(0)
        for row in range(len(rows)):
            total += mix(rows[row] + np.uint64(bins[column, row])) * repeats[row]
        hashes[column] = total
    return hashes


@kernel
def _fill_contrasts(
    bins: np.ndarray,
    weights: np.ndarray,
    scaled: np.ndarray,
    ordered: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Give each row its scaled value, and orthonormal polynomials of its group; 0 where missing."""
    slots, roots = scaled.shape[1], np.sqrt(weights)
    for column in range(len(bins)):
        counts = np.zeros(slots)
        for row in range(len(weights)):
            counts[bins[column, row]] += weights[row]
        counts[-1] = 0
        total, below, occupied = max(counts.sum(), 1e-300), 0.0, 0
        few = np.count_nonzero(counts) <= _GROUPS
        basis = np.ones((len(scores) + 1, slots))
        for slot in range(slots):
            group = occupied if few else int(_GROUPS * (below + counts[slot] / 2) / total)
            below, occupied = below + counts[slot], occupied + (counts[slot] > 0)
            basis[1, slot] = scaled[column, slot] if ordered[column] else 0.0
            for power in range(2, len(basis)):
                basis[power, slot] = (group - 1.5) ** (power - 1)
        for power in range(len(basis)):
            for earlier in range(power):
                if earlier != 1:  # The value is not one of the contrasts.
                    _take_out(basis[power], basis[earlier], counts)
            _normalise(basis[power], counts, total)
        basis[:, -1] = 0
        for power in range(len(scores)):
            for row in range(len(weights)):
                scores[power, column, row] = basis[power + 1, bins[column, row]] * roots[row]


@kernel
def _take_out(values: np.ndarray, unit: np.ndarray, counts: np.ndarray) -> None:
    overlap = 0.0
    for slot in range(len(counts)):
        overlap += values[slot] * unit[slot] * counts[slot]
    for slot in range(len(counts)):
        values[slot] -= overlap * unit[slot]


@kernel
def _normalise(values: np.ndarray, counts: np.ndarray, total: float) -> None:
    norm = 0.0
    for slot in range(len(counts)):
        norm += values[slot] ** 2 * counts[slot]
    scale = norm**-0.5 if norm > 1e-12 * total else 0.0
    for slot in range(len(counts)):
        values[slot] *= scale
