"""The sixteen lanes of vector search, and the ways to memory that only it needs."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from fpig.numerics.simd import FLOAT, ROUNDER, WORD, Lanes, address_of, call, loader, spreader

SIMD_WIDTH = 16
BYTE, SHORT = ir.IntType(8), ir.IntType(16)
FLOATS = ir.VectorType(FLOAT, SIMD_WIDTH)
lanes, load, spread = Lanes(SIMD_WIDTH), loader(SIMD_WIDTH), spreader(SIMD_WIDTH)


@intrinsic
def load_values(typing: Any, memory: Any, at: Any) -> Any:
    """Return 16 float32 or uint8 values, as floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        stored = ir.VectorType(context.get_value_type(memory.dtype), SIMD_WIDTH)
        values = builder.load(address_of(context, builder, signature, arguments, stored), align=1)
        return values if stored == FLOATS else builder.uitofp(values, FLOATS)

    return lanes(memory, types.intp), generate


@intrinsic
def store_rounded(typing: Any, memory: Any, at: Any, values: Any) -> Any:
    """Store the lanes' nearest whole numbers as signed bytes, and return those numbers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rounder, small = FLOATS([ROUNDER] * SIMD_WIDTH), ir.VectorType(BYTE, SIMD_WIDTH)
        shifted = builder.fadd(arguments[2], rounder)
        low = builder.trunc(builder.bitcast(shifted, ir.VectorType(WORD, SIMD_WIDTH)), small)
        builder.store(low, address_of(context, builder, signature, arguments, small), align=1)
        return builder.fsub(shifted, rounder)

    return lanes(memory, types.intp, lanes), generate


@intrinsic
def prefetch(typing: Any, memory: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        target = address_of(context, builder, signature, arguments, BYTE)
        call(builder, "llvm.prefetch.p0", ir.VoidType(), target, WORD(0), WORD(3), WORD(1))

    return types.void(memory, types.intp), generate


@intrinsic
def pointer(typing: Any, address: Any, dtype: Any) -> Any:
    """Return an address as a pointer to numbers of a numpy type."""
    result = types.CPointer(dtype.instance_type)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(result))

    return result(types.intp, dtype), generate
