"""The scorer of `method="paper"`: each of a row's edges splits one vote among its classes."""

from dataclasses import dataclass, replace

import numpy as np

from fpig.models.scoring.effects import Effects, join_effects
from fpig.models.scoring.scorer import Block
from fpig.pairs.incidence import ScoreTables
from fpig.pairs.tokens import chain_windows
from fpig.pairs.whole_numbers import PAPER_METHOD, Runs
from fpig.table.column import Column
from fpig.table.matrix import complete_numbers


@dataclass(frozen=True)
class VoteScorer:
    """A tie goes to the larger class. With fewer than three columns, the nodes vote."""

    columns: tuple[Column, ...]
    nodes: Runs
    edges: Runs
    sizes: np.ndarray
    class_weights: np.ndarray | float = 1.0

    @classmethod
    def count(
        cls,
        columns: tuple[Column, ...],
        block: Block,
        labels: np.ndarray,
        n_labels: int,
        weights: np.ndarray | None,
    ) -> "VoteScorer":
        values = complete_numbers(columns, block.frame, PAPER_METHOD)
        nodes, edges = (Runs.count(values, width, labels, n_labels, weights) for width in (2, 3))
        return cls(columns, nodes, edges, np.bincount(labels, weights, minlength=n_labels))

    def __add__(self, other: "VoteScorer") -> "VoteScorer":
        nodes, edges = self.nodes + other.nodes, self.edges + other.edges
        return replace(self, nodes=nodes, edges=edges, sizes=self.sizes + other.sizes)

    @property
    def chain(self) -> list[str]:
        return [column.name for column in self.columns]

    def scores(self, block: Block) -> np.ndarray:
        tokens, votes = self._ballots(block)
        return ScoreTables([votes]).add_up([tokens]) + self._tie_breaks()

    def labels(self, block: Block) -> np.ndarray:
        return self.scores(block).argmax(axis=1)

    def effects(self, block: Block, label: int) -> Effects:
        tokens, votes = self._ballots(block)
        runs = chain_windows(len(self.columns), 3 if len(self.columns) > 2 else 2)
        baseline = Effects.baseline(self._tie_breaks()[label], len(block.frame))
        return join_effects([baseline, Effects.of(runs, votes[tokens, label])])

    def _ballots(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        runs = self.edges if len(self.columns) > 2 else self.nodes
        tokens = runs.find(complete_numbers(self.columns, block.frame, PAPER_METHOD))
        counts = runs.counts * self.class_weights
        votes = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
        return tokens, np.pad(votes, ((0, 1), (0, 0)))

    def _tie_breaks(self) -> np.ndarray:
        sizes = self.sizes * self.class_weights
        return 1e-4 * sizes / max(sizes.sum(), 1e-300)
