"""Disjoint sets as an array of parents, in which a set's root is its first member."""

import numpy as np

from fpig.numerics.kernels import kernel


@kernel(inline="always")
def find_root(parents: np.ndarray, at: int) -> int:
    while parents[at] != at:
        parents[at] = parents[parents[at]]
        at = parents[at]
    return at


@kernel
def number_sets(parents: np.ndarray) -> np.ndarray:
    """Return each member's set, numbered from 0."""
    labels, used = np.empty(len(parents), np.int32), 0
    for at in range(len(parents)):
        root = find_root(parents, at)
        labels[at] = used if root == at else labels[root]
        used += root == at
    return labels
