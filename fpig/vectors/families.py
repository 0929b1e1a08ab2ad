"""Calibration for queries that are new to an index in which items have near-copies.

A held-out vector finds its own near-copies at once, which says nothing about a query that has
none. So some held-out vectors are also tried on the index without their families.
"""

from dataclasses import replace

import numpy as np

from fpig.vectors import holdout
from fpig.vectors.cells import fit_cells
from fpig.vectors.searcher import Searcher, Settings
from fpig.vectors.snapshot import Snapshot

_PROBES = 100  # Queries that decide whether families are common enough to matter.
_COMMON_SHARE = 0.05
_REMOVED_SHARE = 0.15  # Removing more would leave an index unlike the real one.
_LEAST_JUMP = 1.15
_LEAST_SURPRISE = 10.0


def without_families(
    snapshot: Snapshot, queries: np.ndarray, copies: np.ndarray
) -> tuple[Snapshot, np.ndarray] | None:
    """Return a state without some queries' families, and those queries. None if few have one.

    `copies` is how often the index holds each query itself.
    """
    depth = min(max(len(snapshot) // 60, 32), 1024, len(snapshot))
    by_slot = replace(snapshot, rows=replace(snapshot.rows, ids=np.arange(len(snapshot.rows.ids))))
    searcher = Searcher(by_slot, depth, Settings(gap=0.5, margin=0.05, level=depth))
    sizes = _family_sizes(searcher.run(queries[:_PROBES])[0])
    if np.mean(sizes > copies[:_PROBES]) < _COMMON_SHARE:
        return None

    distances, slots, _ = searcher.run(queries)
    gone: set[int] = set()
    chosen: list[int] = []
    for at, size in enumerate(_family_sizes(distances)):
        if len(chosen) >= holdout.FEWEST and len(gone) > _REMOVED_SHARE * len(snapshot):
            break
        if slots[at, 0] not in gone:
            chosen.append(at)
            gone.update(slots[at, :size].tolist())
    # Axes that were fitted to a family would estimate its distances unusually well.
    stays = np.ones(len(snapshot.rows.ids), bool)
    stays[list(gone)] = False
    groups = [cell.members()[stays[cell.members()]] for cell in snapshot.cells]
    cells = fit_cells(snapshot.router, snapshot.rows.vectors, groups, snapshot.holdout_share)
    return snapshot.with_cells(cells), queries[chosen]


def _family_sizes(distances: np.ndarray) -> np.ndarray:
    """Count each query's neighbours, itself included, before the last clear jump in distance.

    Among evenly spread points, j × log(d[j + 1] / d[j]) is exponential with one mean for all j
    (Levina and Bickel, 2004), so a jump of many times that mean is no chance.
    """
    distances = distances.astype(np.float64)
    is_other = distances > 0
    with np.errstate(divide="ignore", invalid="ignore"):
        jumps = np.where(is_other[:, :-1], np.diff(np.log(distances)), 0)
    scaled = jumps * is_other[:, :-1].cumsum(axis=1)
    is_clear = jumps > np.log(_LEAST_JUMP)
    is_clear &= scaled > _LEAST_SURPRISE * scaled.mean(axis=1, keepdims=True)
    before_jump = (is_clear * np.arange(1, distances.shape[1])).max(axis=1)
    return np.maximum(before_jump, (~is_other).sum(axis=1))
