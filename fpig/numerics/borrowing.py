"""Arrays that a kernel can slice and pass on without counting references to them.

numba counts with atomic instructions, which in a search cost more than the arithmetic does.
"""

from typing import Any

from numba import types
from numba.extending import intrinsic


@intrinsic
def borrowed(typing: Any, owner: Any) -> Any:
    """Return an array, or a tuple with arrays, as views that do not keep their memory alive."""

    def view(context: Any, builder: Any, kind: Any, value: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            parts = (builder.extract_value(value, at) for at in range(len(kind)))
            views = [view(context, builder, *own) for own in zip(kind, parts, strict=True)]
            return context.make_tuple(builder, kind, views)
        if not isinstance(kind, types.Array):
            return value
        position = context.data_model_manager[kind].get_field_position("meminfo")
        return builder.insert_value(value, value.type.elements[position](None), position)

    return owner(owner), lambda context, builder, _, values: view(context, builder, owner, *values)


@intrinsic
def keep_until_here(typing: Any, owner: Any) -> Any:
    """Use a kernel's own arrays once more, or numba would free them once they are borrowed."""
    return types.void(owner), lambda context, builder, signature, values: None
