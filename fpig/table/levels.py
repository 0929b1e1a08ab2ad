"""Reading a column of words: as categories, or as identifiers or free text to leave out."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from fpig.table.cells import MISSING, distinct_levels, loose_level
from fpig.table.column import Column
from fpig.table.identifiers import naming

EMPTY = "every cell is missing"
IDENTIFIER = "an identifier"
FREE_TEXT = "free text"
MARK = "yes or no: one mark, or blank"
MAX_RESPELLED_LEVELS = 1000
_FREQUENT = 5


def least_frequent(n_rows: float) -> float:
    """Return how many rows must hold a text before a model may store it.

    A rarer one could point at a person. In a tiny table, a tenth of the rows is enough.
    """
    return min(_FREQUENT, n_rows / 10) * (1 - 1e-9)  # Sums of weights are rounded.


def splits_rows(marked: int, n_rows: int) -> bool:
    """Say whether a mark parts the rows in two, unlike a lone remark or a constant's odd gap."""
    return min(marked, n_rows - marked) >= min(3, n_rows / 10)


def count_levels(series: pd.Series, weights: np.ndarray | None = None) -> Counter[str]:
    codes, levels = distinct_levels(series)
    counts = np.bincount(codes.astype(np.intp) + 1, weights, len(levels) + 1)[1:].tolist()
    tally: Counter[str] = Counter()
    for level, count in zip(levels, counts, strict=True):
        if count:
            tally[level] += count
    return tally


def force_category(name: str, series: pd.Series) -> Column:
    """Return the reading of a column that the user declares categorical."""
    style = "boolean" if series.dtype.kind == "b" else ""
    return Column(name, "category", "as asked", style, words=_kept_words(count_levels(series)))


def class_column(name: str, series: pd.Series) -> Column:
    """Return the reading of a column of class labels."""
    levels = _present(count_levels(series))
    return _with_levels(name, levels, levels, 0)


def _kept_words(levels: Collection[str]) -> tuple[str, ...]:
    """Return the spellings of "missing" that the other levels show to be real values."""
    if "NA" in levels:
        others = [level for level in levels if level not in MISSING]
        if len(others) >= 2 and all(re.fullmatch("[A-Z]{2}", level) for level in others):
            return ("NA",)
    return ("-",) if "-" in levels and "+" in levels else ()


def _present(levels: Counter[str]) -> dict[str, int]:
    kept = _kept_words(levels)
    return {level: n for level, n in levels.items() if level not in MISSING or level in kept}


def categorical(
    name: str, series: pd.Series, tally: Counter[str], weights: np.ndarray | None
) -> Column:
    """Return the reading of a column whose levels `count_levels` has tallied."""
    levels = _present(tally)
    if not levels:
        return Column(name, "ignored", EMPTY)
    size = len(levels)
    share = size / sum(levels.values())
    if size >= 10 and share > 0.5 and sum(level.count(" ") for level in levels) >= 3 * size:
        return Column(name, "ignored", FREE_TEXT)
    if (size >= 3 and share > 0.5 and naming(name) == "sure") or (size >= 10 and share >= 0.9):
        return Column(name, "ignored", IDENTIFIER)
    if levels.keys() <= {"True", "False"}:
        column = Column(name, "category", "true or false", "boolean")
    elif weights is None:
        column = _with_levels(name, levels, levels, least_frequent(len(series)))
    else:
        weighted = count_levels(series, weights)
        column = _with_levels(name, levels, weighted, least_frequent(weights.sum()))
    is_one_level = size == 1 or (column.folded and len(set(map(loose_level, levels))) == 1)
    if is_one_level and splits_rows(sum(levels.values()), len(series)):
        return replace(column, note=MARK, style="mark")
    return column


def _with_levels(
    name: str, levels: dict[str, int], weights: Mapping[str, float], least: float
) -> Column:
    """Return a reading that joins each word's spellings, and names only the frequent words."""
    groups = _spelling_groups(levels) if len(levels) <= MAX_RESPELLED_LEVELS else []
    frequent = [group for group in groups if sum(weights[level] for level in group) >= least]
    if any(len(group) > 1 and _case_matters(group, levels) for group in groups):
        groups, frequent, remarks = [], [], ["those that differ in case are kept apart"]
    else:
        remarks = [f"{other[0]!r} is read as {usual!r}" for usual, *other in frequent if other][:2]
    size, kept = len(groups or levels), tuple(sorted(MISSING & levels.keys()))
    notes = [f"{size:,} level{'s' * (size > 1)}", *(f"{word!r} is one" for word in kept), *remarks]
    usual = tuple(group[0] for group in frequent)
    return Column(
        name, "category", "; ".join(notes), words=kept, spellings=usual, folded=bool(groups)
    )


def _spelling_groups(tally: dict[str, int]) -> list[list[str]]:
    """Return the spellings of each word, the commonest first."""
    groups = defaultdict(list)
    for level in sorted(tally, key=lambda level: (-tally[level], level)):
        groups[loose_level(level)].append(level)
    return [groups[word] for word in sorted(groups)]


def _case_matters(spellings: list[str], tally: dict[str, int]) -> bool:
    """Tell codes, such as the genotypes Aa and aa or AaBb and aabb, from careless typing."""
    word = loose_level(spellings[0])
    if len(word) >= 3 or word == "no":
        return any(s not in (s.lower(), s.upper(), s.title(), s.capitalize()) for s in spellings)
    common = 10 * tally[spellings[1]] > tally[spellings[0]]
    return common or any(s not in (s.lower(), s.upper()) for s in spellings)
