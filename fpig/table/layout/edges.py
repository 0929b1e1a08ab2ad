"""The rows below a header that are no data: units and questions first, totals and notes last."""

from collections.abc import Callable, Iterable
from functools import cached_property

import pyarrow as pa

from fpig.table.layout.body import Body, Fit, Row, filled, is_wordy
from fpig.table.layout.totals import Moments, Numbers, is_named_total, is_total, may_be_total

_BODY_ROWS = 40
_MOST_HEADER_ROWS = 8
_MOST_TOTALS = 4


class Edges:
    """Judges a table's first and last rows, as text, by the rows further in.

    `all_rows` yields every row of the table. It is called only to prove a likely total.

    Attributes
    ----------
    header_rows : int
        How many of the `first` rows say more about the columns, or give their totals.
    """

    def __init__(
        self, first: list[Row], has_header: bool, all_rows: Callable[[], Iterable[pa.Table]]
    ) -> None:
        self._first, self._all_rows = first, all_rows
        self.header_rows = self._count_header_rows() if has_header and len(first) > 3 else 0
        data = first[self.header_rows :]
        self._top = data[: max(1, min(len(data) // 3, _BODY_ROWS))]

    def count_footer_rows(self, last: list[Row], after_gap: list[bool]) -> int:
        """Count the totals, notes and legends that end `last`, the table's last rows.

        `after_gap` marks those that follow an empty row.
        """
        if 4 * sum(after_gap) > max(len(last), 12):  # Double spacing.
            after_gap = [False] * len(last)
        # Only a gap can start a footer above more rows that look like data than there are totals.
        body, nearest, sound = Body(self._top), len(last), 0
        while nearest > 0 and sound < _MOST_TOTALS:
            nearest -= 1
            sound += body.fit(last[nearest]) is Fit.SOUND
        for start in range(len(self._top), len(last)):
            above = last[max(0, start - _BODY_ROWS) : start]
            is_possible = start >= nearest or after_gap[start]
            if is_possible and self._is_footer(last[start:], after_gap[start], above, body):
                return len(last) - start
        return 0

    def _count_header_rows(self) -> int:
        rows, count = self._first, 0
        most = min(len(rows) // 2, _MOST_HEADER_ROWS)
        body = Body(rows[most:][:_BODY_ROWS])
        # Below a short table, the rows that stand for its body may be a legend.
        while count < most and body.fit(rows[count]) is Fit.FOREIGN and is_wordy(rows[count]):
            count += 1
        return count + self._is_total(rows[count], rows[count + 1 :], rows[: count + 1])

    def _is_footer(self, rows: list[Row], after_gap: bool, above: list[Row], top: Body) -> bool:
        """Say whether rows start with one that is no data, and hold few that look like data."""
        if top.fit(rows[0]) is Fit.SOUND and not self._sums_up(
            rows[0], after_gap, above, rows, top
        ):
            return False
        body = Body(above if self._top[0] in above else self._top + above)
        foreign = legend = doubtful = sound = 0
        for at, row in enumerate(rows):
            fit, agrees = body.fit(row), body.agreements(row) > 0
            is_scant = (fit is Fit.DOUBTFUL and not agrees) or (at and body.is_mostly_blank(row))
            if fit is Fit.FOREIGN or (after_gap and is_scant):
                foreign += 1
                legend += len(filled(row)) > 1 and not is_named_total(row)
            elif at < _MOST_TOTALS and self._sums_up(row, after_gap, above, rows, body):
                foreign += 1
            elif at == 0 or (fit is Fit.SOUND and not after_gap):
                return False
            else:
                sound += fit is Fit.SOUND
                doubtful += fit is Fit.DOUBTFUL and agrees
        return doubtful <= foreign and (not sound or sound < legend)

    def _sums_up(
        self, row: Row, after_gap: bool, above: list[Row], footer: list[Row], body: Body
    ) -> bool:
        """Say whether a row is a total: by arithmetic, or by its name and an odd place or shape."""
        if is_named_total(row) and not _is_category(row, above):
            has_no_figures = body.blanks(row) and not body.agreements(row)
            if after_gap or has_no_figures or body.blanks(row, among_words=True):
                return True
        return self._is_total(row, above, footer)

    def _is_total(self, row: Row, near: list[Row], apart: list[Row]) -> bool:
        """Say whether a row sums up the table without the rows `apart`. Those `near` are in it."""
        numbers = self._numbers.in_rows([row, *near[:_BODY_ROWS]])
        if _is_category(row, near) or not may_be_total(row, numbers[0], Moments.of(numbers[1:])):
            return False
        others = self._moments - Moments.of(self._numbers.in_rows(apart))
        return is_total(row, numbers[0], self._numbers.steps(row), others)

    @cached_property
    def _numbers(self) -> Numbers:
        return Numbers(self._first[:_BODY_ROWS])

    @cached_property
    def _moments(self) -> Moments:
        return self._numbers.moments(self._all_rows())


def _is_category(row: Row, others: list[Row]) -> bool:
    """Say whether a row is named "Total" or "Average" as others are, which makes that a level."""
    return is_named_total(row) and any(filled(other)[:1] == filled(row)[:1] for other in others)
