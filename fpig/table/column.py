"""One column's type, and the reading of its cells as numbers or categories."""

import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fpig.errors import FpigWarning, InputError
from fpig.table.cells import (
    MISSING,
    distinct_levels,
    distinct_texts,
    holds_no_value,
    loose_level,
    mask,
)
from fpig.table.frames import row_place
from fpig.table.numbers import format_number, parse_numbers, without_unit
from fpig.table.times import (
    date_order,
    format_time,
    parse_dates,
    parse_durations,
    series_seconds,
    settled_date_order,
)

Kind = Literal["number", "time", "category", "ignored"]


@dataclass(frozen=True)
class Column:
    """How a column was read at fit, and so how it is read ever after.

    Attributes
    ----------
    name, kind, note
        The note says how the cells were read, or why the column is left out.
    style : str
        "date", "datetime" or "duration" for a time; "boolean" for a true-or-false category.
    decimal, date_order : str
        The decimal mark of numbers held as text, and "dmy" or "mdy" for dates such as 01/02/2024.
    unit : str
        What follows each number held as text, such as "kg".
    words : tuple of str
        Among numbers or times, stray words known to be missing. In a category, spellings of
        "missing" that are levels here, such as NA among country codes.
    spellings : tuple of str
        Levels that also stand for their other spellings, as "low" does for "LOW" and "Low.".
    """

    name: str
    kind: Kind
    note: str = ""
    style: str = ""
    decimal: str = "."
    date_order: str = ""
    unit: str = ""
    words: tuple[str, ...] = ()
    spellings: tuple[str, ...] = ()

    def numbers(self, series: pd.Series) -> np.ndarray:
        """Return the cells as floats, NaN where missing: a view of a float column.

        Dates are seconds since 1970, and durations are seconds. A few stray words count as
        missing, with a warning; a column of mostly other things is refused.
        """
        dtype = series.dtype
        if self.kind == "number" and dtype.kind in "fiub":
            if dtype in (np.float64, np.float32):
                return series.to_numpy()
            if isinstance(dtype, np.dtype):
                return series.to_numpy().astype(np.float64)
            return series.to_numpy(np.float64, na_value=np.nan)
        if self.kind == "time" and time_style(series) == self.style.removesuffix("time"):
            return series_seconds(series)
        codes, texts = distinct_texts(series)
        values = self.parse(texts)
        stray = np.isnan(values)
        if stray.any():
            absent = holds_no_value(texts) | mask(pc.is_in(texts, pa.array(self.words, texts.type)))
            self._report_strays(series, codes, texts, stray & ~absent)
        return np.append(values, np.nan)[codes]

    def parse(self, texts: pa.Array) -> np.ndarray:
        """Return the value of each trimmed text, or NaN."""
        if self.kind != "time":
            return parse_numbers(without_unit(texts, self.unit), self.decimal)
        if self.style == "duration":
            return parse_durations(texts)
        if not self.date_order:
            return parse_dates(texts, settled_date_order(texts, self.name))
        seconds = parse_dates(texts, self.date_order)
        if np.isnan(seconds).any() and (order := date_order(texts)) not in (
            None,
            "",
            self.date_order,
        ):
            raise InputError(
                f"Dates in column {self.name!r} were in the order {self.date_order} at fit, but "
                f"these are not. Pass --dates {order}, or convert them with pandas.to_datetime."
            )
        return seconds

    def categories(self, series: pd.Series) -> tuple[np.ndarray, list[str]]:
        """Return each cell's position (-1 if missing) in the sorted levels, and those levels.

        Levels are trimmed text, so that 1, 1.0 and "1" are one level in any dtype.
        """
        codes, spelled = distinct_levels(series)
        if self.style == "boolean":
            spelled = [{"0": "False", "1": "True"}.get(text, text) for text in spelled]
        missing = MISSING.difference(self.words) if self.words else MISSING
        if self.spellings and set(spelled).difference(self.spellings, missing):
            usual = {loose_level(level): level for level in self.spellings}
            spelled = [t if t in missing else usual.get(loose_level(t), t) for t in spelled]
        if isinstance(series.dtype, pd.CategoricalDtype):
            occurs = np.zeros(len(spelled) + 1, bool)
            occurs[codes] = True
            spelled = [text if occurs[code] else "" for code, text in enumerate(spelled)]
        levels = sorted(set(spelled) - missing)
        position = {level: at for at, level in enumerate(levels)}
        recode = np.array([*(position.get(text, -1) for text in spelled), -1], np.int32)
        return recode.take(codes), levels

    def format(self, value: float) -> str:
        """Return a value from `numbers` in the column's own units: a date as a date."""
        if np.isnan(value):
            return "missing"
        if self.kind == "time" and np.isfinite(value):
            return format_time(float(value), self.style)
        return format_number(float(value))

    def _report_strays(
        self, series: pd.Series, codes: np.ndarray, texts: pa.Array, stray: np.ndarray
    ) -> None:
        rows = np.flatnonzero(np.append(stray, False)[codes])
        if not len(rows):
            return
        word = texts[int(codes[rows[0]])].as_py()[:60]
        held = f"Column {self.name!r} is read as {self.style or self.kind}s, but holds {word!r}"
        if 2 * len(rows) > len(codes):
            raise InputError(
                f"{held} {row_place(series.index, rows[0])}. Write the values as they were at "
                "fit, or fit the column as a category."
            )
        warnings.warn(f"{held}; such cells count as missing.", FpigWarning, stacklevel=3)


def time_style(series: pd.Series) -> str:
    """Return "date" or "duration" if the dtype is one of those, otherwise ""."""
    if isinstance(series.dtype, pd.PeriodDtype):
        return "date"
    return {"M": "date", "m": "duration"}.get(series.dtype.kind, "")
