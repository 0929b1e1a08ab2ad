"""Exhaustive Gower scans for the pair index to be measured against. Both work in float32."""

from typing import Any

import faiss
import numpy as np
import pandas as pd

from fpig.index.layout import MISSING, scaled
from fpig.index.ranges import Ranges
from fpig.index.search import hit_frame
from fpig.index.simd import BLOCK_ROWS, gower_sums_within
from fpig.index.values import QueryReader, Values
from fpig.numerics.borrowing import borrowed
from fpig.numerics.kernels import kernel
from fpig.numerics.simd import lowest_bit
from fpig.table.schema import Schema

_TILE_BYTES = 24_000


class Scan:
    """The fastest scan that we could write: the index's own vector sums, over every row.

    A batch takes the rows in tiles that stay in the first-level cache.
    """

    def __init__(self, frame: pd.DataFrame, schema: Schema) -> None:
        self.values = Values.of(schema, frame)
        self.ranges = Ranges.learn(schema, [self.values], len(frame))
        self.points = scaled(self.ranges, self.values.cells)
        padded = np.pad(
            self.points, [(0, -len(frame) % BLOCK_ROWS), (0, 0)], constant_values=MISSING
        )
        self._blocks = padded.reshape(-1, BLOCK_ROWS, padded.shape[1]).transpose(0, 2, 1).copy()
        self._ids, self._reader = frame.index.to_numpy(), QueryReader(schema)

    def encode(self, queries: pd.DataFrame) -> np.ndarray:
        values = self._reader.read(self.ranges.schema.align(queries), self.values)
        points = scaled(self.ranges, values.coded_as(self.values))
        points[points == MISSING] = -MISSING
        return points

    def nearest(self, points: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        sums = np.full((len(points), k), np.inf, np.float32)
        rows = np.zeros((len(points), k), np.int64)
        _scan(self._blocks, points, sums, rows, np.empty(BLOCK_ROWS, np.float32))
        return sums / points.shape[1], rows

    def search(self, queries: pd.DataFrame, k: int) -> pd.DataFrame:
        """Take and return frames, as `PairIndex.search` does."""
        distances, rows = self.nearest(self.encode(queries), k)
        asker, place = np.nonzero(rows >= 0)
        labels = queries.index.to_numpy()[asker]
        return hit_frame(labels, place + 1, self._ids[rows.ravel()], distances.ravel())


@kernel
def _scan(
    blocks: np.ndarray, points: np.ndarray, best: np.ndarray, rows: np.ndarray, sums: np.ndarray
) -> None:
    blocks, points, best, rows, sums = borrowed((blocks, points, best, rows, sums))
    tile = max(_TILE_BYTES // (4 * BLOCK_ROWS * blocks.shape[1]), 1)
    last, weights = best.shape[1] - 1, np.ones(blocks.shape[1], np.float32)
    for start in range(0, len(blocks), tile):
        for query in range(len(points)):
            point, kept, found = points[query], best[query], rows[query]
            for block in range(start, min(start + tile, len(blocks))):
                lanes = gower_sums_within(blocks, block, point, weights, kept[last], sums)
                while lanes:
                    lane = lowest_bit(lanes)
                    lanes &= lanes - 1
                    if sums[lane] < kept[last]:
                        at = last
                        while at and kept[at - 1] > sums[lane]:
                            kept[at], found[at] = kept[at - 1], found[at - 1]
                            at -= 1
                        kept[at], found[at] = sums[lane], block * BLOCK_ROWS + lane


def faiss_scan(scan: Scan) -> tuple[Any, np.ndarray]:
    """Return faiss's flat Gower index and the rows in its coding: 0 to 1, or a negative code."""
    ranges = scan.ranges
    unit = (scan.values.cells - ranges.low) / np.where(ranges.spans > 0, ranges.spans, 1)
    coded = np.ascontiguousarray(np.where(ranges.categorical, -1 - unit, unit), np.float32)
    index = faiss.IndexFlat(coded.shape[1], faiss.METRIC_GOWER)
    index.add(coded)
    return index, coded
