"""Starting, adding to and removing from an index, and when that calls for training afresh.

Training and tuning cost in proportion to the whole index, so they wait until a fixed share of it
has changed. Over many changes, the cost of each then follows its own size.
"""

from dataclasses import replace

import numpy as np

from fpig.errors import InputError
from fpig.store.ids import IdKind, Ids, as_ids, check_distinct, next_ids, taken_ids, unknown_ids
from fpig.vectors.snapshot import Snapshot, Tuning
from fpig.vectors.space import Space
from fpig.vectors.training import Partition, train

_RETUNE_SHARE = 0.1
_RETRAIN_SHARE = 0.5


class SlotFinder:
    """Finds the slots of ids. It sorts each batch of a snapshot's rows when it first meets it."""

    def __init__(self) -> None:
        self._sorted: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def find(self, snapshot: Snapshot, ids: np.ndarray) -> np.ndarray:
        """Return each id's slot, or -1 if it is not in the index."""
        spans = snapshot.rows.spans().items()
        batches = self._sorted = {
            stamp: self._sorted.get(stamp) or _sort(snapshot.rows.ids, span)
            for stamp, span in spans
        }
        slots = np.full(len(ids), -1)
        for names, own in batches.values():  # An id's latest slot is the one that counts.
            if len(names):
                at = np.searchsorted(names, ids, side="right") - 1
                slots = np.where(names[at] == ids, own[at], slots)
        known = np.flatnonzero(slots >= 0)
        slots[known[~snapshot.holds(slots[known])]] = -1
        return slots

    def slots(self, snapshot: Snapshot, ids: np.ndarray) -> np.ndarray:
        """Return each id's slot, or raise an error that names an unknown id."""
        slots = self.find(snapshot, ids)
        if (slots < 0).any():
            raise unknown_ids(ids[slots < 0])
        return slots


def _sort(ids: np.ndarray, span: slice) -> tuple[np.ndarray, np.ndarray]:
    order = span.start + np.argsort(ids[span], kind="stable")
    return ids[order], order


def start(
    vectors: np.ndarray, ids: Ids | None, cosine: bool, partition: Partition | None
) -> Snapshot:
    space = Space.choose(vectors, cosine)
    ids, stored = _new_ids(ids, len(vectors), None, 0), space.to_stored(vectors)
    snapshot = train(space, stored, space.remainders(vectors, stored), ids, partition)
    return replace(snapshot, next_id=_next_id(ids, 0))


def add(
    old: Snapshot,
    finder: SlotFinder,
    vectors: np.ndarray,
    ids: Ids | None,
    partition: Partition | None,
) -> tuple[Snapshot, np.ndarray]:
    """Return the next state, and the ids of the new vectors."""
    ids = _new_ids(ids, len(vectors), old.rows.id_kind, old.next_id)
    if not len(ids):
        return old, ids
    taken = finder.find(old, ids) >= 0
    if taken.any():
        raise taken_ids(ids[taken], "Give the new vectors other ids, or remove the old ones.")
    if len(old):
        new = _extended(old, vectors, ids, partition)
    else:
        new = start(vectors, ids, old.space.cosine, partition)
    return replace(new, next_id=_next_id(ids, old.next_id)), ids


def remove(old: Snapshot, finder: SlotFinder, ids: Ids, partition: Partition | None) -> Snapshot:
    slots = np.unique(finder.slots(old, as_ids(ids, old.rows.id_kind)))
    if old.changes + len(slots) <= _RETRAIN_SHARE * old.trained:
        return _retuned_if_due(old.without(slots))
    live = np.setdiff1d(old.live_slots(), slots, assume_unique=True)
    vectors, remainders, ids = (column[live] for column in old.rows.columns[:3])
    return _retrained(old, old.space, vectors, remainders, ids, partition)


def _extended(
    old: Snapshot, vectors: np.ndarray, ids: np.ndarray, partition: Partition | None
) -> Snapshot:
    space, stored = old.space, old.space.to_stored(vectors)
    remainders = space.remainders(vectors, stored, old.rows.has_remainders)
    fits = remainders.shape[1] == old.rows.remainders.shape[1]
    if fits and old.changes + len(ids) <= _RETRAIN_SHARE * old.trained:
        return _retuned_if_due(old.with_added(stored, remainders, ids))

    live = old.live_slots()
    ids = np.concatenate([old.rows.ids[live], ids])
    if space.suits(vectors, stored):
        stored = np.concatenate([old.rows.vectors[live], stored])
        remainders = np.concatenate([old.rows.remainders[live], remainders])
    else:
        vectors = np.concatenate([old.originals(live), vectors])
        space = Space.choose(vectors, space.cosine)
        stored = space.to_stored(vectors)
        remainders = space.remainders(vectors, stored)
    return _retrained(old, space, stored, remainders, ids, partition)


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


def _new_ids(given: Ids | None, count: int, kind: IdKind | None, next_id: int) -> np.ndarray:
    if given is None:
        return next_ids(kind, next_id, count)
    ids = as_ids(given, kind)
    if len(ids) != count:
        raise InputError(f"Got {len(ids):,} ids for {count:,} vectors.")
    check_distinct(ids)
    return ids


def _next_id(ids: np.ndarray, at_least: int) -> int:
    return max(at_least, int(ids.max()) + 1) if len(ids) and ids.dtype.kind == "i" else at_least
