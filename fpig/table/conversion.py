"""Turning a file's text into numbers and dates, in the way that its first rows call for.

Once the plan is made, each cell is converted on its own, so chunking cannot change a value.
Text that is no number stays text, for the schema to judge.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fpig.errors import InputError
from fpig.table.cells import MISSING, arrow_text, holds_no_value, is_text, mask, matches, trim
from fpig.table.column import Column
from fpig.table.formats.source import ReadOptions
from fpig.table.lookalikes import are_choices, are_versions
from fpig.table.notation import find_notation, nearly_all
from fpig.table.numbers import (
    EXACT_INTEGERS,
    cast_plain,
    currencies,
    decimal_votes,
    parse_numbers,
    without_flags,
)
from fpig.table.times import date_order, parse_dates, parse_durations

_VOTING_CELLS = 20_000

Converter = Callable[[pa.ChunkedArray], pa.ChunkedArray]


@dataclass(frozen=True)
class AsNumbers:
    name: str
    decimal: str | None  # None: the file has not shown it, so a cell such as 1.234 is refused.
    whole: bool = False
    currency: tuple[str, ...] = ()  # The signs in the first rows, which later ones must keep to.

    def __call__(self, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        texts, stated = _split_numbers(cells)
        numbers = self._cast(texts)
        if numbers is None:
            codes, distinct = _encode(texts)
            self._check_currency(distinct)
            bare = without_flags(distinct)
            values = pa.array(self.parse(bare), from_pandas=True)
            numbers = pa.chunked_array([_or_texts(values, distinct, bare).take(codes)])
        if stated is not None:
            numbers = pc.coalesce(stated.cast(numbers.type), numbers)
        if not self.whole or is_text(numbers.type):
            return numbers
        if (pc.max(pc.abs(numbers)).as_py() or 0) >= EXACT_INTEGERS:
            return arrow_text(cells)
        try:
            return numbers.cast(pa.int64())
        except pa.ArrowInvalid:
            return numbers

    def parse(self, texts: pa.Array) -> np.ndarray:
        if self.decimal:
            return parse_numbers(texts, self.decimal)
        point, comma = parse_numbers(texts, "."), parse_numbers(texts, ",")
        if len(open_ := np.flatnonzero((point < comma) | (point > comma))):
            at = int(open_[0])
            raise InputError(
                f"column {self.name!r} holds {texts[at].as_py()!r}, which may be {point[at]:g} or "
                f"{comma[at]:g}. Give the decimal mark: --decimal . or --decimal ,"
            )
        return np.fmax(point, comma)

    def _cast(self, texts: pa.ChunkedArray) -> pa.ChunkedArray | None:
        if self.decimal is None and pc.any(pc.match_substring_regex(texts, "[.,]")).as_py():
            return None
        numbers = cast_plain(texts, self.decimal or ".")
        if numbers is None:
            missing = pc.is_in(texts, pa.array(list(MISSING)))
            numbers = cast_plain(pc.if_else(missing, None, texts), self.decimal or ".")
        return numbers

    def _check_currency(self, texts: pa.Array) -> None:
        symbols = sorted({*self.currency, *currencies(texts)})
        if len(symbols) > max(len(self.currency), 1):
            raise InputError(
                f"column {self.name!r} holds amounts in {' and '.join(symbols)}, which are not "
                "on one scale. Convert them to one currency, or --ignore the column."
            )


@dataclass(frozen=True)
class AsDates:
    order: str | None  # None: dates that depend on it stay text, and a model remembers theirs.

    def __call__(self, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        codes, texts = _encode(arrow_text(cells))
        seconds = parse_dates(texts, self.order or "dmy", dotted=self.order or "dmy")
        if self.order is None:
            seconds = np.where(seconds == parse_dates(texts, "mdy"), seconds, np.nan)
        return pa.chunked_array([_or_texts(_timestamps(seconds), texts).take(codes)])


@dataclass(frozen=True)
class AsFormattedDates:
    """Dates in a format that the file declares."""

    name: str
    date_format: str

    def __call__(self, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        codes, texts = _encode(cells)
        times = pd.to_datetime(
            texts.to_pylist(), format=self.date_format, errors="coerce", utc=True
        )
        if times.hasnans:
            text = texts[int(times.isna().argmax())].as_py()
            raise InputError(
                f"column {self.name!r} holds {text!r}, not a date as it declares them."
            )
        return pa.chunked_array([pa.array(times.tz_localize(None).as_unit("us")).take(codes)])


@dataclass(frozen=True)
class AsStated:
    """For a column that the first rows leave empty: its text, respelled where it would be
    misread without the file's decimal comma or order of dates.
    """

    decimal: str | None
    order: str | None

    def __call__(self, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        codes, texts = _encode(arrow_text(cells))
        if self.order:
            seconds = parse_dates(texts, self.order, dotted=self.order)
            is_open = matches(texts, r"(\pL+,? )?\d\d?[-/.] ?\d\d?[-/.].*") & ~np.isnan(seconds)
            texts = pc.if_else(is_open, _timestamps(seconds).cast(texts.type), texts)
        if self.decimal == ",":
            numbers = parse_numbers(texts, ",")
            is_marked = matches(texts, r"[-+\d]*[.,][\d.,]*") & ~np.isnan(numbers)
            texts = pc.if_else(is_marked, pa.array(numbers).cast(texts.type), texts)
        return pa.chunked_array([texts.take(codes)])


def plan_conversions(
    head: pa.Table,
    options: ReadOptions,
    delimiter: str,
    declared: Mapping[str, str],
    numeric: Collection[str],
) -> dict[str, Converter]:
    """Return a converter for each text column of `head` that holds numbers or dates.

    `declared` has the types that the file states, and `numeric` the columns that the user does.
    """
    plan: dict[str, Converter | None] = {}
    columns = {}
    for name, cells in zip(head.column_names, head.columns, strict=True):
        if name in declared and not (declared[name] == "text" and name in numeric):
            plan[name] = _declared_converter(name, cells, declared[name], options.dates)
        elif is_text(cells.type) or pa.types.is_union(cells.type):
            columns[name] = _split_numbers(cells)
    if not options.decimal:
        columns = {
            name: parts
            for name, parts in columns.items()
            if name in numeric or not _are_choices(parts[0])
        }
    rows = max(10, _VOTING_CELLS // max(len(columns), 1))
    usual = options.decimal or _decimal_shown([cells[:rows] for cells, _ in columns.values()])
    for name, (cells, stated) in columns.items():
        texts = cells.combine_chunks().drop_null()
        decimal, plain = usual, cast_plain(texts, usual or ".") is not None
        if not options.decimal and not plain:
            decimal = _decimal_shown([cells]) or usual
        if decimal is None and not _is_mark_open(texts, delimiter):
            decimal = "."
        n_stated = 0 if stated is None else len(stated.drop_null())
        texts = texts if plain else _present(cells)
        if len(texts) or n_stated:
            plan[name] = _converter(
                name, texts, n_stated, plain, decimal, options.dates, name in numeric
            )
        elif usual == "," or options.dates:
            plan[name] = AsStated(usual, options.dates)
    return {name: converter for name, converter in plan.items() if converter}


def _declared_converter(
    name: str, cells: pa.ChunkedArray, declared: str, dates: str | None
) -> Converter | None:
    texts = _present(cells)
    if declared == "number":
        return AsNumbers(name, ".", whole=bool(matches(texts, r"-?\d+").all()))
    if declared != "text":
        return AsFormattedDates(name, declared)
    if not len(texts):
        return AsStated(None, dates) if dates else None
    is_time = ~np.isnan(np.fmax(parse_dates(texts, "dmy"), parse_dates(texts, "mdy", "mdy")))
    is_time |= ~np.isnan(parse_durations(texts))
    if 2 * (is_time & ~matches(texts, r"\d+")).sum() > len(texts):
        return _stated_dates(name, texts, dates) if dates else None
    # A model would take digits in plain text for numbers, but leaves categories as they are.
    has_digits = 2 * matches(texts, r"(?:US|R)?\W*\d.*").sum() >= len(texts)
    return _as_categories if has_digits else None


def _as_categories(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    return cells.dictionary_encode()


def _is_mark_open(texts: pa.Array, delimiter: str) -> bool:
    """Say whether, in a file that shows no decimal mark, a point cannot be taken for granted."""
    if delimiter in (",", ";"):
        return delimiter == ";"
    cells = texts.to_pylist()
    hundreds = any(len(cell) == 3 and cell.isdigit() for cell in cells)  # As in 950 and 1.050.
    return any("," in cell or (hundreds and "." in cell) for cell in cells)


def _decimal_shown(columns: list[pa.ChunkedArray]) -> str | None:
    """Return the decimal mark that more of the cells need, if any does."""
    texts = pa.chunked_array([chunk for cells in columns for chunk in cells.chunks], pa.string())
    point, comma = decimal_votes(texts.combine_chunks().drop_null())
    return "." if point > comma else "," if comma > point else None


def _converter(
    name: str,
    texts: pa.Array,
    n_stated: int,
    plain: bool,
    decimal: str | None,
    dates: str | None,
    is_numeric: bool,
) -> Converter | None:
    """Choose by a column's texts, beside which a workbook has `n_stated` numeric cells."""
    integers = pc.ascii_ltrim(texts, "-")
    integers = integers.filter(pc.ascii_is_decimal(integers)).to_pylist()
    if any(len(n) > 15 or (n[0] == "0" and n != "0") for n in integers):
        return None  # Codes such as 007, and integers too long for a float, stay as they are.
    numbers = AsNumbers(name, decimal, whole=len(integers) == len(texts))
    if plain:
        return numbers
    distinct, counts = _tally(texts)
    notation = find_notation(
        name, distinct, counts, is_numeric=is_numeric, decimal=decimal or ".", n_numbers=n_stated
    )
    column = notation.column if notation else Column(name, "category")
    if column.kind == "number" and not column.unit:
        return replace(numbers, currency=tuple(currencies(distinct)[:1]))
    if dates and matches(distinct, r".*\d.*").any():
        return _stated_dates(name, texts, dates)
    return AsDates(None) if column.style == "date" and date_order(distinct) == "" else None


def _stated_dates(name: str, texts: pa.Array, order: str) -> Converter | None:
    distinct, counts = _tally(texts)
    as_stated, otherwise = (
        ~np.isnan(parse_dates(distinct, one, dotted=one)) for one in (order, order[1::-1] + "y")
    )
    if are_versions(distinct) and not as_stated.all():
        return None
    if nearly_all(otherwise, counts) and not nearly_all(as_stated, counts):
        raise InputError(f"the dates in column {name!r} are not in the order {order}.")
    return AsDates(order) if 2 * counts[as_stated].sum() > len(texts) else None


def _tally(texts: pa.Array) -> tuple[pa.Array, np.ndarray]:
    tally = texts.value_counts()
    return tally.field("values"), tally.field("counts").to_numpy()


def _split_numbers(cells: pa.ChunkedArray) -> tuple[pa.ChunkedArray, pa.ChunkedArray | None]:
    """Part a workbook's mixed cells into text and numeric cells, which need no reading."""
    if not pa.types.is_union(cells.type):
        return arrow_text(cells), None
    values = [cell if type(cell) in (int, float) else None for cell in cells.to_pylist()]
    stated = pa.chunked_array([values], pa.float64())
    return pc.if_else(stated.is_null(), arrow_text(cells), None), stated


def _are_choices(cells: pa.ChunkedArray) -> bool:
    has_comma = pc.any(pc.match_substring(cells, ",")).as_py()
    return bool(has_comma) and are_choices(_present(cells).unique())


def _present(cells: pa.ChunkedArray) -> pa.Array:
    texts = trim(cells.combine_chunks().drop_null())
    return texts.filter(~holds_no_value(without_flags(texts)))


def _encode(texts: pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
    encoded = texts.combine_chunks().dictionary_encode()
    return encoded.indices, trim(encoded.dictionary)


def _timestamps(seconds: np.ndarray) -> pa.Array:
    ticks = np.round(np.nan_to_num(seconds) * 1e6).astype("M8[us]")
    return pa.array(ticks, mask=np.isnan(seconds))


def _or_texts(values: pa.Array, texts: pa.Array, bare: pa.Array | None = None) -> pa.Array:
    """Return the values or, if a text gave none and is not missing, all of them as text."""
    is_unparseable = mask(values.is_null()) & ~holds_no_value(texts if bare is None else bare)
    return (
        pc.if_else(is_unparseable, texts, values.cast(texts.type))
        if is_unparseable.any()
        else values
    )
