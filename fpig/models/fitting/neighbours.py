"""Rows that share similar pairs, and the spectral coordinates of the graph that links them."""

import numpy as np

from fpig.graph.tally import LANES, add_scores, count_shares, lane_width, load, spread
from fpig.numerics.kernels import kernel
from fpig.numerics.lanes import exp, lane_sum, store
from fpig.table.binning import Binning

_KERNEL_WIDTH = 1.5
_UNEQUAL_LEVELS = 0.4
_BLOCK_ROWS = 128
_FILTER_DEGREE = 7
_FILTER_ROUNDS = 4


def similar_rows(
    binning: Binning, bins: np.ndarray, emphasis: np.ndarray, count: int
) -> np.ndarray:
    """Return the (count, n_rows) most similar rows of each row, most similar first.

    Similarity is the sum, over a path's nodes, of the product of its two columns' kernels.
    """
    places, slots = binning.places, binning.slots
    kernels = np.empty((len(places), slots, slots), dtype=np.float32)
    _fill_kernels(
        places, binning.shares.astype(np.float32), binning.sizes, binning.ordered, emphasis, kernels
    )
    return _most_similar(bins, kernels, binning.sizes, count)


def spectral_points(neighbours: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Return the top `size` left singular vectors of the neighbour graph, as (size, n_rows).

    A block of vectors is filtered with Chebyshev polynomials. Unlike Lanczos' method, that does
    not stall on a graph in several pieces.
    """
    n_rows = neighbours.shape[1]
    degrees = np.bincount(neighbours.ravel(), minlength=n_rows)
    damping = (1 / (degrees + degrees.mean() / 2) / len(neighbours)).astype(np.float32)
    block = rng.standard_normal((n_rows, lane_width(size + 3)), dtype=np.float32)
    unwanted = 0.35
    for done in range(_FILTER_ROUNDS):
        block = _orthonormal(_filtered(block, neighbours, damping, unwanted))
        if done % 2:
            values, rotation = np.linalg.eigh(block.T @ _diffused(block, neighbours, damping))
            block, unwanted = block @ rotation, max(float(values[0]), 0.2)
    return np.ascontiguousarray(block.T[: -size - 1 : -1])


def _orthonormal(block: np.ndarray) -> np.ndarray:
    """Return orthonormal columns of the same span; zero ones where the block lacks rank."""
    wide = block.astype(np.float64)
    sizes, axes = np.linalg.eigh(wide.T @ wide)
    scales = np.where(sizes > 1e-13 * sizes[-1], np.maximum(sizes, 1e-300) ** -0.5, 0)
    return (wide @ (axes * scales)).astype(np.float32)


@kernel
def _diffused(block: np.ndarray, neighbours: np.ndarray, damping: np.ndarray) -> np.ndarray:
    """Pass each row's values to its neighbours, and back."""
    passed, result = np.zeros(block.shape, np.float32), np.zeros(block.shape, np.float32)
    count_shares(passed, neighbours, block)
    for row in range(len(block)):
        for at in range(row * block.shape[1], (row + 1) * block.shape[1], LANES):
            store(passed, at, load(passed, at) * damping[row])
    add_scores(result, neighbours, passed)
    return result


@kernel
def _filtered(
    block: np.ndarray, neighbours: np.ndarray, damping: np.ndarray, unwanted: float
) -> np.ndarray:
    """Apply the Chebyshev polynomial that is small for eigenvalues from 0 to `unwanted`."""
    previous = block
    for degree in range(_FILTER_DEGREE):
        following = _diffused(block, neighbours, damping)
        for at in range(0, block.size, LANES):
            step = load(following, at) * (2 / unwanted) - load(block, at)
            store(following, at, 2 * step - load(previous, at) if degree else step)
        previous, block = block, following
    return block


@kernel
def _fill_kernels(
    places: np.ndarray,
    shares: np.ndarray,
    sizes: np.ndarray,
    ordered: np.ndarray,
    emphasis: np.ndarray,
    kernels: np.ndarray,
) -> None:
    """A missing value, in the last slot, is as similar as the column's values are on average."""
    slots = places.shape[1]
    for column in range(len(places)):
        table, overall = kernels[column], 0.0
        for slot in range(sizes[column]):
            for other in range(0, slots, LANES):
                gaps = (load(places, column * slots + other) - places[column, slot]) / _KERNEL_WIDTH
                alike = exp(gaps * gaps * -0.5) if ordered[column] else spread(_UNEQUAL_LEVELS)
                store(table, slot * slots + other, 1 - (1 - alike) * emphasis[column])
            table[slot, slot], mean = 1, spread(0)
            for other in range(0, slots, LANES):
                mean += load(table, slot * slots + other) * load(shares, column * slots + other)
            table[slot, -1] = table[-1, slot] = lane_sum(mean)
            overall += shares[column, slot] * lane_sum(mean)
        table[-1, -1] = overall


@kernel(fastmath={"contract"})
def _most_similar(
    bins: np.ndarray, kernels: np.ndarray, sizes: np.ndarray, count: int
) -> np.ndarray:
    n_columns, n_rows = bins.shape
    neighbours = np.zeros((count, n_rows), np.int32)
    best = np.full((n_rows, count), -np.inf, np.float32)
    sums = np.empty((n_rows, _BLOCK_ROWS), np.float32)
    tables = np.zeros((2, kernels.shape[1], _BLOCK_ROWS), np.float32)
    for start in range(0, n_rows, _BLOCK_ROWS):
        width = min(_BLOCK_ROWS, n_rows - start)
        sums[:] = 0
        for column in range(n_columns):
            table, before = tables[column % 2], max(column - 1, 0)
            for slot in range(-1, sizes[column]):
                for other in range(width):
                    table[slot, other] = kernels[column, slot, bins[column, start + other]]
            # Similarity is symmetric, so each block meets only the rows from its own on.
            for row in range(start, n_rows if column or n_columns == 1 else 0):
                left, right = tables[before % 2, bins[before, row]], table[bins[column, row]]
                for other in range(_BLOCK_ROWS):
                    sums[row, other] += left[other] * right[other]
        for row in range(start, n_rows):
            for other in range(min(width, row - start + 1)):
                similarity = sums[row, other]
                if similarity > best[row, -1]:
                    _insert(best[row], neighbours[:, row], similarity, start + other)
                if similarity > best[start + other, -1] and start + other != row:
                    _insert(best[start + other], neighbours[:, start + other], similarity, row)
    return neighbours


@kernel(inline="always")
def _insert(best: np.ndarray, rows: np.ndarray, similarity: float, row: int) -> None:
    at = len(best) - 1
    while at and best[at - 1] < similarity:
        best[at], rows[at] = best[at - 1], rows[at - 1]
        at -= 1
    best[at], rows[at] = similarity, row
