"""Whether a model can recognise new rows: their gaps, unseen levels and values out of range."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import bdtr, xlogy

from fpig.errors import FpigWarning
from fpig.pairs.binning import Binning
from fpig.pairs.counts import GraphCounts
from fpig.pairs.grid import UNSEEN_GAP
from fpig.table.column import BLANK
from fpig.table.matrix import number_source

FEWEST_ROWS = 20
"""A smaller batch may well be all of one unusual kind."""
_SAMPLE_ROWS = 500
_BY_CHANCE = 1e-4
_MOST_NAMED = 10
_TAIL = 0.005  # The range at fit leaves out this share at each end, so that outliers do not set it.
_LEAST_IMPORTANCE = 0.02  # Of the most telling column's.


class DriftWarning(FpigWarning):
    """A column that matters is mostly unlike what the model was fitted on."""


@dataclass(frozen=True)
class CellCounts:
    """For each of a model's columns, how many of some rows are of each sort.

    Attributes
    ----------
    unknown : those with a level that the model does not name, or a number out of its range
    neutral : those with a zero or a blank mark, which stay the same in other units or spellings
    """

    rows: float
    empty: np.ndarray
    unknown: np.ndarray
    neutral: np.ndarray

    def __add__(self, other: "CellCounts") -> "CellCounts":
        return CellCounts(
            self.rows + other.rows,
            self.empty + other.empty,
            self.unknown + other.unknown,
            self.neutral + other.neutral,
        )

    @property
    def known(self) -> np.ndarray:
        return self.rows - self.empty - self.unknown


@dataclass(frozen=True)
class DriftCheck:
    """Compares new rows with those of a fit, from the counts that its model holds.

    Attributes
    ----------
    bin_counts : (n_columns, n_slots, n_labels) each label's weight in each bin
    graph : the graph's counts, or None if every column matters, as it does to a distance
    """

    binning: Binning
    bin_counts: np.ndarray
    graph: GraphCounts | None

    def cell_counts(self, frame: pd.DataFrame) -> CellCounts:
        """Count the rows of an aligned frame."""
        binning, numeric = self.binning, self._numeric
        empty, unknown, neutral = np.zeros((3, len(binning.columns)))
        if len(numeric):
            values, sources = number_source([binning.columns[at] for at in numeric], frame)
            values, (low, high, zero_low, zero_high) = values[:, sources], self._ranges
            empty[numeric] = np.isnan(values).sum(axis=0)
            unknown[numeric] = ((values < low) | (values > high)).sum(axis=0)
            neutral[numeric] = ((values >= zero_low) & (values <= zero_high)).sum(axis=0)
        for at, known in binning.level_bins.items():
            codes, levels = binning.columns[at].categories(frame[binning.names[at]])
            empty[at], *counts = np.bincount(codes + 1, minlength=len(levels) + 1).tolist()
            tally = dict(zip(levels, counts, strict=True))
            unknown[at] = sum(count for level, count in tally.items() if level not in known)
            neutral[at] = tally.get(BLANK, 0) if BLANK in known else 0
        return CellCounts(len(frame), empty, unknown, neutral)

    @cached_property
    def at_fit(self) -> CellCounts:
        binning, numeric, weights = self.binning, self._numeric, self.bin_counts.sum(axis=2)
        unknown, neutral = np.zeros((2, len(weights)))
        low, high, zero_low, _ = self._ranges[:, :, None]
        lows, highs, present = binning.lows[numeric], binning.highs[numeric], self._present
        unknown[numeric] = (present * ((lows < low) | (highs > high))).sum(axis=1)
        neutral[numeric] = (present * (lows == zero_low)).sum(axis=1)
        for at, known in binning.level_bins.items():
            unknown[at] = weights[at, len(known)]
            neutral[at] = weights[at, known[BLANK]] if BLANK in known else 0
        return CellCounts(weights[0].sum(), weights[:, -1], unknown, neutral)

    def faults(self, cell_counts: CellCounts) -> list[str]:
        """Describe each column that matters, and of which the model recognises too little."""
        fit = self.at_fit
        is_lost = _has_halved(cell_counts.known, cell_counts.rows, fit.known, fit.rows)
        is_lost |= _has_halved(
            cell_counts.known - cell_counts.neutral,
            cell_counts.rows - cell_counts.empty - cell_counts.neutral,
            fit.known - fit.neutral,
            fit.rows - fit.empty - fit.neutral,
        )
        if not is_lost.any():
            return []
        return [
            self._fault(cell_counts, at) for at in np.flatnonzero(is_lost & self._matters).tolist()
        ]

    def warn(self, frame: pd.DataFrame) -> None:
        """Warn of the `faults` that a sample of an aligned frame shows."""
        if len(frame) < FEWEST_ROWS:
            return
        if len(frame) > _SAMPLE_ROWS:
            frame = frame.take(np.random.default_rng(0).integers(len(frame), size=_SAMPLE_ROWS))
        if faults := self.faults(self.cell_counts(frame)):
            warnings.warn(
                f"{sentence(faults)} The results are unreliable.", DriftWarning, stacklevel=5
            )

    def _fault(self, cell_counts: CellCounts, at: int) -> str:
        fit, column = self.at_fit, self.binning.columns[at]
        now, then = cell_counts.empty[at] / cell_counts.rows, fit.empty[at] / fit.rows
        what = "is empty"
        if now - then < cell_counts.unknown[at] / cell_counts.rows - fit.unknown[at] / fit.rows:
            now, then = cell_counts.unknown[at] / cell_counts.rows, fit.unknown[at] / fit.rows
            if (levels := self.binning.levels[at]) is not None:
                listed = ", ".join(repr(level[:30]) for level in levels[:3]) + "…" * (
                    len(levels) > 3
                )
                what = f"has other levels than {listed}"
            else:
                ends = self.binning.lows[at, 0], self.binning.highs[at, self.binning.sizes[at] - 1]
                what = f"is far from {' to '.join(map(column.format, ends))}"
        return f"{column.name!r} {what} in {now:.0%} of the rows ({then:.0%} at fit)"

    @cached_property
    def _numeric(self) -> np.ndarray:
        return np.flatnonzero(self.binning.is_number)

    @cached_property
    def _present(self) -> np.ndarray:
        """The weight in each bin of the numeric columns, without the missing."""
        weights = self.bin_counts[self._numeric].sum(axis=2)
        return weights * (self.binning.frequencies[self._numeric] > 0)

    @cached_property
    def _ranges(self) -> np.ndarray:
        """For each numeric column, the ends of its range and of its bin of zeros (NaN if none)."""
        lows, highs = self.binning.lows[self._numeric], self.binning.highs[self._numeric]
        frequencies, each = self.binning.frequencies[self._numeric], np.arange(len(lows))
        is_zero = (frequencies > 0) & (lows <= 0) & (highs >= 0)
        zeros = [
            np.where(is_zero.any(axis=1), e[each, is_zero.argmax(axis=1)], np.nan)
            for e in (lows, highs)
        ]
        upto = np.where(is_zero, 0, frequencies).cumsum(axis=1)
        first = (upto > _TAIL * upto[:, -1:]).argmax(axis=1)
        last = (upto >= (1 - _TAIL) * upto[:, -1:]).argmax(axis=1)
        low, high = np.fmin(lows[each, first], zeros[0]), np.fmax(highs[each, last], zeros[1])
        margin = UNSEEN_GAP * high - UNSEEN_GAP * low
        # Charges of 20 to 120 that come as 0.20 to 1.20 are within that margin, but far too small.
        columns = (self.binning.columns[at] for at in self._numeric)
        has_scale = np.array([one.kind == "number" and not one.origin for one in columns], bool)
        with np.errstate(over="ignore"):
            least = np.where(has_scale & (low > 0), np.maximum(low - margin, low / 2), low - margin)
            return np.array([least, high + margin, *zeros])

    @cached_property
    def _matters(self) -> np.ndarray:
        """Mark the columns that tell of the labels, alone or together with a neighbour."""
        binning = self.binning
        if self.graph is None:
            return np.ones(len(binning.columns), bool)
        slots = np.arange(binning.slots)
        groups = np.where(binning.is_number[:, None], binning.medium, slots)
        grouped = np.zeros_like(self.bin_counts)
        np.add.at(grouped, (np.arange(len(groups))[:, None], groups), self.bin_counts)
        information = _information(grouped[:, None])
        if len(information) > 1:
            nodes = self.graph.nodes.astype(np.float64)
            information[1:] = np.maximum(information[1:], _information(nodes))
            information[:-1] = np.maximum(information[:-1], _information(nodes.swapaxes(1, 2)))
        if not information.any():  # Too few rows at fit to tell one column from another.
            return np.full(len(information), self.bin_counts.shape[2] > 1)
        return information > _LEAST_IMPORTANCE * information.max()


def sentence(faults: list[str]) -> str:
    more = f"; and {len(faults) - _MOST_NAMED:,} more" * (len(faults) > _MOST_NAMED)
    return f"The rows are unlike those at fit: column {'; '.join(faults[:_MOST_NAMED])}{more}."


def _information(counts: np.ndarray) -> np.ndarray:
    """Return what a column tells of the label, given another, beyond chance: in nats a row.

    `counts` is indexed by column, the other's bin, the column's bin and the label. This is the
    G statistic of conditional independence, less its mean and three of its deviations.
    """

    def entropy_sum(axes: tuple[int, ...]) -> np.ndarray:
        sums = counts.sum(axis=axes, keepdims=True)
        return xlogy(sums, sums).sum(axis=(1, 2, 3))

    statistic = 2 * (entropy_sum(()) + entropy_sum((2, 3)) - entropy_sum((2,)) - entropy_sum((3,)))
    bins, labels = ((counts.sum(axis=axis) > 0).sum(axis=2) for axis in (3, 2))
    freedom = (np.maximum(bins - 1, 0) * np.maximum(labels - 1, 0)).sum(axis=1)
    surplus = np.maximum(statistic - freedom - 3 * np.sqrt(2 * freedom) - 1e-6, 0)
    return surplus / (2 * np.maximum(counts.sum(axis=(1, 2, 3)), 1))


def _has_halved(
    count: np.ndarray,
    rows: np.ndarray | float,
    count_at_fit: np.ndarray,
    rows_at_fit: np.ndarray | float,
) -> np.ndarray:
    """Mark the frequencies that are under half of what they were, by more than chance."""
    share = np.clip(count_at_fit / np.maximum(rows_at_fit, 1e-300), 0, 0.99)
    is_halved = (2 * count < share * rows) & (np.asarray(rows) >= FEWEST_ROWS)
    return is_halved & (bdtr(count, np.asarray(rows, np.int64), share) < _BY_CHANCE)
