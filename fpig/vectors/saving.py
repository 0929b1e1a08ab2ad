"""An index in an fpig file. Every part is named by a stamp, so only what changed is moved."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fpig.store.connection import damaged
from fpig.store.file import Transaction
from fpig.vectors.calibration import Goal
from fpig.vectors.cells import Cell, side_by_side
from fpig.vectors.packing import padded
from fpig.vectors.router import Router
from fpig.vectors.rows import Rows
from fpig.vectors.simd import SIMD_WIDTH
from fpig.vectors.snapshot import Snapshot, Tuning
from fpig.vectors.space import Space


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
    for stamp, span in rows.spans().items():
        parts[f"vectors/{stamp}"], parts[f"homes/{stamp}"] = rows.vectors[span], rows.homes[span]
        parts[f"ids/{stamp}"] = rows.ids[span]
        if rows.has_remainders:
            parts[f"remainders/{stamp}"] = rows.remainders[span]

    stored = {key.removeprefix(f"{prefix}parts/") for key in tx.keys(f"{prefix}parts/")}
    for name in sorted(stored - parts.keys()):
        tx.delete(f"{prefix}parts/{name}")
    for name, array in parts.items():
        if name in stored:
            continue
        if array.dtype == object:
            tx.put_json(f"{prefix}parts/{name}", array.tolist())
        else:
            tx.put_array(f"{prefix}parts/{name}", array)
    layout = [(cell.stamp, cell.rank, cell.coded) for cell in snapshot.cells]
    tx.put_array(f"{prefix}cells", np.array(layout, np.int64))
    tx.put_array(f"{prefix}batches", np.array(rows.batches, np.int64))
    found = [[*goal, *values] for goal, values in list(tuning.found.items())]
    head = {
        "options": options,
        "space": [space.scale, space.cosine, space.reach],
        "router": [router.rank, router.typical, router.lost, router.is_custom],
        "snapshot": snapshot.counts,
        "tuning": [tuning.changes, tuning.stamp, found],
    }
    tx.put_json(f"{prefix}head", head)


def read_snapshot(tx: Transaction, prefix: str, known: Snapshot | None) -> tuple[Snapshot, dict]:
    """Return the stored snapshot and options, reading only the parts that `known` lacks."""

    def part(name: str, stamp: int) -> np.ndarray:
        return tx.get_array(f"{prefix}parts/{name}/{stamp}")

    def batch(stamp: int) -> list[np.ndarray]:
        vectors, ids = part("vectors", stamp), part("ids", stamp)
        remainders = np.zeros((len(vectors), 0), np.float32)
        if f"{prefix}parts/remainders/{stamp}" in tx:
            remainders = part("remainders", stamp)
        if ids.dtype == np.uint8:
            ids = np.array(json.loads(ids.tobytes()), object)
        return [vectors, remainders, ids, part("homes", stamp)]

    head = tx.get_json(f"{prefix}head")
    stamp = head["snapshot"][-1]
    batches = tuple(map(tuple, tx.get_array(f"{prefix}batches").tolist()))
    if known is not None and known.stamp == stamp:
        space, router = known.space, known.router
        rows = _read_rows(batch, batches, known.rows)
        old_cells = {cell.stamp: cell for cell in known.cells}
    else:
        space = Space(part("origin", stamp), *head["space"])
        router = Router(
            part("mean", stamp), part("axes", stamp), part("centres", stamp), *head["router"]
        )
        rows, old_cells = _read_rows(batch, batches, None), {}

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


def _read_rows(
    batch: Callable[[int], list[np.ndarray]], batches: tuple, known: Rows | None
) -> Rows:
    """Return the stored rows. Those that `known` begins with are neither read nor moved."""
    shared = len(set(batches) & set(known.batches)) if known else 0
    if known and shared == len(batches) == len(known.batches):
        return known
    pieces = zip(*(batch(stamp) for stamp, _ in batches[shared:]), strict=True)
    if shared == len(batches):  # The file was put back to an earlier state.
        return _read_rows(batch, batches, None)
    read = [np.concatenate(own) if len(own) > 1 else own[0] for own in pieces]
    if not known or not shared:
        vectors, remainders, ids, homes = read
        return Rows.of(vectors, remainders, ids, homes, batches)
    # The last batches known may have been merged into larger ones since.
    start = sum(size for _, size in batches[:shared])
    overlap = len(known.ids) - start
    if all(
        np.array_equal(old[start:], new[:overlap])
        for old, new in zip(known.columns, read, strict=True)
    ):
        return replace(known.extended(*(new[overlap:] for new in read)), batches=batches)
    return _read_rows(batch, batches, None)


def _fit_together(
    space: Space, router: Router, rows: Rows, cells: list[Cell], n_cells: int
) -> bool:
    """Check the sizes that the kernel trusts, as a checksum does not vouch for a file's author."""
    width = len(space.origin)
    floats: list[Any] = [router.mean, router.axes, router.centres]
    return (
        rows.vectors.dtype in (np.uint8, np.float32)
        and all(array.dtype == np.float32 and np.isfinite(array).all() for array in floats)
        and rows.ids.dtype in (np.int64, object)
        and rows.vectors.shape == (len(rows.ids), width)
        and router.mean.shape == router.axes.shape[1:] == (width,)
        and router.depth % SIMD_WIDTH == 0
        and router.depth <= padded(width)
        and len(router.centres) == n_cells
        and router.centres.shape[1:]
        in [(size,) for size in range(SIMD_WIDTH, router.depth + 1, SIMD_WIDTH)]
        and all(cell.is_sound(len(rows.ids)) for cell in cells)
    )
