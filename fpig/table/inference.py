"""Deciding a column's type from its cells. No decision depends on their order."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa

from fpig.errors import InputError
from fpig.table.cells import (
    CONTAINERS,
    distinct_levels,
    distinct_texts,
    holds_no_value,
    means_no_value,
)
from fpig.table.column import Column, time_style
from fpig.table.identifiers import is_counter, naming, numeric_role
from fpig.table.levels import (
    EMPTY,
    IDENTIFIER,
    MARK,
    categorical,
    count_levels,
    force_category,
    least_frequent,
    splits_rows,
)
from fpig.table.missing_codes import find_codes
from fpig.table.notation import find_notation
from fpig.table.numbers import (
    EXACT_INTEGERS,
    without_flags,
)
from fpig.table.times import (
    DAY,
    EARLIEST_COMPACT_DATE,
    parse_dates,
    series_seconds,
    settled_date_order,
)

NESTED = "its cells hold lists or dicts"
COUNTER = "a row counter"
MAX_KNOWN_WORDS = 50
_NO_DATE = (0, 99999999)
# A number or a date starts with a digit, or with a sign, a weekday or a month before one.
_DAY_WORD = "mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_VALUE = re.compile(rf"(\W*|(({_DAY_WORD})[a-z]*\W+){{1,2}}|(US|R)\$ ?)\d|[-+]?inf", re.IGNORECASE)


@dataclass(frozen=True)
class Context:
    """What a column's reading depends on, besides its sampled cells.

    Attributes
    ----------
    n_rows : the rows of the whole table
    weights : those of the sampled rows, if they have any
    declared : "numeric" or "categorical", if the user has said so
    named_codes : the user's codes for missing, or None if they are to be found
    other_codes : the codes that were found in other columns
    """

    n_rows: int
    weights: np.ndarray | None = None
    declared: str = ""
    named_codes: tuple[str, ...] | None = None
    other_codes: frozenset[float] = frozenset()


def infer_column(name: str, series: pd.Series, context: Context) -> Column:
    """Return the reading that suits a column's dtype, cells and name."""
    named = context.named_codes
    if not named:
        return _infer(name, series, context)
    codes, levels = distinct_levels(series)
    is_code = np.array([*(level in named for level in levels), False])[codes]
    if is_code.any():  # A gap would turn plain integers into floats.
        series = (series.convert_dtypes() if series.dtype.kind in "iu" else series).mask(is_code)
    column = _infer(name, series, context)
    if column.kind == "ignored":
        return column
    if column.kind == "category":
        column = replace(column, missing_levels=named)
    else:
        values = column.parse(pa.array(named, pa.large_string()))
        found = tuple(values[~np.isnan(values)].tolist())
        column = replace(column, words=column.words + named, missing_values=found)
    return _noting_codes(column, [level for level in named if level in levels], int(is_code.sum()))


def _infer(name: str, series: pd.Series, context: Context) -> Column:
    dtype, is_numeric = series.dtype, context.declared == "numeric"
    if context.declared == "categorical":
        return force_category(name, series)
    if dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if is_numeric and dtype.kind in "fiub":
        return _judge_numbers(Column(name, "number", "as asked"), series, context)
    if dtype.kind != "O" and series.isna().all():
        return Column(name, "ignored", EMPTY)
    if dtype.kind in "fiu":
        return _judge_numbers(Column(name, "number"), series, context)
    if style := time_style(series):
        seconds = series_seconds(series)
        return _with_found_codes(
            _timed(Column(name, "time", style=style), seconds), seconds, context
        )
    if is_numeric:
        if column := _measured(name, series, context):
            return column
        raise InputError(f"Column {name!r} cannot be read as numbers: no cell holds one.")
    if dtype.kind == "b" and not series.hasnans:
        return Column(name, "category", "true or false", "boolean")
    if _is_nested(series):
        return Column(name, "ignored", NESTED)
    levels = count_levels(series)
    may_be_values = not isinstance(dtype, pd.CategoricalDtype) and _may_be_values(levels)
    column = _measured(name, series, context) if may_be_values else None
    return column or categorical(name, series, levels, context.weights)


def _is_nested(series: pd.Series) -> bool:
    if isinstance(series.dtype, pd.ArrowDtype):
        return bool(pa.types.is_nested(series.dtype.pyarrow_dtype))
    if series.dtype != object or isinstance(series.array[0], str):
        return False
    cells = series.dropna()
    return len(cells) > 0 and all(isinstance(cell, CONTAINERS) for cell in cells)


def _may_be_values(levels: Counter[str]) -> bool:
    """Rule out most columns of words before the dearer attempts at parsing them."""
    hopeful = sum(1 for level in levels if _VALUE.match(level))
    if 2 * hopeful > len(levels) or not hopeful:
        return hopeful > 0
    words = sum(
        n for level, n in levels.items() if not (_VALUE.match(level) or means_no_value(level))
    )
    return 2 * words < levels.total()


def _tally(series: pd.Series) -> tuple[pa.Array, np.ndarray]:
    """Return the texts that occur, and how often."""
    codes, texts = distinct_texts(series)
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    return texts.filter(counts > 0), counts[counts > 0]


def _measured(name: str, series: pd.Series, context: Context) -> Column | None:
    """Return a reading as numbers or times, if nearly all of the text is one of those."""
    texts, counts = _tally(series)
    present = ~holds_no_value(without_flags(texts))
    texts, counts = texts.filter(present), counts[present]
    notation = find_notation(name, texts, counts, is_numeric=context.declared == "numeric")
    if notation is None or notation.column.kind == "ignored":
        return notation.column if notation else None
    column, read = notation.column, ~np.isnan(notation.values)
    if column.kind == "number":
        column = _noting_unparseable(column, texts, counts, read, len(series))
        return _judge_numbers(column, series, context)
    if column.style == "date":
        column = replace(column, date_order=settled_date_order(texts, name))
    column = _noting_unparseable(_timed(column, notation.values), texts, counts, read, len(series))
    return _with_found_codes(column, column.coerce(series)[0], context)


def _noting_unparseable(
    column: Column, texts: pa.Array, counts: np.ndarray, read: np.ndarray, n_rows: int
) -> Column:
    """Count the texts that were not read, and store the frequent ones."""
    cells = int(counts[~read].sum())
    if not cells:
        return column
    frequent = ~read & (counts >= max(least_frequent(n_rows), 2))
    words = tuple(texts.filter(frequent).sort()[:MAX_KNOWN_WORDS].to_pylist())
    note = f"{_cells(cells)} of other text read as missing"
    return replace(
        column, note=note, words=words, rare_unparseable=int(counts[~read & ~frequent].sum())
    )


def _timed(column: Column, seconds: np.ndarray) -> Column:
    if column.style == "duration":
        return replace(column, note="durations or times of day")
    whole_days = not np.nansum(seconds % DAY)
    order = {"dmy": ", day first", "mdy": ", month first"}.get(column.date_order, "")
    note = ("dates" if whole_days else "dates and times") + order
    return replace(column, note=note, style="date" if whole_days else "datetime")


def _judge_numbers(column: Column, series: pd.Series, context: Context) -> Column:
    """Return the reading of numbers, which may be ticks, identifiers, dates or hold codes."""
    name, values = column.name, column.coerce(series)[0]
    if series.dtype.kind != "f" and np.fmax.reduce(np.abs(values)) >= EXACT_INTEGERS:
        column = _with_origin(column, series, values, context)
        if column.kind != "number":
            return column
        values = column.coerce(series)[0]
    if context.declared == "numeric":
        return _with_found_codes(column, values, context)

    present = values[~np.isnan(values)]
    if splits_rows(len(present), len(values)) and _is_one_mark(present):
        return Column(name, "category", MARK, "mark")
    role = numeric_role(name, values) if naming(name) else "measurement"
    if role == "identifier":
        return Column(name, "ignored", IDENTIFIER)
    if is_counter(values, context.n_rows):
        return Column(name, "ignored", COUNTER)
    if not column.origin and (dates := _compact_dates(column, present)):
        return dates
    if role == "code":
        return Column(name, "category", "codes, by its name")
    return _with_found_codes(column, values, context)


def _is_one_mark(present: np.ndarray) -> bool:
    """Say whether the numbers in a column with gaps are all one tick."""
    is_one_value = len(present) > 0 and present.min() == present.max()
    return bool(is_one_value and (present[0] == 1 or len(present) >= 5))


def _with_origin(column: Column, series: pd.Series, values: np.ndarray, context: Context) -> Column:
    """Return a reading under which whole numbers beyond a float's digits stay distinct."""
    levels = count_levels(series)
    integers = {int(level) for level in levels if re.fullmatch(r"-?\d{1,300}", level)}
    floats = np.unique(values[~np.isnan(values)])
    if len(integers) < len(floats):
        return column
    if max(integers) - min(integers) < EXACT_INTEGERS:
        return replace(column, origin=min(integers))
    if len(floats) < 0.99 * len(integers) and context.declared != "numeric":
        return categorical(column.name, series, levels, context.weights)
    return column


def _compact_dates(column: Column, present: np.ndarray) -> Column | None:
    """Return a reading of 20240102 as a date, if all the numbers are such. Few are by chance."""
    numbers = present[~np.isin(present, _NO_DATE)]
    if not len(numbers) or not EARLIEST_COMPACT_DATE <= numbers.min() < numbers.max() < 1e14:
        return None
    numbers = np.unique(numbers)
    if (numbers != np.floor(numbers)).any():
        return None
    seconds = parse_dates(pa.array(numbers.astype(np.int64)).cast(pa.large_string()), "dmy")
    if np.isnan(seconds).any():
        return None
    words = column.words + tuple(map(str, _NO_DATE))
    dates = Column(
        column.name, "time", style="date", words=words, rare_unparseable=column.rare_unparseable
    )
    return _timed(dates, seconds)


def _with_found_codes(column: Column, values: np.ndarray, context: Context) -> Column:
    if context.named_codes is not None or column.origin:
        return column
    codes = find_codes(values, context.other_codes)
    cells = int(np.isin(values, np.array(codes, values.dtype)).sum())
    return _noting_codes(
        replace(column, missing_values=codes), list(map(column.format, codes)), cells
    )


def _noting_codes(column: Column, codes: list[str], cells: int) -> Column:
    if not cells:
        return column
    note = f"{' and '.join(codes)} read as missing in {_cells(cells)}"
    return replace(column, note="; ".join(filter(None, [column.note, note])))


def _cells(count: int) -> str:
    return f"{count:,} cell{'s' * (count > 1)}"
