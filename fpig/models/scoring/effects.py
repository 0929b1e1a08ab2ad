"""A score as a sum of effects: a baseline, single columns, and what only pairs and triples add.

A table over several columns holds their single effects too. Those are moved out of it until its
mean along every column is 0 (the functional ANOVA decomposition, by backfitting).
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fpig.numerics.kernels import kernel

_BASE = 2**20  # More than the columns of any table.
_SWEEPS = 12
_SMOOTHING = 1e-4  # Gives the cells that no row is in some weight.


class Effects(NamedTuple):
    """The keys of distinct sets of columns, and the (n_sets, n_rows) effect of each."""

    keys: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, columns: ArrayLike, scores: np.ndarray) -> "Effects":
        """`columns` has a row for each effect: up to three positions in the chain."""
        return cls(set_keys(np.asarray(columns, np.int64)), scores)

    @classmethod
    def baseline(cls, score: float, n_rows: int) -> "Effects":
        return cls(np.zeros(1, np.int64), np.full((1, n_rows), score))

    def of_rows(self, kept: np.ndarray) -> "Effects":
        """Return the same effects, but 0 for the rows that are not marked as `kept`."""
        return self if kept.all() else Effects(self.keys, self.scores * kept)


class LookUps(NamedTuple):
    """Tables of one label and one shape. Arrays have a row for each.

    `groups` are each bin's place along each of the `columns`, and `weights` the rows in each cell.
    """

    columns: np.ndarray
    groups: np.ndarray
    values: np.ndarray
    weights: np.ndarray


def set_keys(columns: np.ndarray) -> np.ndarray:
    """Return a number for each row's set of columns. The empty set has 0, and column c c + 1."""
    digits = np.sort(columns + 1, axis=1)
    digits[:, 1:] *= digits[:, 1:] != digits[:, :-1]
    return np.sort(digits, axis=1) @ _BASE ** np.arange(columns.shape[1])[::-1]


def set_members(keys: np.ndarray) -> np.ndarray:
    """Return the (n_keys, 3) positions that keys stand for, ascending, and padded with -1."""
    return keys[:, None] // _BASE ** np.arange(3)[::-1] % _BASE - 1


def is_interaction(keys: np.ndarray) -> np.ndarray:
    return keys >= _BASE


def join_effects(parts: Sequence[Effects]) -> Effects:
    """Add up the effects of the same sets of columns."""
    keys = np.unique(np.concatenate([part.keys for part in parts]))
    scores = np.zeros((len(keys), parts[0].scores.shape[1]))
    for part in parts:
        scores[np.searchsorted(keys, part.keys)] += part.scores
    return Effects(keys, scores)


class Decomposition:
    """Some tables, each taken apart into the effects of every subset of its columns."""

    def __init__(self, tables: LookUps) -> None:
        n_tables, *shape = tables.values.shape
        parts = _purified(tables.values, tables.weights)
        keys = [set_keys(tables.columns[:, list(axes)].astype(np.int64)) for axes in parts]
        self._keys, places = np.unique(np.column_stack(keys), return_inverse=True)
        self._places = places.reshape(n_tables, len(parts))
        whole = np.stack(np.broadcast_arrays(*parts.values()), axis=-1, dtype=np.float32)
        self._parts = whole.reshape(n_tables, int(np.prod(shape)), len(parts))
        strides = np.cumprod([1, *shape[:0:-1]])[::-1]
        self._columns = tables.columns.astype(np.int64)
        self._offsets = np.ascontiguousarray(tables.groups * strides[:, None], np.int32)

    def effects(self, bins: np.ndarray) -> Effects:
        scores = np.zeros((len(self._keys), bins.shape[1]))
        bins = np.ascontiguousarray(bins)
        _add_parts(scores, bins, self._columns, self._offsets, self._parts, self._places)
        return Effects(self._keys, scores)


def _purified(values: np.ndarray, weights: np.ndarray) -> dict[tuple[int, ...], np.ndarray]:
    """Return, for each subset of the tables' axes, a part that depends on those alone."""
    axes = tuple(range(values.ndim - 1))
    totals = weights.sum(axis=tuple(range(1, values.ndim)), keepdims=True)
    weights = weights / np.maximum(totals, 1e-30) + _SMOOTHING / np.prod(values.shape[1:])
    parts = {axes: values.astype(np.float64)}
    for size in range(len(axes), 0, -1):
        for subset in combinations(axes, size):
            summed = tuple(axis + 1 for axis in axes if axis not in subset)
            own = weights.sum(axis=summed, keepdims=True)
            shares = {axis: own / own.sum(axis=axis + 1, keepdims=True) for axis in subset}
            for _ in range(_SWEEPS if size > 1 else 1):
                largest = 0.0
                for axis in subset:
                    means = (parts[subset] * shares[axis]).sum(axis=axis + 1, keepdims=True)
                    lower = tuple(other for other in subset if other != axis)
                    parts[subset], parts[lower] = parts[subset] - means, parts.get(lower, 0) + means
                    largest = max(largest, np.abs(means).max(initial=0))
                if largest < 1e-3:
                    break
    return parts


@kernel
def _add_parts(
    scores: np.ndarray,
    bins: np.ndarray,
    columns: np.ndarray,
    offsets: np.ndarray,
    parts: np.ndarray,
    places: np.ndarray,
) -> None:
    cells = np.empty(bins.shape[1], np.uint32)
    for table in range(len(columns)):
        cells[:] = 0
        for axis in range(columns.shape[1]):
            own, offset = bins[columns[table, axis]], offsets[table, axis]
            for row in range(len(cells)):
                cells[row] += offset[own[row]]
        for part in range(places.shape[1]):
            target, values = scores[places[table, part]], parts[table, :, part]
            for row in range(len(cells)):
                target[row] += values[cells[row]]
