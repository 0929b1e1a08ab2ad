"""A segment's lead lists in memory, cut into blocks and runs that know their bounds."""

from typing import NamedTuple

import numpy as np

from fpig.index.layout import MISSING, RUN_ROWS, rare_columns, scaled
from fpig.index.ranges import Ranges
from fpig.index.simd import BLOCK_ROWS
from fpig.index.values import Values
from fpig.numerics.kernels import kernel


class Blocks(NamedTuple):
    """What the search kernel reads. A box holds the extremes of the rows that are really there,
    so its bound stays true for new categories and for values outside the fitted ranges.
    """

    cells: np.ndarray  # (rows, columns), exact
    points: np.ndarray  # (blocks, columns, BLOCK_ROWS), scaled
    rows: np.ndarray  # (blocks, BLOCK_ROWS): each lane's row, or -1
    twins: np.ndarray  # (blocks,): equal for blocks that only repeat one row, otherwise -1
    run_starts: np.ndarray  # (runs + 1,): each run's first block
    block_boxes: np.ndarray  # (runs, columns, 2, BLOCK_ROWS)
    run_boxes: np.ndarray  # (runs / BLOCK_ROWS, columns, 2, BLOCK_ROWS)
    rare: np.ndarray  # (rare columns, 2): the column, and where its levels begin in `level_starts`
    level_starts: np.ndarray
    level_rows: np.ndarray


def build_blocks(ranges: Ranges, values: Values, order: np.ndarray, lengths: np.ndarray) -> Blocks:
    """Lay out the lists that `layout.arrange` gave."""
    sizes = []
    for length in lengths.tolist():
        whole, rest = divmod(length, RUN_ROWS)
        sizes += [RUN_ROWS] * whole + [rest] * (rest > 0)
    run_rows = np.array(sizes)
    run_starts = np.append(0, np.cumsum(-(-run_rows // BLOCK_ROWS)))
    padding = run_starts[:-1] * BLOCK_ROWS - (np.cumsum(run_rows) - run_rows)
    rows = np.full((run_starts[-1], BLOCK_ROWS), -1, np.int32)
    rows.reshape(-1)[np.arange(len(order)) + np.repeat(padding, run_rows)] = order

    width = values.cells.shape[1]
    blocks = Blocks(
        values.cells,
        np.full((len(rows), width, BLOCK_ROWS), MISSING),
        rows,
        np.full(len(rows), -1, np.int32),
        run_starts,
        _empty_boxes(len(run_rows), width),
        _empty_boxes(-(-len(run_rows) // BLOCK_ROWS), width),
        *_level_lists(values),
    )
    _find_twins(blocks.cells.view(np.int64), rows, run_starts, blocks.twins)
    _sort_twins(rows, blocks.twins)
    _fill(scaled(ranges, values.cells), blocks)
    return blocks


def allowed_masks(blocks: Blocks, allowed: np.ndarray) -> np.ndarray:
    """Return for each block a word with a bit for each of its allowed rows."""
    bits = np.append(allowed, False)[blocks.rows]
    return np.packbits(bits, axis=1, bitorder="little").view("<u4")[:, 0].astype(np.int64)


def _empty_boxes(count: int, width: int) -> np.ndarray:
    boxes = np.full((count, width, 2, BLOCK_ROWS), MISSING)
    boxes[:, :, 1] = -MISSING
    return boxes


def _level_lists(values: Values) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the posting list of each level of the rare columns."""
    rare, lengths, rows = list[tuple[int, int]](), [np.zeros(1, np.int64)], [np.zeros(0, np.int64)]
    for at in rare_columns(values):
        rare.append((at, sum(map(len, lengths)) - 1))
        present = np.flatnonzero(~np.isnan(values.cells[:, at]))
        codes = values.cells[present, at].astype(np.int64)
        lengths.append(np.bincount(codes, minlength=len(values.levels[at])))
        rows.append(np.sort(codes << 32 | present) & 0xFFFFFFFF)
    starts = np.cumsum(np.concatenate(lengths))
    return np.array(rare, np.int64).reshape(-1, 2), starts, np.concatenate(rows).astype(np.int32)


@kernel
def _find_twins(
    bits: np.ndarray, rows: np.ndarray, run_starts: np.ndarray, twins: np.ndarray
) -> None:
    for run in range(len(run_starts) - 1):
        for block in range(run_starts[run], run_starts[run + 1]):
            lane = 1
            while lane < BLOCK_ROWS and _same(bits, rows[block, 0], rows[block, lane]):
                lane += 1
            if lane == BLOCK_ROWS:
                follows = block > run_starts[run] and twins[block - 1] >= 0
                continues = follows and _same(bits, rows[block, 0], rows[block - 1, 0])
                twins[block] = twins[block - 1] if continues else block


@kernel
def _same(bits: np.ndarray, one: int, other: int) -> bool:
    at = 0
    while other >= 0 and at < bits.shape[1] and bits[one, at] == bits[other, at]:
        at += 1
    return at == bits.shape[1]


def _sort_twins(rows: np.ndarray, twins: np.ndarray) -> None:
    """Put equal rows in insertion order, so that search can stop at the first that loses."""
    repeated = twins >= 0
    keys = twins[repeated, None].astype(np.int64) << 32 | rows[repeated]
    rows[repeated] = np.sort(keys, axis=None).reshape(-1, BLOCK_ROWS) & 0xFFFFFFFF


@kernel
def _fill(points: np.ndarray, blocks: Blocks) -> None:
    for run in range(len(blocks.run_starts) - 1):
        outer, inner = blocks.run_boxes[run // BLOCK_ROWS], blocks.block_boxes[run]
        for slot in range(blocks.run_starts[run + 1] - blocks.run_starts[run]):
            block = blocks.run_starts[run] + slot
            cells = blocks.points[block]
            for lane in range(BLOCK_ROWS):
                row = blocks.rows[block, lane]
                if row >= 0:
                    for at in range(points.shape[1]):
                        cells[at, lane] = points[row, at]
            for at in range(points.shape[1]):
                # A missing cell adds 1, which no bound exceeds, so boxes leave it out.
                low, high = MISSING, -MISSING
                for lane in range(BLOCK_ROWS):
                    cell = cells[at, lane]
                    low, high = min(low, cell), max(high, cell if cell < MISSING else high)
                inner[at, 0, slot], inner[at, 1, slot] = low, high
                outer[at, 0, run % BLOCK_ROWS] = min(outer[at, 0, run % BLOCK_ROWS], low)
                outer[at, 1, run % BLOCK_ROWS] = max(outer[at, 1, run % BLOCK_ROWS], high)
