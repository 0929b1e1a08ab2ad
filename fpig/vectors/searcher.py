"""Running the search kernel on one state of an index, with one set of settings."""

from typing import NamedTuple

import numpy as np

from fpig.numerics.threads import map_ranges
from fpig.vectors import scanning
from fpig.vectors.snapshot import Snapshot

_CHUNK_FLOATS = 1 << 20
_QUERIES_A_THREAD = 32


class Settings(NamedTuple):
    gap: float  # Probe cells whose squared distance is within this many scales of the least.
    margin: float  # Re-rank rows whose estimate is within this share above the level-th least.
    level: int
    n_probe: int = 1  # Probe at least this many cells.
    shortlist: int = 0  # If not 0, re-rank this many rows a cell, whatever the margin.


class Effort(NamedTuple):
    """The work done, over all queries."""

    cells: int
    scanned: int
    reranked: int


class Searcher:
    """Finds k neighbours. The snapshot must hold at least k vectors."""

    def __init__(self, snapshot: Snapshot, k: int, settings: Settings) -> None:
        router, rows = snapshot.router, snapshot.rows
        self._k, self._space = k, snapshot.space
        self._text_ids = rows.ids if rows.ids.dtype == object else None
        self._step = 1 + _CHUNK_FLOATS // (len(snapshot.cells) + router.depth + 64)
        # The kernel reads these by address, so they must live as long as this does.
        self._cells = snapshot.cells
        self._arrays = {
            "rows": rows.vectors,
            "ids": rows.ids,
            "table": snapshot.table,
        } | router.packed
        fields = {name: array.ctypes.data for name, array in self._arrays.items()} | {
            "n_rows": len(rows.ids),
            "n_cells": len(snapshot.cells),
            "n_axes": len(router.axes),
            "depth": router.depth,
            "routed": router.centres.shape[1],
            "typical": router.typical,
            "has_bytes": rows.vectors.dtype == np.uint8,
            "has_text_ids": self._text_ids is not None,
            "is_cosine": snapshot.space.cosine,
            **settings._asdict(),
        }
        self._plan = np.array([tuple(fields[name] for name in scanning.PLAN_FIELDS)], scanning.PLAN)

    def run(self, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray, tuple[int, ...]]:
        """Return distances, ids and the counts of `Effort`, for queries in stored coordinates."""
        shape = len(queries), self._k
        distances, ids = np.empty(shape, np.float32), np.empty(shape, np.int64)
        if shape[0] < 2 * _QUERIES_A_THREAD:
            counts = scanning.search(self._plan, queries, distances, ids)
        else:
            counts = self._run_on_threads(queries, distances, ids)
        if counts[0] < shape[0]:
            self._space.enter(queries, "Query")  # Only unconverted queries fail; this says why.
            raise AssertionError("The kernel refused a sound query.")
        if self._space.scale != 1:
            distances = self._space.unscale(distances)
        return distances, ids if self._text_ids is None else self._text_ids[ids], counts[1:]

    def _run_on_threads(self, *arrays: np.ndarray) -> tuple[int, ...]:
        def fill(start: int, stop: int) -> np.ndarray:
            counts = np.zeros(4, np.int64)
            for at in range(start, stop, self._step):
                chunks = (array[at : min(at + self._step, stop)] for array in arrays)
                counts += scanning.search(self._plan, *chunks)
            return counts

        return tuple(np.sum(map_ranges(fill, len(arrays[0]), _QUERIES_A_THREAD), axis=0).tolist())
