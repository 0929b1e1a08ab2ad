"""The rule for ids, in every index: whole numbers or text, where 7, 7.0 and "7" are one id."""

from collections.abc import Iterable
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from fpig.errors import InputError

Ids = int | str | Iterable[int | float | str]
IdKind = Literal["integer", "text"]
_EXACT_FLOATS = 2**53


def as_ids(given: Ids, kind: IdKind | None = None) -> np.ndarray:
    """Return a new array of int64 or of str objects, as an index of some `kind` holds them.

    A new index has no kind yet, and gets text ids if any is text or lies beyond 64 bits.
    """
    ids = _as_array(given)
    if not len(ids) or (ids.dtype.kind == "i" and kind != "text"):
        return ids.astype(object if kind == "text" else np.int64)
    if ids.dtype.kind in "Mmb":
        raise _unusable(str(ids.dtype))
    cells = ids.tolist()
    types = set(map(type, cells))
    if types != {str}:
        cells = [_as_text(cell, row) for row, cell in enumerate(cells, 1)]
    texts = np.fromiter(cells, object, len(cells))
    if kind == "text" or (kind is None and any(issubclass(one, str) for one in types)):
        return texts
    integers = as_integers(texts)
    if integers is not None or kind is None:
        return texts if integers is None else integers
    text = next(text for text in texts if as_integers([text]) is None)
    raise InputError(f"This index's ids are 64-bit integers, and {text[:60]!r} is not one.")


def as_integers(texts: Iterable[str]) -> np.ndarray | None:
    """Return texts as int64 if each is spelled as an integer prints: 7, but not 007 or 7.0."""
    try:
        spelled = pa.array(texts, pa.large_string())
        integers = spelled.cast(pa.int64())
    except (pa.ArrowInvalid, UnicodeEncodeError):
        return None
    same = not spelled.null_count and integers.cast(spelled.type).equals(spelled)
    return np.array(integers) if same else None


def id_kind(ids: np.ndarray) -> IdKind:
    return "text" if ids.dtype == object else "integer"


def next_ids(kind: IdKind | None, first: int, count: int) -> np.ndarray:
    """Return ids for items that come without any, counting on from the highest ever held."""
    if kind == "text":
        raise InputError("This index's ids are text, so new items need ids too.")
    if first + count >= 2**63:
        raise InputError("No whole number is left above the highest id, so new items need ids.")
    return np.arange(first, first + count)


def check_distinct(ids: np.ndarray) -> None:
    if ids.dtype == object and len(set(ids)) == len(ids):  # Sorting text is slow.
        return
    ordered = np.sort(ids)
    if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
        raise repeated_ids(repeated)


def repeated_ids(ids: np.ndarray) -> InputError:
    return InputError(f"Each item needs its own id, but several have {_named(np.unique(ids))}.")


def taken_ids(ids: np.ndarray, way_out: str) -> InputError:
    return InputError(f"The index already has {_named(ids)}. {way_out}")


def unknown_ids(ids: np.ndarray) -> InputError:
    return InputError(f"The index has no {_named(ids)}.")


def _named(ids: np.ndarray) -> str:
    """Return words such as "id 7" or "ids 'a', 'b', 'c' and 5 more"."""
    count, shown = len(ids), ", ".join(repr(one)[:60] for one in ids[:3].tolist())
    return f"id{'s' * (count > 1)} {shown}" + (f" and {count - 3:,} more" if count > 3 else "")


def _as_array(given: Any) -> np.ndarray:
    if isinstance(given, str | bytes) or not isinstance(given, Iterable):
        given = [given]
    if not hasattr(given, "__array__"):
        return np.fromiter(given, object)
    ids = np.asarray(given)
    if ids.ndim > 1:
        raise InputError(f"Expected one id an item, but got an array of shape {ids.shape}.")
    return ids.reshape(-1)


def _as_text(cell: Any, row: int) -> str:
    if isinstance(cell, str):
        return str.__str__(cell)
    is_float = isinstance(cell, float | np.floating)
    if isinstance(cell, int | np.integer) and not isinstance(cell, bool):
        return str(int(cell))
    if is_float and abs(cell) <= _EXACT_FLOATS and float(cell).is_integer():
        return str(int(cell))
    if str(cell) in ("None", "nan", "<NA>"):
        raise InputError(f"Row {row} of those given has no id.")
    raise _unusable("tuples" if isinstance(cell, tuple) else f"values such as {cell!r}")


def _unusable(what: str) -> InputError:
    return InputError(
        f"Ids must be integers or text, not {what}. Give other ids, or number a table's rows "
        "with reset_index()."
    )
