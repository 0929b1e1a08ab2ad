"""Checking users' vectors, and the float32 coordinates in which they are stored."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fpig.errors import InputError
from fpig.numerics.kernels import kernel
from fpig.numerics.kmeans import (
    squared_norms,
)
from fpig.numerics.threads import map_ranges

MOST_DIMENSIONS = 65_536  # Byte products of more could overflow 32 bits.
_LARGEST_SQUARE = 1e32
_FLOAT32 = np.dtype(np.float32)


def as_vectors(X: Any, width: int | None = None) -> np.ndarray:
    """Return a 2-D array of numbers. With a known width, one bare vector is taken as one row."""
    if hasattr(X, "toarray"):
        raise InputError("Sparse matrices cannot be indexed. Pass X.toarray().")
    try:
        vectors = X.astype(float).filled(np.nan) if hasattr(X, "filled") else np.asarray(X)
        if vectors.dtype.kind == "O":
            vectors = vectors.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"Vectors must be rows of numbers, all of one length: {error}") from error
    if vectors.dtype.kind not in "biuf":
        raise InputError(f"Vectors must hold real numbers, not {vectors.dtype}.")
    if vectors.ndim == 1 and width is not None:
        vectors = vectors[None] if len(vectors) else vectors.reshape(0, width)
    if vectors.ndim != 2:
        raise InputError(f"Expected one vector a row, but got an array of shape {vectors.shape}.")
    if width not in (None, vectors.shape[1]):
        raise InputError(f"The index has {width} dimensions, but these have {vectors.shape[1]}.")
    if not 0 < vectors.shape[1] <= MOST_DIMENSIONS:
        raise InputError(
            f"Vectors need 1 to {MOST_DIMENSIONS:,} dimensions, not {vectors.shape[1]:,}."
        )
    return vectors


@dataclass(frozen=True)
class Space:
    """A vector x is stored as (x − origin) × scale, after division by its length if `cosine`.

    The origin and the scale stay 0 and 1 unless float32 would lose the data otherwise, or a
    scale of 255 makes all values whole bytes. No one origin suits groups that lie very far apart:
    beyond `reach` from it, in stored units, float32 blurs the distances between neighbours.
    """

    origin: np.ndarray
    scale: float
    cosine: bool
    reach: float = math.inf

    @classmethod
    def choose(cls, vectors: np.ndarray, cosine: bool) -> "Space":
        plain = cls(np.zeros(vectors.shape[1]), 1.0, cosine)
        sample = _sample(vectors)
        sample = sample[np.isfinite(sample).all(axis=1) & sample.any(axis=1)]
        if not len(sample):
            return plain
        if cosine:
            sample /= np.abs(sample).max(axis=1, keepdims=True)
            sample /= np.linalg.norm(sample, axis=1, keepdims=True)
        elif np.abs(sample).max() < 256:
            for scale in (1.0, 255.0):
                if _is_bytes((sample * scale).astype(np.float32)):
                    return cls(plain.origin, scale, cosine, reach_of(sample * scale))
        middle = np.quantile(sample, 0.5, axis=0, method="lower")
        offsets = np.abs(sample - middle).max(axis=1)
        spread = float(np.median(offsets[offsets > 0])) if offsets.any() else 0.0
        is_far = np.abs(middle) > (100 * spread or 1e4)
        size = spread or float(np.abs(middle).max())
        scale = 1.0 if 1e-4 < size < 1e6 else 2.0 ** min(-math.frexp(size)[1], 1000)
        return cls(middle * is_far, scale, cosine, reach_of((sample - middle) * scale))

    @cached_property
    def _plain_shape(self) -> tuple[int, ...] | None:
        """The shape of a float32 vector that is stored as it is, if any is."""
        return None if self.cosine or self.scale != 1 or self.origin.any() else self.origin.shape

    def queries(self, Q: Any) -> np.ndarray:
        """Return queries in stored coordinates. If they need no conversion, they are unchecked."""
        if type(Q) is np.ndarray and Q.dtype is _FLOAT32 and Q.flags.carray:
            if Q.shape[1:] == self._plain_shape:
                return Q
            if Q.shape == self._plain_shape:
                return Q[None]
        return self.enter(as_vectors(Q, len(self.origin)), "Query")

    def enter(self, vectors: np.ndarray, noun: str, first: int = 0) -> np.ndarray:
        """Return new float32 coordinates, or raise an error that names the row at fault."""
        vectors = np.ascontiguousarray(vectors, None if vectors.dtype is _FLOAT32 else np.float64)
        stored = np.empty(vectors.shape, np.float32)
        bad = _transform(vectors, self.origin, self.scale, self.cosine, stored)
        if bad >= 0:
            raise self._fault(vectors[bad], f"{noun} {first + bad}")
        return stored

    def to_stored(self, vectors: np.ndarray) -> np.ndarray:
        """Return the rows to keep: as bytes if that loses nothing, and otherwise as float32."""
        step = 1 + (1 << 18) // vectors.shape[1]

        def fill(rows: np.ndarray, start: int, stop: int) -> bool:
            for at in range(start, stop, step):
                part = self.enter(vectors[at : min(at + step, stop)], "Vector", at)
                if rows.dtype == np.uint8 and not _is_bytes(part):
                    return False
                rows[at : at + len(part)] = part
            return True

        rows = np.empty(vectors.shape, np.uint8)
        if not all(map_ranges(lambda start, stop: fill(rows, start, stop), len(rows), step)):
            rows = np.empty(vectors.shape, np.float32)
            map_ranges(lambda start, stop: fill(rows, start, stop), len(rows), step)
        return rows

    def precise(self, vectors: np.ndarray) -> np.ndarray:
        """Return sound vectors in stored coordinates, as float64."""
        stored = np.empty(vectors.shape)
        vectors = np.ascontiguousarray(vectors, np.float64)
        _transform(vectors, self.origin, self.scale, self.cosine, stored)
        return stored

    def is_far(self, stored: np.ndarray, share: float = 1.0) -> np.ndarray:
        """Mark the rows that lie beyond a share of the reach."""
        if stored.dtype == np.uint8:
            return np.zeros(len(stored), bool)
        return np.sqrt(squared_norms(stored)) > np.float64(share * self.reach)

    def suits(self, vectors: np.ndarray, stored: np.ndarray) -> bool:
        """Say whether new vectors lie within reach, by the gaps among the old and among them."""
        reach = min(self.reach, reach_of(self.precise(_sample(vectors))))
        return self.reach < math.inf and not replace(self, reach=reach).is_far(stored).any()

    def remainders(
        self, vectors: np.ndarray, stored: np.ndarray, wanted: bool = False
    ) -> np.ndarray:
        """Return what rounding took from far rows; if nothing, no columns unless `wanted`."""
        far = np.flatnonzero(self.is_far(stored))
        lost = (
            self.precise(vectors[far]) - stored[far] if len(far) else np.zeros((0, stored.shape[1]))
        )
        if not (wanted or lost.any()):
            return np.zeros((len(stored), 0), np.float32)
        remainders = np.zeros(stored.shape, np.float32)
        remainders[far] = lost
        return remainders

    def leave(self, rows: np.ndarray) -> np.ndarray:
        """Return stored rows in the user's coordinates."""
        if self.scale == 1:
            vectors = rows.astype(np.result_type(rows, np.float32))
        else:
            vectors = rows / np.float64(self.scale)
        return vectors + self.origin if self.origin.any() else vectors

    def unscale(self, distances: np.ndarray) -> np.ndarray:
        """Return distances between stored rows in the user's units; as float64 if they need it."""
        factor = self.scale * self.scale if self.cosine else self.scale
        return distances / (factor if 1e-20 < factor < 1e20 else np.float64(factor))

    def _fault(self, vector: np.ndarray, name: str) -> InputError:
        """Return the error for a vector that cannot be stored or searched for."""
        unusable = np.flatnonzero(~np.isfinite(vector))
        if len(unusable):
            value = "NaN" if np.isnan(vector[unusable[0]]) else "infinity"
            return InputError(f"{name} holds {value} in dimension {unusable[0]}. Fill or drop it.")
        if self.cosine and not vector.any():
            return InputError(
                f"{name} is all zeros, so it has no cosine. Drop it, or use metric='euclidean'."
            )
        return InputError(
            f"{name} holds {np.abs(vector).max():.3g}, too large beside the other vectors "
            "for its distances to be computed."
        )


def reach_of(stored: np.ndarray) -> float:
    """Return the length at which float32's rounding nears 0.1% of the usual gap between rows."""
    sample, nearest = _sample(stored), []
    with np.errstate(over="ignore"):
        for row in sample[:: 1 + len(sample) // 16]:
            squares = squared_norms(sample - row)
            nearest.append(squares[squares > 0].min(initial=np.inf))
    return 1e4 * math.sqrt(np.median(nearest)) if nearest else math.inf


def _sample(vectors: np.ndarray) -> np.ndarray:
    return vectors[:: 1 + len(vectors) // 256].astype(np.float64)


def _is_bytes(values: np.ndarray) -> bool:
    return bool(values.min() >= 0 and values.max() <= 255 and (np.rint(values) == values).all())


@kernel(fastmath={"reassoc"})
def _square(vector: np.ndarray, factor: float) -> float:
    total = 0.0
    for column in range(len(vector)):
        total += (vector[column] * factor) ** 2
    return total


@kernel
def _transform(vectors: Any, origin: Any, scale: float, cosine: bool, stored: Any) -> int:
    """Fill `stored`. Return -1, or the first row whose result is not finite or is too large."""
    for row in range(len(vectors)):
        factor = 1.0
        if cosine:
            square = _square(vectors[row], factor)
            if not 1e-280 < square < 1e280:
                factor = 1e200 if square < 1 else 1e-200
                square = _square(vectors[row], factor)
            factor /= math.sqrt(square)
        for column in range(len(origin)):
            stored[row, column] = (vectors[row, column] * factor - origin[column]) * scale
        if not _square(stored[row], 1.0) < _LARGEST_SQUARE:
            return row
    return -1
