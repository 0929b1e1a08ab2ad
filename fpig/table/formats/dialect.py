"""Finding how a text file separates and quotes its cells.

`csv.Sniffer` is not used: it is thrown by title rows and decimal commas, and may pick a letter.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from fpig.table.formats.spacing import Spacing, count_values, find_spacing, has_gutter
from fpig.table.formats.streams import MAX_LINE
from fpig.table.layout.header import is_value

# The comma is last, as it also occurs inside the numbers of files with other separators.
_DELIMITERS = "\t;|,"
_NO_DELIMITER = "\x1f"


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    quoted: bool = True
    padded: bool = False  # Spaces after a separator belong to no cell.

    def reader(self, lines: Iterable[str], strict: bool = True) -> Any:
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            skipinitialspace=self.padded,
            strict=strict,
        )


def find_dialect(lines: list[str], delimiter: str | None) -> Dialect | Spacing:
    """Return the dialect under which most of a file's first lines have one length."""
    if stated := re.fullmatch(r'"?sep=([^\w"])"?[,;\t]*\s*', lines[0]):
        delimiter = delimiter or stated[1]
    written = [line for line in lines if line.strip()]
    if delimiter == " ":
        return find_spacing(written) or Spacing()
    if delimiter is None:
        delimiter = _find_delimiter(written)
        if spacing := _better_spacing(written, delimiter):
            return spacing
    spaced_quote = any(f'{delimiter} "' in line for line in lines)
    dialect = Dialect(delimiter)
    if spaced_quote and list(dialect.reader(lines, False)) != list(
        replace(dialect, padded=True).reader(lines, False)
    ):
        dialect = replace(dialect, padded=True)
    if delimiter == "\t" and len({line.count("\t") for line in lines if line.strip()}) == 1:
        try:
            list(dialect.reader(lines))
        except csv.Error:  # In many TSV files a quote is a character like any other.
            return Dialect("\t", quoted=False)
    return dialect


def _find_delimiter(lines: list[str]) -> str:
    rows = {mark: list(Dialect(mark).reader(lines, strict=False)) for mark in _DELIMITERS}
    best = max(_DELIMITERS, key=lambda mark: _regular_share(rows[mark]))
    if _regular_share(rows[best]):
        first, *rest = rows[best]
        # One column of numbers with decimal commas, under its name.
        cut_numbers = all(len(row) <= 2 and all(map(is_value, row)) for row in rest)
        return ";" if best == "," and len(first) == 1 and cut_numbers else best
    for mark in _DELIMITERS:
        if len(rows[mark][0]) > 1:
            return mark
    return _NO_DELIMITER if any(len(row) > 1 for row in rows[","]) else ","


def _better_spacing(lines: list[str], delimiter: str) -> Spacing | None:
    """Return how spaces cut the lines, if the delimiter leaves whole columns in its cells."""
    rows = list(Dialect(delimiter).reader(lines, strict=False))
    is_quoted = re.fullmatch(r'"[^"]*"( "[^"]*")+\s*', lines[0])  # As R's write.table has it.
    if is_quoted or (not _regular_share(rows) and len(rows[0]) == 1):
        return find_spacing(lines)
    if 2 * sum(any(map(has_gutter, row)) for row in rows) <= len(rows):
        return None
    spacing = find_spacing(lines)
    if spacing is None or (len(rows[0]) == 1 and has_gutter(lines[0])):
        return spacing
    # A header that the delimiter cuts as it does the rows shows it to be real.
    if len(rows[0]) == len(rows[-1]) and not any(map(has_gutter, rows[0])):
        return None
    return spacing if count_values(list(spacing.reader(lines))) > 1 else None


def _regular_share(rows: list[list[str]]) -> float:
    """Return the share of rows that have the usual length, or 0 if most are not split."""
    lengths = Counter(len(row) for row in rows if len(row) > 1)
    if 2 * lengths.total() < len(rows) and not all(len(row) > 1 for row in rows[-2:]):
        return 0.0
    return max(lengths.values(), default=0) / len(rows)
