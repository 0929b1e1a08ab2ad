"""Finding a table's header: the row or rows of names below any titles, if there are names."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby, pairwise, zip_longest
from statistics import median

from fpig.errors import InputError
from fpig.table.cells import MISSING
from fpig.table.layout.body import Body, Fit, Row, filled, is_ruler

HEAD_ROWS = 200
_MAX_TITLE_ROWS = 60
_MAX_NAME_ROWS = 4
_JUDGED_COLUMNS = 200
_VALUE = re.compile(r"[-+−($€£\s]*\.?\d[-+\d\s.,:/'%)$€£eETZ]*|-?[Ii]nf")
_REMARK = re.compile(r"```|# .*:|sep=")


@dataclass(frozen=True)
class Layout:
    """The rows from `start` up to `end` hold the `names`. Without names, the two are equal."""

    start: int
    end: int
    names: Row | None = None

    def notes(self) -> list[str]:
        if self.names is None:
            return ["There is no row of names, so columns are x0, x1…; --header sets one."]
        if self.end - self.start > 1:
            return [f"The names join rows {self.start + 1} to {self.end}; --header sets one row."]
        return []

    def left_out(self, rows: list[Row]) -> list[str]:
        above = " ".join(cell for row in rows[: self.start] for cell in filled(row))
        note = (
            f"The table starts in row {self.start + 1}, so {above[:40]!r} is left out; "
            "--header sets another."
        )
        return [note] if above else []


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
        return Layout(header - 1, header, rows[header - 1])
    if header == 0:
        return Layout(occupied[0], occupied[0])

    judged = [row[:_JUDGED_COLUMNS] if filled(row[:_JUDGED_COLUMNS]) else row for row in rows]
    block = _longest_block(occupied)
    middle = _middle_rows([judged[at] for at in block])
    numeric = _numeric_columns(middle)
    start = _find_start(judged, occupied, numeric, middle)
    if _is_data(judged[start], numeric, judged[start + 1 : block[-1] + 1]):
        # Sparse rows above it looked like titles.
        while start - 1 in occupied and _holds_values(judged[start - 1], numeric, judged[start:]):
            start -= 1
        return Layout(start, start)
    if _are_distinct(rows[start]):
        return Layout(start, start + 1, rows[start])
    return _with_further_names(
        rows, start, numeric, Body([row for row in middle if row is not judged[start]])
    )


def _longest_block(occupied: list[int]) -> list[int]:
    """Return the longest run of rows without an empty one, unless all runs are short."""
    runs = groupby(enumerate(occupied), lambda pair: pair[1] - pair[0])
    longest = max(([at for _, at in run] for _, run in runs), key=len)
    return longest if len(longest) > 3 and 3 * len(longest) > len(occupied) else occupied


def _middle_rows(rows: list[Row]) -> list[Row]:
    """Return some rows that lie below any header, and are fuller than titles and legends."""
    fullness = [len(filled(row)) for row in rows]
    full = sorted(fullness)[len(rows) * 3 // 4]
    rows = [row for row, count in zip(rows, fullness, strict=True) if 2 * count > full]
    return rows[min(len(rows) // 2, _MAX_TITLE_ROWS) :][:25]


def _find_start(rows: list[Row], occupied: list[int], numeric: list[int], middle: list[Row]) -> int:
    """Return where the fullest row of names is or, failing that, the first that is no title."""
    middle_start = next(at for at in occupied if rows[at] is middle[0])
    top = [at for at in occupied[:_MAX_TITLE_ROWS] if at <= middle_start]
    top = [at for at in top if len(filled(rows[at])) > 1 or not _REMARK.match(rows[at][0])] or top
    top = [at for at in top if not is_ruler(rows[at])] or top
    if wordy := [at for at in top if _names_numbers(rows[at], numeric)]:
        best = max(wordy, key=lambda at: (len(set(filled(rows[at]))), _heads(at, wordy, occupied)))
        above = (rows[at] for at in top if at < best and at not in wordy)
        if all(len(filled(row)) < len(filled(rows[best])) for row in above):
            return best
    usual = median(len(filled(row)) for row in middle)
    return next((at for at in top if not _is_title(rows[at], usual)), top[0])


def _with_further_names(rows: list[Row], start: int, numeric: list[int], body: Body) -> Layout:
    """Complete a row with blank or repeated names from the rows above and below it."""
    names, end = rows[start], start + 1
    while start and end - start < _MAX_NAME_ROWS and _groups_columns(rows[start - 1], names):
        joined = _joined(rows[start - 1], names, only_unclear=False)
        if _count_distinct(joined) <= _count_distinct(names):
            break
        names, start = joined, start - 1
    while end < len(rows) - 1 and end - start < _MAX_NAME_ROWS:
        row, joined = rows[end], _joined(names, rows[end], only_unclear=True)
        # pandas writes the name of its index in a row of its own.
        names_index = end - start > 1 and not names[0].strip() and filled(row) == row[:1]
        is_header = names_index or _continues_names(row, names, numeric, body, rows[end + 1 :])
        if not is_header or _count_distinct(joined) <= _count_distinct(names):
            break
        names, end = joined, end + 1
    return Layout(start, end, names)


def _groups_columns(above: Row, names: Row) -> bool:
    """Say whether a row heads groups of the columns below it, as a title or a stamp does not."""
    if not filled(above[1:]) or len(above) < len(names) or is_ruler(above):
        return False
    if names[0].strip() or not _are_distinct(names[1:]):
        return True
    return not any(is_value(cell) or cell.endswith(":") for cell in filled(above))


def _continues_names(
    row: Row, names: Row, numeric: list[int], body: Body, below: list[Row]
) -> bool:
    if is_ruler(row) or _holds_values(row[:_JUDGED_COLUMNS], numeric, below):
        return False
    # Under a cell that spans several columns, a name that spans two rows leaves a blank.
    spanned = [cell for name, cell in zip(names[1:], row[1:], strict=False) if not name.strip()]
    fills_spans = bool(spanned) and all(map(str.strip, spanned)) and body.blanks(row) > 0
    return fills_spans or body.fit(row) is Fit.FOREIGN


def _joined(upper: Row, lower: Row, only_unclear: bool) -> Row:
    """Put the names of two rows together. One in the upper row spans the blanks to its right."""
    pairs, group = [], ""
    for above, below in zip_longest(
        upper, lower[: max(len(upper), 1)] if only_unclear else lower, fillvalue=""
    ):
        group = above.strip() or (group if below.strip() else "")
        pairs.append((group, below.strip()))
    groups = [group for group, _ in pairs]
    unclear = {group for group, count in Counter(groups).items() if count > 1 or not group}
    return [
        group
        if only_unclear and group not in unclear
        else " ".join(dict.fromkeys(filled([group, name])))
        for group, name in pairs
    ]


def _count_distinct(names: Row) -> int:
    return len(set(filled(names)))


def _are_distinct(names: Row) -> bool:
    return _count_distinct(names) == len(names)


def _numeric_columns(body: list[Row]) -> list[int]:
    """Return the columns that mostly hold numbers or dates."""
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
    if len(filled(row)) > 1 and all(map(is_value, filled(row))):
        return False
    under_an_index = len(row) > 1 and not row[0].strip() and len(filled(row)) == len(row) - 1
    return len(filled(row)) <= usual / 2 and not under_an_index


def _is_data(row: Row, numeric: list[int], below: list[Row]) -> bool:
    """Say whether a first row is like the others, rather than their names."""
    if any(row[at].strip() not in MISSING for at in numeric if at < len(row)):
        return _holds_values(row, numeric, below)
    return _recurs(row, [other for other in below if filled(other)])


def _recurs(row: Row, below: list[Row]) -> bool:
    """Say whether a row's words come again in their columns, as names do not.

    Columns whose words seldom repeat cannot tell. Nor can one that only ever repeats this word,
    as a survey does to tick the choice that the column is named after.
    """
    unlike = [other for other in below if other != row]
    if 5 * len(unlike) > 4 * len(below) and len(row) > 1:  # Joined files repeat their header.
        below = unlike
    votes = 0
    for at, cell in enumerate(map(str.strip, row)):
        column = Counter(filled([other[at] for other in below if at < len(other)]))
        if cell and cell in column and len(column) > 1:
            votes += 1
        elif cell and cell not in column and 0 < 2 * len(column) <= column.total():
            votes -= 1
    return votes > 0


def _holds_values(row: Row, numeric: list[int], below: list[Row]) -> bool:
    """Say whether a row has numbers or dates that are data. Years and wavelengths can be names."""
    cells = [row[at].strip() for at in numeric if at < len(row) and row[at].strip() not in MISSING]
    if not cells or not all(map(is_value, cells)):
        return False
    others = [at for at in range(len(row)) if at not in numeric and row[at].strip()]
    beneath = [[other[at] for other in below if at < len(other) and other != row] for at in others]
    if any(row[at] in column for at, column in zip(others, beneath, strict=True)):
        return True
    numbers = _floats(cells)
    are_measured = not all(map(str.isdigit, cells)) and not (
        _rises(numbers) or _rises(numbers[::-1])
    )
    if numbers and are_measured:
        return True
    if any(len(column) >= 10 and 3 * len(set(column)) <= len(column) for column in beneath):
        return False  # A word above a few categories, and not one of them, is their name.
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
    is_axis = (even or len(numbers) >= 8) and not _rises(_floats(second))
    return not (years or counted or (is_axis and not _lie_within(row, numeric, below)))


def _lie_within(row: Row, numeric: list[int], below: list[Row]) -> bool:
    """Say whether nearly all of a row's numbers lie within the ranges of their columns."""
    within = 0
    for at in numeric:
        cell, *others = ("".join(one[at : at + 1]) for one in [row, *below])
        column = [number for other in others for number in _floats([other])]
        within += any(min(column) <= number <= max(column) for number in _floats([cell]) if column)
    return 4 * within > 3 * len(numeric)


def _floats(cells: list[str]) -> list[float]:
    try:
        return [float(cell) for cell in cells]
    except ValueError:
        return []


def _rises(numbers: list[float]) -> bool:
    return bool(numbers) and all(low < high for low, high in pairwise(numbers))
