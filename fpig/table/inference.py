"""Deciding a column's type from its cells. No decision depends on their order."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fpig.errors import InputError
from fpig.table.cells import (
    CONTAINERS,
    distinct_texts,
    holds_no_value,
    mask,
    matches,
    means_no_value,
)
from fpig.table.column import Column, time_style
from fpig.table.identifiers import naming, numeric_role
from fpig.table.levels import EMPTY, IDENTIFIER, categorical, count_levels
from fpig.table.numbers import common_unit, decimal_votes, parse_numbers, without_unit
from fpig.table.times import DAY, parse_dates, parse_durations, series_seconds, settled_date_order

NESTED = "its cells hold lists or dicts"
MAX_KNOWN_STRAYS = 50
# A number or a date starts with a digit, or with a sign, a weekday or a month before one.
_DAY_WORD = "mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_VALUE = re.compile(rf"(\W*|(({_DAY_WORD})[a-z]*\W+){{1,2}}|(US|R)\$ ?)\d|[-+]?inf", re.IGNORECASE)


def infer_column(name: str, series: pd.Series) -> Column:
    """Return the reading that suits a column's dtype, cells and name."""
    dtype = series.dtype
    if dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if dtype.kind != "O" and series.isna().all():
        return Column(name, "ignored", EMPTY)
    if dtype.kind == "b":
        return Column(name, "category", "true or false", "boolean")
    if dtype.kind in "fiu":
        column = Column(name, "number")
        return _unless_identifier(column, column.numbers(series))
    if style := time_style(series):
        return _timed(Column(name, "time", style=style), series_seconds(series))
    if _is_nested(series):
        return Column(name, "ignored", NESTED)
    levels = count_levels(series)
    if not isinstance(dtype, pd.CategoricalDtype) and _may_be_values(levels):
        return _measured(name, *_tally(series)) or categorical(name, levels)
    return categorical(name, levels)


def force_number(name: str, series: pd.Series) -> Column:
    """Return the reading of a column that the user declares numeric."""
    if series.dtype.kind in "fiub":
        return Column(name, "number", "as asked")
    if time_style(series):
        return infer_column(name, series)
    texts, counts = _tally(series)
    column = _measured(name, texts, counts, forced=True)
    if column is None:
        raise InputError(f"Column {name!r} cannot be read as numbers: no cell holds one.")
    return column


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


def _measured(
    name: str, texts: pa.Array, counts: np.ndarray, forced: bool = False
) -> Column | None:
    """Return a reading as numbers or times, if nearly all of the text is one of those."""
    present = ~holds_no_value(texts)
    texts, counts = texts.filter(present), counts[present]
    digits = mask(pc.match_substring_regex(texts, r"\d"))
    if not digits.any() or not (forced or _is_enough(digits, counts)):
        return None
    if not forced and matches(texts, r"0\d+").any() and matches(texts, r"\d+").all():
        return None  # Leading zeros mark a code, such as 007.

    unit = common_unit(texts) if forced or len(texts) >= 10 else ""
    bare = without_unit(texts, unit)
    point, comma = decimal_votes(bare)
    decimal = "," if comma > point else "."
    note = f"in {unit}" if unit else "decimal comma" if decimal == "," else "held as text"
    number = Column(name, "number", note, decimal=decimal, unit=unit)
    for column, parse in (
        (number, lambda: parse_numbers(bare, decimal)),
        (Column(name, "time", style="duration"), lambda: parse_durations(texts)),
        (
            Column(name, "time", style="date"),
            lambda: np.fmax(parse_dates(texts, "dmy"), parse_dates(texts, "mdy")),
        ),
    ):
        values = parse()
        read = ~np.isnan(values)
        if not read.any() or not (forced or _is_enough(read, counts)):
            continue
        if column.style == "date":
            column = replace(column, date_order=settled_date_order(texts, name))
        if column.kind == "time":
            column = _timed(column, values)
        column = _with_strays(column, texts.filter(~read), int(counts[~read].sum()))
        if forced or column.kind == "time":
            return column
        return _unless_identifier(column, np.repeat(values, counts))
    return None


def _is_enough(read: np.ndarray, counts: np.ndarray) -> bool:
    """Say whether the texts that were not read are strays, rather than categories."""
    cells, strays = counts[read].sum(), counts[~read].sum()
    # Beside a few numbers, a word such as "3+" is more likely one more level.
    share = 0.05 if read.sum() >= 10 else 0.01
    few_cells = strays <= share * (cells + strays) or (strays == 1 and cells >= 3)
    few_words = read.sum() >= 20 and (~read).sum() <= 3 + 0.02 * read.sum()
    return bool(few_cells or few_words)


def _with_strays(column: Column, strays: pa.Array, cells: int) -> Column:
    if not cells:
        return column
    words = strays.sort()[:MAX_KNOWN_STRAYS].to_pylist()
    counted = f"{cells:,} cells such as" if cells > 1 else "the cell"
    return replace(column, note=f"{counted} {words[0][:40]!r} read as missing", words=tuple(words))


def _timed(column: Column, seconds: np.ndarray) -> Column:
    if column.style == "duration":
        return replace(column, note="durations or times of day")
    whole_days = not np.nansum(seconds % DAY)
    order = {"dmy": ", day first", "mdy": ", month first"}.get(column.date_order, "")
    note = ("dates" if whole_days else "dates and times") + order
    return replace(column, note=note, style="date" if whole_days else "datetime")


def _unless_identifier(column: Column, values: np.ndarray) -> Column:
    role = numeric_role(column.name, values) if naming(column.name) else "measurement"
    if role == "identifier":
        return Column(column.name, "ignored", IDENTIFIER)
    return Column(column.name, "category", "codes, by its name") if role == "code" else column
