"""Short vectors of float32 as a numba type, which LLVM maps to whatever registers the CPU has.

Vector search and the sums over tokens use them: LLVM does not vectorise loops this short by
itself. Lanes take `+ - * /` with each other and with
plain numbers. An address is a C-contiguous array or a pointer, and a flat position in it.
Nothing here checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WORD, FLOAT = ir.IntType(32), ir.FloatType()
# Adding this leaves a small float's nearest whole number in the low bits.
ROUNDER = 1.5 * 2**23

Emit = Callable[..., Any]


class Lanes(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"fpig_lanes_{width}")
        self.width = width


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(FLOAT, lanes.width))


def shuffle(builder: Any, first: Any, second: Any, picks: Any) -> Any:
    picks = list(picks)
    return builder.shuffle_vector(first, second, ir.VectorType(WORD, len(picks))(picks))


def repeat(builder: Any, scalar: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(scalar.type, 1)(None), scalar, WORD(0))
    return shuffle(builder, single, single, [0] * count)


def call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def address_of(context: Any, builder: Any, signature: Any, arguments: Any, as_type: Any) -> Any:
    """Return a pointer to the address that an intrinsic's first two arguments name."""
    start = arguments[0]
    if isinstance(signature.args[0], types.Array):
        start = context.make_array(signature.args[0])(context, builder, start).data
    return builder.bitcast(builder.gep(start, [arguments[1]]), as_type.as_pointer())


def _lanes_among(*given: Any) -> Lanes | None:
    return next((one for one in given if isinstance(one, Lanes)), None)


def _lowering(emit: Emit, width: int = 0) -> Emit:
    """Wrap `emit(builder, *vectors)`, repeating each plain number in every lane."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        count = width or next(one.width for one in signature.args if isinstance(one, Lanes))
        vectors = [
            value
            if isinstance(kind, Lanes)
            else repeat(builder, context.cast(builder, value, kind, types.float32), count)
            for kind, value in zip(signature.args, values, strict=True)
        ]
        return emit(builder, *vectors)

    return lower


def _define(emit: Emit, *functions: Any) -> None:
    for function in functions:
        type_callable(function)(lambda context: lambda left, right: _lanes_among(left, right))
        for operands in ((Lanes, Lanes), (Lanes, types.Number), (types.Number, Lanes)):
            lower_builtin(function, *operands)(_lowering(emit))


def _arithmetic(name: str) -> Emit:
    return lambda builder, *operands: getattr(builder, name)(*operands, flags=["contract"])


def _choice(comparison: str) -> Emit:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


_add, _subtract, _multiply, _divide = map(_arithmetic, ("fadd", "fsub", "fmul", "fdiv"))
_define(_add, operator.add, operator.iadd)
_define(_subtract, operator.sub, operator.isub)
_define(_multiply, operator.mul, operator.imul)
_define(_divide, operator.truediv)


def _binary(emit: Emit) -> Any:
    return intrinsic(lambda typing, left, right: (left(left, right), _lowering(emit)))


def _folding(emit: Emit) -> Any:
    def fold(builder: Any, values: Any) -> Any:
        while (size := values.type.count) > 1:
            halves = range(size // 2), range(size // 2, size)
            values = emit(builder, *(shuffle(builder, values, values, half) for half in halves))
        return builder.extract_element(values, WORD(0))

    return intrinsic(lambda typing, values: (types.float32(values), _lowering(fold)))


smaller, larger = _binary(_choice("<")), _binary(_choice(">"))
lane_sum, lane_min, lane_max = _folding(_add), _folding(_choice("<")), _folding(_choice(">"))


def spreader(width: int) -> Any:
    """Return `spread(number)`, which repeats a number in so many lanes."""
    lower = _lowering(lambda builder, values: values, width)
    return intrinsic(lambda typing, number: (Lanes(width)(number), lower))


def loader(width: int) -> Any:
    """Return `load(memory, at)`, which reads the bytes at an address as so many floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = address_of(context, builder, signature, arguments, ir.VectorType(FLOAT, width))
        return builder.load(source, align=1)

    return intrinsic(lambda typing, memory, at: (Lanes(width)(memory, types.intp), generate))


@intrinsic
def store(typing: Any, memory: Any, at: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = address_of(context, builder, signature, arguments, arguments[2].type)
        builder.store(arguments[2], target, align=1)

    return types.void(memory, types.intp, values), generate


@intrinsic
def at_most(typing: Any, values: Any, limit: Any) -> Any:
    """Return a bit for each lane that does not exceed the limit."""

    def compare(builder: Any, left: Any, right: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered("<=", left, right), ir.IntType(values.width))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(values, limit), _lowering(compare)


@intrinsic
def count_bits(typing: Any, bits: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, _, values: builder.ctpop(*values)


@intrinsic
def lowest_bit(typing: Any, bits: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), generate
