"""Numbers as people write them: 1,234.5, 1.234,5, $12, 7%, (3) and −3."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fpig.table.cells import mask, matches, trim

_SPACES = " \u00a0\u202f\u2009"
_SYMBOL = r"R\$|US\$|\p{Sc}"
_CURRENCY = rf"[{_SPACES}]?(?:{_SYMBOL})[{_SPACES}]?"
# A footnote's mark, or the letters by which SDMX calls a value provisional, estimated and so on.
_FLAG = (
    rf"[{_SPACES}]+(?:[bcdefnprsuz]{{1,3}}|[EPR])|[{_SPACES}]?(?:[*†‡]+|\([a-z]\)|\[\w{{1,2}}\])"
)
_LONGEST_UNIT = 12
EXACT_INTEGERS = 2**53
"""Floats hold every whole number up to this, and only some beyond it."""


def parse_numbers(texts: pa.Array, decimal: str = ".") -> np.ndarray:
    """Return the number that each text spells, or NaN. `decimal` is "." or ","."""
    plain = cast_plain(texts, decimal)
    if plain is not None:
        return plain.to_numpy(zero_copy_only=False)
    texts = trim(texts)
    simple = matches(texts, rf"-?\d+(?:[{decimal}]\d+)?")
    values = np.full(len(texts), np.nan)
    values[simple] = cast_plain(texts.filter(simple), decimal)
    values[~simple] = _parse_dressed(texts.filter(~simple), decimal)
    return values


def cast_plain(texts: pa.Array, decimal: str) -> pa.Array | None:
    """Return the texts as floats if all are bare numbers or null, otherwise None."""
    if decimal == ",":
        if pc.any(pc.match_substring(texts, ".")).as_py():
            return None
        texts = pc.replace_substring(texts, ",", ".")
    try:
        # A failing cast is slow, as it words an error for every bad cell.
        if len(texts) > 5000:
            texts[:100].cast(pa.float64())
        return texts.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def decimal_votes(texts: pa.Array) -> tuple[int, int]:
    """Count the texts that are numbers only with a decimal point, and only with a comma."""
    marked = texts.filter(mask(pc.match_substring_regex(texts, "[.,]")))
    point, comma = (matches(_undress(marked), _pattern(mark)) for mark in ".,")
    return int((point & ~comma).sum()), int((comma & ~point).sum())


def common_unit(texts: pa.Array) -> str:
    """Return what follows the number in most texts, as "kg" does in "12 kg", or ""."""
    found = pc.extract_regex(texts, rf"^[-\d.,]+[{_SPACES}]?(?P<unit>[\pL°][\pL/²³]*)$")
    units = pc.value_counts(found.drop_null().field("unit")).to_pylist()
    usual = next((unit["values"] for unit in units if 2 * unit["counts"] > len(texts)), "")
    return usual if len(usual) <= _LONGEST_UNIT else ""


def without_unit(texts: pa.Array, unit: str) -> pa.Array:
    return (
        pc.replace_substring_regex(texts, f"[{_SPACES}]?{re.escape(unit)}$", "") if unit else texts
    )


def without_flags(texts: pa.Array) -> pa.Array:
    """Return "34.8 p" as "34.8", and ": c", a flagged gap, as ":"."""
    return pc.replace_substring_regex(texts, rf"^(.*[\d%:])(?:{_FLAG})$", r"\1")


def are_flags(texts: pa.Array) -> bool:
    """Say whether any letters after the numbers are flags. Unlike units, many cells lack them."""
    return bool(10 * matches(texts, r".*[\d%]").sum() >= len(texts))


def currency_symbols(texts: pa.Array) -> pa.Array:
    """Return each text's currency sign, or null."""
    found = pc.struct_field(pc.extract_regex(texts, f"(?P<symbol>{_SYMBOL})"), "symbol")
    return pc.utf8_normalize(pc.replace_substring(found, "US$", "$"), "NFKC")


def currencies(texts: pa.Array) -> list[str]:
    """Return the currency signs that occur, sorted."""
    return sorted(currency_symbols(texts).drop_null().unique().to_pylist())


def is_beyond_floats(text: str) -> bool:
    """Say whether a text is a whole number so large that its neighbours may be the same float."""
    return bool(re.fullmatch(r"-?\d{16,300}", text)) and abs(int(text)) >= EXACT_INTEGERS


def integer_offsets(integers: np.ndarray, origin: int) -> np.ndarray:
    """Return `integers - origin` as floats, which are exact wherever they are small enough."""
    integers = integers.astype(np.uint64 if integers.dtype.kind == "u" else np.int64)
    high, low = (integers >> 32).astype(np.float64), (integers & 0xFFFFFFFF).astype(np.float64)
    return (high - float(origin >> 32)) * 2.0**32 + (low - (origin & 0xFFFFFFFF))


def format_number(value: float) -> str:
    """Return a number to six digits, or to the hundredth if it has more whole digits."""
    if 1e4 <= abs(value) < 1e15:
        return f"{value:.2f}".rstrip("0").rstrip(".")
    return f"{value + 0.0:.6g}"


def _pattern(decimal: str) -> str:
    group = rf"[{',' if decimal == '.' else '.'}'’{_SPACES}]"
    whole = rf"\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
    if decimal == ".":
        whole += r"|[1-9]\d?(?:,\d\d)+,\d{3}"  # Lakh and crore.
    digits = rf"(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
    return rf"[-+]?(?:{digits}|(?i:inf|infinity))"


def _undress(texts: pa.Array) -> pa.Array:
    """Drop currency and percent signs, and write every kind of minus in front."""
    full_width = pc.match_substring_regex(texts, "[０-９]")
    if pc.any(full_width).as_py():  # Only there, as this would also turn 10² into 102.
        texts = pc.if_else(full_width, pc.utf8_normalize(texts, "NFKC"), texts)
    for pattern, replacement in (
        (rf"{_CURRENCY}|[{_SPACES}]?%$|^'", ""),
        ("^[−–]", "-"),
        (r"^\((.+)\)$|^(.*\d)-$", r"-\1\2"),
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts


def _parse_dressed(texts: pa.Array, decimal: str) -> np.ndarray:
    bare = _undress(texts)
    valid = matches(bare, _pattern(decimal))
    digits = pc.replace_substring_regex(bare.filter(valid), rf"[^-+\w{decimal}]", "")
    # Moving the exponent, unlike dividing, makes 5.1% the very float that 0.051 is.
    percent = pc.match_substring_regex(texts.filter(valid), "^[^eEfF]*%$")
    digits = pc.if_else(percent, pc.replace_substring_regex(digits, "^(.+)$", r"\1e-2"), digits)
    values = np.full(len(texts), np.nan)
    values[valid] = cast_plain(digits, decimal)
    return values
