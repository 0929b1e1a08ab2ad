"""What all cells share: a global projection, and the centres that send a vector to a cell."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fpig.numerics.kmeans import (
    label_means,
    nearest_centres,
    quantise,
    squared_norms,
)
from fpig.numerics.pca import principal_axes
from fpig.numerics.threads import map_ranges, serial_blas
from fpig.vectors.packing import pack, padded, quantise_rows
from fpig.vectors.simd import SIMD_WIDTH

_KEPT_VARIANCE = 0.93
_ROUTED_VARIANCE = 0.88
_ROUNDS = 12
_CHUNK_ROWS = 2_048


@dataclass(frozen=True)
class Router:
    """The trained part of an index that adding and removing vectors leaves alone."""

    mean: np.ndarray
    axes: np.ndarray  # One a row, on a grid of bytes. None are needed for narrow or flat data.
    centres: np.ndarray  # On the leading axes only.
    rank: int  # The axes of a cell's own PCA.
    typical: float  # A row's usual squared distance from its centre.
    lost: float  # A squared distance from the span of `axes` that few rows in training exceeded.
    is_custom: bool  # Whether the centres came from the user's partitioner.

    @classmethod
    def single(cls, width: int) -> "Router":
        """Return the router of an index with one cell."""
        zeros = np.zeros((1, padded(width)), np.float32)
        return cls(zeros[0, :width], zeros[:0, :width], zeros, 0, 1.0, 0.0, False)

    @classmethod
    def train(cls, sample: np.ndarray, size: int, centres: np.ndarray | None) -> "Router":
        """Fit to float32 rows: with the given centres, or else by k-means.

        `size` is the number of vectors that the index will hold. The rank is left at 0, as
        only whole cells can tell it.
        """
        mean = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
        centred = sample - mean
        for axes, width in _projections(centred):
            projected = _project(centred, axes)
            leading = np.ascontiguousarray(projected[:, :width])
            if centres is not None:
                found = _project(centres - mean, axes)[:, :width].astype(np.float32)
            else:
                count = min(cell_count(size), len(sample))
                found = label_means(
                    leading, quantise(leading, count, _ROUNDS, np.random.default_rng(0))
                )
            found = _chain(found)
            cells = nearest_centres(leading, found)[0]
            typical = float(np.median(squared_norms(leading - found[cells])))
            lost = np.maximum(squared_norms(centred) - squared_norms(projected), 0) * bool(
                len(axes)
            )
            # The projection must not drop, nor its bytes blur, what tells near rows apart.
            if np.median(lost) < 0.6 * typical and typical > 0.02 * np.median(
                squared_norms(leading)
            ):
                break
        return cls(
            mean, axes, found, 0, typical, float(np.quantile(lost, 0.998)), centres is not None
        )

    @property
    def depth(self) -> int:
        """The columns of a projected row."""
        return len(self.axes) or padded(len(self.mean))

    @cached_property
    def packed(self) -> dict[str, np.ndarray]:
        """The arrays that the search kernel reads."""
        return {
            "mean": self.mean,
            "axes": pack(*quantise_rows(self.axes)),
            "packed_centres": pack(*quantise_rows(self.centres), squared_norms(self.centres)),
            "centres": self.centres,
        }

    def full_centres(self) -> np.ndarray:
        """Return the centres in the coordinates of the rows."""
        if len(self.axes):
            return self.centres @ self.axes[: self.centres.shape[1]] + self.mean
        return self.centres[:, : len(self.mean)] + self.mean

    def project(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return rows on the global axes, and their squared distances from the axes' span."""
        centred = rows - self.mean
        projected = _project(centred, self.axes)
        if not len(self.axes):
            return projected, np.zeros(len(rows), np.float32)
        return projected, np.maximum(squared_norms(centred) - squared_norms(projected), 0)

    def assign(self, rows: np.ndarray) -> np.ndarray:
        """Return each row's cell."""
        cells = np.empty(len(rows), np.int32)
        axes = self.axes[: self.centres.shape[1]]

        def fill(start: int, stop: int) -> None:
            for at in range(start * _CHUNK_ROWS, stop * _CHUNK_ROWS, _CHUNK_ROWS):
                leading = _project(rows[at : at + _CHUNK_ROWS] - self.mean, axes)
                cells[at : at + _CHUNK_ROWS] = nearest_centres(leading, self.centres)[0]

        with serial_blas():
            map_ranges(fill, -(-len(rows) // _CHUNK_ROWS), 2)
        return cells


def cell_count(size: int) -> int:
    return padded(round(math.sqrt(size)))


def _project(centred: np.ndarray, axes: np.ndarray) -> np.ndarray:
    if len(axes):
        return centred @ axes.T
    missing = padded(centred.shape[1]) - centred.shape[1]
    return np.pad(centred, [(0, 0), (0, missing)]) if missing else centred


def _projections(centred: np.ndarray) -> list[tuple[np.ndarray, int]]:
    """Return the (axes, number of them to route on) to try. The last is no projection."""
    width = centred.shape[1]
    none = np.empty((0, width), np.float32), padded(width)
    if width <= 128:
        return [none]
    rows = centred[:: 1 + len(centred) // 6_000]
    total = squared_norms(rows).sum(dtype=np.float64) / len(rows)
    most = min(3 * width // 4, 512, len(rows) // 4) // SIMD_WIDTH * SIMD_WIDTH
    for tried in sorted({min(most, 256), most} - {0}):
        axes, variances = principal_axes(rows, tried)
        kept = np.cumsum(variances)
        if total and kept[-1] >= _KEPT_VARIANCE * total:
            routed, depth = (
                padded(int(np.searchsorted(kept, share * total)) + 1)
                for share in (_ROUTED_VARIANCE, _KEPT_VARIANCE)
            )
            codes, scales = quantise_rows(axes.T[:depth])
            return [(np.ascontiguousarray(codes * scales[:, None]), routed), none]
    return [none]


def _chain(centres: np.ndarray) -> np.ndarray:
    """Order distinct centres so that near ones are mostly near in the list, and so in memory."""
    centres = np.unique(centres, axis=0)
    order: list[int] = []
    waiting = [np.arange(len(centres))]
    while waiting:
        group = waiting.pop()
        if len(group) <= 2:
            order.extend(group)
            continue
        centred = centres[group] - centres[group].mean(axis=0)
        along = centred @ (centred.T @ (centred @ centred[squared_norms(centred).argmax()] > 0))
        ranked = group[np.argsort(along)]
        cut = np.clip(np.count_nonzero(along < 0), 1 + len(group) // 8, len(group) * 7 // 8)
        waiting += [ranked[cut:], ranked[:cut]]
    return np.ascontiguousarray(centres[order])
