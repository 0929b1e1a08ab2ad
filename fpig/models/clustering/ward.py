"""Ward's merging of weighted points, which SciPy and scikit-learn offer only without weights."""

import numpy as np

from fpig.numerics.disjoint_sets import find_root, number_sets
from fpig.numerics.kernels import kernel


class WardTree:
    """The merges of (n_points, n_dimensions) points, found in O(n_points² n_dimensions) time."""

    def __init__(self, points: np.ndarray, weights: np.ndarray) -> None:
        merges, costs = _merge_all(points.T.copy(), (weights / weights.mean()).astype(points.dtype))
        order = np.argsort(costs, kind="stable")
        self._merges, self._costs = merges[order], costs[order]

    def natural_sizes(self, most: int) -> list[int]:
        """Return each k from 2 to `most`, first those at which the next merge is most abrupt."""
        costs = self._costs[: -most - 1 : -1] + 1e-9
        return (np.argsort(costs[1:] / costs[:-1], kind="stable") + 2).tolist()

    def cut(self, k: int) -> np.ndarray:
        """Return each point's label, from 0 to k - 1."""
        return _label(self._merges, k)


@kernel(fastmath={"contract"})
def _merge_all(points: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Follow chains of nearest neighbours, and merge where two are each other's nearest."""
    active = len(sizes)
    merges, costs = np.empty((active - 1, 2), np.int64), np.empty(active - 1)
    members, chain, length = np.arange(active), np.zeros(active + 1, np.int64), 0
    scratch = np.empty(active, points.dtype)
    while active > 1:
        if length == 0:
            chain[0], length = 0, 1
        tip, rises = chain[length - 1], scratch[:active]
        rises[:] = 0
        for axis in range(len(points)):
            values, origin = points[axis], points[axis, tip]
            for at in range(active):
                rises[at] += (values[at] - origin) * (values[at] - origin)
        size = sizes[tip]
        for at in range(active):
            rises[at] *= size * sizes[at] / (size + sizes[at])
        # Rounding must not let the chain run back into itself.
        for at in range(length):
            if at != length - 2:
                rises[chain[at]] = np.inf
        nearest = chain[length - 2] if length > 1 else (1 if tip == 0 else 0)
        least = rises[nearest]
        for at in range(active):
            if rises[at] < least:
                nearest, least = at, rises[at]
        if length == 1 or nearest != chain[length - 2]:
            chain[length], length = nearest, length + 1
            continue
        active, length = active - 1, length - 2
        kept, freed = min(tip, nearest), max(tip, nearest)
        done = len(costs) - active
        merges[done, 0], merges[done, 1], costs[done] = members[kept], members[freed], least
        pull = sizes[freed] / (sizes[kept] + sizes[freed])
        for axis in range(len(points)):
            points[axis, kept] += pull * (points[axis, freed] - points[axis, kept])
            points[axis, freed] = points[axis, active]
        sizes[kept] += sizes[freed]
        sizes[freed], members[freed] = sizes[active], members[active]
        for at in range(length):
            if chain[at] == active:
                chain[at] = freed
    return merges, costs


@kernel
def _label(merges: np.ndarray, k: int) -> np.ndarray:
    parents = np.arange(len(merges) + 1)
    for done in range(len(parents) - k):
        one, other = find_root(parents, merges[done, 0]), find_root(parents, merges[done, 1])
        parents[max(one, other)] = min(one, other)
    return number_sets(parents)
