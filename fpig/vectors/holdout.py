"""The rows that are kept out of all fitting, so that they can stand in for new queries.

They are drawn by a hash of their content, which keeps copies of a row together.
"""

import numpy as np

from fpig.errors import InputError
from fpig.numerics.kernels import kernel

FEWEST, WANTED = 40, 1_000
_LARGEST_SHARE = 0.1


def draws(vectors: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Return a number in [0, 1) for each of some rows. A row is held out if it is below a share."""
    words = vectors.view(np.uint32) if vectors.dtype == np.float32 else vectors
    factors = np.arange(1, words.shape[1] + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    factors = (_mix(factors) >> np.uint64(32)).astype(np.uint32)
    sums = np.empty(len(slots), np.uint64)
    _weighted_sums(words, slots.astype(np.int64), factors, sums)
    return (_mix(~sums) >> np.uint64(11)) / 2.0**53


def share_to_hold_out(numbers: np.ndarray) -> float:
    """Return the share that gives about `WANTED` distinct rows, from the draws of all rows."""
    distinct = 1 + int(np.count_nonzero(np.diff(np.sort(numbers))))
    share = min(_LARGEST_SHARE, WANTED / distinct)
    return share if share * distinct >= FEWEST else 0.0


def choose_examples(queries: np.ndarray) -> np.ndarray:
    """Return as many of the user's queries as calibration needs, in a random order."""
    if len(queries) < FEWEST:
        raise InputError(f"Calibration needs at least {FEWEST} queries, not {len(queries)}.")
    return queries[np.random.default_rng(0).permutation(len(queries))[:WANTED]]


def _mix(words: np.ndarray) -> np.ndarray:
    return (words ^ (words >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)


@kernel
def _weighted_sums(
    words: np.ndarray, slots: np.ndarray, factors: np.ndarray, sums: np.ndarray
) -> None:
    for at in range(len(slots)):
        row, total = words[slots[at]], np.uint64(0)
        for column in range(len(factors)):
            total += np.uint64(row[column]) * np.uint64(factors[column])
        sums[at] = total
