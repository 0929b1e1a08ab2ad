"""The pass over all rows: bin, score and count them, a block at a time, on all threads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from fpig.graph.counts import GraphCounter, GraphCounts
from fpig.models.scoring.scorer import Block, Scorer
from fpig.numerics.threads import map_ranges
from fpig.table.binning import Binning
from fpig.table.finding import regroup
from fpig.table.schema import Schema

_BLOCK_CELLS = 2**20
_LEAST_BLOCK_ROWS = 512
_COUNT_ROWS = 8192


@dataclass(frozen=True)
class Labeller:
    """All that it takes to label rows and count their paths. This is what a worker is sent."""

    schema: Schema
    binning: Binning
    scorer: Scorer
    n_labels: int

    @cached_property
    def needed(self) -> list[str]:
        """The columns that are read. One that was constant at fit, as a rule, is not."""
        names = {*self.binning.names, *self.scorer.chain}
        return [column.name for column in self.schema.used if column.name in names]

    def align(self, X: Any) -> pd.DataFrame:
        return self.schema.align(X, self.needed)

    def labels(self, X: Any) -> np.ndarray:
        return self.map(X, self.scorer.labels)

    def map(self, X: Any, work: Callable[[Block], np.ndarray]) -> np.ndarray:
        """Return the results of `work` on each block of X, joined."""
        frame = self.align(X)

        def run(start: int, stop: int) -> list[np.ndarray]:
            return [work(block) for _, block in blocks(frame, self.binning, start, stop)]

        shares = map_ranges(run, len(frame), _block_rows(self.binning) // 4)
        return np.concatenate([part for share in shares for part in share])

    def label_and_count(
        self, X: Any, known: np.ndarray | None = None
    ) -> tuple[np.ndarray, GraphCounts]:
        """Return the rows' labels, or the `known` ones, and the graph's counts for those."""
        frame = self.align(X)
        labels = np.empty(len(frame), dtype=np.int32) if known is None else known

        def run(start: int, stop: int) -> GraphCounts:
            counter = GraphCounter(len(self.binning.columns), self.n_labels)
            for rows, block in blocks(frame, self.binning, start, stop):
                if known is None:
                    labels[rows] = self.scorer.labels(block)
                for at in range(0, len(block.frame), _COUNT_ROWS):
                    tile = slice(at, at + _COUNT_ROWS)
                    counter.add(
                        regroup(block.bins[:, tile], self.binning.coarse), labels[rows][tile]
                    )
            return counter.counts()

        return labels, reduce(add, map_ranges(run, len(frame), _block_rows(self.binning) // 4))


def blocks(
    frame: pd.DataFrame, binning: Binning, start: int, stop: int
) -> Iterator[tuple[slice, Block]]:
    """Cut some rows of an aligned frame into blocks of bounded size."""
    step = _block_rows(binning)
    for at in range(start, stop, step):
        rows = slice(at, min(at + step, stop))
        yield rows, Block(frame if rows == slice(0, len(frame)) else frame.iloc[rows], binning)


def _block_rows(binning: Binning) -> int:
    return min(max(_BLOCK_CELLS // len(binning.columns), _LEAST_BLOCK_ROWS), 2**17)
