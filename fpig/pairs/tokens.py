"""Tokens: one number for each combination of bins that adjacent columns of the chain can hold."""

from functools import lru_cache

import numpy as np

from fpig.numerics.kernels import kernel
from fpig.pairs.binning import COARSE_SLOTS, Binning
from fpig.pairs.grid import regroup
from fpig.pairs.incidence import count_labels, sum_by_token

BINS, NODES, EDGES = KINDS = range(3)
_TILE_ROWS = 4096

Tables = list[np.ndarray]
"""An (n_tokens, n_labels) array for each kind of token."""


def tokenise(bins: np.ndarray, slots: int, width: int) -> np.ndarray:
    """Return the (n_windows, n_rows) tokens of (n_columns, n_rows) bins, each below `slots`.

    A token is its window's number followed by the window's bins, as digits in base `slots`.
    """
    windows = chain_windows(len(bins), width)
    tokens = np.empty((len(windows), bins.shape[1]), dtype=np.int32)
    _fill_tokens(np.ascontiguousarray(bins), slots, windows, tokens)
    return tokens


def token_count(n_columns: int, slots: int, width: int) -> int:
    return len(chain_windows(n_columns, width)) * slots**width


@lru_cache(maxsize=32)
def chain_windows(n_columns: int, width: int) -> np.ndarray:
    """Return each run of `width` adjacent columns. A single column is paired with itself."""
    if n_columns == 1 and width == 2:
        return np.zeros((1, 2), dtype=np.int64)
    return np.arange(max(n_columns - width + 1, 0))[:, None] + np.arange(width)


class Paths:
    """The tokens that score a row: its fine bins, pairs of medium and triples of coarse bins."""

    def __init__(self, binning: Binning) -> None:
        self.binning = binning
        self._slots = binning.slots, binning.medium_slots, COARSE_SLOTS
        self.n_tokens = [
            token_count(len(binning.columns), self._slots[kind], kind + 1) for kind in KINDS
        ]

    def tokens(self, kind: int, bins: np.ndarray) -> np.ndarray:
        """Return the (n_windows, n_rows) tokens of one kind, from fine bins."""
        if kind != BINS:
            bins = regroup(bins, self.binning.medium if kind == NODES else self.binning.coarse)
        return tokenise(bins, self._slots[kind], kind + 1)

    def count(
        self, bins: np.ndarray, labels: np.ndarray, weights: np.ndarray, n_labels: int
    ) -> Tables:
        """Return the weight of each label on each token."""
        counts = [np.zeros((size, n_labels)) for size in self.n_tokens]
        for tile in tiles(len(labels)):
            for kind, table in enumerate(counts):
                count_labels(table, self.tokens(kind, bins[:, tile]), labels[tile], weights[tile])
        return counts

    def expected_counts(self, bins: np.ndarray, responsibilities: np.ndarray) -> Tables:
        """The same, for rows whose weight is split among the labels."""
        return [
            sum_by_token(self.tokens(kind, bins), size, responsibilities)
            for kind, size in enumerate(self.n_tokens)
        ]


def tiles(n_rows: int) -> list[slice]:
    """Cut rows into runs whose tokens and scores stay in the processor's cache."""
    return [slice(start, start + _TILE_ROWS) for start in range(0, n_rows, _TILE_ROWS)]


@kernel
def _fill_tokens(bins: np.ndarray, slots: int, windows: np.ndarray, tokens: np.ndarray) -> None:
    base = np.int32(slots)
    for window in range(len(windows)):
        numbers, first = tokens[window], bins[windows[window, 0]]
        for row in range(len(numbers)):
            numbers[row] = np.int32(window) * base + first[row]
        for digit in range(1, windows.shape[1]):
            column = bins[windows[window, digit]]
            for row in range(len(numbers)):
                numbers[row] = numbers[row] * base + column[row]
