"""Weka's ARFF, dense or sparse. SciPy's reader lacks strings, sparse rows and non-ASCII text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa

from fpig.errors import InputError
from fpig.table.formats import streams
from fpig.table.formats.source import Batch, ReadOptions, Source, text_table

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)")
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[^\s,{{}}%]+")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass(frozen=True)
class _Attribute:
    name: str
    nominal: bool
    zero: str  # What a sparse row means by leaving the attribute out.


def is_arff(start: bytes) -> bool:
    return re.match(rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*\n)*@relation\b", start) is not None


class Arff(Source):
    """Nominal attributes are categories, even where their values are numbers."""

    delimiter = ","

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.notes = path, []
        self.encoding = options.encoding or streams.text_encoding(path)
        self.size = 4 * path.stat().st_size
        self.attributes = self._read_header(self._lines())
        self.header = [attribute.name for attribute in self.attributes]
        self.width = len(self.attributes)

    def batches(self) -> Iterator[Batch]:
        lines = self._lines()
        self._read_header(lines)
        while some := list(islice(lines, max(100, 500_000 // self.width))):
            table = text_table([self._row(*line) for line in some], self.width)
            columns = [
                column.dictionary_encode() if attribute.nominal else column
                for column, attribute in zip(table.columns, self.attributes, strict=True)
            ]
            yield pa.table(columns, names=table.column_names), 0.0

    def _lines(self) -> Iterator[tuple[int, str]]:
        stream = streams.unpacked(streams.open_bytes(self.path), self.path)
        for number, line in enumerate(streams.read_lines(stream, self.encoding), 1):
            if (text := line.strip()) and not text.startswith("%"):
                yield number, text

    @staticmethod
    def _read_header(lines: Iterator[tuple[int, str]]) -> list[_Attribute]:
        attributes = []
        for number, line in lines:
            if found := _ATTRIBUTE.fullmatch(line):
                if found[2].lower().startswith("relational"):
                    raise InputError(
                        f"line {number} declares a relational attribute, not a column."
                    )
                levels = _tokens(found[2]) if found[2].startswith("{") else []
                attributes.append(_Attribute(_unquote(found[1]), bool(levels), [*levels, "0"][0]))
            elif line.lower().startswith("@data") and attributes:
                return attributes
        raise InputError("its ARFF header lacks @attribute or @data.")

    def _row(self, number: int, line: str) -> list[str]:
        if re.search(r",\s*\{[^{}'\"]*\}$", line):
            raise InputError(f"line {number:,} has an instance weight. Make that an attribute.")
        tokens = _tokens(line)
        if not line.startswith("{"):
            if len(tokens) != self.width:
                raise InputError(f"line {number:,} has {len(tokens)} values, not {self.width}.")
            return tokens
        row = [attribute.zero for attribute in self.attributes]
        try:
            for position, value in zip(tokens[::2], tokens[1::2], strict=True):
                row[int(position)] = value
        except (ValueError, IndexError):
            raise InputError(f"line {number:,} is not a list of positions and values.") from None
        return row


def _tokens(text: str) -> list[str]:
    found = _TOKEN.findall(text)
    return ["" if token == "?" else _unquote(token) for token in found if token[0] != "%"]


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])
