"""Rows that share similar pairs, and the spectral coordinates of the graph that links them."""

import numpy as np

from fpig.models.clustering import constants
from fpig.numerics.kernels import kernel
from fpig.numerics.softmax import exp_or_zero
from fpig.numerics.top_k import sift_down, sort_heaps
from fpig.pairs.binning import Binning
from fpig.pairs.incidence import ScoreTables, sum_by_token

_BLOCK_ROWS = 128
_FILTER_DEGREE = 7
_FILTER_ROUNDS = 4


def similar_rows(
    binning: Binning, bins: np.ndarray, feature_weights: np.ndarray, count: int
) -> np.ndarray:
    """Return the (count, n_rows) most similar rows of each row, most similar first.

    Similarity is the sum, over a path's nodes, of the product of its two columns' kernels.
    """
    kernels = _column_kernels(binning, feature_weights)
    costs, rows = (
        np.full((bins.shape[1], count), np.inf),
        np.zeros((bins.shape[1], count), np.int64),
    )
    _keep_most_similar(np.minimum(bins, kernels.shape[1] - 1), kernels, binning.sizes, costs, rows)
    sort_heaps(costs, rows)
    return np.ascontiguousarray(rows.T, np.int32)


def spectral_points(neighbours: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Return the top `size` left singular vectors of the neighbour graph, as columns.

    A block of vectors is filtered with Chebyshev polynomials. Unlike Lanczos' method, that does
    not stall on a graph in several pieces.
    """
    n_rows = neighbours.shape[1]
    degrees = np.bincount(neighbours.ravel(), minlength=n_rows)
    damping = (1 / (degrees + degrees.mean() / 2) / len(neighbours)).astype(np.float32)[:, None]

    def diffused(block: np.ndarray) -> np.ndarray:
        """Pass each row's values to its neighbours, and back."""
        return ScoreTables([sum_by_token(neighbours, n_rows, block) * damping]).add_up([neighbours])

    def filtered(block: np.ndarray, unwanted: float) -> np.ndarray:
        """Apply the polynomial that is small for eigenvalues from 0 to `unwanted`."""
        previous, block = block, diffused(block) * (2 / unwanted) - block
        for _ in range(_FILTER_DEGREE - 1):
            previous, block = block, diffused(block) * (4 / unwanted) - 2 * block - previous
        return block

    spare = 3 + -(size + 3) % 8  # Vectors cost the same in eights.
    block, unwanted = rng.standard_normal((n_rows, size + spare), dtype=np.float32), 0.35
    for done in range(_FILTER_ROUNDS):
        block = _orthonormal(filtered(block, unwanted))
        if done % 2:
            values, rotation = np.linalg.eigh(block.T @ diffused(block))
            block, unwanted = block @ rotation, max(float(values[0]), 0.2)
    return block[:, : -size - 1 : -1]


def _orthonormal(block: np.ndarray) -> np.ndarray:
    """Return orthonormal columns of the same span; zero ones where the block lacks rank."""
    wide = block.astype(np.float64)
    sizes, axes = np.linalg.eigh(wide.T @ wide)
    scales = np.where(sizes > 1e-13 * sizes[-1], np.maximum(sizes, 1e-300) ** -0.5, 0)
    return (wide @ (axes * scales)).astype(np.float32)


def _column_kernels(binning: Binning, feature_weights: np.ndarray) -> np.ndarray:
    """Return the similarity of each two bins of each column.

    A missing value, in the last bin, is as similar as the column's values are on average.
    """
    size = binning.sizes.max() + 1
    scaled = binning.scaled[:, :size] / np.float32(constants.KERNEL_WIDTH * 2**0.5)
    kernels = exp_or_zero(-np.square(scaled[:, :, None] - scaled[:, None, :]))
    kernels[~binning.ordered] = np.maximum(np.eye(size), constants.UNEQUAL_LEVELS)
    kernels = 1 - (1 - kernels) * feature_weights.astype(np.float32)[:, None, None]
    frequencies = binning.frequencies[:, :size].astype(np.float32)
    means = (kernels @ frequencies[:, :, None])[:, :, 0]
    means[:, -1] = (means * frequencies).sum(axis=1)
    kernels[:, -1, :] = kernels[:, :, -1] = means
    return kernels


@kernel(fastmath={"contract"})
def _keep_most_similar(
    bins: np.ndarray, kernels: np.ndarray, sizes: np.ndarray, costs: np.ndarray, rows: np.ndarray
) -> None:
    """Fill each row's heap with its most similar `rows`, whose `costs` are minus similarity."""
    n_columns, n_rows = bins.shape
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
            for other in range(start, min(start + width, row + 1)):
                cost = -np.float64(sums[row, other - start])
                if cost < costs[row, 0]:
                    sift_down(costs[row], rows[row], 0, cost, other)
                if cost < costs[other, 0] and other != row:
                    sift_down(costs[other], rows[other], 0, cost, row)
