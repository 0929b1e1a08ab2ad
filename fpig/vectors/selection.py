"""Kernels that pick the smallest of many values with few unpredictable branches."""

import numpy as np

from fpig.numerics.kernels import kernel
from fpig.numerics.simd import at_most, count_bits, lowest_bit
from fpig.numerics.top_k import sift_down, sort_heap
from fpig.vectors.simd import SIMD_WIDTH, load

# Padding and removed vectors score infinity, so this limit admits all others.
LARGEST = np.finfo(np.float32).max
_LARGEST_BITS = int(LARGEST.view(np.int32))
step = kernel(no_cpython_wrapper=True)  # For kernels that only other kernels call.


@step
def kth_smallest(values: np.ndarray, start: int, stop: int, k: int, tolerance: int) -> np.float32:
    """Return the k-th smallest of some whole blocks of values, clipped to [0, LARGEST].

    It bisects the floats' bit patterns, and may overshoot by `tolerance` such patterns.
    """
    low, high = -1, _LARGEST_BITS
    while high - low > 1 + tolerance:
        middle = (low + high) >> 1
        limit = np.int32(middle).view(np.float32)
        count = 0
        for at in range(start, stop, SIMD_WIDTH):
            count += count_bits(at_most(load(values, at), limit))
        is_short = (count - k) >> 63
        low += (middle - low) & is_short
        high = middle + ((high - middle) & is_short)
    return np.int32(high).view(np.float32)


@step
def find_at_most(
    values: np.ndarray, start: int, stop: int, limit: float, found: np.ndarray, count: int
) -> int:
    """Append to `found[:count]` the positions of the values within a limit. Return the count.

    It reads, but ignores, up to three blocks past `stop`, and writes one item past the count.
    """
    for at in range(start, stop, 4 * SIMD_WIDTH):
        bits = 0
        for block in range(0, 4 * SIMD_WIDTH, SIMD_WIDTH):
            bits |= at_most(load(values, at + block), limit) << block
        if stop - at < 4 * SIMD_WIDTH:
            bits &= (1 << (stop - at)) - 1
        while bits:
            found[count] = at + lowest_bit(bits)
            count += 1
            bits &= bits - 1
    return count


@step
def sort_smallest(keys: np.ndarray, count: int, k: int) -> None:
    """Leave the k smallest of `keys[:count]` at the front, ascending."""
    if count <= 48:
        # Counting the smaller keys takes no branch, and so beats any sort on a short list.
        for at in range(count):
            keys[count + at] = keys[at]
        for at in range(count):
            key, rank = keys[count + at], 0
            for other in range(np.uint64(count), np.uint64(2 * count)):
                rank += keys[other] < key
            keys[rank] = key
        return
    heap = keys[:k]  # A key holds both a cost and its item.
    for root in range(k // 2 - 1, -1, -1):
        sift_down(heap, heap, root, heap[root], heap[root])
    for at in range(k, count):
        if keys[at] < heap[0]:
            sift_down(heap, heap, 0, keys[at], keys[at])
    sort_heap(heap, heap)
