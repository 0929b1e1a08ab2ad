"""A file's column of class labels."""

import re

import numpy as np
import pandas as pd

from fpig.errors import InputError
from fpig.table.cells import cell_text
from fpig.table.levels import class_column

_FEW_CLASSES = 20


def read_classes(series: pd.Series) -> pd.Series:
    """Return the labels that are not missing, as the file spells them: integers if all are."""
    column = class_column(str(series.name), series)
    codes, levels = column.categories(series)
    labelled = codes >= 0
    if len(levels) < 2:
        raise InputError(
            f"Column {column.name!r} needs two classes or more, and has {len(levels)}."
        )
    if len(levels) > max(_FEW_CLASSES, labelled.sum() / 2):
        raise InputError(
            f"Column {column.name!r} has {len(levels):,} values in {labelled.sum():,} rows, so "
            "they are not classes. Group the values first, or name another column."
        )
    if levels == ["False", "True"]:
        levels = [cell_text(series.iloc[np.argmax(codes == code)]).strip() for code in (0, 1)]
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", level) for level in levels)
    names = np.array(list(map(int, levels))) if whole else np.array(levels, object)
    return pd.Series(names[codes[labelled]], series.index[labelled], names.dtype)
