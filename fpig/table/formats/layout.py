"""Finding the table in a sheet that a person laid out: its header, units and totals."""

import re
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from fpig.errors import InputError
from fpig.table.cells import MISSING

HEAD_ROWS = 200
_MAX_TITLE_ROWS = 60
_JUDGED_COLUMNS = 200
_VALUE = re.compile(r"[-+−($€£\s]*\.?\d[-+\d\s.,:/'%)$€£eETZ]*")
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|totale|totaal|sum|summe|gesamt|average)\s*:?")
_REMARK = re.compile(r"```|# .*:|sep=")
_FOOTNOTE = re.compile(
    r"(?i)```|(sources?|notes?|totals?( \w+)?|count|(applied )?filters?)\s*:|[#*©] |copyright\b"
    r"|\(?\d[\d,.]* (rows?|records?|results?|entries)( \w+)?[.)]*$|page \d+ of|end of (report|file)"
    r"|(report )?(created|downloaded|exported|generated|printed)(:| (at|by|from|on)\b)"
)

Row = list[str]


@dataclass(frozen=True)
class Layout:
    """Where the table starts: the position of its first row, and whether that holds names."""

    start: int
    named: bool

    def notes(self, rows: list[Row]) -> list[str]:
        notes = []
        if any(map(_filled, rows[: self.start])):
            notes.append(f"The table starts in row {self.start + 1}; --header sets another.")
        if not self.named:
            notes.append("There is no row of names, so columns are x0, x1…; --header sets one.")
        return notes


def is_value(cell: str) -> bool:
    """Say whether a cell looks like a number or a date."""
    return _VALUE.fullmatch(cell) is not None


def find_layout(rows: list[Row], header: int | None) -> Layout:
    """Find the header among a sheet's first rows, unless `header` gives its number."""
    occupied = [at for at, row in enumerate(rows) if any(map(str.strip, row))]
    if not occupied:
        raise InputError("it is empty.")
    if header:
        if header - 1 not in occupied:
            raise InputError(f"row {header} holds no column names.")
        return Layout(header - 1, True)
    if header == 0:
        return Layout(occupied[0], False)

    rows = [row[:_JUDGED_COLUMNS] if _filled(row[:_JUDGED_COLUMNS]) else row for row in rows]
    top = occupied[:_MAX_TITLE_ROWS]
    top = [at for at in top if len(_filled(rows[at])) > 1 or not _REMARK.match(rows[at][0])] or top
    numeric = _numeric_columns([rows[at] for at in occupied])
    if wordy := [at for at in top if _names_numbers(rows[at], numeric)]:
        best = max(wordy, key=lambda at: (len(set(_filled(rows[at]))), _heads(at, wordy, occupied)))
        above = (rows[at] for at in top if at < best and at not in wordy)
        if all(len(_filled(row)) < len(_filled(rows[best])) for row in above):
            return Layout(best, True)
    usual = median(len(_filled(rows[at])) for at in occupied[len(occupied) // 2 :])
    start = next((at for at in top if not _is_title(rows[at], usual)), top[0])
    return Layout(start, not _is_data(rows[start], numeric, rows[start + 1 :]))


def is_units_row(rows: list[Row]) -> bool:
    """Say whether the first of the rows below a header gives units, not values."""
    numeric = set(_numeric_columns(rows)) if len(rows) > 3 else set()
    cells = {at: cell.strip() for at, cell in enumerate(rows[0]) if cell.strip()}
    return (
        len(rows[0]) > 1
        and any(cells.get(at, "") not in MISSING - {"-"} for at in numeric)
        and not any(map(is_value, cells.values()))
        and all(at in numeric or cell[0] in "-([" for at, cell in cells.items())
    )


def count_footer_rows(last: list[Row], earlier: list[Row]) -> int:
    """Count the totals, footnotes and empty rows that end a table."""
    keys = [row[:1] for row in earlier if _filled(row[1:])]
    numbered = bool(keys and _numeric_columns(keys))
    footer = 0
    for count, row in enumerate(reversed(last), 1):
        cells = _filled(row)
        alone = len(cells) == 1 and bool(row[0].strip())
        # Where other rows say "Total" too, it is a category.
        total = (
            len(cells) > 1
            and _TOTAL.fullmatch(cells[0])
            and not any(_filled(other)[:1] == cells[:1] and other != row for other in earlier)
        )
        if (not cells and footer == count - 1) or total or (alone and _is_footnote(row, numbered)):
            footer = count
        elif not alone or len(row) < 3:  # A lone cell may continue a footnote further up.
            break
    return footer


def _is_footnote(row: Row, numbered: bool) -> bool:
    """Say whether a row's only cell is a remark, as a phrase below a column of numbers is."""
    if len(row) == 1:
        return bool(_REMARK.match(row[0]))
    phrase = numbered and len(row) > 2 and " " in row[0].strip() and not is_value(row[0])
    return phrase or bool(_FOOTNOTE.match(row[0]))


def _filled(row: Row) -> list[str]:
    return [text for cell in row if (text := cell.strip())]


def _numeric_columns(rows: list[Row]) -> list[int]:
    """Return the columns in which the later rows mostly hold numbers or dates."""
    body = rows[len(rows) // 2 :][:25]
    numeric = []
    for at in range(max(map(len, body))):
        cells = [row[at] for row in body if at < len(row) and row[at].strip() not in MISSING]
        if cells and sum(map(is_value, cells)) >= 0.75 * len(cells):
            numeric.append(at)
    return numeric


def _heads(at: int, wordy: list[int], occupied: list[int]) -> bool:
    """Say no for a title: a row of words above an empty row and more words."""
    return at + 1 in occupied or at + 2 not in wordy


def _names_numbers(row: Row, numeric: list[int]) -> bool:
    cells = [row[at].strip() for at in numeric if at < len(row)]
    words = sum(cell not in MISSING for cell in cells)
    return words > 0 and 2 * words >= len(numeric) and not any(map(is_value, cells))


def _is_title(row: Row, usual: float) -> bool:
    under_an_index = len(row) > 1 and not row[0].strip() and len(_filled(row)) == len(row) - 1
    return len(_filled(row)) <= usual / 2 and not under_an_index


def _is_data(row: Row, numeric: list[int], below: list[Row]) -> bool:
    """Say whether a first row holds values. Years and wavelengths can be names too."""
    cells = [row[at].strip() for at in numeric if at < len(row) and row[at].strip() not in MISSING]
    if not cells or not all(map(is_value, cells)):
        return False
    others = [at for at in range(len(row)) if at not in numeric and row[at].strip()]
    beneath = [[other[at] for other in below if at < len(other)] for at in others]
    if any(row[at] in column for at, column in zip(others, beneath, strict=True)):
        return True
    if any(len(column) >= 10 and 3 * len(set(column)) <= len(column) for column in beneath):
        return False  # A word above a few categories, and not one of them, is their name.
    numbers = _floats(cells)
    if not numbers:  # Dates as names stand beside a name for the rows.
        return not (others and all(re.search(r"\d[-/]\d", cell) for cell in cells))
    if not _rises(numbers):
        return True
    second = next(
        ([other[at] for at in numeric if at < len(other)] for other in below if other), []
    )
    whole, steps = all(map(str.isdigit, cells)), {high - low for low, high in pairwise(numbers)}
    years = whole and all(1800 <= number <= 2100 for number in numbers)
    # As pandas writes the columns of an array, perhaps beside an unnamed index.
    counted = whole and numbers[0] == 0 and steps <= {1} and len(row) == len(cells) + (not row[0])
    even = whole and len(steps) == 1 and len(numbers) >= 3
    return not (years or counted or ((even or len(numbers) >= 8) and not _rises(_floats(second))))


def _floats(cells: list[str]) -> list[float]:
    try:
        return [float(cell) for cell in cells]
    except ValueError:
        return []


def _rises(numbers: list[float]) -> bool:
    return bool(numbers) and all(low < high for low, high in pairwise(numbers))
