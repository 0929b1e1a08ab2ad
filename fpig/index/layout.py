"""The order in which search walks a segment's rows.

It is a k-d tree on the values themselves, since the graph's nodes are too coarse to rule out many
rows. The root parts the rows into lists by the two columns that vary most, the lead pair. Each list
is halved until similar rows lie together, in runs of 1,024 and within those in blocks of 32. The
order decides only how much a search can skip, never what it finds.
"""

import numpy as np

from fpig.index.ranges import Ranges
from fpig.index.simd import BLOCK_ROWS
from fpig.index.values import Values
from fpig.numerics.kernels import kernel
from fpig.pairs.bins import cut_numbers

RUN_ROWS = BLOCK_ROWS * BLOCK_ROWS
MISSING = np.float32(1e30)
# Numbers are clipped this many ranges from the median, which bounds float32's rounding.
REACH = 64.0
_LIST_ROWS = 512
_SAMPLE_ROWS = 2048
_SAMPLE_PAIRS = 24


def scaled(ranges: Ranges, cells: np.ndarray) -> np.ndarray:
    """Return float32 cells whose differences, capped at 1, never exceed Gower's but by rounding."""
    out = np.empty(cells.shape, np.float32)
    _scale(np.ascontiguousarray(cells), ranges.centre, ranges.spans, ranges.categorical, out)
    return out


@kernel
def _scale(
    cells: np.ndarray, centre: np.ndarray, spans: np.ndarray, coded: np.ndarray, out: np.ndarray
) -> None:
    for row in range(len(cells)):
        for at in range(len(centre)):
            cell = cells[row, at]
            if np.isnan(cell):
                cell = MISSING
            elif not coded[at]:
                half = cell / 2 - centre[at] / 2  # Halves cannot overflow.
                cell = 0.0 if half == 0 else min(max(half / spans[at] * 2, -REACH), REACH)
            out[row, at] = cell


def rare_columns(values: Values) -> list[int]:
    """Return the categorical columns, such as a serial number, whose levels have few rows each."""
    rare = []
    for at, levels in values.levels.items():
        if len(levels) >= 256:
            counts = np.bincount(values.per_level(at, list(levels.values()), -1) + 1)[1:]
            if counts @ counts <= counts.sum() * min(RUN_ROWS, len(values.cells) / 128):
                rare.append(at)
    return rare


def arrange(ranges: Ranges, values: Values) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows, list after list, and the length of each list."""
    points = scaled(ranges, values.cells)
    # Search reads a rare level's own list, so the order need not keep such rows together.
    points[:, rare_columns(values)] = 0
    lists = _lead_lists(points, ranges.categorical)
    order, lengths = np.argsort(lists, kind="stable").astype(np.int32), np.bincount(lists)
    lengths = lengths[lengths > 0]
    _order_lists(points, order, lengths, np.empty(len(order), np.float32))
    return order, lengths.astype(np.int32)


def _lead_lists(points: np.ndarray, categorical: np.ndarray) -> np.ndarray:
    """Number each row's list."""
    lists, most = np.zeros(len(points), np.uint16), int(np.sqrt(len(points) / _LIST_ROWS))
    if most < 2:
        return lists
    sample = points[np.random.default_rng(0).integers(len(points), size=_SAMPLE_ROWS)]
    spread = np.minimum(np.abs(np.diff(sample, axis=0)), 1).mean(axis=0)
    for at in np.argsort(-spread, kind="stable")[:2]:
        present = np.append(sample[sample[:, at] < MISSING, at], 0).astype(np.float64)
        edges = np.append(cut_numbers(present, min(most, 32 if categorical[at] else 8)), MISSING)
        lists *= len(edges) + 1
        lists += np.searchsorted(edges.astype(np.float32), points[:, at], "right").astype(np.uint16)
    return lists


@kernel
def _order_lists(
    points: np.ndarray, order: np.ndarray, lengths: np.ndarray, keys: np.ndarray
) -> None:
    """Halve each list along its most varied column, again and again, down to blocks."""
    spread = np.empty(points.shape[1], np.float32)
    waiting = np.empty((RUN_ROWS + 2 * BLOCK_ROWS, 2), np.int64)
    end = 0
    for length in lengths:
        waiting[0, 0], waiting[0, 1] = end, end + length
        end += length
        depth = 1
        while depth:
            depth -= 1
            start, stop = waiting[depth, 0], waiting[depth, 1]
            if stop - start <= BLOCK_ROWS:
                continue
            column = _most_varied(points, order[start:stop], spread)
            if column < 0:
                continue
            for at in range(start, stop):
                keys[at] = points[order[at], column]
            cut = start + _split(keys[start:stop], order[start:stop])
            waiting[depth, 1] = cut
            waiting[depth + 1, 0], waiting[depth + 1, 1] = cut, stop
            depth += 2


@kernel
def _most_varied(points: np.ndarray, rows: np.ndarray, spread: np.ndarray) -> int:
    """Return the column in which the rows differ most, or -1 if they are all alike."""
    for pairs in (_SAMPLE_PAIRS, len(rows)):
        spread[:] = 0
        for pair in range(pairs):
            one = pair * len(rows) // pairs
            other = (one + 1 + len(rows) // 2) % len(rows) if pairs < len(rows) else 0
            first, second = points[rows[one]], points[rows[other]]
            for at in range(len(spread)):
                spread[at] += min(abs(first[at] - second[at]), np.float32(1))
        best = 0
        for at in range(len(spread)):
            if spread[at] > spread[best]:
                best = at
        if spread[best] > 0:
            return best
    return -1


@kernel
def _split(keys: np.ndarray, rows: np.ndarray) -> int:
    """Move the lower keys to the front and return their number: whole runs, or whole blocks."""
    size = len(keys)
    unit = RUN_ROWS if size > RUN_ROWS else BLOCK_ROWS
    last = (size - 1) // unit
    middle = min(max((size + unit) // (2 * unit), 1), last) * unit
    _select(keys, rows, middle)
    below = through = 0
    median = keys[middle]
    for at in range(size):
        below += keys[at] < median
        through += keys[at] <= median
    # Cut where the key changes, if possible, so that equal keys stay together.
    nearer = below if through == size or 0 < below >= 2 * middle - through else through
    cut = min(max((nearer + unit // 2) // unit, 1), last) * unit
    if cut != middle:
        _select(keys, rows, cut)
    return cut


@kernel
def _select(keys: np.ndarray, rows: np.ndarray, nth: int) -> None:
    """Quickselect: no key before `nth` is above it, and none after it below."""
    low, high = 0, len(keys) - 1
    seed = nth
    while low < high:
        seed = (seed * 1103515245 + 12345) & 0x7FFFFFFF
        pivot = keys[low + (seed * (high - low + 1) >> 31)]
        left, right = low, high
        while left <= right:
            while keys[left] < pivot:
                left += 1
            while pivot < keys[right]:
                right -= 1
            if left <= right:
                keys[left], keys[right] = keys[right], keys[left]
                rows[left], rows[right] = rows[right], rows[left]
                left += 1
                right -= 1
        if right < nth:
            low = left
        if nth < left:
            high = right
