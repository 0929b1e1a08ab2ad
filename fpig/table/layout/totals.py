"""Telling by arithmetic whether a row sums up the others, in whatever language it is named."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from fpig.table.cells import arrow_text, trim
from fpig.table.layout.body import Row, filled
from fpig.table.numbers import decimal_votes, parse_numbers

# A name only lowers the proof that is needed. In a few rows, 1, 2, 3 adds up by chance.
_SUM = re.compile(r"(?i)(grand |sub-?)?(totals?|totale|totaal|sum|summe|gesamt)\b.{0,20}")
_MEAN = re.compile(r"(?i)(average|avg|mean)\b.{0,20}")
_ROWS_AS_PROOF = 5
_ROUNDING = 0.001  # What a printed total may differ by from the sum of its printed parts.
_NAMED_ROUNDING = 0.01
_BY_CHANCE = 1e-4


@dataclass(frozen=True)
class Moments:
    """For each column: its numbers, those that are not 0, their sum and their sum of squares."""

    table: np.ndarray

    @classmethod
    def of(cls, numbers: np.ndarray) -> "Moments":
        """Measure (n_rows, n_columns) numbers, of which the missing ones are NaN."""
        present = np.isfinite(numbers)
        numbers = np.where(present, numbers, 0).clip(-1e150, 1e150)
        return cls(
            np.array([part.sum(axis=0) for part in (present, numbers != 0, numbers, numbers**2)])
        )

    def __add__(self, other: "Moments") -> "Moments":
        return Moments(self.table + other.table)

    def __sub__(self, other: "Moments") -> "Moments":
        return Moments(self.table - other.table)

    @property
    def counts(self) -> np.ndarray:
        return self.table[0]

    @property
    def nonzero(self) -> np.ndarray:
        return self.table[1]

    @property
    def sums(self) -> np.ndarray:
        return self.table[2]

    @property
    def means(self) -> np.ndarray:
        return self.sums / np.maximum(self.counts, 1)

    @property
    def deviations(self) -> np.ndarray:
        return np.sqrt(np.maximum(self.table[3] / np.maximum(self.counts, 1) - self.means**2, 0))


class Numbers:
    """Reads the numbers in a table's first columns, with the decimal mark that some rows show."""

    def __init__(self, rows: list[Row]) -> None:
        self._width = len(rows[0])
        point, comma = decimal_votes(pa.array([cell for row in rows for cell in row], pa.string()))
        self._decimal = "," if comma > point else "."

    def in_rows(self, rows: list[Row]) -> np.ndarray:
        cells = pa.array([cell for row in rows for cell in row], pa.string())
        return parse_numbers(cells, self._decimal).reshape(len(rows), self._width)

    def moments(self, tables: Iterable[pa.Table]) -> Moments:
        total = Moments.of(np.zeros((0, self._width)))
        for table in tables:
            texts = (arrow_text(cells, self._decimal) for cells in table.columns[: self._width])
            numbers = [parse_numbers(trim(t.combine_chunks()), self._decimal) for t in texts]
            total += Moments.of(np.column_stack(numbers))
        return total

    def steps(self, row: Row) -> np.ndarray:
        """Return the worth of each cell's last digit."""
        decimals = (re.search(rf"[{self._decimal}](\d+)", cell) for cell in row)
        digits = [len(found[1]) if found else 0 for found in decimals]
        return 10.0 ** -(np.minimum(digits, 12) + 2.0 * np.array(["%" in cell for cell in row]))


def is_named_total(row: Row) -> bool:
    return any(_SUM.fullmatch(cell) or _MEAN.fullmatch(cell) for cell in filled(row)[:1])


def may_be_total(row: Row, numbers: np.ndarray, others: Moments) -> bool:
    """Say, from only some of the other rows, whether it is worth adding up all of them."""
    varied = np.isfinite(numbers) & (others.deviations > 0)
    is_large = (np.abs(numbers) >= (1 - _ROUNDING) * np.abs(others.sums)) & _outgrow(
        numbers, others
    )
    is_central = np.abs(numbers - others.means) * np.sqrt(others.counts) < 3 * others.deviations
    return bool(
        is_named_total(row)
        or 4 * is_large.sum() >= max(varied.sum(), 1)
        or (varied.sum() > 1 and is_central[varied].all())
    )


def is_total(row: Row, numbers: np.ndarray, steps: np.ndarray, others: Moments) -> bool:
    """Say whether a row's numbers, printed to `steps`, are the sums or means of the others'."""
    name = "".join(filled(row)[:1])
    given = np.isfinite(numbers) & (others.counts > 1)
    off_sum, size = np.abs(numbers - others.sums), np.abs(others.sums)
    is_mean = given & (np.abs(numbers - others.means) <= 0.501 * steps + 1e-9 * np.abs(numbers))
    if _SUM.fullmatch(name):
        # The table may list only the largest parts, or hold subtotals, which count all twice.
        is_sum = off_sum <= _NAMED_ROUNDING * size
        is_more = (numbers > others.sums) & (others.sums > 0) & _outgrow(numbers, others)
        is_half = np.abs(2 * numbers - others.sums) <= _ROUNDING * size
        if (
            given & (others.nonzero > 1) & (is_sum | is_more | (is_half & (others.nonzero > 3)))
        ).any():
            return True
    if is_named_total(row):
        return bool(2 * is_mean.sum() > given.sum())

    is_sum = given & (off_sum <= _ROUNDING * size) & _outgrow(numbers, others)
    is_sum &= others.nonzero >= _ROWS_AS_PROOF
    is_telling = is_sum | (is_mean & (others.deviations > 4 * steps))
    if is_sum.sum() > 1 or (is_sum.any() and 2 * is_telling.sum() >= given.sum()):
        return True
    chances = np.minimum(steps[given] / np.maximum(others.deviations[given], 1e-300), 1)
    return bool(given.sum() > 1 and is_mean[given].all() and chances.prod() < _BY_CHANCE)


def _outgrow(numbers: np.ndarray, others: Moments) -> np.ndarray:
    """Mark the numbers that are too large to be like the others, as a sum near 0 is not."""
    return np.abs(numbers) > np.abs(others.means) + 2 * others.deviations
