"""Rows that share similar pairs, and the spectral coordinates of the graph that links them."""

import numpy as np

from fpig.compute import kernel
from fpig.graph.tally import LANES, add_scores, count_shares
from fpig.table.binning import Binning

_KERNEL_WIDTH = 1.5
_UNEQUAL_LEVELS = 0.4
_BLOCK_ROWS = 128
_FILTER_DEGREE = 6
_FILTER_ROUNDS = 5


def similar_rows(
    binning: Binning, bins: np.ndarray, emphasis: np.ndarray, count: int
) -> np.ndarray:
    """Return the (count, n_rows) most similar rows of each row, most similar first.

    Similarity is the sum, over a path's nodes, of the product of its two columns' kernels.
    """
    places = binning.places
    kernels = np.exp(
        np.square(places[:, :, None] - places[:, None, :]) * np.float32(-0.5 / _KERNEL_WIDTH**2)
    )
    kernels[~binning.ordered] = _UNEQUAL_LEVELS + (1 - _UNEQUAL_LEVELS) * np.eye(binning.slots)
    # A missing value is as similar as the column's values are on average.
    shares = binning.shares.astype(np.float32)
    kernels[:, -1, :] = (shares[:, None, :] @ kernels)[:, 0]
    kernels[:, :, -1] = (kernels @ shares[:, :, None])[:, :, 0]
    kernels -= 1
    kernels *= emphasis[:, None, None].astype(np.float32)
    kernels += 1
    return _most_similar(bins, kernels, count)


def spectral_points(neighbours: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Return the top `size` left singular vectors of the neighbour graph, as (size, n_rows).

    A block of vectors is filtered with Chebyshev polynomials. Unlike Lanczos' method, that does
    not stall on a graph in several pieces.
    """
    n_rows = neighbours.shape[1]
    degrees = np.bincount(neighbours.ravel(), minlength=n_rows)
    damping = (1 / (degrees + degrees.mean() / 2) / len(neighbours)).astype(np.float32)[:, None]

    def spread(block: np.ndarray) -> np.ndarray:
        result = np.zeros_like(block)
        add_scores(result, neighbours, count_shares(neighbours, block, n_rows) * damping)
        return result

    block = rng.standard_normal((n_rows, -(-(size + 3) // LANES) * LANES), dtype=np.float32)
    unwanted = 0.25
    for _ in range(_FILTER_ROUNDS):
        scale = np.float32(4 / unwanted)
        previous, block = block, spread(block) * (scale / 2) - block
        for _ in range(_FILTER_DEGREE - 1):
            previous, block = block, spread(block) * scale - 2 * block - previous
        basis = np.linalg.qr(block)[0]
        block[:] = 0
        block[:, : basis.shape[1]] = basis
        values, rotation = np.linalg.eigh(block.T @ spread(block))
        block, unwanted = block @ rotation, max(float(values[0]), 0.2)
    return np.ascontiguousarray(block.T[: -size - 1 : -1])


@kernel(fastmath={"contract"})
def _most_similar(bins: np.ndarray, kernels: np.ndarray, count: int) -> np.ndarray:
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
            for slot in range(len(table)):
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
