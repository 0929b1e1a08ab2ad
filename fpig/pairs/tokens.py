"""Tokens: one number for each combination of bins that a window of columns can hold."""

from functools import lru_cache
from typing import Any

import numpy as np

from fpig.numerics.kernels import kernel


class Tokeniser:
    """Number the bin combinations of windows of columns, in one range for all windows.

    Parameters
    ----------
    sizes : array of shape (n_columns,)
        How many bins each column has.
    windows : array of shape (n_windows, width)
        Column numbers: pairs for the graph's nodes, triples for its edges. Window `w` owns the
        tokens from `offsets[w]` on, and its last column varies fastest.
    """

    def __init__(self, sizes: Any, windows: Any) -> None:
        self.sizes = np.asarray(sizes, dtype=np.int32)
        self.windows = np.ascontiguousarray(windows, dtype=np.int64)
        self.offsets = np.zeros(len(self.windows) + 1, dtype=np.int64)
        np.cumsum(self.sizes[self.windows].prod(axis=1), out=self.offsets[1:])
        self.n_tokens = int(self.offsets[-1])
        if self.n_tokens >= 2**31:
            raise OverflowError("These windows have more tokens than 32 bits can number.")

    def tokens(self, bins: np.ndarray) -> np.ndarray:
        """Return the (n_windows, n_rows) tokens of (n_columns, n_rows) bins."""
        tokens = np.empty((len(self.windows), bins.shape[1]), dtype=np.int32)
        _fill_tokens(np.ascontiguousarray(bins), self.sizes, self.windows, self.offsets, tokens)
        return tokens


@lru_cache(maxsize=32)
def chain_tokeniser(n_columns: int, slots: int, width: int) -> Tokeniser:
    """Return the tokeniser of a chain's runs of `width` columns, each with `slots` bins."""
    return Tokeniser(np.full(n_columns, slots), chain_windows(n_columns, width))


def chain_windows(n_columns: int, width: int) -> np.ndarray:
    """Return each run of `width` adjacent columns. A single column is paired with itself."""
    if n_columns == 1 and width == 2:
        return np.zeros((1, 2), dtype=np.int64)
    return np.arange(max(n_columns - width + 1, 0))[:, None] + np.arange(width)


@kernel
def _fill_tokens(
    bins: np.ndarray,
    sizes: np.ndarray,
    windows: np.ndarray,
    offsets: np.ndarray,
    tokens: np.ndarray,
) -> None:
    for window in range(len(windows)):
        numbers, offset = tokens[window], np.int32(offsets[window])
        last = bins[windows[window, -1]]
        for row in range(len(numbers)):
            numbers[row] = offset + last[row]
        step = 1
        for slot in range(windows.shape[1] - 1, 0, -1):
            step *= sizes[windows[window, slot]]
            column, factor = bins[windows[window, slot - 1]], np.int32(step)
            for row in range(len(numbers)):
                numbers[row] += factor * column[row]
