"""One unchanging state of an index. A search holds one, so a change never disturbs it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from fpig.numerics.kmeans import (
    label_groups,
)
from fpig.vectors.cells import LIVE, Cell, fit_cells, new_stamp
from fpig.vectors.router import Router
from fpig.vectors.rows import Rows
from fpig.vectors.space import Space


@dataclass(frozen=True)
class Tuning:
    """What calibration has found. It outlives small changes to the index."""

    examples: np.ndarray  # The user's own queries, if any were given.
    changes: int = 0  # The snapshot's, when `found` was last emptied.
    stamp: int = field(default_factory=new_stamp)  # Of `examples`.
    found: dict[Any, tuple[float, float]] = field(default_factory=dict)


@dataclass(frozen=True)
class Snapshot:
    space: Space
    router: Router
    rows: Rows
    cells: list[Cell]
    table: np.ndarray  # The kernel's view of `cells`, by address.
    tuning: Tuning
    trained: int  # The vectors there were at training.
    holdout_share: float
    changes: int = 0  # The vectors added and removed since.
    next_id: int = 0
    stamp: int = field(default_factory=new_stamp)  # Of `space` and `router`.

    @classmethod
    def assemble(
        cls, space: Space, router: Router, rows: Rows, cells: list[Cell], *rest: Any
    ) -> "Snapshot":
        return cls(
            space,
            router,
            rows,
            cells,
            np.array([cell.table_row() for cell in cells], np.int64),
            *rest,
        )

    @property
    def counts(self) -> tuple[int, float, int, int, int]:
        """The fields after `tuning`."""
        return self.trained, self.holdout_share, self.changes, self.next_id, self.stamp

    def __reduce__(self) -> tuple:
        # A copy's cells lie at other addresses.
        return self.assemble, (
            self.space,
            self.router,
            self.rows,
            self.cells,
            self.tuning,
            *self.counts,
        )

    def __len__(self) -> int:
        return int(self.table[:, LIVE].sum())

    @cached_property
    def searchers(self) -> dict[tuple, Any]:
        """A cache of the searchers made for this state."""
        return {}

    def originals(self, slots: np.ndarray) -> np.ndarray:
        """Return the vectors in some slots, in the user's coordinates."""
        return self.space.leave(self.rows.precise(slots))

    def live_slots(self) -> np.ndarray:
        return np.sort(np.concatenate([cell.members() for cell in self.cells]))

    def holds(self, slots: np.ndarray) -> np.ndarray:
        """Say of each slot whether its vector is still in the index."""
        members = [self.cells[home].slots for home in np.unique(self.rows.homes[slots])]
        return np.isin(slots, np.concatenate([slots[:0], *members]))

    def is_consistent(self) -> bool:
        """Say whether each vector is in its home cell and no other, and has an id of its own."""
        live = self.live_slots()
        at_home = (
            (self.rows.homes[cell.members()] == at).all() for at, cell in enumerate(self.cells)
        )
        return all(at_home) and len(set(self.rows.ids[live].tolist())) == len(live)

    def with_cells(self, cells: list[Cell]) -> "Snapshot":
        return self.assemble(self.space, self.router, self.rows, cells, self.tuning, *self.counts)

    def without_traces(self) -> "Snapshot":
        """Return a state that answers alike, but holds no vector, id or code of a removed row."""
        live = self.live_slots()
        if len(live) == len(self.rows.ids):
            return self
        rows = Rows.of(*(column[live] for column in self.rows.columns))
        return replace(self, rows=rows).with_cells([cell.renumbered(live) for cell in self.cells])

    def with_added(
        self, vectors: np.ndarray, remainders: np.ndarray, ids: np.ndarray
    ) -> "Snapshot":
        homes = self.router.assign(vectors)
        rows = self.rows.extended(vectors, remainders, ids, homes)
        groups = self._by_cell(rows, np.arange(len(self.rows.ids), len(rows.ids)))
        changed = {home: self.cells[home].with_added(own) for home, own in groups.items()}
        return self._changed(rows, changed, len(ids))

    def without(self, slots: np.ndarray) -> "Snapshot":
        groups = self._by_cell(self.rows, slots)
        changed = {home: self.cells[home].without(own) for home, own in groups.items()}
        return self._changed(self.rows, changed, len(slots))

    @staticmethod
    def _by_cell(rows: Rows, slots: np.ndarray) -> dict[int, np.ndarray]:
        homes, labels = np.unique(rows.homes[slots], return_inverse=True)
        groups = label_groups(labels, len(homes))
        return {home: slots[group] for home, group in zip(homes.tolist(), groups, strict=False)}

    def _changed(self, rows: Rows, changed: dict[int, Cell], changes: int) -> "Snapshot":
        stale = [home for home, cell in changed.items() if self.router.rank and cell.is_stale()]
        groups = [changed[home].members() for home in stale]
        changed.update(
            zip(
                stale, fit_cells(self.router, rows.vectors, groups, self.holdout_share), strict=True
            )
        )
        cells, table = list(self.cells), self.table.copy()
        for home, cell in changed.items():
            cells[home], table[home] = cell, cell.table_row()
        return replace(self, rows=rows, cells=cells, table=table, changes=self.changes + changes)
