"""Searching among vectors so far from the index's origin that float32 cannot tell them apart."""

import numpy as np

from fpig.vectors.snapshot import Snapshot

_BLOCK_VALUES = 1 << 22


def scan_precisely(
    snapshot: Snapshot, queries: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return distances and ids as a search does, by comparing every vector in float64."""
    from scipy.spatial.distance import cdist  # Slow to import, and seldom needed.

    space, queries = snapshot.space, snapshot.space.precise(queries)
    live = snapshot.live_slots() if len(queries) else np.zeros(0, np.int64)
    squares, slots = np.full((len(queries), k), np.inf), np.zeros((len(queries), k), np.int64)
    step = 1 + _BLOCK_VALUES // max(queries.shape)
    for start in range(0, len(live), step):
        block = live[start : start + step]
        found = cdist(queries, snapshot.rows.precise(block), "sqeuclidean")
        squares = np.hstack([squares, found])
        slots = np.hstack([slots, np.broadcast_to(block, found.shape)])
        nearest = np.argsort(squares, kind="stable")[:, :k]
        squares, slots = (np.take_along_axis(part, nearest, 1) for part in (squares, slots))
    distances = squares / 2 if space.cosine else np.sqrt(squares)
    return space.unscale(distances), snapshot.rows.ids[slots]
