"""The classifier's scorer: the counted tables, those of single values, and the boosted ones."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fpig.models.scoring.blend import Blend
from fpig.models.scoring.boosted import BoostedTables
from fpig.models.scoring.effects import Decomposition, Effects, join_effects
from fpig.models.scoring.scorer import Block
from fpig.models.scoring.tables import TableScorer
from fpig.models.scoring.values import ValueTable
from fpig.numerics.softmax import best_labels
from fpig.numerics.threads import serial_blas
from fpig.pairs.binning import Binning
from fpig.pairs.tokens import Tables


@dataclass(frozen=True)
class ClassScorer:
    """It stores counts and not their terms: with many classes, nearly all counts are 0."""

    binning: Binning
    blend: Blend
    counts: Tables
    values: tuple[ValueTable, ...]
    boosted: BoostedTables | None

    @property
    def chain(self) -> list[str]:
        return self.binning.names

    def scores(self, block: Block) -> np.ndarray:
        scores = self._counted.scores(block)
        for table in self.values:
            scores += table.terms[table.positions(block.frame)]
        if self.boosted:
            self.boosted.add_to(scores, block.bins)
        return scores

    def labels(self, block: Block) -> np.ndarray:
        return best_labels(self.scores(block))

    def effects(self, block: Block, label: int) -> Effects:
        parts = [self._counted.effects(block, label)]
        for table in self.values:
            terms = table.terms[table.positions(block.frame), label]
            parts.append(Effects.of([[self.chain.index(table.column.name)]], terms[None]))
        if self.boosted:
            if label not in self._decompositions:
                self._decompositions[label] = Decomposition(self.boosted.look_ups(label))
            parts.append(self._decompositions[label].effects(block.bins))
        return join_effects(parts)

    def with_rows(
        self, block: Block, labels: np.ndarray, weights: np.ndarray, counts: Tables
    ) -> "ClassScorer":
        """Return the scorer that also counts some rows. `counts` include those."""
        values = tuple(table.with_rows(block.frame, labels, weights) for table in self.values)
        return replace(self, counts=counts, values=values)

    @cached_property
    def _counted(self) -> TableScorer:
        with serial_blas():
            return TableScorer.from_counts(self.binning, self.blend, self.counts)

    @cached_property
    def _decompositions(self) -> dict[int, Decomposition]:
        return {}
