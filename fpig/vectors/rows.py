"""The vectors and their ids, in slots that are only ever appended to."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from fpig.errors import InputError
from fpig.store.ids import IdKind, id_kind
from fpig.vectors.cells import new_stamp

MOST_VECTORS = 2**31 - 1
_LARGEST_MERGED = 2_048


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
    def id_kind(self) -> IdKind | None:
        return id_kind(self.ids) if len(self.ids) else None

    @property
    def has_remainders(self) -> bool:
        return self.remainders.shape[1] > 0

    def precise(self, slots: np.ndarray) -> np.ndarray:
        """Return stored vectors with all the digits that are kept of them."""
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
