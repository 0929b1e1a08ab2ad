"""Sixteen float32 lanes as a numba type, which LLVM maps to whatever registers the CPU has.

A place in memory is a C-contiguous array or a pointer, and a flat position in it. Nothing here
checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
BYTE, SHORT, WORD, FLOAT = ir.IntType(8), ir.IntType(16), ir.IntType(32), ir.FloatType()
FLOATS = ir.VectorType(FLOAT, LANES)
# Adding this leaves a small float's nearest whole number in the low bits.
_ROUNDER = 1.5 * 2**23


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("fpig_lanes")


lanes = _Lanes()


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, FLOATS)


def shuffle(builder: Any, first: Any, second: Any, picks: Any) -> Any:
    picks = list(picks)
    return builder.shuffle_vector(first, second, ir.VectorType(WORD, len(picks))(picks))


def repeat(builder: Any, scalar: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, WORD(0))
    return shuffle(builder, single, single, [0] * count)


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def place(context: Any, builder: Any, signature: Any, arguments: Any, as_type: Any) -> Any:
    """Return a pointer to the place that an intrinsic's first two arguments name."""
    start = arguments[0]
    if isinstance(signature.args[0], types.Array):
        start = context.make_array(signature.args[0])(context, builder, start).data
    return builder.bitcast(builder.gep(start, [arguments[1]]), as_type.as_pointer())


def _as_lanes(context: Any, builder: Any, numba_type: Any, value: Any) -> Any:
    if numba_type == lanes:
        return value
    return repeat(builder, context.cast(builder, value, numba_type, types.float32), LANES)


def _define(function: Any, emit: Callable[[Any, Any, Any], Any]) -> None:
    """Make a function of two values work lane by lane. The second may be a plain number."""

    @type_callable(function)
    def _type(context: Any) -> Any:
        return lambda left, right: lanes if left == lanes else None

    @lower_builtin(function, _Lanes, _Lanes)
    @lower_builtin(function, _Lanes, types.Number)
    def _lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return emit(builder, values[0], _as_lanes(context, builder, signature.args[1], values[1]))


def _add(builder: Any, left: Any, right: Any) -> Any:
    return builder.fadd(left, right, flags=["contract"])


def _smaller(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered("<", left, right), left, right)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


_define(operator.add, _add)
_define(operator.sub, lambda builder, left, right: builder.fsub(left, right, flags=["contract"]))
_define(operator.mul, lambda builder, left, right: builder.fmul(left, right, flags=["contract"]))


def _pairwise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    def typer(typing: Any, left: Any, right: Any) -> Any:
        return lanes(lanes, lanes), lambda context, builder, _, values: emit(builder, *values)

    return intrinsic(typer)


def _folding(emit: Callable[[Any, Any, Any], Any]) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = arguments[0]
        while (size := values.type.count) > 1:
            halves = range(size // 2), range(size // 2, size)
            values = emit(builder, *(shuffle(builder, values, values, half) for half in halves))
        return builder.extract_element(values, WORD(0))

    return intrinsic(lambda typing, values: (types.float32(lanes), generate))


smaller, larger = _pairwise(_smaller), _pairwise(_larger)
lane_sum, lane_min, lane_max = _folding(_add), _folding(_smaller), _folding(_larger)


@intrinsic
def spread(typing: Any, number: Any) -> Any:
    """Return a number in every lane."""
    return lanes(number), lambda context, builder, _, values: _as_lanes(
        context, builder, number, *values
    )


@intrinsic
def load(typing: Any, memory: Any, at: Any) -> Any:
    """Return the 64 bytes at a place, as floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(place(context, builder, signature, arguments, FLOATS), align=1)

    return lanes(memory, types.intp), generate


@intrinsic
def load_values(typing: Any, memory: Any, at: Any) -> Any:
    """Return 16 float32 or uint8 values, as floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = ir.VectorType(context.get_value_type(memory.dtype), LANES)
        values = builder.load(place(context, builder, signature, arguments, stored), align=1)
        return values if stored == FLOATS else builder.uitofp(values, FLOATS)

    return lanes(memory, types.intp), generate


@intrinsic
def store(typing: Any, memory: Any, at: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], place(context, builder, signature, arguments, FLOATS), align=1)

    return types.void(memory, types.intp, lanes), generate


@intrinsic
def store_rounded(typing: Any, memory: Any, at: Any, values: Any) -> Any:
    """Store the lanes' nearest whole numbers as signed bytes, and return those numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rounder, small = FLOATS([_ROUNDER] * LANES), ir.VectorType(BYTE, LANES)
        shifted = builder.fadd(arguments[2], rounder)
        low = builder.trunc(builder.bitcast(shifted, ir.VectorType(WORD, LANES)), small)
        builder.store(low, place(context, builder, signature, arguments, small), align=1)
        return builder.fsub(shifted, rounder)

    return lanes(memory, types.intp, lanes), generate


@intrinsic
def at_most(typing: Any, values: Any, limit: Any) -> Any:
    """Return a bit for each lane that does not exceed the limit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        limits = _as_lanes(context, builder, limit, arguments[1])
        bits = builder.bitcast(builder.fcmp_ordered("<=", arguments[0], limits), SHORT)
        return builder.zext(bits, ir.IntType(64))

    return types.int64(lanes, limit), generate


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(*values)


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), generate


@intrinsic
def prefetch(typing: Any, memory: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = place(context, builder, signature, arguments, BYTE)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), target, WORD(0), WORD(3), WORD(1))

    return types.void(memory, types.intp), generate


@intrinsic
def pointer(typing: Any, address: Any, dtype: Any) -> Any:
    """Return an address as a pointer to numbers of a numpy type."""
    result = types.CPointer(dtype.instance_type)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(result))

    return result(types.intp, dtype), generate
