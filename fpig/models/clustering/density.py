"""Clusters of any shape: the parts of a spanning tree that thin gaps keep apart.

Edges have the mutual reachability of HDBSCAN as their length. A gap's depth is how far, in nats,
the density on an edge lies below that of the thinner of the two parts that it joins.
"""

import numpy as np

from fpig.models.clustering import constants
from fpig.numerics.disjoint_sets import find_root, number_sets
from fpig.numerics.kernels import kernel
from fpig.numerics.top_k import sift_down, sort_heaps

_LEAST_DISTANCE = 1e-3


class DensityTree:
    """The partitions of (n_points, n_dimensions) points, from the deepest gap down.

    No gap is narrower than `resolution`, the step between a column's values.
    """

    def __init__(self, points: np.ndarray, weights: np.ndarray, resolution: float) -> None:
        self._weights, axes = weights, np.ascontiguousarray(points.T, np.float32)
        squares = np.full((len(points), constants.NEIGHBOURS), np.inf)
        self._neighbours = np.zeros(squares.shape, np.int64)
        _keep_nearest(axes, squares, self._neighbours)
        sort_heaps(squares, self._neighbours)
        self._distances = np.sqrt(squares) + _LEAST_DISTANCE
        # The number of rows within reach grows as the distance to the power of the dimension.
        growth = np.log(self._distances[:, -1] / self._distances[:, 2]).mean()
        self._dimension = np.log((constants.NEIGHBOURS - 0.5) / 2.5) / max(growth, 0.1)
        cores = np.maximum(self._distances[:, constants.CORE_NEIGHBOUR - 1], resolution)
        ends, lengths = _spanning_tree(axes, np.square(cores, dtype=np.float32))
        order = np.argsort(lengths, kind="stable")
        self._ends, self._spreads = ends[order], np.log(lengths[order]) / 2
        self._parts = _dense_parts(self._ends, self._spreads, np.log(cores), weights)
        self._merges, self._depths = self._merge_parts(np.log(cores))

    def natural_size(self) -> int:
        """Return the most clusters that are all parted by deep gaps."""
        sure = self._depths[self._depths > constants.SURE_GAP]
        least = np.clip(min(sure, default=0) / 2, constants.DEEP_GAP, constants.SURE_GAP)
        deep = np.flatnonzero(self._depths > least)
        return len(self._depths) + 1 - int(deep[0]) if len(deep) else 1

    def cut(self, k: int) -> np.ndarray | None:
        """Return each point's label, or None if the tree has not k parts worth the name."""
        if k > len(self._merges) + 1:
            return None
        labels = np.arange(len(self._merges) + 1)
        for kept, freed in self._merges[: len(labels) - k]:
            labels[labels == freed] = kept
        labels = np.unique(labels, return_inverse=True)[1][self._parts]
        sizes = np.bincount(labels, self._weights)
        is_stray = sizes.min() < constants.LEAST_SHAPE * sizes.mean()
        return None if is_stray and self._depths[1 - k] < constants.DEEP_GAP / 3 else labels

    def normalised_cut(self, labels: np.ndarray) -> float:
        """Return the sum, over clusters, of the share of their neighbour links that leave them."""
        closeness = np.exp(-np.square(self._distances / np.median(self._distances[:, -1]))) + 1e-3
        links = closeness * np.minimum(self._weights[:, None], self._weights[self._neighbours])
        others = labels[self._neighbours]

        def by_cluster(values: np.ndarray) -> np.ndarray:
            outgoing = np.bincount(labels, values.sum(axis=1))
            return outgoing + np.bincount(others.ravel(), values.ravel(), len(outgoing))

        leaving = by_cluster(links * (others != labels[:, None]))
        return float((leaving / np.maximum(by_cluster(links), 1e-300)).sum())

    def border_depth(self, labels: np.ndarray, coarser: np.ndarray) -> float:
        """Return the mean depth of the borders that `labels` draw within `coarser` clusters."""
        near = self._neighbours[:, : constants.CORE_NEIGHBOUR + 1]
        density = np.log(self._weights[near].mean(axis=1))
        density -= self._dimension * np.log(self._distances[:, -1])
        sizes = np.maximum(np.bincount(labels, self._weights), 1e-300)
        below = (np.bincount(labels, density * self._weights) / sizes)[labels] - density
        crossing = (labels[near] != labels[:, None]) & (coarser[near] == coarser[:, None])
        depths = (below[:, None] + below[near])[crossing] / 2
        return float(depths.mean()) if len(depths) else np.inf

    def _merge_parts(self, log_cores: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """Close the shallowest gap, again and again. Return the pairs merged, and their depths."""
        ends = self._parts[self._ends]
        between = ends[:, 0] != ends[:, 1]
        ends, spreads = ends[between], self._spreads[between]
        sizes = np.bincount(self._parts, self._weights)
        totals = np.bincount(self._parts, self._weights * log_cores)
        merges, depths = [], []
        while len(ends):
            smaller = sizes[ends].min(axis=1)
            gaps = self._dimension * (spreads - (totals / sizes)[ends].max(axis=1))
            gaps *= smaller / (smaller + constants.SMALL_PART)
            kept, freed = pair = ends[shallowest := gaps.argmin()].copy()
            merges.append(pair)
            depths.append(gaps[shallowest])
            sizes[kept] += sizes[freed]
            totals[kept] += totals[freed]
            ends[ends == freed] = kept
            is_open = ends[:, 0] != ends[:, 1]
            ends, spreads = ends[is_open], spreads[is_open]
        return merges, np.array(depths)


@kernel(inline="always")
def _fill_squares(axes: np.ndarray, origin: int, squares: np.ndarray) -> None:
    squares[:] = 0
    for axis in range(len(axes)):
        values, own = axes[axis], axes[axis, origin]
        for at in range(len(squares)):
            squares[at] += (values[at] - own) * (values[at] - own)


@kernel
def _keep_nearest(axes: np.ndarray, costs: np.ndarray, rows: np.ndarray) -> None:
    squares = np.empty(axes.shape[1], np.float32)
    for row in range(len(squares)):
        _fill_squares(axes, row, squares)
        squares[row], worst = np.inf, np.inf
        for other in range(len(squares)):
            if squares[other] < worst:
                sift_down(costs[row], rows[row], 0, np.float64(squares[other]), other)
                worst = costs[row, 0]


@kernel
def _spanning_tree(axes: np.ndarray, cores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the edges of Prim's tree, and their squared lengths. `cores` are squared too."""
    size = len(cores)
    ends, lengths = np.empty((size - 1, 2), np.int64), np.empty(size - 1)
    best, sources = np.full(size, np.inf, np.float32), np.zeros(size, np.int32)
    squares, floors, newest = np.empty(size, np.float32), cores.copy(), 0
    for step in range(size - 1):
        floors[newest] = best[newest] = np.inf
        _fill_squares(axes, newest, squares)
        own = cores[newest]
        for at in range(size):
            # Among equally reachable rows, the nearest is linked.
            reach = max(squares[at], floors[at], own) + np.float32(1e-4) * squares[at]
            sources[at] = newest if reach < best[at] else sources[at]
            best[at] = min(reach, best[at])
        least = np.inf
        for at in range(size):
            if best[at] < least:
                newest, least = at, best[at]
        ends[step, 0], ends[step, 1], lengths[step] = sources[newest], newest, least
    return ends, lengths


@kernel
def _dense_parts(
    ends: np.ndarray, spreads: np.ndarray, log_cores: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Join along each edge, shortest first, unless it is a gap between two sizeable parts."""
    parents, sizes, totals = np.arange(len(weights)), weights.copy(), log_cores * weights
    for edge in range(len(ends)):
        one, other = find_root(parents, ends[edge, 0]), find_root(parents, ends[edge, 1])
        is_gap = spreads[edge] > max(totals[one] / sizes[one], totals[other] / sizes[other])
        if not is_gap or min(sizes[one], sizes[other]) < constants.CORE_NEIGHBOUR:
            kept, freed = min(one, other), max(one, other)
            parents[freed] = kept
            sizes[kept] += sizes[freed]
            totals[kept] += totals[freed]
    return number_sets(parents)
