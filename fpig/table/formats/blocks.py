"""Cutting delimited text into blocks of whole rows, which can be parsed apart."""

from collections.abc import Iterator

import pyarrow as pa

from fpig.errors import InputError
from fpig.table.formats import streams

_MAX_STEPS_BACK = 1000


def row_blocks(stream: pa.NativeFile, first: int, size: int, quoted: bool) -> Iterator[bytes]:
    """Yield blocks that grow from `first` to `size` bytes, so that a file's head is cheap."""
    rest, step = b"", min(first, size)
    while more := stream.read(step):
        block, step = rest + more, min(2 * step, size)
        end = _last_row_end(block) if quoted else _last_line_end(block)
        if end:
            yield block[:end]
        rest = block[end:]
        if len(rest) > streams.MAX_LINE:
            raise InputError(streams.LONG_LINE)
    if rest:
        yield rest


def _last_line_end(block: bytes, before: int | None = None) -> int:
    """Return where the last whole line ends, or 0. A closing CR may yet be followed by LF."""
    before = len(block) if before is None else before
    return block.rfind(b"\n", 0, before) + 1 or block.rfind(b"\r", 0, max(0, before - 1)) + 1


def _last_row_end(block: bytes) -> int:
    """Return the last line end after an even number of quotes.

    A stray quote can mislead this. The block then ends inside a cell, which parsing finds.
    """
    last = end = _last_line_end(block)
    quotes = block.count(b'"', 0, end) if b'"' in block else 0
    for _ in range(_MAX_STEPS_BACK):
        if quotes % 2 == 0:
            return end or last
        earlier = _last_line_end(block, block.rfind(b'"', 0, end))
        quotes -= block.count(b'"', earlier, end)
        end = earlier
    return last
