"""The vectors and their ids, in slots that are only ever appended to."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np

from fpig.errors import InputError
from fpig.vectors.cells import new_stamp

MOST_VECTORS = 2**31 - 1
_LARGEST_MERGED = 2_048


def as_ids(ids: Any, like: np.ndarray | None = None) -> np.ndarray:
    """Return a new array of int64 or of str objects, of the same kind as `like` if that has any.

    NumPy's fixed-width text would pad every id to the length of the longest.
    """
    is_bare = isinstance(ids, str) or not hasattr(ids, "__iter__")
    items = [ids] if is_bare else ids if hasattr(ids, "__array__") else list(ids)
    array = np.asarray(items, dtype=object if isinstance(items, list) else None)
    if array.ndim > 1:
        raise InputError(f"Expected one id a vector, but got an array of shape {array.shape}.")
    array = array.reshape(-1)
    if not len(array):
        return np.empty(0, np.int64 if like is None else like.dtype)
    kinds = set(map(type, array)) if array.dtype.kind in "OT" else {array.dtype.type}
    if all(issubclass(kind, str) for kind in kinds):
        array = np.fromiter(map(str.__str__, array.tolist()), object, len(array))
    elif all(issubclass(kind, int | np.integer) and kind is not bool for kind in kinds):
        if not -(2**63) <= int(array.min()) <= int(array.max()) < 2**63:
            raise InputError("Whole-number ids must fit in 64 signed bits. Pass them as text.")
        array = array.astype(np.int64)
    else:
        names = " and ".join(sorted(kind.__name__ for kind in kinds))
        raise InputError(f"Ids must be all whole numbers or all text, not {names}.")
    if like is not None and len(like) and like.dtype.kind != array.dtype.kind:
        wanted = "text" if like.dtype == object else "whole numbers"
        raise InputError(f"This index's ids are {wanted}, unlike {array.item(0)!r}.")
    return array


def check_distinct(ids: np.ndarray) -> None:
    if ids.dtype == object and len(set(ids)) == len(ids):  # Sorting text is slow.
        return
    ordered = np.sort(ids)
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    if len(repeated):
        raise InputError(f"The id {repeated.item(0)!r} is given more than once.")


@dataclass(frozen=True)
class Rows:
    """The first slots of some buffers. Older versions see fewer slots of the same buffers."""

    vectors: np.ndarray
    remainders: np.ndarray  # What rounding took from `vectors`. As a rule it has no columns.
    ids: np.ndarray
    homes: np.ndarray  # The cell that each was put in.
    batches: tuple[tuple[int, int], ...]  # The stamp and the size of each run of slots.
    # The buffers, until one extension takes them. Any other, after a failed change or in a copied
    # index, must not write to the same slots.
    _spare: list[tuple[np.ndarray, ...]]

    @classmethod
    def of(
        cls,
        vectors: np.ndarray,
        remainders: np.ndarray,
        ids: np.ndarray,
        homes: np.ndarray,
        batches: tuple = (),
    ) -> "Rows":
        batches = batches or ((new_stamp(), len(ids)),)
        return cls(vectors, remainders, ids, homes, batches, [])

    @property
    def columns(self) -> tuple[np.ndarray, ...]:
        return self.vectors, self.remainders, self.ids, self.homes

    @property
    def has_remainders(self) -> bool:
        return self.remainders.shape[1] > 0

    def precise(self, slots: np.ndarray) -> np.ndarray:
        """Return held vectors with all the digits that are kept of them."""
        if not self.has_remainders:
            return self.vectors[slots]
        return self.vectors[slots].astype(np.float64) + self.remainders[slots]

    def spans(self) -> dict[int, slice]:
        """Return the slots of each batch, by its stamp."""
        stops = accumulate(size for _, size in self.batches)
        return {
            stamp: slice(stop - size, stop)
            for (stamp, size), stop in zip(self.batches, stops, strict=True)
        }

    def extended(self, *more: np.ndarray) -> "Rows":
        """Return these rows followed by more of each of the `columns`."""
        used, size = len(self.ids), len(self.ids) + len(more[0])
        if size > MOST_VECTORS:
            raise InputError(f"An index holds at most {MOST_VECTORS:,} vectors.")
        try:
            olds = self._spare.pop()
        except IndexError:
            olds = self.columns
        buffers = tuple(_append(old, used, new) for old, new in zip(olds, more, strict=True))
        # Small batches merge like the digits of a counter, so that a trickle leaves few of them.
        batches, last = list(self.batches), size - used
        while len(batches) > 1 and batches[-1][1] < 2 * last <= _LARGEST_MERGED:
            last += batches.pop()[1]
        vectors, remainders, ids, homes = (array[:size] for array in buffers)
        return Rows(vectors, remainders, ids, homes, (*batches, (new_stamp(), last)), [buffers])

    def __reduce__(self) -> tuple:
        return self.of, (*self.columns, self.batches)


def _append(buffer: np.ndarray, used: int, more: np.ndarray) -> np.ndarray:
    size, dtype = used + len(more), np.result_type(buffer, more)
    if size > len(buffer) or dtype != buffer.dtype:
        old, buffer = buffer, np.empty((size * 3 // 2, *buffer.shape[1:]), dtype)
        buffer[:used] = old[:used]
    buffer[used:size] = more
    return buffer
