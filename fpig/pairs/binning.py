"""The bins of a whole table, at three resolutions."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fpig.pairs.bins import cut_columns, edges_between
from fpig.pairs.grid import OFF_GRID, UNSEEN_GAP, BinFinder, regroup
from fpig.table.column import Column
from fpig.table.levels import least_frequent
from fpig.table.matrix import infinity_error, number_matrix, number_source

COARSE_SLOTS = 5
WIDE_COLUMNS = 256
_WIDE_TABLES = 20_000  # Columns × labels: each has a table of every bin, node and edge.


@dataclass(frozen=True)
class Binning:
    """Fine bins for each column, and their grouping into medium and coarse ones.

    Arrays have a row for each column and a slot for each fine bin; the last slot is "missing".
    A numeric column has an empty bin at each end, for values far past those seen. A category has
    a bin for each frequent level, most frequent first, and then one for all other levels.

    Attributes
    ----------
    sizes : how many bins each column has
    ordered : whether neighbouring bins are alike: true for numbers of over two values
    edges, lows, highs : where a number's bin ends, and the least and greatest value seen in it
    scaled : each bin's mean value, on a scale with mean 0 and deviation 1
    frequencies : each bin's share of the values that are present
    medium, coarse : each bin's group; the last slot's group is "missing"
    """

    columns: tuple[Column, ...]
    levels: tuple[tuple[str, ...] | None, ...]
    sizes: np.ndarray
    ordered: np.ndarray
    edges: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    scaled: np.ndarray
    frequencies: np.ndarray
    medium: np.ndarray
    coarse: np.ndarray

    @classmethod
    def fit(
        cls,
        columns: tuple[Column, ...],
        frame: pd.DataFrame,
        weights: np.ndarray | None = None,
        n_labels: int = 1,
    ) -> "Binning":
        """Learn the bins of the columns that vary, from rows of positive weight."""
        is_wide = len(columns) > WIDE_COLUMNS or len(columns) * n_labels > _WIDE_TABLES
        slots, medium = (32, 8) if is_wide else (128, 16)
        sizes = np.zeros(len(columns), dtype=np.int64)
        lows, highs, scaled, frequencies = np.zeros((4, len(columns), slots))
        levels: list[tuple[str, ...] | None] = [None] * len(columns)
        numeric = np.array([column.kind != "category" for column in columns])
        if numeric.any():
            values = number_matrix([columns[at] for at in np.flatnonzero(numeric)], frame)
            cuts = cut_columns(values.T, slots - 3, weights)
            sizes[numeric] = cuts.sizes + 2
            for part, found in zip((lows, highs, scaled, frequencies), cuts[1:], strict=True):
                part[numeric, 1:-2] = found
        for at in np.flatnonzero(~numeric):
            levels[at], counts = _frequent_levels(columns[at], frame, weights, slots - 2)
            sizes[at], frequencies[at, : len(counts)] = len(counts), counts
        occupied = (frequencies > 0).sum(axis=1)
        ordered = numeric & (occupied > 2)
        frequencies /= np.maximum(frequencies.sum(axis=1, keepdims=True), 1e-300)
        edges = _close_ends(numeric, sizes, lows, highs, scaled)
        groups = [_group(size, numeric, scaled, frequencies) for size in (medium, COARSE_SLOTS - 1)]
        arrays = (
            sizes,
            ordered,
            edges,
            lows,
            highs,
            standardise(scaled, frequencies),
            frequencies,
            *groups,
        )
        varied = np.flatnonzero(occupied > 1)
        return cls(columns, tuple(levels), *arrays).take(varied if len(varied) else np.array([0]))

    def take(self, order: np.ndarray) -> "Binning":
        """Return the binning of the given columns, in that order."""
        arrays = (getattr(self, field.name)[order] for field in fields(self)[2:])
        chosen = order.tolist()
        columns, levels = ([part[at] for at in chosen] for part in (self.columns, self.levels))
        return Binning(tuple(columns), tuple(levels), *arrays)

    def forgetting(self, present: Mapping[str, Collection[str]]) -> "Binning":
        """Return the same bins without the names of levels that are not `present` any more."""
        levels = tuple(
            known
            and tuple(
                one if one in present[name] else f"(removed {at})" for at, one in enumerate(known)
            )
            for name, known in zip(self.names, self.levels, strict=True)
        )
        columns = tuple(column.forgetting(present) for column in self.columns)
        return replace(self, columns=columns, levels=levels)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def is_number(self) -> np.ndarray:
        return np.array([levels is None for levels in self.levels])

    @property
    def ties(self) -> np.ndarray:
        """For each column, the chance that two rows share a bin."""
        return np.square(self.frequencies).sum(axis=1)

    @property
    def ranks(self) -> np.ndarray:
        """For each bin, the share of its column's values that lie below its middle."""
        return self.frequencies.cumsum(axis=1) - self.frequencies / 2

    def scaled_values(self, bins: np.ndarray) -> np.ndarray:
        """Return the scaled value of each of the (n_columns, n_rows) fine bins."""
        return np.take_along_axis(self.scaled, bins.astype(np.intp), axis=1)

    @property
    def slots(self) -> int:
        return self.frequencies.shape[1]

    @property
    def medium_slots(self) -> int:
        return int(self.medium[0, -1]) + 1

    def bins(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the fine bins of an aligned frame, shaped (n_columns, n_rows)."""
        bins = np.empty((len(self.columns), len(frame)), dtype=np.uint8)
        if len(self._numeric):
            columns = [self.columns[at] for at in self._numeric]
            values, sources = number_source(columns, frame)
            infinite = self._finder.find(values, sources, self._numeric, bins)
            if infinite >= 0:
                raise infinity_error(self.columns[infinite], frame)
        for at, known in self.level_bins.items():
            codes, levels = self.columns[at].categories(frame[self.columns[at].name])
            lookup = [*(known.get(level, len(known)) for level in levels), self.slots - 1]
            np.array(lookup, dtype=np.uint8).take(codes, out=bins[at], mode="wrap")
        return bins

    def coarse_bins(self, frame: pd.DataFrame) -> np.ndarray:
        """Return the bins of the graph and its postings, shaped (n_columns, n_rows)."""
        return regroup(self.bins(frame), self.coarse)

    def number_bins(self, column: int, values: np.ndarray) -> np.ndarray:
        """Return the fine bins of some finite numbers in one column."""
        bins = np.empty((len(self.columns), len(values)), dtype=np.uint8)
        self._finder.find(values[:, None].copy(), np.array([0]), np.array([column]), bins)
        return bins[column]

    @cached_property
    def _numeric(self) -> np.ndarray:
        return np.flatnonzero(self.is_number)

    @cached_property
    def level_bins(self) -> dict[int, dict[str, int]]:
        return {
            at: {level: number for number, level in enumerate(levels)}
            for at, levels in enumerate(self.levels)
            if levels is not None
        }

    @cached_property
    def _finder(self) -> BinFinder:
        return BinFinder(self.edges, self.lows, self.highs)


def _frequent_levels(
    column: Column, frame: pd.DataFrame, weights: np.ndarray | None, most: int
) -> tuple[tuple[str, ...], np.ndarray]:
    """Return the most frequent levels, and their counts followed by that of all others."""
    codes, levels = column.categories(frame[column.name])
    counts = np.bincount(codes + 1, weights, minlength=len(levels) + 1)[1:]
    order = np.argsort(-counts, kind="stable")
    least = least_frequent(len(frame) if weights is None else weights.sum())
    size = min(most, int((counts >= least).sum()))
    kept = tuple(levels[at] for at in order[:size])
    return kept, np.append(counts[order[:size]], counts[order[size:]].sum())


def _close_ends(
    numeric: np.ndarray, sizes: np.ndarray, lows: np.ndarray, highs: np.ndarray, scaled: np.ndarray
) -> np.ndarray:
    """Fill in the empty end bins of numeric columns, and return every column's edges."""
    at = np.flatnonzero(numeric)
    end = sizes[at] - 1
    least, greatest = lows[at, 1], highs[at, end - 1]
    lows[at, 0] = highs[at, 0] = least
    lows[at, end] = highs[at, end] = greatest
    scaled[at, 0] = scaled[at, 1] - UNSEEN_GAP
    scaled[at, end] = scaled[at, end - 1] + UNSEEN_GAP
    edges = np.full(lows.shape, np.inf)
    edges[at, :-1] = edges_between(highs[at, :-1], lows[at, 1:])
    with np.errstate(over="ignore"):
        gap = UNSEEN_GAP * greatest - UNSEEN_GAP * least
        edges[at, 0] = np.maximum(least - gap, np.finfo(float).min)
        edges[at, end - 1] = np.nextafter(greatest + gap, np.inf)
    edges[np.arange(lows.shape[1]) >= sizes[:, None] - 1] = np.inf
    return edges


def _group(
    size: int, numeric: np.ndarray, scaled: np.ndarray, frequencies: np.ndarray
) -> np.ndarray:
    """Group fine bins: numbers by even steps, categories as the most frequent and the rest."""
    occupied = frequencies > 0
    cells = np.clip(np.floor(scaled * size + OFF_GRID), 0, size - 1)
    own_cells = ~numeric | (occupied.sum(axis=1) <= size)
    cells[own_cells] = np.minimum(occupied[own_cells].cumsum(axis=1), size) - 1
    cells = np.maximum.accumulate(np.where(occupied, cells, -1), axis=1)
    opens = np.diff(cells, axis=1, prepend=-1) > 0
    groups = np.maximum(opens.cumsum(axis=1) - 1, 0).astype(np.uint8)
    # Nothing is known about a level that was never seen.
    groups[~numeric[:, None] & ~occupied] = size
    groups[:, -1] = size
    return groups


def standardise(scaled: np.ndarray, frequencies: np.ndarray) -> np.ndarray:
    """Centre, scale and round the bins' values, so that a change of units leaves no trace."""
    centred = scaled - (scaled * frequencies).sum(axis=1, keepdims=True)
    deviations = np.sqrt((centred**2 * frequencies).sum(axis=1, keepdims=True))
    standard = centred / np.where(deviations > 1e-15, deviations, 1)
    standard[:, -1] = 0
    return (np.floor(standard * 1024 + 0.5 + OFF_GRID) / 1024).astype(np.float32)
