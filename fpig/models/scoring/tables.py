"""The default scorer: a table of terms for bins, one for nodes and one for edges."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fpig.graph.tally import in_lanes
from fpig.models.scoring.blend import Blend
from fpig.models.scoring.discriminant import discriminant_terms
from fpig.models.scoring.paths import BINS, EDGES, NODES, Paths, Tables, tiles
from fpig.models.scoring.scorer import Block, columns_to_pairs
from fpig.models.scoring.softmax import best_labels
from fpig.models.scoring.terms import TermMaker, label_sizes, log_priors
from fpig.table.binning import Binning


@dataclass(frozen=True)
class TableScorer:
    """A row's score for a label is its `constants` entry plus the entries of its tokens.

    A kind of token that does not count has an empty table.
    """

    binning: Binning
    blend: Blend
    tables: Tables
    constants: np.ndarray

    @classmethod
    def from_counts(cls, binning: Binning, blend: Blend, counts: Tables) -> "TableScorer":
        sizes = label_sizes(counts[BINS], binning)
        terms = TermMaker(binning, blend.emphasis).terms(counts, blend.strengths.tolist())
        tables = [table[:, : len(sizes)] for table in terms]
        tables[BINS] += discriminant_terms(blend.embedding, counts[BINS], sizes, len(binning.names))
        tables[NODES:] = [table if table.any() else table[:0] for table in tables[NODES:]]
        constants = log_priors(sizes) + blend.offsets
        return cls(binning, blend, tables, constants.astype(np.float32))

    def take(self, labels: np.ndarray) -> "TableScorer":
        """Return the scorer of some labels, renumbered in the order given."""
        blend = replace(self.blend, offsets=self.blend.offsets[labels])
        tables = [table[:, labels] for table in self.tables]
        return TableScorer(self.binning, blend, tables, self.constants[labels])

    @property
    def chain(self) -> list[str]:
        return self.binning.names

    def scores(self, block: Block) -> np.ndarray:
        return self.bin_scores(block.bins)

    def bin_scores(self, bins: np.ndarray) -> np.ndarray:
        """Return the scores of rows that are binned already."""
        scores = [self._paths.scores(bins[:, tile], *self._lanes) for tile in tiles(bins.shape[1])]
        return np.concatenate(scores)[:, : len(self.constants)]

    def labels(self, block: Block) -> np.ndarray:
        return self.bin_labels(block.bins)

    def bin_labels(self, bins: np.ndarray) -> np.ndarray:
        labels = np.empty(bins.shape[1], dtype=np.int32)
        for tile in tiles(len(labels)):
            labels[tile] = best_labels(self._paths.scores(bins[:, tile], *self._lanes))
        return labels

    def pair_scores(self, block: Block, labels: np.ndarray) -> np.ndarray:
        def entries(kind: int) -> np.ndarray:
            tokens = self._paths.tokens(kind, block.bins)
            return self.tables[kind][tokens, labels].T.astype(np.float64)

        pairs = columns_to_pairs(entries(BINS))
        if len(self.tables[NODES]):
            pairs += entries(NODES)
        if len(self.tables[EDGES]):
            halves = entries(EDGES) / 2
            pairs[:, :-1] += halves
            pairs[:, 1:] += halves
        return np.column_stack([pairs, self.constants[labels]])

    @cached_property
    def _paths(self) -> Paths:
        return Paths(self.binning)

    @cached_property
    def _lanes(self) -> tuple[dict[int, np.ndarray], np.ndarray]:
        used = {kind: in_lanes(table) for kind, table in enumerate(self.tables) if len(table)}
        return used, in_lanes(self.constants, -np.inf)
