"""Bins in their column's own words and units."""

import math

import numpy as np

from fpig.pairs.binning import Binning

_NAMED_LEVELS = 3
_DIGITS = 3
_SPARE_DIGITS = 2


def span_name(binning: Binning, at: int, chosen: np.ndarray) -> str:
    """Name some bins of the column at a position: "1.0–1.9", or "(red or blue)"."""
    if len(chosen) == 0:
        return "missing"
    if (levels := binning.levels[at]) is None:
        return _range_name(binning, at, chosen)
    named = [levels[level] for level in chosen if level < len(levels)]
    if len(named) == len(chosen) <= _NAMED_LEVELS:
        return _any_of(named)
    others = [name for level, name in enumerate(levels) if level not in chosen]
    if 0 < len(others) <= _NAMED_LEVELS:
        return "not " + _any_of(others)
    return _any_of([*named[:_NAMED_LEVELS], "others"]) if named else "(other)"


def coarse_names(binning: Binning, at: int) -> list[str]:
    """Name each coarse bin of the column at a position."""
    groups = binning.coarse[at, : binning.sizes[at]]
    members = [np.flatnonzero(groups == group) for group in range(binning.coarse[at, -1])]
    pooled = binning.levels[at] is not None and len(members[-1]) > 1
    names = [span_name(binning, at, chosen) for chosen in members[: -1 if pooled else None]]
    return [*names, *["(other)"] * pooled, "missing"]


def _any_of(names: list[str]) -> str:
    return names[0] if len(names) == 1 else f"({', '.join(names[:-1])} or {names[-1]})"


def _range_name(binning: Binning, at: int, chosen: np.ndarray) -> str:
    column, occupied = binning.columns[at], binning.frequencies[at] > 0
    lows, highs = binning.lows[at], binning.highs[at]
    seen = chosen[occupied[chosen]]
    if len(seen) == 0:
        return f"far {'below' if chosen[0] == 0 else 'above'} {column.format(lows[chosen[0]])}"
    low, high = float(lows[seen[0]]), float(highs[seen[-1]])
    ends = column.format(low), column.format(high)
    if column.kind == "number" and not column.origin:
        below = highs[seen[0] - 1] if occupied[seen[0] - 1] else -np.inf
        above = lows[seen[-1] + 1] if occupied[seen[-1] + 1] else np.inf
        ends = _rounded_outwards(low, high, below, above, lows[occupied]) or ends
    if low == high or ends[0] == ends[1]:
        return column.format(low)
    return ("–" if column.kind == "number" and low >= 0 else " to ").join(ends)


def _rounded_outwards(
    low: float, high: float, below: float, above: float, values: np.ndarray
) -> tuple[str, str] | None:
    """Return a range's ends to the fewest decimals that take in no value from beside it."""
    bulk = values[len(values) * 3 // 4] / 2 - values[len(values) // 4] / 2
    if not (1e-4 < bulk < 1e12 and np.abs(values).max() < 1e12):
        return None
    enough = max(_DIGITS - 2 - math.floor(math.log10(bulk)), 0)
    for decimals in range(enough + _SPARE_DIGITS + 1):
        scale = 10**decimals
        start, end = math.floor(low * scale + 1e-3) / scale, math.ceil(high * scale - 1e-3) / scale
        is_exact = np.abs(values * scale - np.rint(values * scale)).max() < 1e-3
        if is_exact or (decimals >= enough and below < start and end < above):
            break
    return f"{start:.{decimals}f}", f"{end:.{decimals}f}"
