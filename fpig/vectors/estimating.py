"""Kernel steps that work on bytes: projecting a query, choosing cells and scanning them."""

from typing import Any

import numpy as np

from fpig.numerics.simd import lane_max, lane_min, lane_sum, larger, smaller, store
from fpig.vectors.cells import ADDRESS, CODED, LIVE, RANK
from fpig.vectors.packing import TERM_BYTES, VECTOR_PEAK, block_product
from fpig.vectors.selection import LARGEST, find_at_most, kth_smallest, step
from fpig.vectors.simd import SIMD_WIDTH, load, pointer, spread, store_rounded

# A projected query is followed by its squared distance from the axes' span, by the least rough
# distance to a centre, and by a bound on the error of those distances.
OUTSIDE, LEAST, ERROR = range(3)
# Rounding to bytes blurs an estimate by up to this share of the squared distance to the centre.
BLUR = np.float32(0.015)
_LARGEST_SQUARE = 1e36
_f32 = np.float32


@step
def project(plan: Any, query: Any, floats: Any, small: Any, projected: Any) -> bool:
    """Write a query on the global axes. Return False if it is not finite, or too large."""
    mean, width = pointer(plan.mean, _f32), -(-len(query) // SIMD_WIDTH) * SIMD_WIDTH
    centred = floats if plan.n_axes else projected
    store(centred, width - SIMD_WIDTH, spread(0))
    for at in range(len(query)):
        centred[at] = query[at] - mean[at]
    square = _multiply(
        pointer(plan.axes, np.uint8), 0, plan.n_axes, centred, width, small, projected
    )
    inside = spread(0)
    for at in range(0, plan.n_axes, SIMD_WIDTH):
        inside = inside + load(projected, at) * load(projected, at)
    projected[plan.depth + OUTSIDE] = max(square - lane_sum(inside), _f32(0)) if plan.n_axes else 0
    return square < _LARGEST_SQUARE


@step
def measure_cells(plan: Any, query: Any, small: Any, rough: Any) -> None:
    """Estimate the squared distance from a projected query to each centre."""
    packed, width = pointer(plan.packed_centres, np.uint8), plan.routed
    unit, total, square = _to_bytes(query, width, small)
    least, at = spread(np.inf), 0
    for cell in range(0, plan.n_cells, SIMD_WIDTH):
        products = block_product(packed, at, small, width, total)
        at += SIMD_WIDTH * width
        squares = (
            load(packed, at + TERM_BYTES) + square - products * load(packed, at) * (_f32(2) * unit)
        )
        at += 2 * TERM_BYTES
        store(rough, cell, squares)
        least = smaller(least, squares)
    query[plan.depth + LEAST] = lane_min(least)
    query[plan.depth + ERROR] = 3 * unit * np.sqrt(square + abs(lane_min(least)))


@step
def choose_cells(
    plan: Any, query: Any, rough: Any, table: Any, k: int, probes: Any, squares: Any
) -> tuple[int, Any]:
    """List the cells to probe. Return their number, and the squared distance to the nearest.

    Rough distances rule out most cells, and exact ones decide among the rest. More cells are
    taken until they offer k rows.
    """
    least, error = max(query[plan.depth + LEAST], 0), query[plan.depth + ERROR]
    centres, fewest = pointer(plan.centres, _f32), plan.n_probe
    while True:
        limit = _reach(plan, least + error, rough, plan.n_cells, fewest) + error
        count = find_at_most(rough, 0, plan.n_cells, min(limit, LARGEST), probes, 0)
        nearest = LARGEST
        for probe in range(count):
            sums = spread(0)
            for at in range(0, plan.routed, SIMD_WIDTH):
                difference = load(query, at) - load(centres, probes[probe] * plan.routed + at)
                sums = sums + difference * difference
            squares[probe] = lane_sum(sums)
            nearest = min(nearest, squares[probe])
        store(squares, count, spread(np.inf))
        limit = _reach(plan, nearest, squares, count, fewest)
        kept = offered = 0
        for probe in range(count):
            probes[kept] = probes[probe]
            is_near = squares[probe] <= limit
            offered += is_near * min(table[probes[probe], LIVE], plan.shortlist or k)
            kept += is_near
        if offered >= k or fewest == plan.n_cells:
            return kept, nearest
        fewest = min(max(fewest, kept) * 5 // 4 + 1, plan.n_cells)


@step
def _reach(plan: Any, nearest: float, squares: Any, count: int, fewest: int) -> float:
    """Return the squared distance within which cells are probed."""
    # One scale for all queries probes best, unless a query's surroundings are far from typical.
    limit = nearest + plan.gap * min(max(plan.typical, 0.5 * nearest), 4 * nearest)
    return max(limit, kth_smallest(squares, 0, count, fewest, 0)) if fewest > 1 else limit


@step
def estimate(
    plan: Any, query: Any, cell: Any, floats: Any, small: Any, scores: Any, start: int, minima: Any
) -> None:
    """Write a cell's estimated squared distances from `scores[start]`, and lower `minima`."""
    data, rank, depth = pointer(cell[ADDRESS], np.uint8), cell[RANK], plan.depth
    for at in range(0, depth, SIMD_WIDTH):
        store(floats, at, load(query, at) - load(data, 4 * at))
    base = query[depth + OUTSIDE] + _multiply(data, 4 * depth, rank, floats, depth, small, floats)
    unit, total, inside = _to_bytes(floats, rank, small)
    outside = np.sqrt(max(base - inside, _f32(0)))
    base -= BLUR * base
    at = 4 * depth + rank * (depth + 4)
    lane = start % len(minima)
    for row in range(start, start + cell[CODED], SIMD_WIDTH):
        products = block_product(data, at, small, rank, total)
        at += SIMD_WIDTH * rank
        squares = load(data, at + TERM_BYTES) + base - load(data, at + 2 * TERM_BYTES) * outside
        squares = squares - products * (load(data, at) * (_f32(2) * unit))
        at += 3 * TERM_BYTES
        store(scores, row, squares)
        store(minima, lane, smaller(load(minima, lane), squares))
        lane = lane + SIMD_WIDTH if lane + SIMD_WIDTH < len(minima) else 0


@step
def _to_bytes(values: Any, size: int, small: Any) -> tuple[Any, Any, Any]:
    """Round `values[:size]` to bytes. Return their unit, their sum and the squared norm."""
    peaks, squares, totals = spread(1e-34), spread(0), spread(0)
    for at in range(0, size, SIMD_WIDTH):
        part = load(values, at) * load(values, at)
        peaks, squares = larger(peaks, part), squares + part
    peak = np.sqrt(lane_max(peaks))
    for at in range(0, size, SIMD_WIDTH):
        totals = totals + store_rounded(small, at, load(values, at) * (_f32(VECTOR_PEAK) / peak))
    return peak * _f32(1 / VECTOR_PEAK), np.int32(lane_sum(totals)), lane_sum(squares)


@step
def _multiply(
    packed: Any, at: int, size: int, values: Any, depth: int, small: Any, out: Any
) -> Any:
    """Put a packed matrix times `values` in `out[:size]`. Return the values' squared norm."""
    unit, total, square = _to_bytes(values, depth, small)
    for row in range(0, size, SIMD_WIDTH):
        products = block_product(packed, at, small, depth, total)
        store(out, row, products * load(packed, at + SIMD_WIDTH * depth) * unit)
        at += SIMD_WIDTH * depth + TERM_BYTES
    return square
