"""What an index freezes about each column: its range, for distances, and its bins, for pairs."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fpig.index.values import Values
from fpig.pairs.tokens import Tokeniser, chain_windows
from fpig.table.bins import cut_numbers
from fpig.table.schema import Schema

BINS = 32
_SAMPLE_CELLS = 200_000


@dataclass(frozen=True)
class Scales:
    """The used columns' finite extremes, medians and bin edges.

    A column without edges (None) is categorical, or had so few values that each stands for itself.
    """

    schema: Schema
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    edges: list[np.ndarray | None]

    @classmethod
    def learn(cls, schema: Schema, parts: Iterable[Values], total: int) -> "Scales":
        """Measure a table of `total` rows, given in parts."""
        width = len(schema.used)
        low, high = np.full(width, np.inf), np.full(width, -np.inf)
        size = min(total, max(2000, _SAMPLE_CELLS // width))
        wanted = np.sort(np.random.default_rng(0).choice(total, size, replace=False))
        samples = []
        for part in parts:
            for at, cells in enumerate(part.cells.T):
                finite = cells if np.isfinite(cells).all() else cells[np.isfinite(cells)]
                low[at], high[at] = finite.min(initial=low[at]), finite.max(initial=high[at])
            samples.append(part.cells[wanted[(wanted >= 0) & (wanted < len(part.cells))]])
            wanted = wanted - len(part.cells)
        centre, edges = np.zeros(width), list[np.ndarray | None]([None] * width)
        for at, sample in enumerate(np.concatenate(samples).T):
            if schema.used[at].kind == "category" or low[at] > high[at]:
                low[at], high[at] = 0, schema.used[at].kind == "category"
                continue
            sample = np.sort(np.append(sample[np.isfinite(sample)], [low[at], high[at]]))
            centre[at] = sample[len(sample) // 2]
            if np.count_nonzero(sample[1:] != sample[:-1]) >= BINS:
                edges[at] = cut_numbers(sample, BINS)
        return cls(schema, low, high, centre, edges)

    @cached_property
    def spans(self) -> np.ndarray:
        """What a difference is divided by: the range, or 1 between a category's codes."""
        with np.errstate(over="ignore"):
            return np.minimum(self.high - self.low, np.finfo(np.float64).max)

    @cached_property
    def categorical(self) -> np.ndarray:
        return np.array([column.kind == "category" for column in self.schema.used])

    @cached_property
    def pairs(self) -> np.ndarray:
        """The columns at each position: neighbours in the table, or a lone column twice."""
        return chain_windows(len(self.low), 2)

    @cached_property
    def tokeniser(self) -> Tokeniser:
        return Tokeniser(np.full(len(self.low), BINS + 1), self.pairs)

    def terms(self, at: int, cells: np.ndarray) -> np.ndarray:
        """Return floats that are equal where two cells of column `at` count as the same word.

        A number within a binned column's range stands for its bin, and all else for itself.
        """
        edges = self.edges[at]
        if edges is None:
            return cells
        starts = np.append(self.low[at], edges)[np.searchsorted(edges, cells, side="right")]
        return np.where((cells >= self.low[at]) & (cells <= self.high[at]), starts, cells)

    def bins(self, values: Values) -> np.ndarray:
        """Return each cell's bin, shaped (columns, rows). Equal terms share a bin.

        Without edges, a cell is hashed to its bin, so that values never seen before have one.
        """
        bins = np.empty(values.cells.shape[::-1], np.uint8)
        for at, (cells, edges) in enumerate(zip(values.cells.T, self.edges, strict=True)):
            if at in values.levels:
                hashes = [zlib.crc32(name.encode()) % BINS for name in values.levels[at]]
                bins[at] = values.per_level(at, hashes, BINS)
                continue
            if edges is None:
                bits = (cells + 0.0).view(np.uint64)  # Adding zero turns -0.0 into 0.0.
                bins[at] = ((bits ^ (bits >> 32)) * np.uint64(0x9E3779B97F4A7C15)) >> 59
            else:
                # For so few edges, counting them is four times as fast as `searchsorted`.
                bins[at] = (cells >= edges[:, None]).view(np.uint8).sum(axis=0, dtype=np.uint8)
            bins[at, np.isnan(cells)] = BINS
        return bins

    def summary(self) -> pd.DataFrame:
        """Return the schema's summary, with each measured column's range and bin edges."""
        measured = [
            (
                column.name,
                f"{column.format(low)} to {column.format(high)}",
                edges if edges is None else edges + float(column.origin),
            )
            for column, low, high, edges in zip(
                self.schema.used, self.low, self.high, self.edges, strict=True
            )
            if column.kind != "category"
        ]
        ranges = pd.DataFrame(measured, columns=["column", "range", "edges"], dtype=object)
        return self.schema.summary().join(ranges.set_index("column"), on="column")

    def to_json(self) -> dict[str, Any]:
        return {
            "schema": self.schema.to_json(),
            **{name: getattr(self, name).tolist() for name in ("low", "high", "centre")},
            "edges": [None if edges is None else edges.tolist() for edges in self.edges],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Scales":
        low, high, centre = (np.array(data[name], float) for name in ("low", "high", "centre"))
        edges = [None if edges is None else np.array(edges, float) for edges in data["edges"]]
        return cls(Schema.from_json(data["schema"]), low, high, centre, edges)
