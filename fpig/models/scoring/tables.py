"""The default scorer: a table of terms for bins, one for nodes and one for edges."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fpig.models.scoring.blend import Blend
from fpig.models.scoring.discriminant import discriminant_terms
from fpig.models.scoring.effects import Decomposition, Effects, LookUps, join_effects, set_keys
from fpig.models.scoring.scorer import Block
from fpig.models.scoring.terms import TermEstimator, label_sizes, log_priors
from fpig.numerics.softmax import best_labels
from fpig.pairs.binning import COARSE_SLOTS, Binning
from fpig.pairs.incidence import ScoreTables
from fpig.pairs.tokens import BINS, EDGES, NODES, Paths, Tables, chain_windows, tiles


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
    counts: Tables

    @classmethod
    def from_counts(cls, binning: Binning, blend: Blend, counts: Tables) -> "TableScorer":
        sizes = label_sizes(counts[BINS], binning)
        terms = TermEstimator(binning, blend.feature_weights).terms(counts)
        linear = discriminant_terms(blend.embedding, counts[BINS], sizes, len(binning.names))
        constants = (log_priors(sizes) + blend.offsets).astype(np.float32)
        return cls(binning, blend, terms, linear, constants, counts)

    def take(self, labels: np.ndarray) -> "TableScorer":
        """Return the scorer of some labels, renumbered in the order given."""
        blend = replace(self.blend, offsets=self.blend.offsets[labels])
        terms, counts = ([table[:, labels] for table in own] for own in (self.terms, self.counts))
        return TableScorer(
            self.binning, blend, terms, self.linear[:, labels], self.constants[labels], counts
        )

    @property
    def chain(self) -> list[str]:
        return self.binning.names

    def scores(self, block: Block) -> np.ndarray:
        return self.bin_scores(block.bins)

    def bin_scores(self, bins: np.ndarray) -> np.ndarray:
        """Return the scores of rows that are binned already."""
        return np.concatenate(list(self._tile_scores(bins)))

    def labels(self, block: Block) -> np.ndarray:
        return np.concatenate([best_labels(scores) for scores in self._tile_scores(block.bins)])

    def effects(self, block: Block, label: int) -> Effects:
        parts = [Effects.baseline(self.constants[label], len(block.frame))]
        is_odd = np.zeros(len(block.frame), bool)
        is_odd[self._rows_with_unexpected_gaps(block.bins)] = True
        parts += [part.of_rows(~is_odd) for part in self._full.effects(block.bins, label)]
        if is_odd.any():
            parts += [part.of_rows(is_odd) for part in self._fallback.effects(block.bins, label)]
        return join_effects(parts)

    def _tile_scores(self, bins: np.ndarray) -> Iterator[np.ndarray]:
        has_gaps = (bins.max(axis=1) >= self._first_unexpected).any()
        for tile in tiles(bins.shape[1]):
            some = bins[:, tile]
            scores = self._full.scores(some)
            if has_gaps and len(odd := self._rows_with_unexpected_gaps(some)):
                scores[odd] = self._fallback.scores(some[:, odd])
            yield scores

    def _rows_with_unexpected_gaps(self, bins: np.ndarray) -> np.ndarray:
        return np.flatnonzero((bins >= self._first_unexpected[:, None]).any(axis=0))

    @cached_property
    def _first_unexpected(self) -> np.ndarray:
        """For each column, the slot from which on a gap or a new level is unexpected."""
        unknown = (self.binning.coarse == COARSE_SLOTS - 1).argmax(axis=1)
        return np.where(self.blend.seldom_missing, unknown, 255).astype(np.uint8)

    @cached_property
    def _full(self) -> "_BlendedTables":
        return _BlendedTables(self, self.blend.coefficients.tolist(), self.linear)

    @cached_property
    def _fallback(self) -> "_BlendedTables":
        return _BlendedTables(self, self.blend.fallback_coefficients.tolist(), 0)


class _BlendedTables:
    """The terms times their coefficients, for each kind of token that counts."""

    def __init__(
        self, scorer: TableScorer, coefficients: list[float], linear: np.ndarray | float
    ) -> None:
        self._paths, self._counts = Paths(scorer.binning), scorer.counts
        self._decompositions: dict[int, list[Decomposition]] = {}
        self._by_kind = {BINS: scorer.terms[BINS] * coefficients[BINS] + linear}
        for kind in (NODES, EDGES):
            if coefficients[kind] and len(scorer.terms[kind]):
                self._by_kind[kind] = scorer.terms[kind] * coefficients[kind]
        self._tables = ScoreTables(list(self._by_kind.values()), scorer.constants)

    def scores(self, bins: np.ndarray) -> np.ndarray:
        return self._tables.add_up([self._paths.tokens(kind, bins) for kind in self._by_kind])

    def effects(self, bins: np.ndarray, label: int) -> list[Effects]:
        """A bin's term stays as it is, so that 0 means no evidence either way."""
        entries = self._by_kind[BINS][self._paths.tokens(BINS, bins), label]
        if label not in self._decompositions:
            kinds = [kind for kind in self._by_kind if kind != BINS]
            self._decompositions[label] = [Decomposition(self._look_ups(k, label)) for k in kinds]
        singles = Effects(set_keys(chain_windows(len(bins), 1)), entries)
        return [singles, *(one.effects(bins) for one in self._decompositions[label])]

    def _look_ups(self, kind: int, label: int) -> LookUps:
        binning = self._paths.binning
        groups = binning.medium if kind == NODES else binning.coarse
        columns = chain_windows(len(groups), kind + 1)
        shape = len(columns), *[int(groups[0, -1]) + 1] * (kind + 1)
        values = self._by_kind[kind][:, label].reshape(shape)
        return LookUps(columns, groups[columns], values, self._pooled[kind].reshape(shape))

    @cached_property
    def _pooled(self) -> Tables:
        return [table.sum(axis=1) for table in self._counts]
