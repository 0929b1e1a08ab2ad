"""A bounded sample of a table's rows that does not depend on how the table is chunked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fpig.numerics.hashing import mix
from fpig.numerics.kernels import kernel
from fpig.table.joining import join_rows, without_surplus_categories

NO_LIMIT = np.uint64(2**64 - 1)


@dataclass(frozen=True)
class RowSample:
    """The rows whose global row numbers have the smallest seeded hashes, in row order.

    Rows of weight 0 are never drawn. `weights` is None if the rows have none. `n_rows` is the
    number of rows that the sample was drawn from.
    """

    frame: pd.DataFrame
    weights: np.ndarray | None
    numbers: np.ndarray
    hashes: np.ndarray
    n_rows: int


def draw(
    chunk: pd.DataFrame,
    weights: np.ndarray | None,
    start: int,
    size: int,
    seed: int,
    limit: np.uint64 = NO_LIMIT,
) -> RowSample:
    """Sample a chunk whose first row has number `start`, from rows that hash up to `limit`."""
    eligible = len(chunk) if weights is None else np.count_nonzero(weights)
    limit = min(limit, hash_limit(size, int(eligible)))
    rows, hashes = _hashed_below(start, len(chunk), np.uint64(seed), limit)
    if weights is not None:
        rows, hashes = rows[weights[rows] > 0], hashes[weights[rows] > 0]
    kept = _smallest(hashes, size)
    rows = rows[kept]
    frame = chunk if len(rows) == len(chunk) else without_surplus_categories(chunk.take(rows))
    weights = None if weights is None else weights[rows]
    return RowSample(frame, weights, start + rows, hashes[kept], len(chunk))


def merge(samples: Sequence[RowSample], size: int) -> RowSample:
    """Return the sample of a table from those of its consecutive chunks."""
    n_rows = sum(sample.n_rows for sample in samples)
    samples = [sample for sample in samples if len(sample.numbers)] or samples[:1]

    def joined(name: str) -> np.ndarray:
        return np.concatenate([getattr(sample, name) for sample in samples])

    kept = _smallest(joined("hashes"), size)
    frame = without_surplus_categories(join_rows([sample.frame for sample in samples]).take(kept))
    weights = None if samples[0].weights is None else joined("weights")[kept]
    return RowSample(frame, weights, joined("numbers")[kept], joined("hashes")[kept], n_rows)


def hash_limit(size: int, n_rows: int) -> np.uint64:
    """Return a bound that the `size` smallest of `n_rows` hashes meet, by 10 deviations."""
    share = (size + 10 * size**0.5 + 100) / max(n_rows, 1)
    return NO_LIMIT if share >= 1 else np.uint64(int(share * 2**64))


def _smallest(hashes: np.ndarray, size: int) -> np.ndarray:
    if len(hashes) <= size:
        return np.arange(len(hashes))
    return np.flatnonzero(hashes <= np.partition(hashes, size - 1)[size - 1])


@kernel
def _hashed_below(start: int, n_rows: int, seed: Any, limit: Any) -> tuple[np.ndarray, np.ndarray]:
    room = min(int(1.5 * n_rows * (limit / 2.0**64)) + 1000, n_rows)
    rows, hashes = np.empty(room, np.int64), np.empty(room, np.uint64)
    stream, found = mix(seed + np.uint64(1)), 0
    for row in range(n_rows):
        hashed = mix(stream + np.uint64(start + row) * np.uint64(0x9E3779B97F4A7C15))
        if hashed <= limit and found < room:
            rows[found], hashes[found] = row, hashed
            found += 1
    return rows[:found].copy(), hashes[:found].copy()
