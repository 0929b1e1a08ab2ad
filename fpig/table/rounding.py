"""The roundest limit that parts two values of a column, as text that means just what it says."""

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal

import numpy as np

from fpig.table.column import Column

_EXACT = Context(prec=1000)  # Room for any float beside any origin.
_CALENDAR_UNITS = ("Y", "M", "D", "h", "m", "s", "ms", "us")
_DURATION_UNITS = ((86400, " days"), (3600, " h"), (60, " min"), (1, " s"))


def roundest(
    column: Column, inside: float, outside: float, may_reach: bool = False
) -> tuple[str, bool]:
    """Return a limit from a value `inside` a range towards the nearest one `outside` it.

    Also say whether the limit belongs to the range. It may be `outside` itself if `may_reach`.
    """
    limits = _moments if column.is_moment else _numbers
    for value, text in limits(column, inside, outside):
        if value == outside and may_reach:
            return text, False
        if value == inside:
            return text, True
        is_between = min(inside, outside) < value < max(inside, outside)
        if is_between and not (_is_blurred(value, inside) or _is_blurred(value, outside)):
            return text, not may_reach or outside < inside
    return exact_text(column, inside), True


def exact_text(column: Column, value: float) -> str:
    """Return the shortest text that reads back as the value."""
    if column.is_moment:
        return _moment_text(np.datetime64(round(value * 1e6), "us"), column.style)
    return _number_text(_decimal(column, value)) + " s" * (column.kind == "time")


def readable(column: Column, value: float) -> str:
    """Return a summary of a column, such as its median, to a few digits."""
    if column.kind != "number" or column.origin or not 0.1 <= abs(value) < 1e15:
        return column.format(value)
    return _number_text(Decimal(f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"))


def _numbers(column: Column, inside: float, outside: float) -> Iterator[tuple[float, str]]:
    """Yield the first multiple of ever finer round steps, from `inside` on."""
    start, rounding = _decimal(column, inside), ROUND_CEILING if outside > inside else ROUND_FLOOR
    size, unit = 1, ""
    if column.kind == "time":
        size, unit = next((one for one in _DURATION_UNITS if abs(inside) >= 2 * one[0]), (1, " s"))
    top = max(abs(start), abs(_decimal(column, outside))).adjusted() + 1
    for exponent in range(top, top - 40, -1):
        for step in (Decimal(10).scaleb(exponent), Decimal(5).scaleb(exponent)):
            steps = _EXACT.divide(start, step * size).to_integral_value(rounding)
            limit = _EXACT.multiply(steps, step)
            yield float(_EXACT.fma(limit, size, -column.origin)), _number_text(limit) + unit


def _moments(column: Column, inside: float, outside: float) -> Iterator[tuple[float, str]]:
    """Yield the first start of a year, a month and so on, from `inside` on."""
    start = np.datetime64(round(inside * 1e6), "us")
    for unit in _CALENDAR_UNITS:
        moment = start.astype(f"M8[{unit}]")
        moment += np.timedelta64(int(outside > inside and moment < start), unit)  # type: ignore[call-overload]
        yield (
            int(moment.astype("M8[us]").astype(np.int64)) / 1e6,
            _moment_text(moment, column.style),
        )


def _decimal(column: Column, value: float) -> Decimal:
    return _EXACT.add(Decimal(repr(value)), column.origin)


def _is_blurred(limit: float, value: float) -> bool:
    """Say whether a value in single precision, such as 0.7, would seem to equal a limit."""
    with np.errstate(over="ignore"):
        return float(np.float32(limit)) == value


def _number_text(number: Decimal) -> str:
    number = number.normalize(_EXACT) if number else Decimal(0)
    if not -6 <= number.adjusted() < 21:
        return f"{number:e}"
    return f"{number:,f}" if number.adjusted() > 3 else f"{number:f}"


def _moment_text(moment: np.datetime64, style: str) -> str:
    text = str(moment.astype("M8[us]")).replace("T", " ")
    return text.removesuffix(".000000").removesuffix(" 00:00:00" * (style == "date"))
