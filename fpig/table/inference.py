"""Deciding a column's type from its cells. No decision depends on their order."""

from collections import Counter, defaultdict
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
    level_texts,
    loose_level,
    mask,
    matches,
)
from fpig.table.column import Column, time_style
from fpig.table.identifiers import naming, numeric_role
from fpig.table.numbers import decimal_votes, parse_numbers
from fpig.table.times import DAY, parse_dates, parse_durations, series_seconds, settled_date_order

EMPTY = "every cell is missing"
IDENTIFIER = "an identifier"
FREE_TEXT = "free text"
NESTED = "its cells hold lists or dicts"
MAX_KNOWN_STRAYS = 50
MAX_RESPELLED_LEVELS = 1000


def infer_column(name: str, series: pd.Series) -> Column:
    """Return the reading that suits a column's dtype, cells and name."""
    dtype = series.dtype
    if dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if series.isna().all():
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
    texts, counts = _tally(series)
    declared = isinstance(dtype, pd.CategoricalDtype)
    return (None if declared else _measured(name, texts, counts)) or _categorical(
        name, texts, counts
    )


def force_category(name: str, series: pd.Series) -> Column:
    """Return the reading of a column that the user declares categorical."""
    style = "boolean" if series.dtype.kind == "b" else ""
    return Column(name, "category", "as asked", style, words=_kept_words(_tally(series)[0]))


def class_column(name: str, series: pd.Series) -> Column:
    """Return the reading of a column of class labels."""
    texts, counts = _tally(series)
    kept = _kept_words(texts)
    return _with_levels(name, level_texts(texts, kept), counts, kept)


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
    if series.dtype != object or pd.api.types.infer_dtype(series) == "string":
        return False
    return all(isinstance(cell, CONTAINERS) for cell in series.dropna())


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

    point, comma = decimal_votes(texts)
    decimal = "," if comma > point else "."
    note = "decimal comma" if decimal == "," else "held as text"
    for column, parse in (
        (Column(name, "number", note, decimal=decimal), lambda: parse_numbers(texts, decimal)),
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
    few_cells = strays <= 0.05 * (cells + strays) or (strays == 1 and cells >= 3)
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


def _kept_words(texts: pa.Array) -> tuple[str, ...]:
    """Return the spellings of "missing" that the other levels show to be real values."""
    if not pc.any(pc.is_in(texts, pa.array(["NA", "-"]))).as_py():
        return ()
    levels = level_texts(texts).drop_null()
    if len(levels) >= 2 and matches(levels, "[A-Z]{2}").all():
        return ("NA",)
    return ("-",) if matches(levels, r"\+").any() else ()


def _categorical(name: str, texts: pa.Array, counts: np.ndarray) -> Column:
    kept = _kept_words(texts)
    spelled = level_texts(texts, kept)
    levels = pc.unique(spelled.drop_null())
    cells = counts[mask(spelled.is_valid())].sum()
    if not cells:
        return Column(name, "ignored", EMPTY)
    share = len(levels) / cells
    if len(levels) >= 10 and share > 0.5 and pc.mean(pc.count_substring(levels, " ")).as_py() >= 3:
        return Column(name, "ignored", FREE_TEXT)
    named = naming(name) == "sure" and len(levels) >= 3 and share > 0.5
    if named or (len(levels) >= 10 and share >= 0.9):
        return Column(name, "ignored", IDENTIFIER)
    if matches(levels, "True|False").all():
        return Column(name, "category", "true or false", "boolean")
    return _with_levels(name, spelled, counts, kept)


def _with_levels(name: str, spelled: pa.Array, counts: np.ndarray, kept: tuple[str, ...]) -> Column:
    size = pc.count_distinct(spelled).as_py()
    groups = _spelling_groups(spelled, counts) if size <= MAX_RESPELLED_LEVELS else []
    size -= sum(len(group) - 1 for group in groups)
    notes = [f"{size:,} level{'s' * (size > 1)}", *(f"{word!r} is one" for word in kept)]
    notes += [f"{group[1]!r} is read as {group[0]!r}" for group in groups if len(group) > 1][:2]
    usual = tuple(group[0] for group in groups)
    return Column(name, "category", "; ".join(notes), words=kept, spellings=usual)


def _spelling_groups(spelled: pa.Array, counts: np.ndarray) -> list[list[str]]:
    """Return the spellings of each word, the commonest first; none if case has a meaning."""
    tally: Counter[str] = Counter()
    for level, count in zip(spelled.to_pylist(), counts.tolist(), strict=True):
        if level is not None:
            tally[level] += count
    groups = defaultdict(list)
    for level in sorted(tally, key=lambda level: (-tally[level], level)):
        groups[loose_level(level)].append(level)
    for word, group in groups.items():
        # As in the genotypes Aa and aa, or AaBb and aabb.
        odd = any(s not in (s.lower(), s.upper(), s.title(), s.capitalize()) for s in group)
        if len(group) > 1 and (odd or (len(word) < 3 and word != "no")):
            return []
    return [groups[word] for word in sorted(groups) if len(word) >= 3 or word == "no"]
