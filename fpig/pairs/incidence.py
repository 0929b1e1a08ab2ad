"""The two passes over rows' tokens: counting them by label, and adding up their scores.

Both are products with the 0/1 matrix of rows by tokens, given as (n_windows, n_rows) tokens.
They run on every row, so they take eight labels at a time in one SIMD register. A row's values are
padded to a multiple of eight. A token's are not: the spare lanes fall on the next token's, where
they add zeros or read scores that are never used.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fpig.numerics.kernels import kernel
from fpig.numerics.simd import loader, store

_WIDTH = 8
# With several windows at a time, no addition waits for the one before it.
_TOGETHER = 8
_load = loader(_WIDTH)


def count_labels(
    counts: np.ndarray, tokens: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> None:
    """Add each row's weight to `counts[token, label]`, for each of its tokens."""
    _count(counts, tokens, labels.astype(np.int32, copy=False), weights)


def sum_by_token(tokens: np.ndarray, n_tokens: int, values: np.ndarray) -> np.ndarray:
    """Return, for each token, the sum of the (n_rows, n_labels) values of the rows that hold it."""
    n_labels = values.shape[1]
    sums = np.zeros(n_tokens * n_labels + _WIDTH, np.float32)
    _add_to_tokens(sums, n_labels, tokens, _padded(values))
    return sums[:-_WIDTH].reshape(n_tokens, n_labels)


class ScoreTables:
    """Tables with a score for each token and label, and a constant for each label."""

    def __init__(self, tables: Sequence[np.ndarray], constants: np.ndarray | None = None) -> None:
        self._n_labels, spare = tables[0].shape[1], np.zeros(_WIDTH, np.float32)
        self._tables = [np.concatenate([one.ravel(), spare], dtype=np.float32) for one in tables]
        self._start = _padded(np.zeros(self._n_labels) if constants is None else constants)

    def add_up(self, tokens: Sequence[np.ndarray]) -> np.ndarray:
        """Return (n_rows, n_labels) scores, from the rows' tokens for each table."""
        scores = self._start[None].repeat(tokens[0].shape[1], axis=0)
        for own, table in zip(tokens, self._tables, strict=True):
            _add_to_rows(scores, own, table, self._n_labels)
        return scores[:, : self._n_labels]


def _padded(values: np.ndarray) -> np.ndarray:
    n_labels = values.shape[-1]
    if n_labels % _WIDTH == 0:
        return np.ascontiguousarray(values, dtype=np.float32)
    padded = np.zeros((*values.shape[:-1], n_labels + -n_labels % _WIDTH), np.float32)
    padded[..., :n_labels] = values
    return padded


@kernel
def _add_to_tokens(sums: np.ndarray, n_labels: int, tokens: np.ndarray, values: np.ndarray) -> None:
    width = values.shape[1]
    for first in range(0, len(tokens), _TOGETHER):
        some = tokens[first : first + _TOGETHER]
        for label in range(0, width, _WIDTH):
            for row in range(tokens.shape[1]):
                own = _load(values, row * width + label)
                for window in range(_TOGETHER):
                    if window < len(some):
                        at = some[window, row] * n_labels + label
                        store(sums, at, _load(sums, at) + own)


@kernel
def _add_to_rows(scores: np.ndarray, tokens: np.ndarray, table: np.ndarray, n_labels: int) -> None:
    width = scores.shape[1]
    for first in range(0, len(tokens), _TOGETHER):
        some = tokens[first : first + _TOGETHER]
        for label in range(0, width, _WIDTH):
            for row in range(len(scores)):
                total = _load(scores, row * width + label)
                for window in range(_TOGETHER):
                    if window < len(some):
                        total += _load(table, some[window, row] * n_labels + label)
                store(scores, row * width + label, total)


@kernel
def _count(counts: np.ndarray, tokens: np.ndarray, labels: np.ndarray, weights: Any) -> None:
    for first in range(0, len(tokens), _TOGETHER):
        some = tokens[first : first + _TOGETHER]
        for row in range(len(labels)):
            label, weight = np.uint32(labels[row]), 1 if weights is None else weights[row]
            for window in range(_TOGETHER):
                if window < len(some):
                    counts[np.uint32(some[window, row]), label] += weight
