"""Conditions that rows must meet before a search ranks them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fpig.errors import InputError
from fpig.index.nearest import Scope
from fpig.index.values import read_cells
from fpig.index.view import Contents, Part
from fpig.store.file import Transaction
from fpig.table.cells import as_level
from fpig.table.numbers import is_beyond_floats
from fpig.table.schema import Column, Schema, find_column


def read_value(column: Column, value: Any) -> Any:
    """Return one value as the column's cells are read, or raise `InputError` if it cannot be."""
    series = pd.Series([value], name=column.name)
    if column.kind == "category":
        return read_cells(column, series)[0]
    values, unparseable = column.coerce(series)
    if len(unparseable):
        raise InputError(
            f"Column {column.name!r} holds {column.style or column.kind}s, and {value!r} cannot "
            "be read as one."
        )
    return values.item()


def needs_digits(column: Column, value: Any) -> bool:
    """Say whether a value is a whole number that its float would not tell from others."""
    return column.kind == "number" and is_beyond_floats(as_level(value))


@dataclass(frozen=True)
class _Condition:
    column: Column
    at: int | None  # Its place among the used columns, or None to read the stored cells afresh.
    wanted: list[Any]
    is_range: bool

    def meet(self, tx: Transaction, contents: Contents) -> np.ndarray:
        values = contents.left_out(tx, self.column) if self.at is None else contents.values
        at = self.at or 0
        cells, wanted = np.ascontiguousarray(values.cells[:, at]), self.wanted
        if self.is_range:
            return (cells >= wanted[0]) & (cells <= wanted[1])
        if at in values.levels:
            wanted = [np.nan if one is None else values.levels[at].get(one, -1) for one in wanted]
        return np.isin(cells, wanted) | (np.isnan(cells) & np.isnan(wanted).any())


class Filter:
    """All of `where` and `cluster`, as `PairIndex.search` describes them."""

    def __init__(self, schema: Schema, where: Mapping[Any, Any] | None, cluster: Any) -> None:
        if not isinstance(where, Mapping | None):
            raise InputError("`where` maps columns to conditions, as in {'price': (10, 20)}.")
        self._conditions = [
            one for item in (where or {}).items() for one in _conditions(schema, *item)
        ]
        self._clusters = None if cluster is None else np.array(_listed(cluster))
        if self._clusters is not None and self._clusters.dtype.kind not in "iuf":
            raise InputError(f"`cluster` must be a number or a list of them, not {cluster!r}.")

    def narrow(self, tx: Transaction, part: Part) -> Scope:
        return part.narrowed(self.allowed(tx, part.contents))

    def allowed(self, tx: Transaction, contents: Contents) -> np.ndarray:
        allowed = np.ones(len(contents.ids), bool)
        if self._clusters is not None:
            allowed &= np.isin(contents.clusters, self._clusters)
        for condition in self._conditions:
            allowed &= condition.meet(tx, contents)
        return allowed


def _listed(wanted: Any) -> list[Any]:
    return list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]


def _conditions(schema: Schema, label: Any, wanted: Any) -> list[_Condition]:
    names = [column.name for column in schema.columns]
    column = schema.columns[names.index(find_column(names, label))]
    at = None if column.kind == "ignored" else schema.used.index(column)
    if at is None:
        column = _reading_of_left_out(column, wanted)
    if not isinstance(wanted, tuple):
        return [_any_of(column, at, _listed(wanted))]
    if column.kind == "category" or len(wanted) != 2:
        raise InputError(
            f"A range is (low, high), for numbers or times. To allow several values of "
            f"{column.name!r}, pass a list."
        )
    low, high = wanted
    return [_from(column, at, low, 1), _from(column, at, high, -1)]


def _any_of(column: Column, at: int | None, values: list[Any]) -> _Condition:
    with_codes = replace(column, missing_values=())
    wanted = [read_value(with_codes, value) for value in values]
    if any(needs_digits(column, value) for value in values):
        column = Column(column.name, "category")
        return _Condition(column, None, [read_value(column, value) for value in values], False)
    if set(wanted) & set(column.missing_values):  # A code means itself, not every gap.
        return _Condition(with_codes, None, wanted, False)
    return _Condition(column, at, wanted, False)


def _from(column: Column, at: int | None, end: Any, direction: int) -> _Condition:
    """Return the condition of lying at or above an end or, in the other direction, below it."""
    if end is None:
        limit = -direction * np.inf
    elif needs_digits(column, end):
        codes = tuple(code - int(as_level(end)) for code in column.missing_values)
        column, at, limit = (
            replace(column, origin=int(as_level(end)), missing_values=codes),
            None,
            0,
        )
    else:
        limit = read_value(replace(column, missing_values=()), end)
    return _Condition(column, at, [limit, direction * np.inf][::direction], True)


def _reading_of_left_out(column: Column, wanted: Any) -> Column:
    """Such a column has no type of its own, so the condition tells how to read it."""
    if not isinstance(wanted, tuple):
        return replace(column, kind="category")
    try:
        for end in wanted:
            read_value(replace(column, kind="number"), end)
    except InputError:
        return replace(column, kind="time", style="date")
    return replace(column, kind="number")
