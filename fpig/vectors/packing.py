"""Matrices packed as bytes, and their product with a vector on each kind of CPU.

A block holds 16 rows. First come their codes, laid out [depth / 4][row][4] and offset by 128 to
be unsigned; then a float32 scale a row; then any further float32 terms a row. The vector is in
signed bytes within ±63, so that AVX2's 16-bit sums cannot saturate, and every CPU gets the same
whole numbers.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fpig.numerics.simd import WORD, address_of, call, repeat, shuffle
from fpig.vectors.simd import FLOATS, SHORT, SIMD_WIDTH, lanes

TERM_BYTES = 4 * SIMD_WIDTH
VECTOR_PEAK = 63
_OFFSET = 128
_WORDS = ir.VectorType(WORD, SIMD_WIDTH)


def padded(size: int) -> int:
    """Round a size up to whole blocks."""
    return -(-size // SIMD_WIDTH) * SIMD_WIDTH


def aligned_bytes(size: int) -> np.ndarray:
    """Return unset bytes that start on a cache line."""
    raw = np.empty(size + 63, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size]


def quantise_rows(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return whole numbers within ±127, and the scale of each row."""
    scales = np.maximum(np.abs(matrix).max(axis=1, initial=0) / 127, 1e-30).astype(np.float32)
    return np.rint(matrix / scales[:, None]), scales


def pack(codes: np.ndarray, scales: np.ndarray, *terms: np.ndarray) -> np.ndarray:
    """Return the blocks of a matrix, end to end. Padding rows get an infinite first term."""
    size, depth = codes.shape
    blocks = padded(size) // SIMD_WIDTH
    grid = np.full((padded(size), padded(depth)), _OFFSET, np.uint8)
    grid[:size, :depth] = codes + _OFFSET
    numbers = np.zeros((1 + len(terms), padded(size)), np.float32)
    numbers[1:2] = np.inf
    numbers[:, :size] = scales, *terms
    parts = (
        grid.view(np.uint32).reshape(blocks, SIMD_WIDTH, padded(depth) // 4).transpose(0, 2, 1),
        numbers.view(np.uint32).reshape(len(numbers), blocks, SIMD_WIDTH).transpose(1, 0, 2),
    )
    packed = aligned_bytes(grid.nbytes + numbers.nbytes)
    packed.view(np.uint32)[:] = np.concatenate(parts, axis=1).ravel()
    return packed


def _add_by_vnni(builder: Any, sums: Any, codes: Any, quad: Any) -> Any:
    return call(builder, "llvm.x86.avx512.vpdpbusd.512", _WORDS, sums, codes, quad)


def _add_by_avx2(builder: Any, sums: Any, codes: Any, quad: Any) -> Any:
    shorts, halves = ir.VectorType(SHORT, 16), []
    for half in (range(8), range(8, 16)):
        both = (
            builder.bitcast(shuffle(builder, words, words, half), ir.VectorType(ir.IntType(8), 32))
            for words in (codes, quad)
        )
        pairs = call(builder, "llvm.x86.avx2.pmadd.ub.sw", shorts, *both)
        words = ir.VectorType(WORD, 8)
        halves.append(call(builder, "llvm.x86.avx2.pmadd.wd", words, pairs, shorts([1] * 16)))
    return builder.add(sums, shuffle(builder, halves[0], halves[1], range(SIMD_WIDTH)))


def _add_portably(builder: Any, sums: Any, codes: Any, quad: Any) -> Any:
    shorts = ir.VectorType(SHORT, 2 * SIMD_WIDTH)
    eight, sixteen = shorts([8] * 2 * SIMD_WIDTH), _WORDS([16] * SIMD_WIDTH)
    codes, quad = builder.bitcast(codes, shorts), builder.bitcast(quad, shorts)
    low = builder.mul(
        builder.lshr(builder.shl(codes, eight), eight),
        builder.ashr(builder.shl(quad, eight), eight),
    )
    high = builder.mul(builder.lshr(codes, eight), builder.ashr(quad, eight))
    pairs = builder.bitcast(builder.add(low, high), _WORDS)
    sums = builder.add(sums, builder.ashr(builder.shl(pairs, sixteen), sixteen))
    return builder.add(sums, builder.ashr(pairs, sixteen))


def _adder(context: Any) -> Any:
    # By numba's target, not the host: LLVM aborts on an instruction that the target lacks.
    features = context.codegen().magic_tuple()[2].split(",")
    if "+avx512vnni" in features:
        return _add_by_vnni
    return _add_by_avx2 if "+avx2" in features else _add_portably


@intrinsic
def block_product(typing: Any, packed: Any, at: Any, vector: Any, depth: Any, total: Any) -> Any:
    """Return a block's 16 dot products with a byte vector whose values add up to `total`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        add = _adder(context)
        codes = address_of(context, builder, signature, arguments, _WORDS)
        start = context.make_array(vector)(context, builder, arguments[2]).data
        quads = builder.bitcast(start, WORD.as_pointer())
        # VNNI adds with a long latency, which separate sums hide.
        chains = 4 if add is _add_by_vnni else 1
        sums = [cgutils.alloca_once_value(builder, _WORDS(None)) for _ in range(chains)]
        index = arguments[3].type
        with cgutils.for_range(builder, builder.lshr(arguments[3], index(4))) as loop:
            for step in range(4):
                line = [builder.add(builder.shl(loop.index, index(2)), index(step))]
                quad = repeat(builder, builder.load(builder.gep(quads, line), align=1), SIMD_WIDTH)
                row, chain = builder.load(builder.gep(codes, line), align=1), sums[step % chains]
                builder.store(add(builder, builder.load(chain), row, quad), chain)
        result = repeat(builder, builder.mul(arguments[4], WORD(-_OFFSET)), SIMD_WIDTH)
        for chain in sums:
            result = builder.add(result, builder.load(chain))
        return builder.sitofp(result, FLOATS)

    return lanes(packed, types.intp, vector, types.intp, types.int32), generate
