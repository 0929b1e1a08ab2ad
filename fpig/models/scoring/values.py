"""Counts on single values, where a column's bins pool values that say different things.

Such are the rarer of a thousand postcodes, and prices or coordinates that many rows repeat.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fpig.pairs.binning import Binning
from fpig.table.column import Column
from fpig.table.levels import least_frequent

_PSEUDO_ROWS = 2.0
_LEAST_VALUES = 10
_SURE = 5.0  # In deviations.
_MOST_TABLES = 8


@dataclass(frozen=True)
class ValueTable:
    """A value's term for a label is the log of how much likelier the label is than in its bin.

    Attributes
    ----------
    values : the sorted numbers or levels, each held by enough rows to be stored
    counts : (n_values, n_labels) each label's weight on each value
    bins : each value's bin
    """

    column: Column
    values: np.ndarray | tuple[str, ...]
    counts: np.ndarray
    bins: np.ndarray
    coefficient: float = 1.0

    def positions(self, frame: pd.DataFrame) -> np.ndarray:
        """Return where each row's value is among `values`, or -1."""
        cells = frame[self.column.name]
        if self.column.kind != "category":
            return self._index.get_indexer(self.column.coerce(cells)[0].astype(np.float32))
        codes, levels = self.column.categories(cells)
        return np.append(self._index.get_indexer(levels), -1)[codes]

    @cached_property
    def terms(self) -> np.ndarray:
        """The (n_values + 1, n_labels) terms. The last, for any other value, are 0."""
        terms = self.coefficient * _log_lifts(self.counts, self._pooled[self.bins])
        return np.pad(terms.astype(np.float32), ((0, 1), (0, 0)))

    def held_out_terms(
        self, positions: np.ndarray, labels: np.ndarray, weights: np.ndarray
    ) -> np.ndarray:
        """Return the terms of rows that were counted, each as if it had not been."""
        counts, pooled = self.counts[positions], self._pooled[self.bins[positions]]
        for part in (counts, pooled):
            own = np.arange(len(labels)), labels
            part[own] = np.maximum(part[own] - weights, 0)
        return _log_lifts(counts, pooled) * (positions >= 0)[:, None]

    def with_rows(
        self, frame: pd.DataFrame, labels: np.ndarray, weights: np.ndarray
    ) -> "ValueTable":
        more = _count(self.positions(frame), labels, weights, self.counts.shape)
        return replace(self, counts=self.counts + more)

    def deviate(self) -> float:
        """Return how far values differ within their bins: chi-square, as a normal deviate."""
        pooled = self._pooled.astype(np.float64)
        shares = pooled / np.maximum(pooled.sum(axis=1, keepdims=True), 1e-300)
        expected = shares[self.bins] * self.counts.sum(axis=1, keepdims=True)
        statistic = (np.square(self.counts - expected) / np.maximum(expected, 1e-300)).sum()
        freedom = np.maximum(np.bincount(self.bins) - 1, 0) @ ((pooled > 0).sum(axis=1) - 1)
        return float((statistic - freedom) / np.sqrt(2 * max(freedom, 1)))

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.values)

    @cached_property
    def _pooled(self) -> np.ndarray:
        members = self.bins == np.arange(self.bins.max() + 1)[:, None]
        return members.astype(np.float32) @ self.counts


def find_value_tables(
    binning: Binning,
    frame: pd.DataFrame,
    bins: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    n_labels: int,
) -> list[tuple[ValueTable, np.ndarray]]:
    """Return the tables whose values tell more than their bins, each with its rows' positions."""
    found = []
    pools = np.max(binning.lows < binning.highs, axis=1)
    for at, levels in binning.level_bins.items():
        pools[at] = binning.frequencies[at, len(levels)] > 0
    for at in np.flatnonzero(pools).tolist():
        column = binning.columns[at]
        values, positions = _frequent_values(column, frame[column.name], weights)
        if len(values) < _LEAST_VALUES:
            continue
        homes = np.zeros(len(values) + 1, np.uint8)
        homes[positions] = bins[at]
        counts = _count(positions, labels, weights, (len(values), n_labels))
        table = ValueTable(column, values, counts, homes[:-1])
        if (deviate := table.deviate()) > _SURE:
            found.append((deviate, table, positions))
    found.sort(key=lambda one: -one[0])
    return [(table, positions) for _, table, positions in found[:_MOST_TABLES]]


def _frequent_values(
    column: Column, cells: pd.Series, weights: np.ndarray
) -> tuple[np.ndarray | tuple[str, ...], np.ndarray]:
    """Return the sorted values that may be stored, and each row's position among them or -1."""
    if column.kind == "category":
        codes, levels = column.categories(cells)
        distinct = np.array(levels, dtype=object)
    else:
        # In single precision a number is the same, whichever precision a later table has.
        with np.errstate(over="ignore"):
            codes, distinct = pd.factorize(column.coerce(cells)[0].astype(np.float32))
    sizes = np.bincount(codes + 1, weights, len(distinct) + 1)[1:]
    kept = np.flatnonzero(sizes >= least_frequent(weights.sum()))
    kept = kept[np.argsort(distinct[kept])]
    positions = np.full(len(distinct) + 1, -1)
    positions[kept] = np.arange(len(kept))
    return tuple(distinct[kept]) if column.kind == "category" else distinct[kept], positions[codes]


def _count(
    positions: np.ndarray, labels: np.ndarray, weights: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    counts = np.bincount((positions + 1) * shape[1] + labels, weights, (shape[0] + 1) * shape[1])
    return counts.reshape(-1, shape[1])[1:].astype(np.float32)


def _log_lifts(counts: np.ndarray, pooled: np.ndarray) -> np.ndarray:
    shares = (pooled + 1 / pooled.shape[1]) / (pooled.sum(axis=1, keepdims=True) + 1)
    sizes = counts.sum(axis=1, keepdims=True)
    return np.log((counts / shares + _PSEUDO_ROWS) / (sizes + _PSEUDO_ROWS))
