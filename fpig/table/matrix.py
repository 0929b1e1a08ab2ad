"""A table's numbers and times as one matrix of floats."""

import numpy as np
import pandas as pd

from fpig.errors import InputError
from fpig.table.column import Column
from fpig.table.frames import row_place

_NARROW = {np.dtype(code) for code in ("?", "i1", "u1", "i2", "u2", "f2", "f4")}


def number_matrix(columns: list[Column], frame: pd.DataFrame) -> np.ndarray:
    """Return numeric columns as (n_rows, n_columns) floats, NaN where missing."""
    values, sources = number_source(columns, frame)
    if not np.array_equal(sources, np.arange(values.shape[1])):
        values = values[:, sources]
    if np.isinf(values).any():
        raise infinity_error(columns[np.isinf(values).any(axis=0).argmax()], frame)
    return values


def complete_numbers(columns: tuple[Column, ...], frame: pd.DataFrame, method: str) -> np.ndarray:
    """Return (n_rows, n_columns) values, or name a column that `method` cannot use."""
    way_out = "Ignore the column, or use the default method."
    for column in columns:
        if column.kind == "category":
            raise InputError(
                f"{method} needs numbers, but column {column.name!r} holds categories. {way_out}"
            )
    values = number_matrix(list(columns), frame)
    if np.isnan(values).any():
        column = columns[np.isnan(values).any(axis=0).argmax()]
        gaps = column.note if column.missing_values else "NaN"
        raise InputError(
            f"{method} needs complete columns, but {column.name!r} has missing values ({gaps}). "
            f"{way_out}"
        )
    return values


def number_source(columns: list[Column], frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return floats, and each column's place in them: a view of a frame that is one array."""
    dtypes = set(frame.dtypes.tolist())
    plain = all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in dtypes)
    if plain and all(column.is_plain_number for column in columns):
        values = frame.to_numpy(np.float32 if dtypes <= _NARROW else np.float64)
        place = {name: at for at, name in enumerate(frame.columns.tolist())}
        return values, np.array([place[column.name] for column in columns])
    values = np.empty((len(frame), len(columns)), order="F")
    for at, column in enumerate(columns):
        values[:, at] = column.numbers(frame[column.name])
    return values, np.arange(len(columns))


def infinity_error(column: Column, frame: pd.DataFrame) -> InputError:
    place = row_place(frame.index, int(np.isinf(column.numbers(frame[column.name])).argmax()))
    return InputError(
        f"Column {column.name!r} holds infinity (inf) {place}. "
        "Replace it with a number, or leave the cell empty."
    )
