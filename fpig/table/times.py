"""Dates, times of day and durations, as seconds."""

from datetime import timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fpig.errors import InputError
from fpig.table.cells import mask, matches

DAY = 86_400
EARLIEST_COMPACT_DATE = 1800_01_01
_MONTHS = "january february march april may june july august september october november december"
_MONTH_NUMBERS = {
    spelling: number
    for number, name in enumerate(_MONTHS.split(), 1)
    for spelling in (name, name[:3], name[:4], str(number), f"{number:02}")
}
_CLOCK = (
    r"(?P<hour>\d+):(?P<minute>[0-5]\d)(?::(?P<second>[0-5]\d(?:\.\d+)?))?"
    r"\s?(?P<half>[ap]m)?"
)
_ZONE = r"\s?(?:z|utc|gmt)?(?:(?P<zone_sign>[-+])(?P<zone_hour>\d\d):?(?P<zone_minute>\d\d)?)?"
_DAY, _YEAR = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", r"(?P<year>\d{4}|\d\d)"
_PARTS = {
    "dmy": (r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", _YEAR),
    "mdy": (r"(?P<month>\d\d?)", r"(?P<day>\d\d?)", _YEAR),
}
_ONE_ORDER = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<year>\d{4})-(?P<month>\d\d)",
    r"(?P<year>(?:18|19|20)\d\d)(?P<month>\d\d)(?P<day>\d\d)",
    rf"{_DAY}\.?[-/ ]?(?P<month>[a-z]{{3,9}})[.,]?[-/ ]?{_YEAR}",
    rf"(?P<month>[a-z]{{3,9}})\.?[- ]{_DAY},?[- ]{_YEAR}",
    r"(?P<month>[a-z]{3,9})\.?[- ](?P<year>\d{4})",
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"


def parse_dates(texts: pa.Array, order: str, dotted: str = "dmy") -> np.ndarray:
    """Return each trimmed text's seconds since 1970 (UTC if it has a zone), or NaN.

    `order`, "dmy" or "mdy", settles dates such as 01/02/2024, and `dotted` those such as
    01.02.2024. Each cell is read on its own, so a column may mix spellings, and no result depends
    on the other rows.
    """
    try:
        texts[:16].cast(pa.timestamp("us"))
        return arrow_seconds(texts.cast(pa.timestamp("us")))
    except pa.ArrowInvalid:
        pass
    seconds = np.full(len(texts), np.nan)
    left, texts = np.arange(len(texts)), pc.ascii_lower(texts)
    if matches(texts, r"\d{8}t?\d{4}.*").any():
        texts = pc.replace_substring_regex(texts, r"^(\d{8})t?(\d\d)(\d\d)(\d\d)", r"\1 \2:\3:\4")
        texts = pc.replace_substring_regex(texts, r"^(\d{8})t?(\d\d)(\d\d)", r"\1 \2:\3")
    for date in ("[-/]".join(_PARTS[order or "dmy"]), r"\. ?".join(_PARTS[dotted]), *_ONE_ORDER):
        parts = pc.extract_regex(texts, rf"^{_WEEKDAY}{date}(?:(?:t|,? +){_CLOCK}{_ZONE})?$")
        found = mask(parts.is_valid())
        if found.any():
            seconds[left[found]] = _date_seconds(parts.filter(found))
            left, texts = left[~found], texts.filter(~found)
    return seconds


def parse_durations(texts: pa.Array) -> np.ndarray:
    """Return the seconds in each text such as 9:30, 1:05:00 PM or 2 days 03:00:00, or NaN."""
    pattern = rf"^(?:(?P<days>-?\d+) days?,? \+?)?{_CLOCK}$"
    parts = pc.extract_regex(pc.ascii_lower(texts), pattern)
    found = mask(parts.is_valid())
    seconds = np.full(len(texts), np.nan)
    if found.any():
        parts = parts.filter(found)
        seconds[found] = _field(parts, "days") * DAY + _clock_seconds(parts)
    return seconds


def date_order(texts: pa.Array) -> str | None:
    """Return "dmy" or "mdy" if the texts prove it, "" if it changes none, otherwise None."""
    open_ = texts.filter(matches(texts, r"(?:\pL+,? )?\d\d?[-/]\d\d?[-/]\d\d.*"))
    if not len(open_):
        return ""
    day_first, month_first = parse_dates(open_, "dmy"), parse_dates(open_, "mdy")
    only_day = (np.isnan(month_first) & ~np.isnan(day_first)).any()
    only_month = (np.isnan(day_first) & ~np.isnan(month_first)).any()
    if only_day != only_month:
        return "dmy" if only_day else "mdy"
    return "" if np.array_equal(day_first, month_first, equal_nan=True) else None


def settled_date_order(texts: pa.Array, name: str) -> str:
    """Return `date_order`, or refuse a column that leaves it open."""
    order = date_order(texts)
    if order is None:
        day_first, month_first = parse_dates(texts, "dmy"), parse_dates(texts, "mdy")
        differing = np.nan_to_num(day_first) != np.nan_to_num(month_first)
        raise InputError(
            f"Column {name!r} holds dates such as {pc.min(texts.filter(differing)).as_py()!r}, and "
            "does not show whether the day or the month comes first. Pass --dates dmy or "
            "--dates mdy (in Python, read_table(dates=...) or pandas.to_datetime), or ignore it."
        )
    return order


def arrow_seconds(times: pa.Array) -> np.ndarray:
    return numpy_seconds(times.to_numpy(zero_copy_only=False))


def numpy_seconds(times: np.ndarray) -> np.ndarray:
    """Return datetime64 or timedelta64 values as seconds, with NaN for NaT."""
    if times.dtype.kind == "M":
        times = times - np.datetime64(0, "s")
    return times / np.timedelta64(1, "s")


def series_seconds(series: pd.Series) -> np.ndarray:
    """Return a column of any pandas date, period or duration dtype as seconds."""
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.start_time
    if isinstance(series.dtype, np.dtype):
        return numpy_seconds(series.to_numpy())
    return arrow_seconds(pa.array(series.array))


def format_time(seconds: float, style: str) -> str:
    """Return seconds as a "date", a "datetime" or a "duration"."""
    if style == "duration":
        if abs(seconds) < 60 or abs(seconds) > 1e13:
            return f"{seconds:.6g} s"
        return "-" * (seconds < 0) + str(timedelta(seconds=round(abs(seconds))))
    moment = np.datetime64(round(seconds), "s")
    return str(moment.astype("M8[D]") if style == "date" else moment).replace("T", " ")


def _field(parts: pa.StructArray, name: str, default: str = "0") -> np.ndarray:
    if parts.type.get_field_index(name) < 0:
        return np.full(len(parts), float(default))
    texts = parts.field(name)
    return pc.if_else(pc.equal(texts, ""), default, texts).cast(pa.float64()).to_numpy()


def _clock_seconds(parts: pa.StructArray) -> np.ndarray:
    hour, half = _field(parts, "hour"), parts.field("half")
    hour = np.where(mask(pc.equal(half, "")), hour, hour % 12 + 12 * mask(pc.equal(half, "pm")))
    return hour * 3600 + _field(parts, "minute") * 60 + _field(parts, "second")


def _date_seconds(parts: pa.StructArray) -> np.ndarray:
    year, day = _field(parts, "year").astype(int), _field(parts, "day", "1").astype(int)
    short = mask(pc.equal(pc.binary_length(parts.field("year")), 2))
    year = year + short * np.where(year < 69, 2000, 1900)  # The POSIX rule.
    spelling = pc.index_in(parts.field("month"), pa.array(list(_MONTH_NUMBERS))).fill_null(-1)
    month = np.array([*_MONTH_NUMBERS.values(), 0])[spelling.to_numpy()]
    start = ((year - 1970) * 12 + month - 1).astype("M8[M]")
    date = start.astype("M8[D]") + (day - 1)
    zone = _field(parts, "zone_hour") * 3600 + _field(parts, "zone_minute") * 60
    zone = np.where(mask(pc.equal(parts.field("zone_sign"), "-")), -zone, zone)
    clock = _clock_seconds(parts)
    real = (month > 0) & (date.astype("M8[M]") == start) & (clock <= DAY)
    return np.where(real, numpy_seconds(date) + clock - zone, np.nan)
