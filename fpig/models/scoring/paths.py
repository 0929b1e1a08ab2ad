"""A row as a path: the tokens of its bins, its nodes and its edges."""

from collections.abc import Sequence

import numpy as np

from fpig.graph.tally import add_scores, count_shares, count_tokens, in_lanes
from fpig.pairs.tokens import Tokeniser, chain_windows
from fpig.table.binning import COARSE_SLOTS, Binning
from fpig.table.bins import regroup

BINS, NODES, EDGES = KINDS = range(3)
_TILE_ROWS = 4096

Tokens = list[np.ndarray]
"""An (n_windows, n_rows) array for each kind of token."""
Tables = list[np.ndarray]
"""An (n_tokens, n_labels) array for each kind of token."""


class Paths:
    """Tokenises rows: single fine bins, pairs of medium bins and triples of coarse bins."""

    def __init__(self, binning: Binning) -> None:
        self.binning = binning
        n_columns = len(binning.columns)
        self.tokenisers = [
            Tokeniser(
                np.full(n_columns, slots), chain_windows(n_columns, kind + 1)[: n_columns - kind]
            )
            for kind, slots in enumerate((binning.slots, binning.medium_slots, COARSE_SLOTS))
        ]

    def tokens(self, bins: np.ndarray) -> Tokens:
        return [self.tokens_of(kind, bins) for kind in KINDS]

    def tokens_of(self, kind: int, bins: np.ndarray) -> np.ndarray:
        if kind != BINS:
            bins = regroup(bins, self.binning.medium if kind == NODES else self.binning.coarse)
        return self.tokenisers[kind].tokens(bins)

    def tiles(self, n_rows: int) -> list[slice]:
        """Cut rows into runs whose tokens and scores stay in the processor's cache."""
        return [slice(start, start + _TILE_ROWS) for start in range(0, n_rows, _TILE_ROWS)]

    def count(
        self, bins: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_labels: int
    ) -> Tables:
        """Return the weight of each label on each token."""
        counts = [np.zeros((tokeniser.n_tokens, n_labels)) for tokeniser in self.tokenisers]
        for tile in self.tiles(len(labels)):
            for table, held in zip(counts, self.tokens(bins[:, tile]), strict=True):
                count_tokens(table, held, labels[tile], weights[tile])
        return counts

    def count_shares(self, tokens: Tokens, shares: np.ndarray) -> Tables:
        """The same for rows that are split among labels, for as many kinds as `tokens` holds."""
        return [
            count_shares(held, shares, tokeniser.n_tokens)
            for held, tokeniser in zip(tokens, self.tokenisers, strict=False)
        ]


def sum_terms(tokens: Sequence[np.ndarray], tables: Sequence[np.ndarray]) -> np.ndarray:
    """Return each row's (n_rows, n_labels) sum of its tokens' entries in the tables."""
    lanes = [in_lanes(table) for table in tables]
    scores = np.zeros((tokens[0].shape[1], lanes[0].shape[1]), dtype=np.float32)
    for held, table in zip(tokens, lanes, strict=True):
        add_scores(scores, held, table)
    return scores[:, : tables[0].shape[1]]
