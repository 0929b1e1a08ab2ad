"""A file's bytes and lines, whether or not it is compressed."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from fpig.errors import InputError

MAX_LINE = 16_000_000
LONG_LINE = f"a line is longer than the limit, {MAX_LINE:,} bytes."
_COMPRESSIONS = {b"\x1f\x8b": "gzip", rb"BZh\d1AY": "bz2", rb"\x28\xb5\x2f\xfd": "zstd"}


def compression(path: Path) -> str | None:
    with path.open("rb") as file:
        start = file.read(8)
    return next((name for magic, name in _COMPRESSIONS.items() if re.match(magic, start)), None)


def open_bytes(path: Path) -> pa.NativeFile:
    return pa.OSFile(bytes(path))


def unpacked(file: pa.NativeFile, path: Path) -> pa.NativeFile:
    return pa.input_stream(file, compression=compression(path))


def text_encoding(path: Path) -> str:
    """Return the Unicode encoding that the first bytes announce, which by default is UTF-8."""
    with unpacked(open_bytes(path), path) as stream:
        return json.detect_encoding(stream.read(4))


def read_lines(stream: pa.NativeFile, encoding: str) -> Iterator[str]:
    """Yield lines with their ends as they are, and close the stream."""
    with io.TextIOWrapper(stream, encoding, newline="") as text:
        try:
            while line := text.readline(MAX_LINE):
                if len(line) == MAX_LINE:
                    raise InputError(LONG_LINE)
                yield line
        except UnicodeError as error:
            raise InputError(
                f"it is not {encoding.upper()} text{_place(error)}. Name its encoding, such as "
                "--encoding cp1252 for a file from Western European or American Windows."
            ) from error


def _place(error: UnicodeError) -> str:
    if not isinstance(error, UnicodeDecodeError):
        return ""
    near = error.object[max(0, error.start - 12) : error.end + 12].decode("ascii", "replace")
    return " (near {!r})".format(re.sub(r"\s+", " ", near))
