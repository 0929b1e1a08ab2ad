"""Gower sums for 32 rows, or 32 boxes, at once.

They are written as portable LLVM vectors because numba's own loops keep the running sums in
memory, and cannot hand back the lanes within a limit as one word.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 32
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_WORD = ir.IntType(32)


def _spread(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_VECTOR(None), value, _WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_WORD, LANES)(None))


def _pick(builder: Any, comparison: str, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(comparison, left, right), left, right)


@intrinsic
def lanes_within(_: Any, table: Any, item: Any, query: Any, limit: Any, sums: Any) -> Any:
    """Write each lane's Σ min(gap, 1) to `sums`; return a bit for each that is at most `limit`.

    `table` is C-ordered float32: rows shaped (items, columns, LANES), or boxes shaped
    (items, columns, 2, LANES), whose gap is the query's distance from [low, high].
    """
    boxes = table.ndim == 4

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cells, wanted, out = (
            context.make_array(signature.args[at])(context, builder, arguments[at])
            for at in (0, 2, 4)
        )
        vectors = builder.bitcast(cells.data, _VECTOR.as_pointer())
        first = builder.mul(arguments[1], wanted.nitems)
        total = cgutils.alloca_once_value(builder, _VECTOR(None))
        with cgutils.for_range(builder, wanted.nitems) as loop:
            value = _spread(builder, builder.load(builder.gep(wanted.data, [loop.index])))
            at = builder.add(first, loop.index)
            if boxes:
                at = builder.add(at, at)
                low = builder.load(builder.gep(vectors, [at]), align=4)
                high = builder.load(builder.gep(vectors, [builder.add(at, at.type(1))]), align=4)
                gap = _pick(builder, ">", builder.fsub(low, value), builder.fsub(value, high))
                gap = _pick(builder, ">", gap, _VECTOR(None))
            else:
                absolute = cgutils.get_or_insert_function(
                    builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.fabs.v{LANES}f32"
                )
                row = builder.load(builder.gep(vectors, [at]), align=4)
                gap = builder.call(absolute, [builder.fsub(row, value)])
            gap = _pick(builder, "<", gap, _VECTOR([1.0] * LANES))
            builder.store(builder.fadd(builder.load(total), gap), total)
        found = builder.load(total)
        builder.store(found, builder.bitcast(out.data, _VECTOR.as_pointer()), align=4)
        within = builder.fcmp_ordered("<=", found, _spread(builder, arguments[3]))
        return builder.zext(builder.bitcast(within, _WORD), ir.IntType(64))

    return types.int64(table, types.intp, query, types.float32, sums), generate


@intrinsic
def first_lane(_: Any, lanes: Any) -> Any:
    """Return the position of the lowest bit that is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.int64), generate
