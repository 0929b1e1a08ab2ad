"""An index in an fpig file. Every part is named by a stamp, so only what changed is moved."""

from dataclasses import replace
from typing import Any

import numpy as np

from fpig.store.connection import damaged
from fpig.store.file import Transaction
from fpig.vectors.calibration import Goal
from fpig.vectors.cells import Cell, side_by_side
from fpig.vectors.lanes import LANES
from fpig.vectors.packing import padded
from fpig.vectors.router import Router
from fpig.vectors.rows import Rows
from fpig.vectors.snapshot import Snapshot, Tuning
from fpig.vectors.space import Space

_COLUMNS = "vectors", "ids", "homes"


def write_snapshot(tx: Transaction, prefix: str, snapshot: Snapshot, options: dict) -> None:
    """Make the keys under `prefix` hold a snapshot, and the options of its index."""
    space, router, rows, tuning = snapshot.space, snapshot.router, snapshot.rows, snapshot.tuning
    parts = {f"cell/{cell.stamp}": cell.data for cell in snapshot.cells}
    parts[f"examples/{tuning.stamp}"] = tuning.examples
    shared = {
        "origin": space.origin,
        "mean": router.mean,
        "axes": router.axes,
        "centres": router.centres,
    }
    parts |= {f"{name}/{snapshot.stamp}": array for name, array in shared.items()}
    start = 0
    for stamp, size in rows.batches:
        for name in _COLUMNS:
            parts[f"{name}/{stamp}"] = getattr(rows, name)[start : start + size]
        start += size

    stored = {key.removeprefix(f"{prefix}parts/") for key in tx.keys(f"{prefix}parts/")}
    for name in sorted(stored - parts.keys()):
        tx.delete(f"{prefix}parts/{name}")
    for name, array in parts.items():
        if name not in stored:
            tx.put_array(f"{prefix}parts/{name}", array)
    layout = [(cell.stamp, cell.rank, cell.coded) for cell in snapshot.cells]
    tx.put_array(f"{prefix}cells", np.array(layout, np.int64))
    tx.put_array(f"{prefix}batches", np.array(rows.batches, np.int64))
    found = [[*goal, *values] for goal, values in list(tuning.found.items())]
    head = {
        "options": options,
        "space": [space.scale, space.cosine],
        "router": [router.rank, router.typical, router.lost, router.is_custom],
        "snapshot": snapshot.counts,
        "tuning": [tuning.changes, tuning.stamp, found],
    }
    tx.put_json(f"{prefix}head", head)


def read_snapshot(tx: Transaction, prefix: str, known: Snapshot | None) -> tuple[Snapshot, dict]:
    """Return the stored snapshot and options, reading only the parts that `known` lacks."""

    def part(name: str, stamp: int) -> np.ndarray:
        return tx.get_array(f"{prefix}parts/{name}/{stamp}")

    head = tx.get_json(f"{prefix}head")
    stamp = head["snapshot"][-1]
    batches = tuple(map(tuple, tx.get_array(f"{prefix}batches").tolist()))
    if (
        known is not None
        and known.stamp == stamp
        and batches[: len(known.rows.batches)] == known.rows.batches
    ):
        space, router, rows = known.space, known.router, known.rows
        old_cells = {cell.stamp: cell for cell in known.cells}
    else:
        space = Space(part("origin", stamp), *head["space"])
        router = Router(
            *(part(name, stamp) for name in ("mean", "axes", "centres")), *head["router"]
        )
        rows = replace(
            Rows.of(*(part(name, batches[0][0]) for name in _COLUMNS)), batches=batches[:1]
        )
        old_cells = {}
    if later := batches[len(rows.batches) :]:
        more = (np.concatenate([part(name, at) for at, _ in later]) for name in _COLUMNS)
        rows = replace(rows.extended(*more), batches=batches)

    layout = tx.get_array(f"{prefix}cells").tolist()
    new = [
        Cell(part("cell", at), router.depth, rank, coded, at)
        for at, rank, coded in layout
        if at not in old_cells
    ]
    if not _fit_together(space, router, rows, new, len(layout)):
        raise damaged(tx.path, "the parts of its vector index do not fit together")
    by_stamp = old_cells | {cell.stamp: cell for cell in side_by_side(new)}
    tuned_at, tuning_stamp, found = head["tuning"]
    goals = {Goal(*entry[:3]): (entry[3], entry[4]) for entry in found}
    tuning = Tuning(part("examples", tuning_stamp), tuned_at, tuning_stamp, goals)
    cells = [by_stamp[at] for at, _, _ in layout]
    snapshot = Snapshot.assemble(space, router, rows, cells, tuning, *head["snapshot"])
    return snapshot, head["options"]


def _fit_together(
    space: Space, router: Router, rows: Rows, cells: list[Cell], n_cells: int
) -> bool:
    """Check the sizes that the kernel trusts, as a checksum does not vouch for a file's author."""
    width = len(space.origin)
    floats: list[Any] = [router.mean, router.axes, router.centres]
    return (
        rows.vectors.dtype in (np.uint8, np.float32)
        and all(array.dtype == np.float32 and np.isfinite(array).all() for array in floats)
        and rows.vectors.shape == (len(rows.ids), width)
        and router.mean.shape == router.axes.shape[1:] == (width,)
        and router.depth % LANES == 0
        and router.depth <= padded(width)
        and len(router.centres) == n_cells
        and router.centres.shape[1:] in [(size,) for size in range(LANES, router.depth + 1, LANES)]
        and all(cell.is_sound(len(rows.ids)) for cell in cells)
    )
