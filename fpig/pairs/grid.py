"""Finding each number's bin in about one step, through an even grid laid over its column."""

from typing import Any

import numpy as np

from fpig.numerics.kernels import kernel

UNSEEN_GAP = 0.25
"""A number this far past all that were seen, in column ranges, falls in an empty end bin."""
OFF_GRID = 0.0137035999
"""Cuts lie off round fractions, so that rounding after a change of units moves no value across."""
_CELLS = 2048
_TILE_CELLS = 8192


class BinFinder:
    """Looks a bin up by grid cell, and compares with edges only where the grid is too coarse.

    Arrays have a row for each column. `edges` ascend, padded with infinity. Where a line of the
    grid runs between each bin's greatest value and the next one's least, the lines are the edges.
    """

    def __init__(self, edges: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> None:
        self._edges = edges
        self._scales = np.zeros((len(edges), 2))
        self._grid = np.zeros((len(edges), _CELLS + 1), dtype=np.uint8)
        self._on_grid = np.zeros(len(edges), dtype=bool)
        _lay_grid(edges, lows, highs, self._scales, self._grid, self._on_grid)

    def find(self, values: np.ndarray, sources: Any, targets: Any, bins: np.ndarray) -> int:
        """Write the bins of `values[:, sources]` to `bins[targets]`; NaN takes the last slot.

        Return the first target column that holds infinity, or -1.
        """
        # Going through memory in order lets the processor read ahead.
        order = np.argsort(sources)
        layout = (self._edges, self._scales, self._grid, self._on_grid)
        return _find(values, sources[order], targets[order], *layout, bins)


def regroup(bins: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Return `groups[column, bin]` for (n_columns, n_rows) bins. Groups ascend along a column."""
    grouped = np.zeros(bins.shape, dtype=np.uint8)
    _regroup(np.ascontiguousarray(bins), groups, grouped)
    return grouped


@kernel
def grid_scale(least: float, greatest: float) -> tuple[float, float]:
    """Return the origin, and the cells to a unit, of the grid of a column with these extremes."""
    half_range = greatest / 2 - least / 2
    if not 1e-300 < half_range < 1e300:
        return least, 0.0
    return least - 2 * UNSEEN_GAP * half_range, (_CELLS - 2) / (2 + 4 * UNSEEN_GAP) / half_range


@kernel(inline="always")
def grid_cell(value: float, origin: float, scale: float) -> Any:
    """Return a cell of the grid, or the one after the last for NaN."""
    cell = (value - origin) * scale + (1 - OFF_GRID)
    cell = cell if cell > 0 else 0.0
    cell = cell if cell < _CELLS - 1 else _CELLS - 1.0
    return np.int32(cell if value == value else _CELLS + 0.0)


@kernel
def _regroup(bins: np.ndarray, groups: np.ndarray, grouped: np.ndarray) -> None:
    # A few comparisons, each of 32 rows at once, beat a look-up for each row.
    for column in range(len(bins)):
        source, target = bins[column], grouped[column]
        for slot in range(1, groups.shape[1]):
            first, step = np.uint8(slot), np.uint8(groups[column, slot] - groups[column, slot - 1])
            for row in range(len(source) if step else 0):
                target[row] += step if source[row] >= first else np.uint8(0)


@kernel
def _lay_grid(
    edges: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    scales: np.ndarray,
    grid: np.ndarray,
    on_grid: np.ndarray,
) -> None:
    starts = np.empty(edges.shape[1], np.int64)
    for column in range(len(edges)):
        size = 0
        while edges[column, size] < np.inf:
            size += 1
        origin, scale = grid_scale(lows[column, 0], highs[column, size])
        scales[column, 0], scales[column, 1] = origin, scale
        fits = scale > 0
        for edge in range(size):
            line = grid_cell(edges[column, edge], origin, scale)
            if 0 < edge < size - 1:
                below = grid_cell(highs[column, edge], origin, scale)
                fits &= below < grid_cell(lows[column, edge + 1], origin, scale)
                line = max(line, below + 1)
            starts[edge] = line
        on_grid[column], passed = fits, 0
        for edge in range(size):
            if not fits:
                starts[edge] = grid_cell(edges[column, edge], origin, scale) + 1
            grid[column, passed : starts[edge]] = edge
            passed = starts[edge]
        grid[column, passed:] = size
        grid[column, _CELLS] = edges.shape[1] - 1


@kernel
def _find(
    values: np.ndarray,
    sources: np.ndarray,
    targets: np.ndarray,
    edges: np.ndarray,
    scales: np.ndarray,
    grid: np.ndarray,
    on_grid: np.ndarray,
    bins: np.ndarray,
) -> int:
    # Tiles keep the rows in cache, whichever way the array is laid out.
    tile_rows = max(_TILE_CELLS // max(values.shape[1], 16), 256)
    numbers, cells = np.empty(tile_rows, values.dtype), np.empty(tile_rows, np.uint32)
    for start in range(0, len(values), tile_rows):
        size = min(tile_rows, len(values) - start)
        for at in range(len(sources)):
            column, source, infinite = targets[at], np.uint64(sources[at]), False
            origin, scale = scales[column, 0], scales[column, 1]
            for row in range(size):
                numbers[row] = values[np.uint64(start + row), source]
            for row in range(size):
                infinite |= abs(numbers[row]) == np.inf
                cells[row] = grid_cell(np.float64(numbers[row]), origin, scale)
            if infinite:
                return column
            cuts, guesses, found = edges[column], grid[column], bins[column, start:]
            for row in range(size):
                found[row] = guesses[cells[row]]
            for row in range(0 if on_grid[column] else size):
                value, guess = numbers[row], np.uint64(found[row])
                guess += np.uint64(value >= cuts[guess])
                while value >= cuts[guess]:
                    guess += np.uint64(1)
                found[row] = guess
    return -1
