"""Small tables over two or three columns, each of which adds to one class's score."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fpig.models.scoring.effects import LookUps
from fpig.numerics.kernels import kernel

LEVELS, LEAVES = 3, 8
_SHAPE = (3, 5, 17)  # Along each column, its groups and then one for unknown values.
_TILE_ROWS = 2048


@kernel(inline="always")
def cell_of(first: Any, second: Any, third: Any) -> Any:
    return np.uint8((first * _SHAPE[1] + second) * _SHAPE[2] + third)


@kernel(inline="always")
def leaf_of(first: Any, second: Any, third: Any) -> Any:
    """Follow three groups down a table's tree: each node reads its own bit of the next group."""
    node = 2 * first + (second >> first & 1)
    return 2 * node + (third >> node & 1)


@dataclass(frozen=True)
class BoostedTables:
    """Arrays have a row for each table. An unknown value gets the mean of its column's entries.

    Attributes
    ----------
    labels : the class that the table speaks of
    columns : its three columns, which may repeat
    groups : (n_tables, 3, n_slots) each bin's group along each of them
    values : the value of each of its tree's eight leaves
    frequencies : (n_columns, n_slots) each bin's share of the rows at fit
    """

    labels: np.ndarray
    columns: np.ndarray
    groups: np.ndarray
    values: np.ndarray
    frequencies: np.ndarray

    @classmethod
    def of(
        cls,
        labels: np.ndarray,
        columns: np.ndarray,
        groups: np.ndarray,
        values: np.ndarray,
        counts: np.ndarray,
        is_known: np.ndarray,
    ) -> "BoostedTables":
        """`counts` and `is_known` are those of each column's bins."""
        unknown = np.array(_SHAPE, np.uint8)[:, None] - 1
        groups = np.where(is_known[columns], groups, unknown)
        return cls(labels, columns, groups, values, counts / counts.sum(axis=1, keepdims=True))

    def add_to(self, scores: np.ndarray, bins: np.ndarray) -> None:
        """Add the tables' entries to the (n_rows, n_labels) scores of some rows."""
        entries = self._entries.reshape(len(self.labels), -1)
        _add_entries(
            scores, np.ascontiguousarray(bins), self.labels, self.columns, self.groups, entries
        )

    def look_ups(self, label: int) -> LookUps:
        own = self.labels == label
        first, second, third = (margin[own] for margin in self._margins)
        weights = np.einsum("ta,tb,tc->tabc", first, second, third)
        return LookUps(self.columns[own], self.groups[own], self._entries[own], weights)

    @cached_property
    def _margins(self) -> list[np.ndarray]:
        """For each of the three columns, each table's share of rows in each group."""
        margins = []
        for level, size in enumerate(_SHAPE):
            cells = self.groups[:, level] + size * np.arange(len(self.labels))[:, None]
            frequencies = self.frequencies[self.columns[:, level]].ravel()
            shares = np.bincount(cells.ravel(), frequencies, size * len(self.labels))
            margins.append(shares.reshape(-1, size).astype(np.float32))
        return margins

    @cached_property
    def _entries(self) -> np.ndarray:
        leaves = leaf_of.py_func(*np.indices([size - 1 for size in _SHAPE]))
        entries = self.values.take(leaves, axis=1)
        for axis, margin in enumerate(self._margins, 1):
            means = np.einsum("t...g,tg->t...", np.moveaxis(entries, axis, -1), margin[:, :-1])
            entries = np.append(entries, np.expand_dims(means, axis), axis)
        return np.ascontiguousarray(entries)


@kernel
def _add_entries(
    scores: np.ndarray,
    bins: np.ndarray,
    labels: np.ndarray,
    columns: np.ndarray,
    groups: np.ndarray,
    entries: np.ndarray,
) -> None:
    for start in range(0, len(scores), _TILE_ROWS):
        size = min(_TILE_ROWS, len(scores) - start)
        sums = np.zeros((scores.shape[1], size), np.float32)
        for table in range(len(labels)):
            own, values, target = groups[table], entries[table], sums[labels[table]]
            first, second = bins[columns[table, 0], start:], bins[columns[table, 1], start:]
            third = bins[columns[table, 2], start:]
            for row in range(size):
                cell = cell_of(own[0, first[row]], own[1, second[row]], own[2, third[row]])
                target[row] += values[cell]
        for row in range(size):
            for label in range(len(sums)):
                scores[start + row, label] += sums[label, row]
