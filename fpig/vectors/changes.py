"""Starting, adding to and removing from an index, and when that calls for training afresh.

Training and tuning cost in proportion to the whole index, so they wait until a fixed share of it
has changed. Over many changes, the cost of each then follows its own size.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from fpig.errors import InputError
from fpig.vectors.rows import as_ids, check_distinct
from fpig.vectors.snapshot import Snapshot, Tuning
from fpig.vectors.space import Space
from fpig.vectors.training import Partition, train

_RETUNE_SHARE = 0.1
_RETRAIN_SHARE = 0.5


class Catalogue:
    """Finds the slots of ids. It sorts each batch of a snapshot's rows when it first meets it."""

    def __init__(self) -> None:
        self._sorted: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def find(self, snapshot: Snapshot, ids: np.ndarray) -> np.ndarray:
        """Return each id's slot, or -1 if it is not in the index."""
        spans = snapshot.rows.spans().items()
        self._sorted = {
            stamp: self._sorted.get(stamp) or _sort(snapshot.rows.ids, span)
            for stamp, span in spans
        }
        slots = np.full(len(ids), -1)
        for names, places in self._sorted.values():  # An id's latest slot is the one that counts.
            if len(names):
                at = np.searchsorted(names, ids, side="right") - 1
                slots = np.where(names[at] == ids, places[at], slots)
        known = np.flatnonzero(slots >= 0)
        slots[known[~snapshot.holds(slots[known])]] = -1
        return slots

    def slots(self, snapshot: Snapshot, ids: np.ndarray) -> np.ndarray:
        """Return each id's slot, or raise an error that names an unknown id."""
        slots = self.find(snapshot, ids)
        if (slots < 0).any():
            raise InputError(f"The id {ids.item(slots.argmin())!r} is not in the index.")
        return slots


def _sort(ids: np.ndarray, span: slice) -> tuple[np.ndarray, np.ndarray]:
    order = span.start + np.argsort(ids[span], kind="stable")
    return ids[order], order


def start(vectors: np.ndarray, ids: Any, cosine: bool, partition: Partition | None) -> Snapshot:
    space = Space.choose(vectors, cosine)
    ids, held = _new_ids(ids, len(vectors), None, 0), space.hold(vectors)
    snapshot = train(space, held, space.remainders(vectors, held), ids, partition)
    return replace(snapshot, next_id=_next_id(ids, 0))


def add(
    old: Snapshot, catalogue: Catalogue, vectors: np.ndarray, ids: Any, partition: Partition | None
) -> tuple[Snapshot, np.ndarray]:
    """Return the next state, and the ids of the new vectors."""
    ids = _new_ids(ids, len(vectors), old.rows.ids, old.next_id)
    if not len(ids):
        return old, ids
    taken = catalogue.find(old, ids) >= 0
    if taken.any():
        raise InputError(f"The id {ids.item(taken.argmax())!r} is already in the index.")
    if len(old):
        new = _extended(old, vectors, ids, partition)
    else:
        new = start(vectors, ids, old.space.cosine, partition)
    return replace(new, next_id=_next_id(ids, old.next_id)), ids


def remove(old: Snapshot, catalogue: Catalogue, ids: Any, partition: Partition | None) -> Snapshot:
    slots = np.unique(catalogue.slots(old, as_ids(ids, old.rows.ids)))
    if old.changes + len(slots) <= _RETRAIN_SHARE * old.trained:
        return _retuned_if_due(old.without(slots))
    live = np.setdiff1d(old.live_slots(), slots, assume_unique=True)
    vectors, remainders, ids = (column[live] for column in old.rows.columns[:3])
    return _retrained(old, old.space, vectors, remainders, ids, partition)


def _extended(
    old: Snapshot, vectors: np.ndarray, ids: np.ndarray, partition: Partition | None
) -> Snapshot:
    space, held = old.space, old.space.hold(vectors)
    remainders = space.remainders(vectors, held, old.rows.has_remainders)
    fits = remainders.shape[1] == old.rows.remainders.shape[1]
    if fits and old.changes + len(ids) <= _RETRAIN_SHARE * old.trained:
        return _retuned_if_due(old.with_added(held, remainders, ids))

    live = old.live_slots()
    ids = np.concatenate([old.rows.ids[live], ids])
    if space.suits(vectors, held):
        held = np.concatenate([old.rows.vectors[live], held])
        remainders = np.concatenate([old.rows.remainders[live], remainders])
    else:
        vectors = np.concatenate([old.originals(live), vectors])
        space = Space.choose(vectors, space.cosine)
        held = space.hold(vectors)
        remainders = space.remainders(vectors, held)
    return _retrained(old, space, held, remainders, ids, partition)


def _retrained(
    old: Snapshot,
    space: Space,
    vectors: np.ndarray,
    remainders: np.ndarray,
    ids: np.ndarray,
    partition: Partition | None,
) -> Snapshot:
    def moved(points: np.ndarray) -> np.ndarray:
        if space is old.space:
            return points
        return replace(space, cosine=False).enter(old.space.leave(points), "Vector")

    centres = None
    # A file holds no partitioner, and one that suited more rows may refuse fewer.
    if old.router.is_custom and (partition is None or len(ids) < old.trained):
        partition, centres = None, moved(old.router.full_centres())
    new = train(space, vectors, remainders, ids, partition, centres)
    return replace(new, tuning=Tuning(moved(old.tuning.examples)), next_id=old.next_id)


def _retuned_if_due(snapshot: Snapshot) -> Snapshot:
    if snapshot.changes - snapshot.tuning.changes <= _RETUNE_SHARE * snapshot.trained:
        return snapshot
    return replace(snapshot, tuning=replace(snapshot.tuning, changes=snapshot.changes, found={}))


def _new_ids(ids: Any, count: int, like: np.ndarray | None, next_id: int) -> np.ndarray:
    if ids is None:
        if like is not None and len(like) and like.dtype == object:
            raise InputError("This index's ids are text, so new vectors need ids too.")
        if next_id + count >= 2**63:
            raise InputError("No whole number is left above the highest id. Pass ids.")
        return np.arange(next_id, next_id + count)
    ids = as_ids(ids, like)
    if len(ids) != count:
        raise InputError(f"Got {len(ids):,} ids for {count:,} vectors.")
    check_distinct(ids)
    return ids


def _next_id(ids: np.ndarray, at_least: int) -> int:
    return max(at_least, int(ids.max()) + 1) if len(ids) and ids.dtype.kind == "i" else at_least
