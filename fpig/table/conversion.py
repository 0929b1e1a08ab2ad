"""Turning a file's text into numbers and dates, in the way that its first rows call for.

Once the plan is made, each cell is converted on its own, so chunking cannot change a value.
Text that is no number stays text, for the schema to judge.
"""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fpig.errors import InputError
from fpig.table.cells import MISSING, arrow_text, holds_no_value, is_text, matches, trim
from fpig.table.formats.source import ReadOptions
from fpig.table.numbers import cast_plain, decimal_votes, parse_numbers
from fpig.table.times import date_order, parse_dates

_EXACT_INTEGERS = 2.0**53
_VOTING_CELLS = 20_000


@dataclass(frozen=True)
class AsNumbers:
    name: str
    decimal: str | None  # None: the file has not shown it, so a cell such as 1.234 is refused.
    whole: bool = False

    def __call__(self, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        texts = arrow_text(cells, self.decimal or ".")
        numbers = self._cast(texts)
        if numbers is None:
            codes, distinct = _encode(texts)
            numbers = _or_strays(pa.array(self.parse(distinct), from_pandas=True), distinct)
            numbers = pa.chunked_array([numbers.take(codes)])
        if not self.whole or is_text(numbers.type):
            return numbers
        if (pc.max(pc.abs(numbers)).as_py() or 0) >= _EXACT_INTEGERS:
            return texts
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


@dataclass(frozen=True)
class AsDates:
    order: str | None  # None: dates that depend on it stay text, and a model remembers theirs.

    def __call__(self, cells: pa.ChunkedArray) -> pa.ChunkedArray:
        codes, texts = _encode(arrow_text(cells))
        seconds = parse_dates(texts, self.order or "dmy")
        if self.order is None:
            seconds = np.where(seconds == parse_dates(texts, "mdy"), seconds, np.nan)
        absent = np.isnan(seconds)
        ticks = np.round(np.nan_to_num(seconds) * 1e6).astype("M8[us]")
        return pa.chunked_array([_or_strays(pa.array(ticks, mask=absent), texts).take(codes)])


Converter = AsNumbers | AsDates


def plan_conversions(
    head: pa.Table, options: ReadOptions, delimiter: str, text: Collection[str]
) -> dict[str, Converter]:
    """Return a converter for each text column of `head` that holds numbers or dates."""
    columns = {
        name: column
        for name, column in zip(head.column_names, head.columns, strict=True)
        if name not in text and (is_text(column.type) or pa.types.is_union(column.type))
    }
    if not columns:
        return {}
    rows = max(10, _VOTING_CELLS // len(columns))
    usual = options.decimal or _decimal_shown([cells[:rows] for cells in columns.values()])
    plan: dict[str, Converter] = {}
    for name, cells in columns.items():
        decimal, plain = usual, cast_plain(arrow_text(cells), usual or ".") is not None
        if not options.decimal and not plain:
            decimal = _decimal_shown([cells]) or usual
        texts = arrow_text(cells, decimal or ".").combine_chunks().drop_null()
        if decimal is None and not _is_mark_open(texts, delimiter):
            decimal = "."
        if converter := _converter(name, texts, plain, decimal, options.dates):
            plan[name] = converter
    return plan


def _is_mark_open(texts: pa.Array, delimiter: str) -> bool:
    """Say whether, in a file that shows no decimal mark, a point cannot be taken for granted."""
    if delimiter in (",", ";"):
        return delimiter == ";"
    cells = texts.to_pylist()
    hundreds = any(len(cell) == 3 and cell.isdigit() for cell in cells)  # As in 950 and 1.050.
    return any("," in cell or (hundreds and "." in cell) for cell in cells)


def _decimal_shown(columns: list[pa.ChunkedArray]) -> str | None:
    """Return the decimal mark that more of the text cells need, if any does."""
    texts = [cell for cells in columns for cell in cells.to_pylist() if type(cell) is str]
    point, comma = decimal_votes(pa.array(texts, pa.string()))
    return "." if point > comma else "," if comma > point else None


def _converter(
    name: str, texts: pa.Array, plain: bool, decimal: str | None, dates: str | None
) -> Converter | None:
    if not plain:
        texts = trim(texts)
        texts = texts.filter(~holds_no_value(texts))
    integers = pc.ascii_ltrim(texts, "-")
    integers = integers.filter(pc.ascii_is_decimal(integers)).to_pylist()
    if not len(texts) or any(len(n) > 15 or (n[0] == "0" and n != "0") for n in integers):
        return None  # Codes such as 007, and integers too long for a float, stay as they are.
    if plain or _is_mostly(parse_numbers(texts, decimal or ".")):
        return AsNumbers(name, decimal, whole=len(integers) == len(texts))
    if not _is_mostly(np.where(matches(texts, r".*\d.*"), 0, np.nan)):
        return None
    if _is_mostly(parse_dates(texts, dates or "dmy")):
        return AsDates(dates) if dates or date_order(texts) == "" else None
    if dates and _is_mostly(parse_dates(texts, dates[1::-1] + "y")):
        raise InputError(f"the dates in column {name!r} are not in the order {dates}.")
    return None


def _is_mostly(values: np.ndarray) -> bool:
    strays = np.isnan(values).sum()
    return bool(strays <= 0.05 * len(values) or (strays == 1 and len(values) > 3))


def _encode(texts: pa.ChunkedArray) -> tuple[pa.Array, pa.Array]:
    encoded = texts.combine_chunks().dictionary_encode()
    return encoded.indices, trim(encoded.dictionary)


def _or_strays(values: pa.Array, texts: pa.Array) -> pa.Array:
    """Return the values or, if a text gave none and is not missing, all of them as text."""
    stray = values.is_null().to_numpy(zero_copy_only=False) & ~holds_no_value(texts)
    return pc.if_else(stray, texts, values.cast(texts.type)) if stray.any() else values
