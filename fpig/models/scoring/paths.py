"""A row as a path: the tokens of its bins, its nodes and its edges."""

import numpy as np

from fpig.graph.tally import add_scores, count_shares, count_tokens
from fpig.pairs.tokens import chain_tokeniser
from fpig.table.binning import COARSE_SLOTS, Binning
from fpig.table.finding import regroup

BINS, NODES, EDGES = KINDS = range(3)
_TILE_ROWS = 4096

Tables = list[np.ndarray]
"""An (n_tokens, n_labels) array for each kind of token."""


class Paths:
    """Tokenises rows: single fine bins, pairs of medium bins and triples of coarse bins."""

    def __init__(self, binning: Binning) -> None:
        self.binning = binning
        self.tokenisers = [
            chain_tokeniser(len(binning.columns), slots, kind + 1)
            for kind, slots in enumerate((binning.slots, binning.medium_slots, COARSE_SLOTS))
        ]

    def tokens(self, kind: int, bins: np.ndarray) -> np.ndarray:
        """Return the (n_windows, n_rows) tokens of one kind."""
        if kind != BINS:
            bins = regroup(bins, self.binning.medium if kind == NODES else self.binning.coarse)
        return self.tokenisers[kind].tokens(bins)

    def count(
        self, bins: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_labels: int
    ) -> Tables:
        """Return the weight of each label on each token."""
        counts = [np.zeros((tokeniser.n_tokens, n_labels)) for tokeniser in self.tokenisers]
        for tile in tiles(len(labels)):
            for kind, table in enumerate(counts):
                count_tokens(table, self.tokens(kind, bins[:, tile]), labels[tile], weights[tile])
        return counts

    def count_shares(self, bins: np.ndarray, shares: np.ndarray) -> Tables:
        """The same, in lanes, for rows whose weight is split among the labels."""
        counts = [np.zeros((one.n_tokens, shares.shape[1]), np.float32) for one in self.tokenisers]
        for tile in tiles(len(shares)):
            for kind, table in enumerate(counts):
                count_shares(table, self.tokens(kind, bins[:, tile]), shares[tile])
        return counts

    def scores(
        self, bins: np.ndarray, tables: dict[int, np.ndarray], start: np.ndarray
    ) -> np.ndarray:
        """Return `start` plus each row's entries in the tables of some kinds, all in lanes."""
        scores = start[None].repeat(bins.shape[1], axis=0)
        for kind, table in tables.items():
            add_scores(scores, self.tokens(kind, bins), table)
        return scores


def tiles(n_rows: int) -> list[slice]:
    """Cut rows into runs whose tokens and scores stay in the processor's cache."""
    return [slice(start, start + _TILE_ROWS) for start in range(0, n_rows, _TILE_ROWS)]
