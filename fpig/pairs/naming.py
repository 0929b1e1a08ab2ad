"""Bins in their column's own words and units. A name, read as printed, selects just those bins."""

import re

import numpy as np

from fpig.pairs.binning import Binning
from fpig.table.rounding import exact_text, roundest

_WORDS = {  # For a lower and for an upper limit: one that is left out, and one that is taken in.
    False: (("over", "at least"), ("under", "at most")),
    True: (("after", "from"), ("before", "up to")),
}
_READS_AS_GRAMMAR = re.compile(r'^(not |missing$)| (and|or) |[,()"]')


def span_name(binning: Binning, at: int, mask: np.ndarray, has_gaps: bool = False) -> str:
    """Name the bins that a mask admits: "under 2", "(2–4.5 or missing)" or "not (red or blue)".

    `has_gaps` says that the column has missing values, so that "not" must be clear about them.
    """
    present, gaps = mask[: binning.sizes[at]], ["missing"] * bool(mask[-1])
    if (levels := binning.levels[at]) is not None:
        # Only "not" can take in the levels that have no name here.
        is_negated = present[-1]
        named = [_quoted(levels[level]) for level in np.flatnonzero(present != is_negated)]
        if not is_negated:
            return _any_of(named + gaps)
        return "not " + _any_of(named + ["missing"] * bool(not gaps and (has_gaps or not named)))
    seen = present[1:-1]
    if seen.all():
        return "not missing"
    turns = np.flatnonzero(np.diff(seen, prepend=False, append=False)) + 1
    runs = [_range_name(binning, at, start, stop - 1) for start, stop in turns.reshape(-1, 2)]
    return _any_of(runs + gaps)


def coarse_names(binning: Binning, at: int) -> list[str]:
    """Name each coarse bin of the column at a position."""
    groups, levels = binning.coarse[at], binning.levels[at]
    masks = [groups == group for group in range(groups[-1])]
    if levels is None:
        return [span_name(binning, at, mask) for mask in masks] + ["missing"]
    return [_level_name(levels, np.flatnonzero(mask)) for mask in masks] + ["missing"]


def _level_name(levels: tuple[str, ...], members: np.ndarray) -> str:
    return levels[members[0]] if len(members) == 1 and members[0] < len(levels) else "(other)"


def _quoted(level: str) -> str:
    return '"' + level.replace('"', '""') + '"' if _READS_AS_GRAMMAR.search(level) else level


def _any_of(names: list[str]) -> str:
    if len(names) < 2:
        return names[0] if names else "missing"
    return f"({', '.join(names[:-1])} or {names[-1]})"


def _range_name(binning: Binning, at: int, first: int, last: int) -> str:
    """Name a run of a number's bins by the roundest limits that take in no value beside it."""
    column, lows, highs = binning.columns[at], binning.lows[at].tolist(), binning.highs[at].tolist()
    low, high, below, above = lows[first], highs[last], highs[first - 1], lows[last + 1]
    lower, upper = _WORDS[column.is_moment]
    is_first, is_last = first == 1, last == binning.sizes[at] - 2
    if low == high:
        return exact_text(column, low)
    if is_first:
        limit, is_inside = roundest(column, high, above, may_reach=True)
        return f"{upper[is_inside]} {limit}"
    if is_last:
        limit, is_inside = roundest(column, low, below, may_reach=True)
        return f"{lower[is_inside]} {limit}"
    start, end = roundest(column, low, below)[0], roundest(column, high, above)[0]
    is_plain = column.kind == "number" and not re.search("[-e]", start + end)
    return f"{start}–{end}" if is_plain else f"{start} to {end}"
