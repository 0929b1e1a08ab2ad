"""Gower sums for 32 rows, or 32 boxes, at once.

They are written as portable LLVM vectors because numba's own loops keep the running sums in
memory, and cannot hand back the lanes within a limit as one word.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fpig.numerics.simd import WORD, call, repeat

BLOCK_ROWS = 32
_VECTOR = ir.VectorType(ir.FloatType(), BLOCK_ROWS)


def _pick(builder: Any, comparison: str, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, left, right), left, right)


@intrinsic
def gower_sums_within(
    _: Any, table: Any, item: Any, query: Any, weights: Any, limit: Any, sums: Any
) -> Any:
    """Write each lane's Σ weight × min(gap, 1) to `sums`; return a bit for each within `limit`.

    `table` is C-ordered float32: rows shaped (items, columns, BLOCK_ROWS), or boxes shaped
    (items, columns, 2, BLOCK_ROWS), whose gap is the query's distance from [low, high].
    """
    boxes = table.ndim == 4

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells, wanted, factors, out = (
            context.make_array(signature.args[at])(context, builder, arguments[at])
            for at in (0, 2, 3, 5)
        )
        vectors = builder.bitcast(cells.data, _VECTOR.as_pointer())
        first = builder.mul(arguments[1], wanted.nitems)
        total = cgutils.alloca_once_value(builder, _VECTOR(None))
        with cgutils.for_range(builder, wanted.nitems) as loop:
            value, weight = (
                repeat(builder, builder.load(builder.gep(array.data, [loop.index])), BLOCK_ROWS)
                for array in (wanted, factors)
            )
            at = builder.add(first, loop.index)
            if boxes:
                at = builder.add(at, at)
                low = builder.load(builder.gep(vectors, [at]), align=4)
                high = builder.load(builder.gep(vectors, [builder.add(at, at.type(1))]), align=4)
                gap = _pick(builder, ">", builder.fsub(low, value), builder.fsub(value, high))
                gap = _pick(builder, ">", gap, _VECTOR(None))
            else:
                row = builder.load(builder.gep(vectors, [at]), align=4)
                gap = call(
                    builder, f"llvm.fabs.v{BLOCK_ROWS}f32", _VECTOR, builder.fsub(row, value)
                )
            gap = _pick(builder, "<", gap, _VECTOR([1.0] * BLOCK_ROWS))
            # Not fused: each sum waits for the last, and an addition is the shorter wait.
            builder.store(builder.fadd(builder.load(total), builder.fmul(gap, weight)), total)
        found = builder.load(total)
        builder.store(found, builder.bitcast(out.data, _VECTOR.as_pointer()), align=4)
        within = builder.fcmp_ordered("<=", found, repeat(builder, arguments[4], BLOCK_ROWS))
        return builder.zext(builder.bitcast(within, WORD), ir.IntType(64))

    return types.int64(table, types.intp, query, weights, types.float32, sums), generate
