"""The default scorer: a table of terms for bins, one for nodes and one for edges."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fpig.graph.tally import in_lanes
from fpig.models.scoring.blend import Blend
from fpig.models.scoring.discriminant import discriminant_terms
from fpig.models.scoring.paths import BINS, EDGES, NODES, Paths, Tables, tiles
from fpig.models.scoring.scorer import Block, columns_to_pairs
from fpig.models.scoring.softmax import best_labels
from fpig.models.scoring.terms import Smoothing, label_sizes, log_priors
from fpig.table.binning import COARSE_SLOTS, Binning

Weighted = dict[int, np.ndarray]
"""The table, in lanes, of each kind of token that counts."""


@dataclass(frozen=True)
class TableScorer:
    """A row's score for a label is its `constants` entry plus the entries of its tokens.

    The entries blend the counted `terms` with the discriminant's `linear` ones. The discriminant
    plays columns off against each other, so it is left out for a row with an unexpected gap.
    """

    binning: Binning
    blend: Blend
    terms: Tables
    linear: np.ndarray
    constants: np.ndarray

    @classmethod
    def from_counts(cls, binning: Binning, blend: Blend, counts: Tables) -> "TableScorer":
        sizes = label_sizes(counts[BINS], binning)
        terms = [
            one[:, : len(sizes)] for one in Smoothing.of(binning, blend.emphasis).terms(counts)
        ]
        linear = discriminant_terms(blend.embedding, counts[BINS], sizes, len(binning.names))
        return cls(binning, blend, terms, linear, (log_priors(sizes) + blend.offsets).astype("f4"))

    def take(self, labels: np.ndarray) -> "TableScorer":
        """Return the scorer of some labels, renumbered in the order given."""
        blend = replace(self.blend, offsets=self.blend.offsets[labels])
        terms = [table[:, labels] for table in self.terms]
        return TableScorer(
            self.binning, blend, terms, self.linear[:, labels], self.constants[labels]
        )

    @property
    def chain(self) -> list[str]:
        return self.binning.names

    def scores(self, block: Block) -> np.ndarray:
        return self.bin_scores(block.bins)

    def bin_scores(self, bins: np.ndarray) -> np.ndarray:
        """Return the scores of rows that are binned already."""
        return np.concatenate(list(self._tile_scores(bins)))[:, : len(self.constants)]

    def labels(self, block: Block) -> np.ndarray:
        return np.concatenate([best_labels(scores) for scores in self._tile_scores(block.bins)])

    def pair_scores(self, block: Block, labels: np.ndarray) -> np.ndarray:
        pairs = self._pair_scores(block.bins, labels, self._full)
        if len(plain := self._plain_rows(block.bins)):
            pairs[plain] = self._pair_scores(block.bins[:, plain], labels[plain], self._plain)
        return np.column_stack([pairs, self.constants[labels]])

    def _pair_scores(self, bins: np.ndarray, labels: np.ndarray, tables: Weighted) -> np.ndarray:
        entries = {
            kind: table[self._paths.tokens(kind, bins), labels].T.astype(np.float64)
            for kind, table in tables.items()
        }
        pairs = columns_to_pairs(entries[BINS]) + entries.get(NODES, 0)
        if EDGES in entries:
            pairs[:, :-1] += entries[EDGES] / 2
            pairs[:, 1:] += entries[EDGES] / 2
        return pairs

    def _tile_scores(self, bins: np.ndarray) -> Iterator[np.ndarray]:
        start = in_lanes(self.constants, -np.inf)
        has_gaps = (bins.max(axis=1) >= self._first_unexpected).any()
        for tile in tiles(bins.shape[1]):
            some = bins[:, tile]
            scores = self._paths.scores(some, self._full, start)
            if has_gaps and len(plain := self._plain_rows(some)):
                scores[plain] = self._paths.scores(some[:, plain], self._plain, start)
            yield scores

    def _plain_rows(self, bins: np.ndarray) -> np.ndarray:
        return np.flatnonzero((bins >= self._first_unexpected[:, None]).any(axis=0))

    @cached_property
    def _first_unexpected(self) -> np.ndarray:
        """For each column, the slot from which on a gap or a new level is unexpected."""
        unknown = (self.binning.coarse == COARSE_SLOTS - 1).argmax(axis=1)
        return np.where(self.blend.seldom_missing, unknown, 255).astype(np.uint8)

    @cached_property
    def _full(self) -> Weighted:
        tables = self._weighted(self.blend.strengths)
        tables[BINS] += in_lanes(self.linear)
        return tables

    @cached_property
    def _plain(self) -> Weighted:
        return self._weighted(self.blend.plain_strengths)

    def _weighted(self, strengths: np.ndarray) -> Weighted:
        return {
            kind: in_lanes(table * strength)
            for kind, (table, strength) in enumerate(
                zip(self.terms, strengths.tolist(), strict=True)
            )
            if kind == BINS or (strength and len(table))
        }

    @cached_property
    def _paths(self) -> Paths:
        return Paths(self.binning)
