"""What an index freezes about each column: its range, and how near a look-up's number must be."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from fpig.index.values import Values
from fpig.pairs.bins import cut_numbers
from fpig.store.file import Transaction
from fpig.table.schema import Schema

_INTERVALS = 32
_SAMPLE_CELLS = 200_000


@dataclass(frozen=True)
class Ranges:
    """The used columns' finite extremes, medians, and the edges of look-ups' intervals.

    A column without edges (None) is categorical, or had so few values that each stands for itself.
    """

    schema: Schema
    low: np.ndarray
    high: np.ndarray
    centre: np.ndarray
    edges: list[np.ndarray | None]

    @classmethod
    def learn(cls, schema: Schema, parts: Iterable[Values], total: int) -> "Ranges":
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
            if np.count_nonzero(sample[1:] != sample[:-1]) >= _INTERVALS:
                edges[at] = cut_numbers(sample, _INTERVALS)
        return cls(schema, low, high, centre, edges)

    @cached_property
    def spans(self) -> np.ndarray:
        """What a difference is divided by: the range, or 1 between a category's codes."""
        with np.errstate(over="ignore"):
            return np.minimum(self.high - self.low, np.finfo(np.float64).max)

    @cached_property
    def categorical(self) -> np.ndarray:
        return np.array([column.kind == "category" for column in self.schema.used])

    def alike(self, at: int, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the least and the greatest number that a look-up takes for each of some cells.

        Within the range of a column with edges, that is its interval; otherwise only itself.
        """
        edges, low, high = self.edges[at], self.low[at], self.high[at]
        if edges is None:
            return cells, cells
        interval, is_inside = (
            np.searchsorted(edges, cells, "right"),
            (cells >= low) & (cells <= high),
        )
        starts, ends = np.append(low, edges), np.append(np.nextafter(edges, -np.inf), high)
        return np.where(is_inside, starts[interval], cells), np.where(
            is_inside, ends[interval], cells
        )

    def summary(self) -> pd.DataFrame:
        """Return the schema's summary, with each measured column's range and edges."""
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

    def write(self, tx: Transaction) -> None:
        data = {name: getattr(self, name).tolist() for name in ("low", "high", "centre")}
        data["edges"] = [None if edges is None else edges.tolist() for edges in self.edges]
        tx.put_json("ranges", {"schema": self.schema.to_json(), **data})

    @classmethod
    def read(cls, tx: Transaction) -> "Ranges":
        data = tx.get_json("ranges")
        low, high, centre = (np.array(data[name], float) for name in ("low", "high", "centre"))
        edges = [None if edges is None else np.array(edges, float) for edges in data["edges"]]
        return cls(Schema.from_json(data["schema"]), low, high, centre, edges)
