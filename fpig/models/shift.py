"""How far new rows have shifted from those of a fit: in columns, in pairs and in cluster sizes.

The measure is the population stability index (PSI), less what chance adds to it. An alarm also
needs a G-test to rule out chance, so that neither few rows nor many raise false ones.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, xlogy

from fpig.models.fitted import Fitted
from fpig.models.labeller import blocks
from fpig.pairs.counts import GraphCounter, GraphCounts
from fpig.pairs.grid import regroup
from fpig.pairs.groups import Groups
from fpig.pairs.tokens import BINS, NODES, Paths

SIZES = "(cluster sizes)"
NOTABLE = 0.1  # The usual mark of a moderate shift; 0.25 is that of a large one.
_FALSE_ALARMS = 1e-3  # For all lines together.
_COLUMN_GROUPS, _PAIR_GROUPS = 10, 4
_FITTING_ROUNDS = 50
_MOST_NAMED = 5


class Shift(NamedTuple):
    """One line of the result, with the shares that were expected and found in its groups."""

    column: str
    kind: str
    psi: float
    p_value: float
    name_of: Callable[[int], str]
    expected: np.ndarray
    found: np.ndarray
    changed: bool = False

    def by_change(self) -> np.ndarray:
        """Return the groups' numbers, those that add most to the index first."""
        ratios = (self.found + 1e-4) / (self.expected + 1e-4)
        return np.argsort((self.expected - self.found) * np.log(ratios), kind="stable")

    def summary(self) -> str:
        at, was = self.by_change()[0], "expected" if self.kind == "pair" else "at fit"
        return f"{self.name_of(at)}: {self.found[at]:.1%} ({self.expected[at]:.1%} {was})"


class ShiftTally:
    """Counts new rows as the model counted its own. `names` are those of the clusters, if any."""

    def __init__(self, fitted: Fitted, graph: GraphCounts, names: list[str] | None) -> None:
        self._fitted, self._names, binning = fitted, names, fitted.labeller.binning
        self._binning, self._paths = binning, Paths(binning)
        self._tables = [np.zeros((size, 1)) for size in self._paths.n_tokens]
        self._sizes, self._graph = np.zeros(len(graph.sizes)), graph
        self._new_graph = GraphCounter(len(binning.names), 1).counts()
        self.n_rows = 0

    def add(self, frame: pd.DataFrame) -> None:
        """Count an aligned frame's rows."""
        for _, block in blocks(frame, self._binning, 0, len(frame)):
            one_label = np.zeros(len(block.frame), np.int32)
            more = self._paths.count(block.bins, one_label, np.ones(len(one_label)), 1)
            self._new_graph += GraphCounts.of(
                regroup(block.bins, self._binning.coarse), one_label, 1
            )
            self._tables = [old + new for old, new in zip(self._tables, more, strict=True)]
            if self._names:
                labels = self._fitted.labeller.scorer.labels(block)
                self._sizes += np.bincount(labels, minlength=len(self._sizes))
        self.n_rows += len(frame)

    def shifts(self) -> list[Shift]:
        """Return every line: those that changed first, and then by their index."""
        found = [*self._columns(), *self._pairs()]
        if self._names:
            found.append(
                _shift(
                    SIZES,
                    "sizes",
                    self._names.__getitem__,
                    np.array([self._graph.sizes, self._sizes]),
                )
            )
        level = _FALSE_ALARMS / len(found)
        found = [one._replace(changed=one.psi >= NOTABLE and one.p_value < level) for one in found]
        # A column's own change comes before the changes that it causes.
        return sorted(
            found, key=lambda one: (not one.changed, one.changed and one.kind != "column", -one.psi)
        )

    def verdict(self, shifts: list[Shift]) -> str:
        """Say in one sentence what has changed."""
        rows = f"the {self.n_rows:,} new row{'s' * (self.n_rows > 1)}"
        changed = [one.column for one in shifts if one.changed]
        if not changed:
            return f"No notable change in {rows}."
        more = f", and {len(changed) - _MOST_NAMED:,} more" * (len(changed) > _MOST_NAMED)
        return f"Changed in {rows}: {', '.join(changed[:_MOST_NAMED])}{more}."

    def _columns(self) -> list[Shift]:
        binning, cells = self._binning, np.arange(self._binning.slots)
        old, new = (
            own[BINS].sum(axis=1).reshape(-1, len(cells))
            for own in (self._fitted.counts, self._tables)
        )
        found = []
        for at, name in enumerate(binning.names):
            counts, cell_of_bin = np.array([old[at], new[at]]), cells
            if self._fitted.is_weighted:
                # Only the graph counts rows as they are, whatever they weigh.
                nodes, cell_of_bin = self._graph.nodes.sum(axis=3), binning.coarse[at]
                then = nodes[at].sum(axis=1) if at < len(nodes) else nodes[-1].sum(axis=0)
                counts = np.array([then, np.bincount(cell_of_bin, new[at])])
            groups = Groups.even(binning, at, cell_of_bin, counts[0], _COLUMN_GROUPS)
            found.append(_shift(name, "column", groups.name, counts @ groups.members))
        return found

    def _pairs(self) -> list[Shift]:
        """Neighbours in the chain have counts on nodes, and columns one apart those on edges."""
        binning, graphs = self._binning, (self._graph, self._new_graph)
        edges = np.array([graph.edges.sum(axis=(2, 4)) for graph in graphs])
        nodes, cells = np.array([graph.nodes.sum(axis=3) for graph in graphs]), binning.coarse
        if not self._fitted.is_weighted:
            finer = np.array(
                [own[NODES].sum(axis=1) for own in (self._fitted.counts, self._tables)]
            )
            nodes, cells = finer.reshape(2, -1, *[binning.medium_slots] * 2), binning.medium
        return [
            *(self._pair(at, at + 1, cells, nodes[:, at]) for at in range(len(cells) - 1)),
            *(self._pair(at, at + 2, binning.coarse, edges[:, at]) for at in range(len(cells) - 2)),
        ]

    def _pair(self, one: int, other: int, cells: np.ndarray, counts: np.ndarray) -> Shift:
        down = Groups.even(self._binning, one, cells[one], counts[0].sum(axis=1), _PAIR_GROUPS)
        across = Groups.even(
            self._binning, other, cells[other], counts[0].sum(axis=0), _PAIR_GROUPS
        )
        first, second = self._binning.names[one], self._binning.names[other]

        def name_of(cell: int) -> str:
            line, place = divmod(cell, len(across))
            return f"{first} {down.name(line)}, {second} {across.name(place)}"

        grouped = down.members.T @ counts @ across.members
        return _shift(f"{first} & {second}", "pair", name_of, grouped)


def shift_frame(shifts: list[Shift]) -> pd.DataFrame:
    lines = [(*one[:4], one.changed, one.summary()) for one in shifts]
    return pd.DataFrame(
        lines, columns=["column", "kind", "psi", "p_value", "changed", "most_changed"]
    )


def _shift(column: str, kind: str, name_of: Callable[[int], str], counts: np.ndarray) -> Shift:
    """Compare the old and the new counts, which are stacked. A pair's margins may differ freely."""
    counts = counts.astype(np.float64)
    pooled, totals = counts.sum(axis=0), counts.reshape(2, -1).sum(axis=1)
    if kind == "pair":
        fitted = _with_one_relation(counts)
        lines, columns = ((counts.sum(axis=axis) > 0).all(axis=0).sum() for axis in (2, 1))
        freedom = max(lines - 1, 0) * max(columns - 1, 0)
    else:
        fitted, freedom = np.outer(totals, pooled / pooled.sum()), np.count_nonzero(pooled) - 1
    counts, fitted = counts.reshape(2, -1), fitted.reshape(2, -1)
    statistic = 2 * xlogy(counts, counts / np.maximum(fitted, 1e-300)).sum()
    # Each side's share, had the margins been the new ones; one pseudo-row keeps it from 0.
    prior = fitted / totals[:, None]
    shares = fitted[1] / totals[1] * (counts + prior) / np.maximum(fitted + prior, 1e-300)
    then, now = np.maximum(shares / (shares.sum(axis=1, keepdims=True) + 1e-300), 1e-12)
    psi = max(float((now - then) @ np.log(now / then) - freedom * (1 / totals).sum()), 0.0)
    p_value = float(chdtrc(freedom, max(statistic, 0))) if freedom else 1.0
    expected = then if kind == "pair" else counts[0] / totals[0]
    return Shift(column, kind, psi, p_value, name_of, expected, counts[1] / totals[1])


def _with_one_relation(counts: np.ndarray) -> np.ndarray:
    """Return the counts expected if two tables share their odds ratios (proportional fitting)."""
    fitted, margins = (
        np.ones_like(counts),
        [counts.sum(axis=axis, keepdims=True) for axis in range(3)],
    )
    for _ in range(_FITTING_ROUNDS):
        before = fitted
        for axis, margin in enumerate(margins):
            fitted = fitted * margin / np.maximum(fitted.sum(axis=axis, keepdims=True), 1e-300)
        if np.allclose(fitted, before, rtol=1e-4, atol=1e-2):
            break
    return fitted
