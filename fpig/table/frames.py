"""Whatever a caller passes as a table, as a DataFrame with distinct text names."""

import math
import re
import sys
import unicodedata
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fpig.errors import InputError

MAX_COLUMNS = 50_000
_MOST_DENSE_BYTES = 4_000_000_000

Table = pd.DataFrame | np.ndarray | Mapping[Any, Any] | Sequence[Any]
"""A DataFrame, an array (also sparse), a dict of columns, a list of rows, or an Arrow stream."""
Labels = Hashable | Iterable[Hashable]
"""A column's name or position, several of them, or None."""


def as_frame(X: Any) -> pd.DataFrame:
    """Return a DataFrame, an array or a list of rows as a DataFrame, without copying cells.

    Column names become distinct strings; an array's columns are named x0, x1 and so on.
    Some messages keep the words that scikit-learn's estimator checks look for.
    """
    frame = X if isinstance(X, pd.DataFrame) else _build_frame(X)
    rows, width = frame.shape
    if not rows or not width:
        lacking, unit = ("columns", "feature") if rows else ("rows", "sample")
        raise InputError(
            f"The table has no {lacking}: 0 {unit}(s) (shape={frame.shape}) "
            "while a minimum of 1 is required."
        )
    check_width(width)
    given = frame.columns.tolist()
    names = distinct_names(given)
    if names != given:
        frame = frame.copy(deep=False)
        frame.columns = names
    return frame


def check_width(width: int) -> None:
    """Refuse a table that has more columns than fpig handles."""
    if width > MAX_COLUMNS:
        raise InputError(f"The table has {width:,} columns; the limit is {MAX_COLUMNS:,}.")


def label_list(labels: Labels) -> list[Hashable]:
    """Return the columns that an option names, as a list."""
    if isinstance(labels, str) or not isinstance(labels, Iterable):
        return [] if labels is None else [labels]
    return list(labels)


def name_text(name: Any) -> str:
    """Return a column label of any type as the text that fpig knows it by."""
    return " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name)


def distinct_names(labels: Iterable[Any]) -> list[str]:
    """Return the labels as text, with repeats numbered as pandas does: a, a.1, a.2."""
    names = [name_text(label) for label in labels]
    taken = set(names)
    if len(taken) == len(names):
        return names
    repeats: dict[str, int] = {}
    for position, name in enumerate(names):
        if name not in repeats:
            repeats[name] = 0
            continue
        while names[position] in taken:
            repeats[name] += 1
            names[position] = f"{name}.{repeats[name]}"
        taken.add(names[position])
    return names


def loose_name(name: str) -> str:
    """Return a name without its case, and whatever separates its words."""
    return re.sub(
        r"[\s_]+|(?<=[^\W\d])-(?=[^\W\d])", "", unicodedata.normalize("NFKC", name).casefold()
    )


def match_name(names: Collection[str], wanted: str) -> str | None:
    """Return `wanted`, or the only name that differs from it just in case and spacing."""
    if wanted in names:
        return wanted
    found = [name for name in names if loose_name(name) == loose_name(wanted)]
    return found[0] if len(found) == 1 else None


def is_unnamed(names: list[str]) -> bool:
    """Say whether names only number the columns, as those of an array do."""
    return any(
        all(name == f"{prefix}{position}" for position, name in enumerate(names))
        for prefix in ("x", "")
    )


def has_labels(X: Any) -> bool:
    """Say whether a table's columns have labels of their own, as an array's do not."""
    if isinstance(X, list | tuple):
        return bool(X) and isinstance(X[0], Mapping)
    if isinstance(X, np.ndarray):
        return X.dtype.names is not None
    marks = ("columns", "to_pandas", "__arrow_c_stream__")
    return isinstance(X, Mapping) or any(hasattr(X, mark) for mark in marks)


def _build_frame(X: Any) -> pd.DataFrame:
    sparse = sys.modules.get("scipy.sparse")
    if sparse is not None and sparse.issparse(X):
        X = _dense(X)
    if isinstance(X, str | bytes) or hasattr(X, "__fspath__"):
        raise InputError("Expected a table, not a file name. Read it with fpig.read_table(path).")
    if hasattr(X, "to_pandas"):
        return X.to_pandas()
    if hasattr(X, "__arrow_c_stream__") and not isinstance(X, pd.Series):
        return pa.table(X).to_pandas(date_as_object=False)
    if hasattr(X, "compute") and hasattr(X, "columns"):  # A Dask DataFrame.
        return X.compute()
    if isinstance(X, Mapping) or (isinstance(X, list) and X and isinstance(X[0], Mapping)):
        try:
            return pd.DataFrame(X)
        except ValueError as error:
            raise InputError(f"These columns do not form a table: {error}.") from error
    if isinstance(X, np.ma.MaskedArray) and X.ndim == 2:
        X = pd.DataFrame(X).to_numpy()
    # Objects, since NumPy would turn the numbers of a mixed row into text.
    listed = isinstance(X, list | tuple)
    array = np.array(X, dtype=object) if listed else np.asarray(X)
    if array.dtype.names and array.ndim == 1:
        return pd.DataFrame(array)
    if array.shape == (0,):
        return pd.DataFrame()
    if array.ndim != 2:
        raise InputError(
            f"Expected a 2D table with rows of equal length, got {array.ndim}D input. Reshape your "
            "data: X.reshape(-1, 1) for a single column, X.reshape(1, -1) for a single row."
        )
    check_width(array.shape[1])
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    frame = pd.DataFrame(array, columns=[f"x{at}" for at in range(array.shape[1])], copy=False)
    return frame.infer_objects() if array.dtype == object else frame


def _dense(matrix: Any) -> np.ndarray:
    """A zero is a value like any other, and has its bin. So a sparse matrix is written out."""
    size = math.prod(matrix.shape) * matrix.dtype.itemsize
    if size > _MOST_DENSE_BYTES:
        raise InputError(
            f"This sparse matrix takes {size:,} bytes with its zeros; the limit is "
            f"{_MOST_DENSE_BYTES:,}. Give slices of its rows, to `fit_chunks` and `predict`."
        )
    return matrix.toarray()


def row_place(index: pd.Index, position: int) -> str:
    """Say where a row is: by its number from 1, as in a file, unless the rows have labels."""
    if isinstance(index, pd.RangeIndex) and index.step == 1:
        return f"in data row {index[position] + 1:,}"
    return f"at index {index[position]}"
