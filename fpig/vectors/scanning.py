"""The search kernel: project, choose cells, estimate distances in each, and re-rank exactly."""

from typing import Any

import numpy as np
from numba import carray

from fpig.numerics.borrowing import borrowed, keep_until_here
from fpig.numerics.kernels import kernel
from fpig.numerics.simd import lane_sum, store
from fpig.vectors.cells import ADDRESS, CODED, FRESH, LIVE, SLOTS, TABLE_COLUMNS
from fpig.vectors.estimating import BLUR, LEAST, choose_cells, estimate, measure_cells, project
from fpig.vectors.selection import LARGEST, find_at_most, kth_smallest, sort_smallest, step
from fpig.vectors.simd import SIMD_WIDTH, load, load_values, pointer, prefetch, spread

# The index travels as one record, since each array passed to numba costs a third of a microsecond.
PLAN_FIELDS = {
    **dict.fromkeys(["rows", "ids", "table", "mean", "axes", "packed_centres", "centres"], np.intp),
    **dict.fromkeys(["n_rows", "n_cells", "n_axes", "depth", "routed"], np.intp),
    **dict.fromkeys(["level", "n_probe", "shortlist"], np.intp),
    **dict.fromkeys(["typical", "gap", "margin"], np.float64),
    **dict.fromkeys(["has_bytes", "has_text_ids", "is_cosine"], np.bool_),
}
PLAN = np.dtype(list(PLAN_FIELDS.items()), align=True)

_ROUGHLY = 1 << 14  # Bit patterns of a float32: 0.2%.
_AHEAD_BYTES = 4_096
_LOW = 0xFFFFFFFF
_f32 = np.float32


@kernel
def search(
    plans: np.ndarray, queries: np.ndarray, distances: np.ndarray, ids: np.ndarray
) -> tuple[int, int, int, int]:
    """Fill in each query's neighbours; for text ids, their slots.

    Return the queries answered (none if one is not finite), the cells probed, the rows scanned
    and the rows re-ranked.
    """
    plan, (n_queries, k) = plans[0], ids.shape
    table = carray(pointer(plan.table, np.int64), (plan.n_cells, TABLE_COLUMNS))
    names = pointer(plan.ids, np.int64)
    level = max(k, plan.level)
    cell_room, row_room = (
        plan.n_cells + 4 * SIMD_WIDTH,
        plan.n_rows + SIMD_WIDTH * (plan.n_cells + 8),
    )

    projected = np.empty((n_queries, plan.depth + SIMD_WIDTH), _f32)
    rough = np.empty((n_queries, cell_room), _f32)
    floats = np.empty(max(queries.shape[1] + SIMD_WIDTH, cell_room), _f32)
    small = np.empty(len(floats), np.int8)
    minima = np.empty((4 * level + SIMD_WIDTH) // SIMD_WIDTH * SIMD_WIDTH, _f32)
    scores = np.empty(row_room, _f32)
    whole = np.empty(2 * cell_room + n_queries + 48 + row_room, np.int64)
    owned = projected, rough, floats, small, minima, scores, whole
    projected, rough, floats, small, minima, scores, whole = borrowed(owned)
    queries = borrowed(queries)
    probes, starts = whole[:cell_room], whole[cell_room : 2 * cell_room]
    order, keys = whole[2 * cell_room : -row_room], whole[-row_room:]

    for at in range(n_queries):
        _fetch(queries, min(at + 1, n_queries - 1))
        if not project(plan, queries[at], floats, small, projected[at]):
            return 0, 0, 0, 0
        measure_cells(plan, projected[at], small, rough[at])
        find_at_most(rough[at], 0, plan.n_cells, projected[at, plan.depth + LEAST], probes, 0)
        order[at] = probes[0] << 32 | at
    # Queries in one cell read much the same memory, so they go together.
    sort_smallest(order, n_queries, n_queries)

    probed = scanned = reranked = 0
    for turn in range(n_queries):
        at = order[turn] & _LOW
        query = projected[at]
        _fetch(queries, at)
        n_probes, nearest = choose_cells(plan, query, rough[at], table, k, probes, floats)
        for lane in range(0, len(minima), SIMD_WIDTH):
            store(minima, lane, spread(np.inf))
        starts[0] = 0
        for probe in range(n_probes):
            cell = table[probes[probe]]
            estimate(plan, query, cell, floats, small, scores, starts[probe], minima)
            starts[probe + 1] = starts[probe] + cell[CODED]
            scanned += cell[LIVE]
        probed += n_probes

        # Each minimum is another row's score, so `level` rows lie within this.
        expected = kth_smallest(minima, 0, len(minima), level, _ROUGHLY)
        for _ in range(2):
            limit = min(expected + plan.margin * expected + BLUR * nearest, LARGEST)
            count = _shortlist(plan, scores, limit, table, probes[:n_probes], starts, keys)
            if plan.has_bytes:
                _measure(queries[at], pointer(plan.rows, np.uint8), 1, keys, count)
            else:
                _measure(queries[at], pointer(plan.rows, _f32), 4, keys, count)
            sort_smallest(keys, count, k)
            reranked += count
            # Estimates that prove far too low have crowded out better rows, so look again.
            expected = np.int32(keys[k - 1] >> 32).view(_f32)
            if expected <= 2.5 * limit or plan.shortlist:
                break
        for rank in range(k):
            square, slot = np.int32(keys[rank] >> 32).view(_f32), keys[rank] & _LOW
            distances[at, rank] = square / 2 if plan.is_cosine else np.sqrt(square)
            ids[at, rank] = slot if plan.has_text_ids else names[slot]
    keep_until_here(owned)
    return n_queries, probed, scanned, reranked


@step
def _fetch(queries: np.ndarray, at: int) -> None:
    if len(queries) > 1:
        for column in range(0, queries.shape[1], SIMD_WIDTH):
            prefetch(queries, at * queries.shape[1] + column)


@step
def _shortlist(
    plan: Any, scores: Any, limit: float, table: Any, probes: Any, starts: Any, keys: Any
) -> int:
    """List the slots to re-rank, and return their number."""
    count = 0
    for probe in range(len(probes)):
        cell, start, stop = table[probes[probe]], starts[probe], starts[probe + 1]
        if plan.shortlist:
            limit = kth_smallest(scores, start, stop, plan.shortlist, 0)
        first, count = count, find_at_most(scores, start, stop, limit, keys, count)
        members = pointer(cell[ADDRESS] + cell[SLOTS], np.int32)
        for at in range(first, count):
            keys[at] = members[keys[at] - start]
        for at in range(cell[CODED], cell[CODED] + cell[FRESH]):
            keys[count] = members[at]
            count += 1
    return count


@step
def _measure(query: np.ndarray, rows: Any, item_bytes: int, keys: np.ndarray, count: int) -> None:
    """Put each row's exact squared distance above its slot in `keys`, so that they sort by both."""
    width = len(query)
    ahead = 1 + _AHEAD_BYTES // max(width * item_bytes, 256)
    for at in range(min(ahead, count)):
        for column in range(0, width, 64 // item_bytes):
            prefetch(rows, keys[at] * width + column)
    wide = width - width % (4 * SIMD_WIDTH)
    for at in range(count):
        start, later = keys[at] * width, keys[min(at + ahead, count - 1)] * width
        sums, other_sums = spread(0), spread(0)
        for first in range(0, wide, 4 * SIMD_WIDTH):
            for block in range(4):
                column = first + block * SIMD_WIDTH
                if item_bytes > 1 or block == 0:
                    prefetch(rows, later + column)
                difference = load(query, column) - load_values(rows, start + column)
                sums, other_sums = other_sums, sums + difference * difference
        for column in range(wide, width - SIMD_WIDTH + 1, SIMD_WIDTH):
            prefetch(rows, later + column)
            difference = load(query, column) - load_values(rows, start + column)
            sums = sums + difference * difference
        prefetch(rows, later + width - 1)
        square = lane_sum(sums + other_sums)
        for column in range(width - width % SIMD_WIDTH, width):
            rest = query[column] - _f32(rows[start + column])
            square += rest * rest
        keys[at] |= np.int64(_f32(square).view(np.int32)) << 32
