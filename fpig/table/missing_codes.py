"""Numbers that stand for a missing value, such as −999: those that users name, and those found.

A code is a repeated value far outside the rest of its column. How far it must lie depends on
whether it looks like a code. Zero is never one, however many rows hold it.
"""

import re
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fpig.errors import InputError
from fpig.table.cells import as_level

MissingCodes = str | float | Iterable[str | float] | Mapping[Hashable, object] | None
"""The word auto, None for no codes, one code or several, or any of these by column."""

FAR = 10
"""Any repeated value is a code if it lies so many times the rest's range away from the rest."""
_LARGEST_SHARE = 0.3  # Of a code that does not look like one; more is a group of its own.
_VERY_FAR = 100
_MANY_VALUES = 10
_ENDS = 4  # A column may have several codes, such as 997, 998 and 999.
_CODE_LIKE = re.compile(r"-?(9+[678]?(\.9+)?|88+|77+)|-1")


def looks_like_code(value: float) -> bool:
    return _CODE_LIKE.fullmatch(f"{value:.12g}") is not None


def find_codes(values: np.ndarray, known: frozenset[float] = frozenset()) -> tuple[float, ...]:
    """Return a column's codes. Those `known` from other columns need not be repeated here."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) < 3:
        return ()
    # Through text, so that a float32's 999.9 is the 999.9 of next month's file.
    ends = {at % len(distinct) for at in range(-_ENDS, _ENDS)}
    spelled = {at: float(str(distinct[at])) for at in sorted(ends)}
    suspects = [
        at
        for at, value in spelled.items()
        if looks_like_code(value) and (counts[at] > 1 or value in known)
    ]
    distinct = distinct.astype(np.float64)
    rest = np.delete(distinct, suspects)
    with np.errstate(over="ignore"):
        codes = [at for at in suspects if len(rest) > 1 and _stands_apart(distinct[at], rest)]
        kept = np.delete(np.arange(len(distinct)), codes)
        for end, others in ((kept[0], kept[1:]), (kept[-1], kept[:-1])):
            if counts[end] > 2 and _is_far(
                distinct[end], distinct[others], counts[end] / len(values)
            ):
                codes.append(end)
    return tuple(spelled.get(at, float(distinct[at])) for at in sorted(codes))


def _stands_apart(value: float, rest: np.ndarray) -> bool:
    """Say whether a value that looks like a code lies too far out to be one of the rest."""
    gap, spread = max(rest[0] - value, value - rest[-1]), rest[-1] - rest[0]
    if value < 0 <= rest[0]:  # A sign that nothing else has says nearly as much as distance.
        return value <= -99 or gap >= 5 * np.median(np.diff(rest[:_MANY_VALUES]))
    if len(rest) < _MANY_VALUES:  # A few prices, such as 19, 29 and 99, lie far apart too.
        return gap >= 3 * max(spread, np.abs(rest).max())
    return gap >= 2 * spread


def _is_far(value: float, rest: np.ndarray, share: float) -> bool:
    if value == 0 or len(rest) < _MANY_VALUES // 2:
        return False
    gap = max(rest[0] - value, value - rest[-1])
    return gap >= (FAR if share <= _LARGEST_SHARE else _VERY_FAR) * (rest[-1] - rest[0])


def named_codes(option: Any) -> tuple[str, ...] | None:
    """Return the levels that a `missing` option names, or None if codes are to be found."""
    if isinstance(option, str) and option == "auto":
        return None
    if option is None or option is False:
        return ()
    codes = list(option) if pd.api.types.is_list_like(option) else [option]
    if isinstance(option, Mapping) or not all(map(pd.api.types.is_scalar, codes)):
        raise InputError(
            "missing must be 'auto', None, a list of codes, or a dict from columns to those, "
            f"not {option!r}."
        )
    return tuple(map(as_level, codes))
