"""The pass over all rows: bin, score and count them, a block at a time, on all threads."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add

import numpy as np
import pandas as pd

from fpig.models.scoring.scorer import Block, Scorer
from fpig.numerics.threads import map_ranges
from fpig.pairs.binning import Binning
from fpig.pairs.counts import GraphCounter, GraphCounts
from fpig.pairs.grid import regroup
from fpig.table.frames import Table
from fpig.table.schema import Schema

_BLOCK_CELLS = 2**20
_LEAST_BLOCK_ROWS = 512
_ROUNDING = 1e-5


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

    def align(self, X: Table) -> pd.DataFrame:
        return self.schema.align(X, self.needed)

    def labels(self, X: Table) -> np.ndarray:
        return self.map(X, self.scorer.labels)

    def could_label(self, X: Table, labels: np.ndarray) -> bool:
        """Say whether each row's label scores best, as far as another machine's rounding allows."""
        for rows, block in blocks(self.align(X), self.binning, 0, len(labels)):
            scores, own = self.scorer.scores(block), labels[rows]
            if own.max() >= self.n_labels:
                return False
            best = scores.max(axis=1)
            if (best - scores[np.arange(len(own)), own] > _ROUNDING * (1 + np.abs(best))).any():
                return False
        return True

    def map(self, X: Table, work: Callable[[Block], np.ndarray]) -> np.ndarray:
        """Return the results of `work` on each block of X, joined."""
        frame = self.align(X)

        def run(start: int, stop: int) -> list[np.ndarray]:
            return [work(block) for _, block in blocks(frame, self.binning, start, stop)]

        shares = map_ranges(run, len(frame), _block_rows(self.binning) // 4)
        return np.concatenate([part for share in shares for part in share])

    def label_and_count(
        self, X: Table, known: np.ndarray | None = None
    ) -> tuple[np.ndarray, GraphCounts]:
        """Return the rows' labels, or the `known` ones, and the graph's counts for those."""
        frame = self.align(X)
        labels = np.empty(len(frame), dtype=np.int32) if known is None else known

        def run(start: int, stop: int) -> GraphCounts:
            counter = GraphCounter(len(self.binning.columns), self.n_labels)
            for rows, block in blocks(frame, self.binning, start, stop):
                if known is None:
                    labels[rows] = self.scorer.labels(block)
                counter.add(regroup(block.bins, self.binning.coarse), labels[rows])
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
