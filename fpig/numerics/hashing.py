"""Hashes that are the same on every machine and in every process."""

from typing import Any

import numpy as np
import pyarrow as pa

from fpig.numerics.kernels import kernel


@kernel(inline="always")
def mix(value: Any) -> Any:
    """Scramble a uint64, one to one (the SplitMix64 finaliser)."""
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


def mix_all(values: np.ndarray) -> np.ndarray:
    """Return `mix` of each of an array's values."""
    return mix.py_func(values)


def hash_texts(texts: np.ndarray) -> np.ndarray:
    """Return the 64-bit FNV-1a hash of each text's UTF-8."""
    _, offsets, content = pa.array(texts, pa.large_string()).buffers()
    hashes = np.empty(len(texts), np.uint64)
    _fnv1a(np.frombuffer(content, np.uint8), np.frombuffer(offsets, np.int64), hashes)
    return hashes


@kernel
def _fnv1a(content: np.ndarray, offsets: np.ndarray, hashes: np.ndarray) -> None:
    for at in range(len(hashes)):
        state = np.uint64(0xCBF29CE484222325)
        for byte in content[offsets[at] : offsets[at + 1]]:
            state = (state ^ np.uint64(byte)) * np.uint64(0x100000001B3)
        hashes[at] = state
