"""Text whose columns are lined up, or merely separated, with spaces."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

import pyarrow as pa

from fpig.table.layout.header import is_value
from fpig.table.times import parse_dates

Span = tuple[int, int]

# A quoted text, a date with its time, or anything else without a space.
_WORD = re.compile(r'"(?:[^"]|"")*"(?!\S)|\d+[-/.]\d+[-/.]\d+ \d+:\d\S*|\S+')
_GUTTER = re.compile(r"\S(?: {2,}| *\t\s*)\S")
_REGULAR_SHARE = 0.75


@dataclass(frozen=True)
class Spacing:
    """Where each column stands in a line. Without `spans`, each word is a cell."""

    spans: tuple[Span, ...] = ()
    delimiter = " "
    quoted = False  # No cell runs over several lines.

    def reader(self, lines: Iterable[str], strict: bool = True) -> "_Reader":
        return _Reader(lines, self)

    def split(self, line: str) -> list[str]:
        if not self.spans:
            has_long_words = '"' in line or ":" in line
            return list(map(_unquote, _WORD.findall(line))) if has_long_words else line.split()
        # A value may be wider than those that the spans were measured on.
        line, cells = line.expandtabs(), dict[int, Span]()
        for word in _WORD.finditer(line):
            start, end = word.span()
            overlaps = [min(end, right) - max(start, left) for left, right in self.spans]
            at = overlaps.index(max(overlaps))
            cells[at] = cells.get(at, (start, end))[0], end
        positions = (cells.get(at, (0, 0)) for at in range(len(self.spans) if cells else 0))
        return [_unquote(line[start:end]) for start, end in positions]


class _Reader:
    """Yields rows, and counts lines, as `csv.reader` does."""

    def __init__(self, lines: Iterable[str], spacing: Spacing) -> None:
        self._lines, self._spacing, self.line_num = iter(lines), spacing, 0

    def __iter__(self) -> "_Reader":
        return self

    def __next__(self) -> list[str]:
        line = next(self._lines)
        self.line_num += 1
        return self._spacing.split(line)


def has_gutter(text: str) -> bool:
    """Say whether a text has a gap wider than the one between words."""
    return _GUTTER.search(text) is not None


def find_spacing(lines: list[str]) -> Spacing | None:
    """Return how spaces cut some lines that are not blank, or None if they are only phrases."""
    words = [Spacing().split(line) for line in lines]
    ((width, count),) = Counter(map(len, words)).most_common(1)
    is_regular = width > 1 and count >= _REGULAR_SHARE * (len(lines) - 1)
    spans = _spans([line.expandtabs() for line in lines])
    if len(spans) > 1:
        # Where every cell is one word, the words need not stay in line further down.
        is_one_word_each = count == len(lines) and width >= len(spans)
        # The words of lines that only happen to have wide gaps fall out of line.
        is_one_word_each |= (
            is_regular and width > 2 * len(spans) and count_values(words) > len(spans)
        )
        return Spacing() if is_one_word_each else Spacing(spans)
    if not is_regular or _are_dates(lines[len(lines) // 2 :]):
        return None
    values, is_quoted = count_values(words), all('" ' in line for line in lines[:3])
    if len(words[0]) == width:
        return Spacing() if values or is_quoted or width > 2 or has_gutter(lines[0]) else None
    return Spacing() if values > 1 or is_quoted else None


def count_values(rows: list[list[str]]) -> int:
    """Return how many numbers or dates a middling row holds."""
    return sorted(sum(map(is_value, row)) for row in rows)[len(rows) // 2]


def _are_dates(lines: list[str]) -> bool:
    seconds = parse_dates(pa.array([line.strip() for line in lines]), "dmy")
    return bool((seconds == seconds).all())


def _spans(lines: list[str]) -> tuple[Span, ...]:
    """Return the stretches that the words of most lines leave empty gutters between."""
    positions = [[word.span() for word in _WORD.finditer(line)] for line in lines]
    spaced = [at for at, line in enumerate(lines) if has_gutter(line) or line.startswith("  ")]
    if 3 * len(spaced) < len(lines):
        return ()
    core = spaced[len(spaced) // 4 :]
    stretches = _merged([span for at in core for span in positions[at]])
    n_wide = sum(right[0] - left[1] > 1 for left, right in pairwise(stretches))
    names = next((words for words in positions if len(words) > n_wide), [])
    body, spans = [lines[at] for at in core], list[Span]()
    for run in _merged([(start, end + 1) for start, end in stretches]):
        # Within a run, stretches are a single space apart.
        above = [(start, end) for start, end in names if start < run[1] and run[0] < end]
        for start, end in (stretch for stretch in stretches if run[0] <= stretch[0] < run[1]):
            if start > run[0] and not _are_two_columns(spans[-1], (start, end), above, body):
                start = spans.pop()[0]
            spans.append((start, end))
    # Names are often wider than their values. A title, which would join columns, is passed over.
    for line in reversed(positions[: core[0]]):
        wider = _merged(spans + _phrases(line, spans))
        if all(sum(left <= start < right for start, _ in spans) <= 1 for left, right in wider):
            spans = wider
    return tuple(spans)


def _phrases(words: list[Span], spans: list[Span]) -> list[Span]:
    """Join a word that stands above no column to the one that is a single space away."""
    phrases: list[Span] = []

    def is_loose(word: Span) -> bool:
        return not any(word[0] < end and start < word[1] for start, end in spans)

    for word in words:
        if phrases and word[0] - phrases[-1][1] == 1 and (is_loose(word) or is_loose(phrases[-1])):
            word = phrases.pop()[0], word[1]
        phrases.append(word)
    return phrases


def _are_two_columns(left: Span, right: Span, names: list[Span], lines: list[str]) -> bool:
    """Say whether a single space parts two columns, rather than the words of some cells."""
    n_values = sum(
        2 * sum(is_value(line[start:end]) for line in lines) > len(lines)
        for start, end in (left, right)
    )
    if n_values == 2:
        return True
    if any(start < left[1] and right[0] < end for start, end in names):
        return False
    if any(end == left[1] or start == right[0] for start, end in names):
        return names[0][0] < left[1] and names[-1][0] >= right[0]
    are_named = (any(a < end and start < b for a, b in names) for start, end in (left, right))
    return n_values > 0 and all(are_named)


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(set(spans)):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(merged.pop()[1], end)
        merged.append((start, end))
    return merged


def _unquote(word: str) -> str:
    is_quoted = len(word) > 1 and word[0] == word[-1] == '"'
    return word[1:-1].replace('""', '"') if is_quoted else word
