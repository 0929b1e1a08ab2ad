"""Stacking frames whose dtypes differ, as a file's chunks may, without changing a cell."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from fpig.table.numbers import EXACT_INTEGERS


def join_rows(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Stack frames. Where their dtypes differ, no cell changes its value."""
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    if len(frames) == 1:
        return frames[0]
    names = list(dict.fromkeys(name for frame in frames for name in frame.columns.tolist()))
    frames = [frame.reindex(columns=names) for frame in frames]
    dtypes = zip(*(frame.dtypes.tolist() for frame in frames), strict=True)
    for name, (first, *others) in zip(names, dtypes, strict=True):
        if any(dtype != first for dtype in others):
            for frame, part in zip(frames, _alike([frame[name] for frame in frames]), strict=True):
                frame[name] = part
    return pd.concat(frames)


def without_surplus_categories(frame: pd.DataFrame) -> pd.DataFrame:
    """Keep a few rows of a large table from carrying along a category for each of its rows."""
    for name, dtype in zip(frame.columns.tolist(), frame.dtypes.tolist(), strict=True):
        if isinstance(dtype, pd.CategoricalDtype) and len(dtype.categories) > max(len(frame), 1000):
            frame = frame.copy(deep=False)
            frame[name] = frame[name].cat.remove_unused_categories()
    return frame


def _alike(parts: list[pd.Series]) -> list[pd.Series]:
    """Return parts of one column in dtypes that pandas joins without loss."""
    if all(isinstance(part.dtype, pd.CategoricalDtype) for part in parts):
        first, *others = (part.cat.categories for part in parts)
        levels = first.append(others).unique()
        return [part.cat.set_categories(levels) for part in parts]
    filled = [part for part in parts if part.notna().any()] or parts[:1]
    dtypes = {part.dtype for part in filled}
    kinds = {dtype.kind for dtype in dtypes}
    if len(dtypes) == 1 and not kinds & set("iub"):
        # A part of nothing but gaps says nothing about the column's type.
        gaps = filled[0].iloc[:0].array
        return [
            part
            if part.dtype in dtypes
            else pd.Series(gaps.take(np.full(len(part), -1), allow_fill=True), part.index)
            for part in parts
        ]
    kinds = {part.dtype.kind for part in parts}
    wholes = (part for part in parts if part.dtype.kind in "iu")
    fits_a_float = all(
        part.dropna().between(-EXACT_INTEGERS, EXACT_INTEGERS).all() for part in wholes
    )
    if kinds in ({"i"}, {"M"}, {"m"}) or (kinds <= set("iuf") and fits_a_float):
        return parts
    return [part.astype(object) for part in parts]
