"""Rows as the numbers that distances and look-ups compare."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fpig.table.schema import Column, Schema
from fpig.table.times import numpy_seconds

# Up to this many queries, a Series for each column costs more than the search.
_FEW_ROWS = 16
_REMEMBERED_CELLS = 100_000
_PLAIN_NUMBERS = {int, float, np.int64, np.float64}


@dataclass(frozen=True)
class Values:
    """One float for each cell of the used columns.

    Attributes
    ----------
    cells : ndarray of shape (rows, columns)
        A number, a time in seconds or a category's code; NaN where missing.
    levels : dict
        For the position of each categorical column, the code of each level, in code order.
    """

    cells: np.ndarray
    levels: dict[int, dict[str, int]]

    @classmethod
    def of(cls, schema: Schema, frame: pd.DataFrame) -> "Values":
        columns = np.empty((len(schema.used), len(frame)))
        levels = {}
        for at, column in enumerate(schema.used):
            if column.kind == "category":
                codes, names = column.categories(frame[column.name])
                levels[at] = {name: code for code, name in enumerate(names)}
                columns[at] = np.where(codes < 0, np.nan, codes)
            else:
                columns[at] = column.numbers(frame[column.name])
        return cls(columns.T, levels)

    def coded_as(self, other: "Values") -> np.ndarray:
        """Return the cells in another table's codes. A level that it lacks becomes missing."""
        cells = np.array(self.cells, order="C")
        for at, names in self.levels.items():
            codes = [other.levels[at].get(name, np.nan) for name in names]
            if len(cells) == 1:
                cells[0, at] = codes[0] if codes else np.nan
            else:
                cells[:, at] = self.per_level(at, codes, np.nan)
        return cells

    def per_level(self, at: int, table: list[Any], missing: float) -> np.ndarray:
        """Return for each row the entry of `table` for its level in column `at`."""
        return np.array([*table, missing])[np.fmax(self.cells[:, at], -1).astype(np.intp)]


class QueryReader:
    """Reads queries as `Values.of` does, but a few of them cell by cell, remembering each."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._all_numbers = all(column.kind == "number" for column in schema.used)
        self._known: dict[tuple[int, type, Any], str | float | None] = {}

    def read(self, frame: pd.DataFrame, indexed: Values | None) -> Values:
        """Return the values of an aligned frame. The levels of `indexed` need no reading."""
        if len(frame) > _FEW_ROWS:
            return Values.of(self._schema, frame)
        place = {name: at for at, name in enumerate(frame.columns.tolist())}
        given = self._cells(frame)
        columns, levels = [], {}
        for at, column in enumerate(self._schema.used):
            cells = given[place[column.name]]
            if column.kind == "category":
                plain = indexed.levels[at] if indexed else {}
                if not all(type(cell) is str and cell in plain for cell in cells):
                    cells = self._recall(at, cells, frame)
                codes: dict[str, int] = {}
                cells = [np.nan if c is None else codes.setdefault(c, len(codes)) for c in cells]
                levels[at] = codes
            elif column.missing_values or column.origin:
                cells = self._recall(at, cells, frame)
            elif column.style.startswith("date") and {*map(type, cells)} == {pd.Timestamp}:
                cells = numpy_seconds(np.array([cell.to_datetime64() for cell in cells])).tolist()
            elif column.kind == "time" or not {*map(type, cells)} <= _PLAIN_NUMBERS:
                cells = self._recall(at, cells, frame)
            columns.append(cells)
        return Values(np.array(columns, np.float64).T, levels)

    def _cells(self, frame: pd.DataFrame) -> list[list[Any]]:
        if len(frame) == 1 and not self._all_numbers:
            # Twice as fast for mixed dtypes, but it would turn integer codes into floats.
            row = frame.iloc[0]
            if row.dtype.kind == "O":
                return [[cell] for cell in row.tolist()]
        return frame.to_numpy(dtype=object).T.tolist()

    def _recall(self, at: int, cells: list[Any], frame: pd.DataFrame) -> list[Any]:
        column = self._schema.used[at]
        keys = [(at, type(cell), None if _is_nan(cell) else cell) for cell in cells]
        try:
            return [self._known[key] for key in keys]
        except (KeyError, TypeError):
            read = read_cells(column, frame[column.name])
        if len(self._known) > _REMEMBERED_CELLS:
            self._known.clear()
        # An unparseable word is not remembered, so that it is reported each time.
        self._known.update(
            (key, value)
            for key, value in zip(keys, read, strict=True)
            if not (_is_nan(value) and isinstance(key[2], str))
        )
        return read


def _is_nan(cell: Any) -> bool:
    return isinstance(cell, float) and cell != cell


def read_cells(column: Column, series: pd.Series) -> list[Any]:
    """Return a few cells as floats or, for a category, as levels with None for missing."""
    if column.kind != "category":
        return column.numbers(series).tolist()
    codes, names = column.categories(series)
    return [names[code] if code >= 0 else None for code in codes]
