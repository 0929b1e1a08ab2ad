"""The best rows so far, as a heap of (distance, row) whose root is the worst of them."""

import numpy as np

from fpig.numerics.kernels import kernel


@kernel(_nrt=False)
def sort_heaps(distances: np.ndarray, rows: np.ndarray) -> None:
    """Sort each query's heap in place, nearest first."""
    for query in range(len(rows)):
        near, found = distances[query], rows[query]
        for last in range(len(found) - 1, 0, -1):
            worst = near[0], found[0]
            replace_root(near[:last], found[:last], near[last], found[last])
            near[last], found[last] = worst


@kernel(_nrt=False)
def replace_root(distances: np.ndarray, rows: np.ndarray, distance: float, row: int) -> None:
    """Put a row in the place of the worst."""
    hole = 0
    while 2 * hole + 1 < len(rows):
        child, other = 2 * hole + 1, min(2 * hole + 2, len(rows) - 1)
        if (distances[other], rows[other]) > (distances[child], rows[child]):
            child = other
        if (distances[child], rows[child]) < (distance, row):
            break
        distances[hole], rows[hole], hole = distances[child], rows[child], child
    distances[hole], rows[hole] = distance, row
