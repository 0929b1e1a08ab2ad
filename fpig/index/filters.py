"""Conditions that rows must meet before a search ranks them."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fpig.errors import FpigWarning, InputError
from fpig.index.nearest import Scope
from fpig.index.values import read_cells
from fpig.index.view import Contents, Part
from fpig.store.file import Transaction
from fpig.table.schema import Column, Schema, find_column


def read_value(column: Column, value: Any) -> Any:
    """Return one value as the column's cells are read, or raise `InputError` if it cannot be."""
    try:
        with warnings.catch_warnings(action="error", category=FpigWarning):
            return read_cells(column, pd.Series([value], name=column.name))[0]
    except (InputError, FpigWarning) as error:
        raise InputError(
            f"Column {column.name!r} holds {column.style or column.kind}s, and {value!r} cannot "
            "be read as one."
        ) from error


@dataclass(frozen=True)
class _Condition:
    column: Column
    at: int | None  # Its place among the used columns.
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
        self._conditions = [_condition(schema, *item) for item in (where or {}).items()]
        self._clusters = None if cluster is None else np.array(_listed(cluster))
        if self._clusters is not None and self._clusters.dtype.kind not in "iuf":
            raise InputError(f"`cluster` must be a number or a list of them, not {cluster!r}.")

    def narrow(self, tx: Transaction, part: Part) -> Scope:
        contents = part.contents
        allowed = np.ones(len(contents.ids), bool)
        if self._clusters is not None:
            allowed &= np.isin(contents.clusters, self._clusters)
        for condition in self._conditions:
            allowed &= condition.meet(tx, contents)
        return part.narrowed(allowed)


def _listed(wanted: Any) -> list[Any]:
    return list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]


def _condition(schema: Schema, label: Any, wanted: Any) -> _Condition:
    names = [column.name for column in schema.columns]
    column = schema.columns[names.index(find_column(names, label))]
    is_range = isinstance(wanted, tuple)
    at = None if column.kind == "ignored" else schema.used.index(column)
    if at is None:
        column = _reading_of_left_out(column, wanted)
    if not is_range:
        return _Condition(column, at, [read_value(column, one) for one in _listed(wanted)], False)
    if column.kind == "category" or len(wanted) != 2:
        raise InputError(
            f"A range is (low, high), for numbers or times. To allow several values of "
            f"{column.name!r}, pass a list."
        )
    ends = zip(wanted, (-np.inf, np.inf), strict=True)
    limits = [open_ if end is None else read_value(column, end) for end, open_ in ends]
    return _Condition(column, at, limits, True)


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
