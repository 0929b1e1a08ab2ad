"""Building an index from all of its vectors."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from fpig.errors import InputError
from fpig.numerics.kmeans import (
    label_groups,
    label_means,
)
from fpig.vectors import holdout
from fpig.vectors.cells import Cell, fit_cells, side_by_side
from fpig.vectors.packing import padded
from fpig.vectors.router import Router, cell_count
from fpig.vectors.rows import Rows
from fpig.vectors.snapshot import Snapshot, Tuning
from fpig.vectors.space import Space

# Takes a sample in the user's coordinates. Returns its labels, and its centres or None.
Partition = Callable[[np.ndarray], tuple[Any, Any]]

_FEWEST_FOR_CELLS = 1_000
_SAMPLE_A_CELL = 64
_CELL_VARIANCE = 0.75
_LEAST_RANK, _MOST_RANK = 32, 128
_PARTITIONER_SAMPLE = 10_000


def train(
    space: Space,
    vectors: np.ndarray,
    remainders: np.ndarray,
    ids: np.ndarray,
    partition: Partition | None,
    centres: np.ndarray | None = None,
) -> Snapshot:
    """Index stored vectors, in cells from a partitioner, from given centres or from k-means."""
    size, width = vectors.shape
    is_custom = partition is not None or centres is not None
    if size < (2 if is_custom else _FEWEST_FOR_CELLS):
        router, share, homes = Router.single(width), 0.0, np.zeros(size, np.int32)
        cells = [Cell.empty(router.depth).with_added(np.arange(size))]
    else:
        numbers = holdout.draws(vectors, np.arange(size))
        share = holdout.share_to_hold_out(numbers) if size >= _FEWEST_FOR_CELLS else 0.0
        seen = np.random.default_rng(0).permutation(np.flatnonzero(numbers >= share))
        sample = vectors[seen[: max(_SAMPLE_A_CELL * cell_count(size), _PARTITIONER_SAMPLE)]]
        sample = sample.astype(np.float32, copy=False)
        if partition is not None:
            centres = _centres(partition, space, sample[:_PARTITIONER_SAMPLE])
        router = Router.train(sample, size, centres)
        homes = router.assign(vectors)
        groups = label_groups(homes, len(router.centres))
        router = replace(router, rank=_cell_rank(router, vectors, groups, homes[seen[:9]]))
        cells = side_by_side(fit_cells(router, vectors, groups, share))
    tuning = Tuning(np.empty((0, width), np.float32))
    return Snapshot.assemble(
        space, router, Rows.of(vectors, remainders, ids, homes), cells, tuning, size, share
    )


def _cell_rank(
    router: Router, vectors: np.ndarray, groups: list[np.ndarray], some: np.ndarray
) -> int:
    """Return the number of axes that holds most of the variance in the middling of some cells."""
    needed = []
    for slots in (groups[cell] for cell in some):
        rows = router.project(vectors[slots[:: 1 + len(slots) // 400]])[0].astype(np.float64)
        kept = np.cumsum(np.linalg.svd(rows - rows.mean(axis=0), compute_uv=False) ** 2)
        needed.append(np.searchsorted(kept, _CELL_VARIANCE * kept[-1]) + 1)
    return min(max(padded(int(np.median(needed))), _LEAST_RANK), _MOST_RANK, router.depth)


def _centres(partition: Partition, space: Space, sample: np.ndarray) -> np.ndarray:
    labels, centres = partition(space.leave(sample))
    if np.shape(labels) != (len(sample),):
        raise InputError("The partitioner's fit_predict must return one label a row.")
    if centres is None or np.shape(centres)[1:] != sample.shape[1:]:
        return label_means(sample, np.unique(labels, return_inverse=True)[1])
    return replace(space, cosine=False).enter(np.asarray(centres), "The partitioner's centre")
