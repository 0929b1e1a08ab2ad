"""One column's type, and the reading of its cells as numbers or categories."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fpig.errors import FpigWarning, InputError
from fpig.table.cells import (
    MISSING,
    cell_text,
    distinct_levels,
    distinct_texts,
    holds_no_value,
    loose_level,
    mask,
    matches,
)
from fpig.table.frames import row_place
from fpig.table.numbers import (
    currency_symbols,
    format_number,
    integer_offsets,
    parse_numbers,
    without_flags,
    without_unit,
)
from fpig.table.times import (
    date_order,
    format_time,
    parse_dates,
    parse_durations,
    series_seconds,
    settled_date_order,
)

Kind = Literal["number", "time", "category", "ignored"]
BLANK = "(blank)"


@dataclass(frozen=True)
class Column:
    """How a column was read at fit, and so how it is read ever after.

    Attributes
    ----------
    name, kind, note
        The note says how the cells were read, or why the column is left out.
    style : str
        "date", "datetime" or "duration" for a time. For a category, "boolean" if it is true or
        false, and "mark" if it is one mark or `BLANK`.
    decimal, date_order : str
        The decimal mark of numbers held as text, and "dmy" or "mdy" for dates such as 01/02/2024.
    unit : str
        What follows each number held as text, such as "kg".
    words : tuple of str
        Among numbers or times, unparseable words known to be missing. In a category, spellings of
        "missing" that are levels here, such as NA among country codes.
    spellings : tuple of str
        Frequent levels that also stand for their other spellings, as "low" does for "LOW".
    folded : bool
        Whether other levels lose their case, so that their spellings join without being stored.
    flagged : bool
        Whether a number held as text may have a flag after it, as in "34.8 p".
    currency : str
        The sign of the amounts at fit. An amount with another sign is no number here.
    missing_values, missing_levels : tuple
        The codes that stand for a missing number or time, or for a missing level.
    rare_unparseable : int
        How many cells at fit held unparseable words too rare to be stored in `words`.
    origin : int
        What is subtracted from whole numbers too large for a float to tell apart.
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
    folded: bool = False
    flagged: bool = False
    currency: str = ""
    missing_values: tuple[float, ...] = ()
    missing_levels: tuple[str, ...] = ()
    rare_unparseable: int = 0
    origin: int = 0

    @property
    def is_moment(self) -> bool:
        """Whether it holds points in time, as against durations or anything else."""
        return self.kind == "time" and self.style != "duration"

    @property
    def is_plain_number(self) -> bool:
        """Whether `numbers` returns numeric cells as they are."""
        return self.kind == "number" and not (self.origin or self.missing_values)

    def numbers(self, series: pd.Series) -> np.ndarray:
        """Return the cells as floats, NaN where missing: as a rule, a view of a float column.

        Dates are seconds since 1970, and durations are seconds. A few unparseable words count as
        missing, with a warning; a column of mostly other things is refused.
        """
        values, unparseable = self.coerce(series)
        if len(unparseable):
            self._report_unparseable(series, unparseable)
        return values

    def coerce(self, series: pd.Series) -> tuple[np.ndarray, np.ndarray]:
        """Return `numbers` without a word, and the positions of the cells that were not read."""
        unparseable = np.zeros(0, np.intp)
        if self.kind == "number" and series.dtype.kind in "fiub":
            values = self._floats(series)
        elif self.kind == "time" and time_style(series) == self.style.removesuffix("time"):
            values = series_seconds(series)
        else:
            codes, texts = distinct_texts(series)
            values = self.parse(texts)
            if np.isnan(values).any():
                absent = self._is_known_word(texts) | holds_no_value(self._bare(texts))
                unparseable = np.flatnonzero(np.append(np.isnan(values) & ~absent, False)[codes])
            values = np.append(values, np.nan)[codes]
        if self.missing_values:
            is_code = np.isin(values, np.array(self.missing_values, values.dtype))
            values = np.where(is_code, np.nan, values)
        return values, unparseable

    def parse(self, texts: pa.Array) -> np.ndarray:
        """Return the value of each trimmed text, or NaN."""
        values = self._parse_times(texts) if self.kind == "time" else self._parse_numbers(texts)
        return np.where(self._is_known_word(texts), np.nan, values) if self.words else values

    def _is_known_word(self, texts: pa.Array) -> np.ndarray:
        return mask(pc.is_in(texts, pa.array(self.words, texts.type)))

    def _parse_times(self, texts: pa.Array) -> np.ndarray:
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
        missing = missing.union(self.missing_levels) if self.missing_levels else missing
        if (self.spellings or self.folded) and set(spelled).difference(self.spellings, missing):
            spelled = self._respelled(spelled, missing)
        if self.style == "mark":
            codes = np.where(codes < 0, len(spelled), codes)
            spelled = [BLANK if text in missing else text for text in [*spelled, ""]]
        if isinstance(series.dtype, pd.CategoricalDtype) or self.style == "mark":
            occurs = np.zeros(len(spelled) + 1, bool)
            occurs[codes] = True
            spelled = [text if occurs[code] else "" for code, text in enumerate(spelled)]
        levels = sorted(set(spelled) - missing)
        position = {level: at for at, level in enumerate(levels)}
        recode = np.array([*(position.get(text, -1) for text in spelled), -1], np.int32)
        return recode.take(codes), levels

    def forgetting(self, present: Mapping[str, Collection[str]]) -> "Column":
        """Return the same reading, without the spellings of levels that are not `present`."""
        kept = tuple(level for level in self.spellings if level in present.get(self.name, ()))
        if kept == self.spellings:
            return self
        return replace(self, spellings=kept, note=self.note.partition(";")[0])

    def format(self, value: float) -> str:
        """Return a value from `numbers` in the column's own units: a date as a date."""
        if np.isnan(value):
            return "missing"
        if self.kind == "time" and np.isfinite(value):
            return format_time(float(value), self.style)
        if self.origin and np.isfinite(value):
            return str(self.origin + round(float(value)))
        return format_number(float(value))

    def _floats(self, series: pd.Series) -> np.ndarray:
        dtype = series.dtype
        if self.origin and dtype.kind in "iu":
            integers = series.to_numpy(f"{dtype.kind}8", na_value=0)
            return np.where(series.isna(), np.nan, integer_offsets(integers, self.origin))
        if dtype in (np.float64, np.float32) and not self.origin:
            return series.to_numpy()
        if isinstance(dtype, np.dtype):
            return self._less_origin(series.to_numpy().astype(np.float64))
        return self._less_origin(series.to_numpy(np.float64, na_value=np.nan))

    def _less_origin(self, values: np.ndarray) -> np.ndarray:
        rounded = float(self.origin)
        return values - rounded - (self.origin - int(rounded)) if self.origin else values

    def _bare(self, texts: pa.Array) -> pa.Array:
        return without_unit(without_flags(texts) if self.flagged else texts, self.unit)

    def _parse_numbers(self, texts: pa.Array) -> np.ndarray:
        bare = self._bare(texts)
        values = self._less_origin(parse_numbers(bare, self.decimal))
        if self.origin:
            whole = matches(bare, r"-?\d{1,300}")
            values[whole] = [int(text) - self.origin for text in bare.filter(whole).to_pylist()]
        if self.currency:
            is_foreign = mask(pc.not_equal(currency_symbols(bare), self.currency))
            values = np.where(is_foreign, np.nan, values)
        return values

    def _respelled(self, levels: list[str], missing: frozenset[str]) -> list[str]:
        usual = {loose_level(level): level for level in self.spellings}

        def respell(level: str) -> str:
            loose = loose_level(level)
            return usual.get(loose, loose if self.folded and loose not in missing else level)

        return [level if level in missing else respell(level) for level in levels]

    def _report_unparseable(self, series: pd.Series, rows: np.ndarray) -> None:
        word = cell_text(series.iloc[rows[0]]).strip()[:60]
        reading = f"Column {self.name!r} is read as {self.style or self.kind}s, but holds {word!r}"
        if 2 * len(rows) > len(series) and len(rows) > self.rare_unparseable:
            raise InputError(
                f"{reading} {row_place(series.index, rows[0])}. Write the values as they were at "
                "fit, or fit the column as a category."
            )
        warnings.warn(f"{reading}; such cells count as missing.", FpigWarning, stacklevel=3)


def time_style(series: pd.Series) -> str:
    """Return "date" or "duration" if the dtype is one of those, otherwise ""."""
    if isinstance(series.dtype, pd.PeriodDtype):
        return "date"
    return {"M": "date", "m": "duration"}.get(series.dtype.kind, "")
