"""The two passes over tokens: counting them by label, and adding up their scores.

Tables of scores and of fractional counts are "in lanes": float32, with the label axis last and
padded to a multiple of `LANES`, so that one instruction serves eight labels.
"""

from typing import Any

import numpy as np

from fpig.numerics.kernels import kernel
from fpig.numerics.lanes import loader, spreader, store

LANES = 8
# With several windows at a time, no addition waits for the one before it.
_TOGETHER = 8
load, spread = loader(LANES), spreader(LANES)


def count_tokens(
    counts: np.ndarray, tokens: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> None:
    """Add each row's weight to `counts[token, label]`, for each of its tokens."""
    _count(counts, tokens, labels.astype(np.int32, copy=False), weights)


def lane_width(n_labels: int) -> int:
    return -(-n_labels // LANES) * LANES


def in_lanes(table: np.ndarray, padding: float = 0.0) -> np.ndarray:
    """Return a table, or a vector over labels, in lanes."""
    n_labels = table.shape[-1]
    if n_labels % LANES == 0:
        return np.ascontiguousarray(table, dtype=np.float32)
    padded = np.full((*table.shape[:-1], lane_width(n_labels)), padding, dtype=np.float32)
    padded[..., :n_labels] = table
    return padded


@kernel
def count_shares(counts: np.ndarray, tokens: np.ndarray, shares: np.ndarray) -> None:
    """Add each row's `shares` of the labels to the counts of its tokens. Both are in lanes."""
    width = shares.shape[1]
    for first in range(0, len(tokens), _TOGETHER):
        some = tokens[first : first + _TOGETHER]
        for lane in range(0, width, LANES):
            for row in range(tokens.shape[1]):
                share = load(shares, row * width + lane)
                for window in range(_TOGETHER):
                    if window < len(some):
                        at = some[window, row] * width + lane
                        store(counts, at, load(counts, at) + share)


@kernel
def add_scores(scores: np.ndarray, tokens: np.ndarray, table: np.ndarray) -> None:
    """Add `table[token]` to each row's scores, for each of its tokens. Both are in lanes."""
    width = scores.shape[1]
    for first in range(0, len(tokens), _TOGETHER):
        some = tokens[first : first + _TOGETHER]
        for lane in range(0, width, LANES):
            for row in range(len(scores)):
                total = load(scores, row * width + lane)
                for window in range(_TOGETHER):
                    if window < len(some):
                        total += load(table, some[window, row] * width + lane)
                store(scores, row * width + lane, total)


@kernel
def _count(counts: np.ndarray, tokens: np.ndarray, labels: np.ndarray, weights: Any) -> None:
    for first in range(0, len(tokens), _TOGETHER):
        some = tokens[first : first + _TOGETHER]
        for row in range(len(labels)):
            label, weight = np.uint32(labels[row]), 1 if weights is None else weights[row]
            for window in range(_TOGETHER):
                if window < len(some):
                    counts[np.uint32(some[window, row]), label] += weight
