"""Cells of an object column as bytes: a letter for the type, then the value as text."""

import datetime as dt
import json
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd


def _pack_items(items: Any) -> str:
    return json.dumps([pack(item).decode(errors="surrogatepass") for item in items])


def _unpack_items(text: str) -> list[Any]:
    return [unpack(item.encode(errors="surrogatepass")) for item in json.loads(text)]


def _pack_array(array: np.ndarray) -> str:
    return _pack_items([array.dtype.str, list(array)])


def _unpack_array(text: str) -> np.ndarray:
    dtype, items = _unpack_items(text)
    return np.fromiter(items, object) if np.dtype(dtype).kind == "O" else np.array(items, dtype)


# A subclass comes before its base.
_TYPES: dict[str, tuple[Any, Callable[[Any], str], Callable[[str], Any]]] = {
    "s": (str, str.__str__, str),
    "n": (type(None), lambda _: "", lambda _: None),
    "f": (float | np.floating, lambda cell: repr(float(cell)), float),
    "b": (bool | np.bool_, str, lambda text: text == "True"),
    "W": (pd.Timedelta | np.timedelta64, lambda cell: str(pd.Timedelta(cell)), pd.Timedelta),
    "i": (int | np.integer, lambda cell: str(int(cell)), int),
    "N": (type(pd.NA), lambda _: "", lambda _: pd.NA),
    "T": (pd.Timestamp | type(pd.NaT) | np.datetime64, str, pd.Timestamp),
    "t": (dt.datetime, dt.datetime.isoformat, dt.datetime.fromisoformat),
    "d": (dt.date, dt.date.isoformat, dt.date.fromisoformat),
    "c": (dt.time, dt.time.isoformat, dt.time.fromisoformat),
    "w": (dt.timedelta, lambda cell: str(cell // cell.resolution), lambda text: _micro(int(text))),
    "m": (Decimal, str, Decimal),
    "u": (UUID, str, UUID),
    "y": (bytes, bytes.hex, bytes.fromhex),
    "l": (list, _pack_items, _unpack_items),
    "p": (tuple, _pack_items, lambda text: tuple(_unpack_items(text))),
    "e": (set, _pack_items, lambda text: set(_unpack_items(text))),
    "o": (dict, lambda cell: _pack_items(cell.items()), lambda text: dict(_unpack_items(text))),
    "a": (np.ndarray, _pack_array, _unpack_array),
}


def _micro(count: int) -> dt.timedelta:
    return dt.timedelta(microseconds=count)


def pack(cell: Any) -> bytes:
    """Return a cell as bytes, or raise `TypeError` if its type is not a plain one."""
    for letter, (kind, spell, _) in _TYPES.items():
        if isinstance(cell, kind):
            return (letter + spell(cell)).encode(errors="surrogatepass")
    raise TypeError(f"it holds a cell of type {type(cell).__name__}")


def unpack(packed: bytes) -> Any:
    text = packed.decode(errors="surrogatepass")
    return _TYPES[text[0]][2](text[1:])
