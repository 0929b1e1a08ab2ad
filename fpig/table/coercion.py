"""Type coercion: numbers and times held as text, made to read the same in any batch of rows.

A column judges unparseable cells and the order of dates by the whole batch. An index reads its rows
again later, a few at a time or mixed with others, and must get the same values.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fpig.errors import InputError
from fpig.table.cells import distinct_texts
from fpig.table.schema import Column, Schema
from fpig.table.times import date_order


def with_ordered_dates(schema: Schema, frame: pd.DataFrame) -> pd.DataFrame:
    """Turn dates such as 13/01/2024 into timestamps where only these rows show their order."""
    frame = frame.copy(deep=False)
    for column in _held_as_text(schema, frame):
        cells = frame[column.name]
        if _order_is_open(column, distinct_texts(cells)[1]):
            moments = pd.Series(pd.to_datetime(column.numbers(cells), unit="s"), cells.index)
            unparseable = moments.isna() & cells.notna()
            frame[column.name] = (
                moments.astype(object).mask(unparseable, cells) if unparseable.any() else moments
            )
    return frame


def coerced(schema: Schema, frame: pd.DataFrame) -> pd.DataFrame:
    """Blank the words among numbers and times, as the index did when it accepted the rows."""
    frame = frame.copy(deep=False)
    for column in _held_as_text(schema, frame):
        if column.decimal == "," and frame[column.name].dtype == object:
            frame[column.name] = frame[column.name].map(_with_comma)
        codes, texts = distinct_texts(frame[column.name])
        if _order_is_open(column, texts):
            raise InputError(
                f"Column {column.name!r} holds a few dates such as 01/02/2024. Pass --dates dmy "
                "or --dates mdy (in Python, convert them with pandas.to_datetime)."
            )
        is_unparseable = np.append(np.isnan(column.parse(texts)), False)[codes]
        if is_unparseable.any():
            frame[column.name] = frame[column.name].mask(is_unparseable)
    return frame


def _held_as_text(schema: Schema, frame: pd.DataFrame) -> Iterator[Column]:
    dtypes = dict(frame.dtypes.items())
    for column in schema.used:
        dtype = dtypes[column.name]
        is_text = dtype.kind in "OU" and not isinstance(dtype, pd.PeriodDtype)
        if is_text and column.kind != "category":
            yield column


def _order_is_open(column: Column, texts: pa.Array) -> bool:
    return column.style.startswith("date") and not column.date_order and date_order(texts) != ""


def _with_comma(cell: Any) -> Any:
    # Floats that were added to a column of text such as 1,5 must not be read by its rules.
    return str(cell).replace(".", ",") if isinstance(cell, float) and cell == cell else cell
