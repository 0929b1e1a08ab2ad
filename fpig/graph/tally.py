"""The two passes over tokens: counting them by label, and adding up their scores."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fpig.compute import kernel

LANES = 8


def count_tokens(
    counts: np.ndarray, tokens: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> None:
    """Add each row's weight to `counts[token, label]`, for each of its tokens."""
    _count(counts, tokens, labels.astype(np.int32, copy=False), weights)


def count_shares(tokens: np.ndarray, shares: np.ndarray, n_tokens: int) -> np.ndarray:
    """Return (n_tokens, n_labels) counts, where each row is split among labels by `shares`."""
    lanes = in_lanes(shares)
    counts = np.zeros((n_tokens, lanes.shape[1]), dtype=np.float32)
    _add_along_tokens(tokens, counts, lanes, True)
    return counts[:, : shares.shape[1]]


def add_scores(scores: np.ndarray, tokens: np.ndarray, table: np.ndarray) -> None:
    """Add `table[token]` to each row's scores, for each of its tokens. Both come `in_lanes`."""
    _add_along_tokens(tokens, table, scores, False)


def in_lanes(table: np.ndarray) -> np.ndarray:
    """Return a table as float32, its label axis padded with zeros to whole vector registers."""
    padded = np.zeros((len(table), -(-table.shape[1] // LANES) * LANES), dtype=np.float32)
    padded[:, : table.shape[1]] = table
    return padded


@kernel
def _count(counts: np.ndarray, tokens: np.ndarray, labels: np.ndarray, weights: Any) -> None:
    for window in range(len(tokens)):
        for row in range(len(labels)):
            token, label = np.uint32(tokens[window, row]), np.uint32(labels[row])
            counts[token, label] += 1 if weights is None else weights[row]


@intrinsic
def _add_lanes(_: Any, target: Any, target_at: Any, source: Any, source_at: Any) -> Any:
    """`target.flat[target_at:][:LANES] += source.flat[source_at:][:LANES]`, as one instruction.

    LLVM does not vectorise a loop this short.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector = ir.VectorType(ir.FloatType(), LANES)
        places = []
        for at in (0, 2):
            array = context.make_array(signature.args[at])(context, builder, arguments[at])
            place = builder.gep(array.data, [arguments[at + 1]])
            places.append(builder.bitcast(place, vector.as_pointer()))
        total = builder.fadd(*(builder.load(place, align=4) for place in places))
        builder.store(total, places[0], align=4)

    return types.void(target, types.int64, source, types.int64), generate


@kernel
def _add_along_tokens(
    tokens: np.ndarray, by_token: np.ndarray, by_row: np.ndarray, into_tokens: bool
) -> None:
    width = by_row.shape[1]
    for window in range(len(tokens)):
        held = tokens[window]
        for lane in range(0, width, LANES):
            if into_tokens:
                for row in range(len(held)):
                    _add_lanes(by_token, held[row] * width + lane, by_row, row * width + lane)
            else:
                for row in range(len(held)):
                    _add_lanes(by_row, row * width + lane, by_token, held[row] * width + lane)
