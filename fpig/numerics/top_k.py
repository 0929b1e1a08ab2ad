"""The k best items so far, as a heap of (cost, item) whose root is the worst of them."""

import numpy as np

from fpig.numerics.kernels import kernel


@kernel
def sift_down(costs: np.ndarray, items: np.ndarray, hole: int, cost: float, item: int) -> None:
    """Put an item in place of the one at `hole`: at 0, in place of the worst."""
    while 2 * hole + 1 < len(items):
        child, other = 2 * hole + 1, min(2 * hole + 2, len(items) - 1)
        if (costs[other], items[other]) > (costs[child], items[child]):
            child = other
        if (costs[child], items[child]) < (cost, item):
            break
        costs[hole], items[hole], hole = costs[child], items[child], child
    costs[hole], items[hole] = cost, item


@kernel
def sort_heap(costs: np.ndarray, items: np.ndarray) -> None:
    """Sort a heap in place, best first."""
    for last in range(len(items) - 1, 0, -1):
        worst = costs[0], items[0]
        sift_down(costs[:last], items[:last], 0, costs[last], items[last])
        costs[last], items[last] = worst


@kernel
def sort_heaps(costs: np.ndarray, items: np.ndarray) -> None:
    for heap in range(len(items)):
        sort_heap(costs[heap], items[heap])
