"""The exact k nearest rows by Gower distance, found by walking lists of similar rows.

A query first scores the rows that share one of its rare levels. It then visits the runs of the
lead pair's lists in order of their lower bound, until that exceeds its k-th best distance. Float32
sums pass over the rows that cannot win; the others are scored in float64. Queries for which the
bounds prune little finish together in one scan, so that each run is fetched from memory once.
"""

from typing import NamedTuple

import numpy as np

from fpig.index.blocks import Blocks
from fpig.index.layout import MISSING, RUN_ROWS, scaled
from fpig.index.ranges import Ranges
from fpig.index.simd import BLOCK_ROWS, gower_sums_within
from fpig.numerics.borrowing import borrowed
from fpig.numerics.kernels import kernel
from fpig.numerics.simd import lowest_bit
from fpig.numerics.threads import map_ranges
from fpig.numerics.top_k import sift_down, sort_heaps

_BATCH = 128
_CACHED_BYTES = 24_000
_ORDERED_RUNS = 16
_ROUNDING = 2.0**-22

# Inlined, the steps show LLVM that their arrays are borrowed.
_step = kernel(forceinline=True)


class Scope(NamedTuple):
    """The rows of a segment that may be returned, and the number of its first row in the index."""

    allowed: np.ndarray
    masks: np.ndarray
    first: int


class Weights(NamedTuple):
    """How much each column counts, at most 1: exactly, in float32, and in all."""

    exact: np.ndarray
    rough: np.ndarray
    total: float


class _Batch(NamedTuple):
    """Some queries with their best rows so far, and room to work in."""

    cells: np.ndarray
    points: np.ndarray
    weights: Weights
    distances: np.ndarray
    rows: np.ndarray
    slacks: np.ndarray  # Negative once a query has finished.
    run_bounds: np.ndarray  # NaN, which fails every comparison, once a run is visited.
    sums: np.ndarray
    waiting: np.ndarray
    pruning: np.ndarray


class _Query(NamedTuple):
    cells: np.ndarray
    point: np.ndarray
    weights: Weights
    slack: float
    distances: np.ndarray  # With `rows`, a heap whose root is the worst of the best so far.
    rows: np.ndarray


class Nearest:
    """The best rows so far for each query. Offer it each segment, then call `finish`."""

    def __init__(self, ranges: Ranges, weights: np.ndarray, queries: int, k: int) -> None:
        self._weights = Weights(weights, weights.astype(np.float32), float(weights.sum()))
        self._ranges = ranges
        self._distances = np.full((queries, k), np.inf)
        self._rows = np.full((queries, k), -1)

    def search(self, blocks: Blocks, scope: Scope, cells: np.ndarray) -> None:
        """Search one segment, for queries given in its own category codes."""
        points, ranges = scaled(self._ranges, cells), self._ranges

        def work(start: int, stop: int) -> None:
            for first in range(start, stop, _BATCH):
                some = slice(first, min(first + _BATCH, stop))
                count, runs = some.stop - first, len(blocks.run_boxes) * BLOCK_ROWS
                batch = _Batch(
                    cells[some],
                    points[some],
                    self._weights,
                    self._distances[some],
                    self._rows[some],
                    np.empty(count),
                    np.empty((count, runs), np.float32),
                    np.empty((count + 1, BLOCK_ROWS), np.float32),
                    np.empty(max(count, runs), np.int64),
                    np.ones(count, bool),
                )
                _search(blocks, scope, ranges.spans, ranges.categorical, batch)

        map_ranges(work, len(cells), least=_BATCH)

    def finish(self) -> tuple[np.ndarray, np.ndarray]:
        """Return distances and rows shaped (queries, k), nearest first; row -1 fills the rest."""
        sort_heaps(self._distances, self._rows)
        return self._distances, self._rows


@kernel
def _search(
    blocks: Blocks, scope: Scope, spans: np.ndarray, categorical: np.ndarray, batch: _Batch
) -> None:
    blocks, scope, spans, batch = borrowed((blocks, scope, spans, batch))
    unfinished = False
    for at in range(len(batch.cells)):
        batch.slacks[at] = _prepare(batch.points[at], categorical)
        _score_rare_levels(blocks, scope, spans, _query(batch, at))
        if _visit_nearest_runs(blocks, scope, spans, batch, at):
            batch.slacks[at] = -1
        else:
            unfinished = True
    if unfinished:
        _scan_other_runs(blocks, scope, spans, batch)


@kernel(inline="always")
def _query(batch: _Batch, at: int) -> _Query:
    return _Query(
        batch.cells[at],
        batch.points[at],
        batch.weights,
        batch.slacks[at],
        batch.distances[at],
        batch.rows[at],
    )


@_step
def _visit_nearest_runs(
    blocks: Blocks, scope: Scope, spans: np.ndarray, batch: _Batch, at: int
) -> bool:
    """Visit runs in order of their bounds while that pays, and say whether none is left."""
    query, bounds, sums = _query(batch, at), batch.run_bounds[at], batch.sums[at]
    for box in range(len(blocks.run_boxes)):
        gower_sums_within(
            blocks.run_boxes,
            box,
            query.point,
            query.weights.rough,
            MISSING,
            bounds[box * BLOCK_ROWS :],
        )
    left = runs = len(blocks.run_starts) - 1
    for run in range(runs):
        batch.waiting[run] = run
    for visited in range(_ORDERED_RUNS):
        left, run = _keep_within(batch.waiting, left, bounds, _limit(query))
        if not left or (visited and 2 * left > runs):
            break
        bounds[run] = np.nan
        waiting = _near_blocks(blocks, query, run, sums)
        # While there is no limit yet, the nearest block gives a tight one.
        nearest = 1 << _least(sums, waiting) if query.rows[0] < 0 else 0
        for some in (nearest, waiting & ~nearest):
            _visit(blocks, scope, spans, query, blocks.run_starts[run], some, sums, batch.sums[-1])
    return not left


@_step
def _scan_other_runs(blocks: Blocks, scope: Scope, spans: np.ndarray, batch: _Batch) -> None:
    step = min(max(_CACHED_BYTES // blocks.points.strides[0], 1), BLOCK_ROWS)
    for run in range(len(blocks.run_starts) - 1):
        first, wanted, every = blocks.run_starts[run], 0, _every_block(blocks, run)
        for at in range(len(batch.cells)):
            query = _query(batch, at)
            batch.waiting[at] = 0
            if query.slack >= 0 and batch.run_bounds[at, run] <= _limit(query):
                batch.waiting[at] = every
                # Boxes that have stopped ruling blocks out are tried only now and then.
                if batch.pruning[at] or run % 8 == 0:
                    batch.waiting[at] = _near_blocks(blocks, query, run, batch.sums[at])
                    batch.pruning[at] = batch.waiting[at] != every
                if not batch.pruning[at]:
                    batch.sums[at] = 0
                wanted |= batch.waiting[at]
        while wanted:
            cached = ((1 << step) - 1) << lowest_bit(wanted)
            wanted &= ~cached
            for at in range(len(batch.cells)):
                some = batch.waiting[at] & cached
                if some:
                    query = _query(batch, at)
                    _visit(blocks, scope, spans, query, first, some, batch.sums[at], batch.sums[-1])


@kernel(inline="always")
def _near_blocks(blocks: Blocks, query: _Query, run: int, bounds: np.ndarray) -> int:
    """Return a bit for each block of a run that could hold a winner."""
    near = gower_sums_within(
        blocks.block_boxes, run, query.point, query.weights.rough, _limit(query), bounds
    )
    return near & _every_block(blocks, run)


@kernel(inline="always")
def _every_block(blocks: Blocks, run: int) -> int:
    return (1 << (blocks.run_starts[run + 1] - blocks.run_starts[run])) - 1


@_step
def _prepare(point: np.ndarray, categorical: np.ndarray) -> float:
    """Set the query's gaps far from the rows' gaps; return how far rounding can shift its sums."""
    slack = 1e-30
    for at in range(len(point)):
        if point[at] == MISSING:
            point[at] = -MISSING / 2
        elif not categorical[at]:
            slack += _ROUNDING * abs(point[at])
    return slack


@kernel(inline="always")
def _limit(query: _Query) -> np.float32:
    """Return the float32 sum above which a row is surely farther than the k-th best."""
    width = len(query.point)
    return np.float32(
        query.distances[0] * query.weights.total * (1 + (width + 4) * _ROUNDING) + query.slack
    )


@_step
def _keep_within(runs: np.ndarray, count: int, bound: np.ndarray, limit: float) -> tuple[int, int]:
    """Move the runs within the limit to the front; return their number and the nearest."""
    kept = 0
    for at in range(count):
        runs[kept] = runs[at]
        kept += bound[runs[at]] <= limit
    nearest = runs[0]
    for at in range(kept):
        if bound[runs[at]] < bound[nearest]:
            nearest = runs[at]
    return kept, nearest


@_step
def _score_rare_levels(blocks: Blocks, scope: Scope, spans: np.ndarray, query: _Query) -> None:
    """Score the rows that share a rare level. All others differ in it, which lifts every bound."""
    for rare in range(len(blocks.rare)):
        column = blocks.rare[rare, 0]
        if np.isnan(query.cells[column]):
            continue
        level = blocks.rare[rare, 1] + int(query.cells[column])
        start, stop = blocks.level_starts[level], blocks.level_starts[level + 1]
        if stop - start <= 2 * RUN_ROWS:
            for at in range(start, stop):
                if scope.allowed[blocks.level_rows[at]]:
                    _offer(blocks, scope, spans, query, blocks.level_rows[at])
            query.point[column] = -MISSING / 2


@_step
def _visit(
    blocks: Blocks,
    scope: Scope,
    spans: np.ndarray,
    query: _Query,
    first: int,
    waiting: int,
    bounds: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Search the blocks from `first` on that have a bit in `waiting`."""
    limit, lost_twin = _limit(query), -2
    while waiting:
        block = first + lowest_bit(waiting)
        waiting &= waiting - 1
        if bounds[block - first] > limit or not scope.masks[block]:
            continue
        if blocks.twins[block] == lost_twin:
            continue
        near = gower_sums_within(
            blocks.points, block, query.point, query.weights.rough, limit, sums
        )
        mask = near & scope.masks[block]
        while mask:
            lane = _least(sums, mask)
            mask &= ~(1 << lane)
            if sums[lane] > limit:
                break
            if _offer(blocks, scope, spans, query, blocks.rows[block, lane]):
                limit = _limit(query)
            elif blocks.twins[block] >= 0:
                lost_twin = blocks.twins[block]
                break


@kernel(inline="always")
def _least(sums: np.ndarray, mask: int) -> int:
    least = lowest_bit(mask)
    while mask:
        lane = lowest_bit(mask)
        mask &= mask - 1
        least = lane if sums[lane] < sums[least] else least
    return least


@_step
def _offer(blocks: Blocks, scope: Scope, spans: np.ndarray, query: _Query, row: int) -> bool:
    """Score a row exactly, and say whether it joined the best."""
    cells = blocks.cells[row]
    for rare in range(len(blocks.rare)):
        column = blocks.rare[rare, 0]
        if query.point[column] < 0 and cells[column] == query.cells[column]:
            return False  # It was scored from that level's list.
    total = 0.0
    for at in range(len(spans)):
        gap = abs(cells[at] - query.cells[at]) / spans[at]
        gap = gap if gap < 1 else 1.0
        total += 0.0 if cells[at] == query.cells[at] else gap * query.weights.exact[at]
    distance, row = total / query.weights.total, scope.first + row
    distances, rows = query.distances, query.rows
    if (distance, row) > (distances[0], rows[0]):
        return False
    sift_down(distances, rows, 0, distance, row)
    return True
