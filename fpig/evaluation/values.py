"""The one matrix of numbers on which all methods are scored."""

import numpy as np
import pandas as pd

from fpig.errors import InputError
from fpig.table.schema import Column, Schema

RAW, ENCODED = "raw", "imputed, standardised, one-hot"
MAX_VALUES = 100_000_000
_MOST_LEVELS = 50


def scoring_values(frame: pd.DataFrame, schema: Schema) -> tuple[np.ndarray, str]:
    """Return the matrix, and whether it is `RAW` or `ENCODED`.

    A complete numeric table stays as it is. Otherwise gaps among numbers and times get the
    median, those columns are standardised, and each category becomes a column of 0 and 1.
    """
    _check_size(len(frame), len(schema.used))
    numbers = [_numbers(column, frame) for column in schema.used if column.kind != "category"]
    if all(column.kind == "number" for column in schema.used):
        values = np.column_stack(numbers)
        if not np.isnan(values).any():
            return values, RAW
    codes = [_codes(column, frame) for column in schema.used if column.kind == "category"]
    _check_size(len(frame), len(numbers) + sum(int(column.max()) + 1 for column in codes))
    one_hot = [column[:, None] == np.arange(column.max() + 1) for column in codes]
    return np.column_stack([*map(_standardised, numbers), *one_hot]).astype(np.float64), ENCODED


def _check_size(rows: int, width: int) -> None:
    if rows * width > MAX_VALUES:
        raise InputError(
            f"{rows:,} rows of {width:,} values are more than the {MAX_VALUES:,} values that a "
            "comparison holds in memory. Compare on a sample of the rows."
        )


def _numbers(column: Column, frame: pd.DataFrame) -> np.ndarray:
    values = np.asarray(column.numbers(frame[column.name]), np.float64)
    too_large = np.abs(values) > 1e100  # Sums of squares would overflow soon after.
    if too_large.any():
        row = int(too_large.argmax())
        held = "infinity" if np.isinf(values[row]) else f"{values[row]:g}, too large to square,"
        raise InputError(
            f"Column {column.name!r} holds {held} in row {row + 1}. "
            "Correct the value, or leave the cell empty."
        )
    return values


def _codes(column: Column, frame: pd.DataFrame) -> np.ndarray:
    """Return the rank of each cell's level by frequency. Gaps are a level; the rarest share one."""
    codes = column.categories(frame[column.name])[0] + 1
    ranks = np.argsort(np.argsort(-np.bincount(codes), kind="stable"))
    return np.minimum(ranks, _MOST_LEVELS - 1)[codes]


def _standardised(values: np.ndarray) -> np.ndarray:
    gaps = np.isnan(values)
    filled = np.where(gaps, 0 if gaps.all() else np.nanmedian(values), values)
    return (filled - filled.mean()) / filled.std() if np.ptp(filled) else np.zeros(len(filled))
