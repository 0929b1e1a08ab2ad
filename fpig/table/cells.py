"""Cells of any type as text, and the spellings of a missing value."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fpig.errors import InputError

# Missing in any column. Case counts, since "Na" is sodium and "Nan" a name.
MISSING = frozenset(
    ["", "NA", "N/A", "n/a", "N.A.", "n.a.", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"]
) | frozenset(
    ["?", ".", "-", "--", "–", "—", "#N/A", "#NULL!", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!"]
)
# Missing, in any case, among numbers or dates only: as a category, "None" is an answer.
_NO_VALUE = {word.lower() for word in MISSING} | {"none", "nil", "missing", "unknown", "-nan"}
_NO_VALUE |= {":", "..", "...", "…"}  # As statistical offices print it.
_NO_VALUE_ARRAY = pa.array(sorted(_NO_VALUE))
_BLANKS = " \t\r\n\0\u00a0\u200b\u202f\u3000\ufeff"
_WHOLE_FLOAT = re.compile(r"(-?[0-9]+)\.0+")
_TRUTHS = {"true": "True", "false": "False"}
_NULL_CODE = pa.scalar(-1, pa.int32())
CONTAINERS = (Mapping, list, set, np.ndarray)


class CellError(InputError, TypeError):
    """A cell that holds several values."""


def cell_text(value: Any) -> str:
    """Return one cell as text, with 1 and 1.0 spelled alike."""
    if isinstance(value, str):
        return value
    if (
        isinstance(value, float | np.floating)
        and value.is_integer()
        and abs(float(value)) < 2.0**63
    ):
        return str(int(value))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return str(value)


def distinct_texts(series: pd.Series) -> tuple[np.ndarray, pa.Array]:
    """Return each cell's code (-1 for a null) and the trimmed text of each code."""
    codes, values = _encode(series)
    if not isinstance(values, pa.Array):
        values = pa.array([_encodable(cell_text(value)) for value in values], pa.large_string())
    return codes, trim(values)


def distinct_levels(series: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Return each cell's code (-1 for a null) and the category level of each code.

    Levels are mostly few, and for a few Python is many times quicker than calls to Arrow.
    """
    codes, values = _encode(series)
    return codes, list(
        map(as_level, values.to_pylist() if isinstance(values, pa.Array) else values)
    )


def as_level(value: Any) -> str:
    """Return a cell as the level of a category."""
    text = cell_text(value).strip(_BLANKS)
    if not text.isascii():
        return unicodedata.normalize("NFC", _encodable(text))
    if whole := _WHOLE_FLOAT.fullmatch(text):
        return whole[1]
    return _TRUTHS.get(text.lower(), text)


def _encodable(text: str) -> str:
    """Spell out lone surrogates, which os.listdir and json.loads can give."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _encode(series: pd.Series) -> tuple[np.ndarray, Any]:
    dtype = series.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return series.array.codes, dtype.categories
    if is_arrow_text(dtype):
        encoded = series.array.__arrow_array__().dictionary_encode().combine_chunks()
        indices = encoded.indices
        if encoded.null_count:
            indices = pc.coalesce(indices, _NULL_CODE)
        return indices.to_numpy(), encoded.dictionary
    try:
        return _factorize(series)
    except (TypeError, NotImplementedError) as error:
        raise CellError(
            f"Column {series.name!r} holds a list or a dict, but each cell of the argument "
            "must be a string, a date or a number. Correct the cell, or ignore the column."
        ) from error


def _factorize(series: pd.Series) -> tuple[np.ndarray, Any]:
    if series.dtype != object and not isinstance(series.dtype, pd.StringDtype):
        return pd.factorize(
            series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array
        )
    cells = np.asarray(series.array)
    probe = cells[:: max(1, len(cells) // 1000)]
    if len(cells) < 5000 or 2 * len(set(map(id, probe))) > len(probe):
        return pd.factorize(cells)
    # Repeated text is mostly one object many times, and addresses hash much faster than text.
    objects, addresses = pd.factorize(np.frombuffer(cells.tobytes(), np.intp), size_hint=1024)
    rows = np.empty(len(addresses), np.intp)
    rows[objects] = np.arange(len(cells))
    codes, values = pd.factorize(cells[rows])
    return codes.take(objects), values


def is_arrow_text(dtype: Any) -> bool:
    """Say whether a pandas dtype keeps its text in Arrow buffers."""
    if isinstance(dtype, pd.ArrowDtype):
        return dtype.pyarrow_dtype in (pa.string(), pa.large_string())
    return isinstance(dtype, pd.StringDtype) and dtype.storage != "python"


def is_text(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.large_string())


def arrow_text(cells: pa.ChunkedArray, decimal: str = ".") -> pa.ChunkedArray:
    """Return Arrow cells of any type as text. `decimal` applies to numbers among mixed cells."""
    if is_text(cells.type):
        return cells if cells.type == pa.string() else cells.cast(pa.string())
    if pa.types.is_timestamp(cells.type) or pa.types.is_time(cells.type):
        return pc.replace_substring_regex(cells.cast(pa.string()), r"\.0+($|[-+Z])", r"\1")
    if not pa.types.is_duration(cells.type):  # Arrow would write a bare count of ticks.
        with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
            return cells.cast(pa.string())
    texts = [
        cell
        if cell is None
        else cell_text(cell).replace(".", decimal if type(cell) is float else ".")
        for cell in cells.to_pylist()
    ]
    return pa.chunked_array([texts], pa.string())


def trim(texts: pa.Array) -> pa.Array:
    """Drop what no reader sees: outer spaces and NULs, and the way that accents are stored."""
    if not pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        texts = pc.utf8_normalize(texts, "NFC")
    return pc.utf8_trim(texts, _BLANKS)


def mask(flags: pa.Array) -> np.ndarray:
    """Return Arrow booleans as a NumPy mask, in which a null is false."""
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def matches(texts: pa.Array, pattern: str) -> np.ndarray:
    """Mark the texts that a regular expression matches from end to end."""
    return mask(pc.match_substring_regex(texts, f"^(?:{pattern})$"))


def means_no_value(text: str) -> bool:
    return text.lower() in _NO_VALUE


def holds_no_value(texts: pa.Array) -> np.ndarray:
    """Mark the trimmed texts that stand for a missing number or date."""
    return mask(pc.or_(pc.is_in(pc.utf8_lower(texts), _NO_VALUE_ARRAY), texts.is_null()))


def loose_level(level: str) -> str:
    """Return a level without its case, width and closing period."""
    return unicodedata.normalize("NFKC", level).casefold().removesuffix(".")
