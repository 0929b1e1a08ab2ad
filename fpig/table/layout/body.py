"""What a table's rows look like, and so whether a row at its edge is one of them."""

import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum
from statistics import median

from fpig.table.cells import MISSING, means_no_value

Row = list[str]

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\b"
# Looser than any parser: a bound, a unit or a flag does not make a number a word.
_VALUE = re.compile(
    r"(?i)(?:US\$|R\$|[^\w#*©]){0,4}\d[\d\W]*(?:[et][-+]?\d[\d\W]*)?(?:[^\W\d]{1,4}\W*\w{0,2})?"
    rf"|(?:[a-z]+,? )?(?:\d\d?(?:st|nd|rd|th)?\W*)?{_MONTH}\W*\d.{{1,30}}|[-+]?inf(?:inity)?"
)
_RULER = re.compile(r"[-=_`*:+|]{3,}")
# What sets a remark apart from a name, if the column's other cells lack it.
_TRAITS = {
    "label": re.compile(r":(\s|$)|\?$|[{}]"),
    "symbol": re.compile(r"^[^\w\s]"),
    "digit": re.compile(r"\d"),
}
_MORE_WORDS = 3
_EMPTY = frozenset(["", "-", "–", "—"])


class Fit(Enum):
    SOUND = "agrees with every column"
    DOUBTFUL = "has a stray cell, or too little to tell"
    FOREIGN = "is no row of this table"


def filled(row: Row) -> list[str]:
    """Return a row's cells that are not empty, trimmed."""
    return [text for cell in row if (text := cell.strip())]


def is_ruler(row: Row) -> bool:
    """Say whether a row only draws a line, or a fence as in Markdown."""
    return bool(filled(row)) and all(map(_RULER.fullmatch, filled(row)))


def is_wordy(row: Row) -> bool:
    """Say whether a row holds words, and no bare number or date."""
    return not any(re.fullmatch(r"[-+]?\d[-\d.,:/ ]*", cell) for cell in filled(row))


def _traits(cell: str) -> set[str]:
    return {name for name, pattern in _TRAITS.items() if pattern.search(cell)}


@dataclass(frozen=True)
class _Column:
    cells: Counter[str]
    holds_values: bool  # Numbers or dates.
    holds_levels: bool  # A few words, again and again.
    is_required: bool

    @classmethod
    def of(cls, cells: list[str], is_required: bool) -> "_Column":
        present = Counter(cell for cell in cells if cell not in MISSING)
        stated = [cell for cell in present.elements() if not means_no_value(cell)]
        holds_values = 2 * sum(map(bool, map(_VALUE.fullmatch, stated))) > len(stated)
        holds_levels = not holds_values and 0 < 2 * len(present) <= present.total()
        return cls(present, holds_values, holds_levels, is_required)

    def is_remark(self, cell: str) -> bool:
        """Say whether a text has a trait, or a length, that none in the column has."""
        if not self.cells:
            return False
        longest = max(len(other.split()) for other in self.cells)
        unseen = _traits(cell).difference(*map(_traits, self.cells))
        return bool(unseen) or len(cell.split()) >= longest + _MORE_WORDS


class Body:
    """The columns' types, as some rows from amid the table show them."""

    def __init__(self, rows: list[Row]) -> None:
        width = max(map(len, rows), default=0)
        padded = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in rows]
        self._usual_cells = median([len(filled(row)) for row in rows] or [0])
        # A row with nothing but a name is often a heading, and shows nothing about the columns.
        full = [row for row in padded if width < 3 or any(row[1:])]
        self._columns = [
            _Column.of([row[at] for row in padded], all(row[at] not in _EMPTY for row in full))
            for at in range(width)
        ]

    def blanks(self, row: Row, among_words: bool = False) -> int:
        """Count a row's empty cells in the columns that are otherwise always filled."""
        return sum(
            column.is_required and cell in _EMPTY and not (among_words and column.holds_values)
            for column, cell in self._cells(row)
        )

    def is_mostly_blank(self, row: Row) -> bool:
        return 2 * len(filled(row)) <= self._usual_cells

    def values(self, row: Row) -> dict[int, str]:
        """Return, by position, a row's numbers and dates in the columns that hold such."""
        return {
            at: cell
            for at, (column, cell) in enumerate(self._cells(row))
            if column.holds_values and _VALUE.fullmatch(cell)
        }

    def agreements(self, row: Row) -> int:
        """Count the cells that show a row to belong: values, and levels that others have too."""
        levels = sum(
            column.holds_levels and cell in column.cells for column, cell in self._cells(row)
        )
        return levels + len(self.values(row))

    def fit(self, row: Row) -> Fit:
        """Weigh a row's agreements against its misfits. One stray cell never makes it foreign."""
        if is_ruler(row) or _EMPTY.issuperset(filled(row)):
            return Fit.FOREIGN
        words, oddities, has_name = [], 0.0, False
        for column, cell in self._cells(row):
            if cell in MISSING or (column.holds_values and means_no_value(cell)):
                continue
            has_name |= not column.holds_values
            if cell in column.cells:
                continue
            if not column.holds_values:
                oddities += 1 if column.is_remark(cell) else column.holds_levels / 2
            elif not _VALUE.fullmatch(cell):
                words.append(cell)
        # One word in place of all of a named row's numbers only says that they are missing.
        misfits = len(set(words)) if has_name else len(words)
        agreements, blanks = self.agreements(row), self.blanks(row)
        is_labelled = self._starts_with_label(row)
        if agreements:
            if not (misfits or (is_labelled and blanks)):
                return Fit.SOUND
            return Fit.FOREIGN if misfits + is_labelled + blanks > agreements else Fit.DOUBTFUL
        if misfits + oddities >= (1 if blanks or (is_labelled and misfits) else 2):
            return Fit.FOREIGN
        is_lone = len(filled(row)) == 1 < len(self._columns)
        return Fit.DOUBTFUL if misfits or blanks or is_lone else Fit.SOUND

    def _starts_with_label(self, row: Row) -> bool:
        """Say whether a row opens with a phrase such as "Source: …", as the others do not."""
        for column, cell in self._cells(row)[:1]:
            is_phrase = "label" in _traits(cell) or len(cell.split()) >= _MORE_WORDS
            is_value = column.holds_values and _VALUE.fullmatch(cell)
            return is_phrase and not is_value and column.is_remark(cell)
        return False

    def _cells(self, row: Row) -> list[tuple[_Column, str]]:
        cells = [cell.strip() for cell in row] + [""] * len(self._columns)
        return list(zip(self._columns, cells, strict=False))
