"""Weka's ARFF, dense or sparse. SciPy's reader lacks strings, sparse rows and non-ASCII text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pyarrow as pa

from fpig.errors import InputError
from fpig.table.formats import streams
from fpig.table.formats.source import ReadOptions, Source, text_table
from fpig.table.layout.rows import Batch

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)")
_TOKEN = re.compile(rf"{_QUOTED}|%.*|[^\s,{{}}%]+")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
# Java's SimpleDateFormat, as `strptime` spells it. The longest key that a field starts with counts.
_DATE_FIELDS = {
    **{"yyy": "%Y", "yy": "%y", "y": "%Y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d"},
    **{"D": "%j", "EEEE": "%A", "E": "%a", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "S": "%f"},
    **{"a": "%p", "z": "%Z", "Z": "%z", "X": "%z"},
}


@dataclass(frozen=True)
class _Attribute:
    name: str
    declared: str  # As in `Source.declared`, or "" if it is nominal.
    zero: str  # What a sparse row means by leaving the attribute out.


def is_arff(start: bytes) -> bool:
    return re.match(rb"(?i)(\xef\xbb\xbf)?(\s|%[^\n]*\n)*@relation\b", start) is not None


class Arff(Source):
    """Nominal attributes are categories, even where their values are numbers."""

    delimiter = ","

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.path, self.notes, self.left_out = path, [], []
        self.encoding = options.encoding or streams.text_encoding(path)
        self.stored_bytes = path.stat().st_size
        self.size = 4 * self.stored_bytes
        self.attributes = self._read_header(self._lines())
        self.header = [attribute.name for attribute in self.attributes]
        self.width = len(self.attributes)
        self.declared = {one.name: one.declared for one in self.attributes if one.declared}

    def batches(self) -> Iterator[Batch]:
        lines = self._lines()
        self._read_header(lines)
        while some := list(islice(lines, max(100, 500_000 // self.width))):
            table = text_table([self._row(*line) for line in some], self.width)
            columns = [
                column if attribute.declared else column.dictionary_encode()
                for column, attribute in zip(table.columns, self.attributes, strict=True)
            ]
            yield Batch(pa.table(columns, names=table.column_names), 0.0)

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
                declared = "" if levels else _declared_type(number, _tokens(found[2]))
                attributes.append(_Attribute(_unquote(found[1]), declared, [*levels, "0"][0]))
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


def _declared_type(line: int, words: list[str]) -> str:
    kind = words[0].lower() if words else ""
    if kind != "date":
        return "number" if kind.startswith(("numeric", "real", "integer")) else "text"

    def translate(found: re.Match[str]) -> str:
        if found[1] is not None:
            return found[1].replace("%", "%%") or "'"
        key = next((key for key in _DATE_FIELDS if found[0].startswith(key)), None)
        if key is None:
            raise InputError(f"line {line} has {found[0]!r} in a date's format, which is not read.")
        return _DATE_FIELDS[key]

    if len(words) == 1:
        return "ISO8601"
    return re.sub(r"'([^']*)'|([A-Za-z])\2*", translate, " ".join(words[1:]))


def _tokens(text: str) -> list[str]:
    found = _TOKEN.findall(text)
    return ["" if token == "?" else _unquote(token) for token in found if token[0] != "%"]


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda found: _ESCAPES.get(found[1], found[1]), token[1:-1])
