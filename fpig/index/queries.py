"""Queries that give only some columns, and the weights of those that they give."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from fpig.errors import InputError
from fpig.table.frames import as_frame, has_labels, is_unnamed, loose_name, match_name
from fpig.table.schema import Schema, find_column, read_column_weights


def aligned_queries(
    schema: Schema, stored: Collection[str | None], queries: Any
) -> tuple[pd.DataFrame, list[int]]:
    """Return the queries with every used column, and the positions of those that they lacked.

    `stored` are the names of all that the index holds. Any other name in a query that lacks
    columns is refused, as it may be one of those, misspelt.
    """
    frame, used = as_frame(queries), [column.name for column in schema.used]
    given = frame.columns.tolist()
    if not has_labels(queries):
        return schema.align(queries), []
    if not _is_partial(given, used):
        return schema.align(frame), []
    known = [name for name in stored if name is not None]
    filled = [name for name in given if match_name(known, name) or frame[name].notna().any()]
    try:
        names = {find_column(known, name) for name in filled}
    except InputError as error:
        cause = str(error).replace("The table has", "The index has", 1)
        raise InputError(f"{cause} A query of some columns may have no others.") from None
    frame = schema.align(frame, [name for name in used if name in names])
    absent = [at for at, name in enumerate(used) if name not in names]
    return frame.reindex(columns=used), absent


def query_weights(
    schema: Schema, named: Mapping[Any, float] | None, absent: list[int]
) -> np.ndarray:
    """Return each used column's weight, the greatest being 1."""
    weights = np.ones(len(schema.used))
    if named is None and not absent:
        return weights
    used = [column.name for column in schema.used]
    for name, weight in read_column_weights(
        named, [c.name for c in schema.columns], "weights"
    ).items():
        if name not in used:
            raise InputError(f"Column {name!r} is left out of distances, so it takes no weight.")
        weights[used.index(name)] = weight
    weights[absent] = 0
    if not weights.any():
        raise InputError("The query gives no column that counts in distances.")
    return weights / weights.max()


def _is_partial(given: list[str], used: list[str]) -> bool:
    """Say whether names leave out a column, and are not just the numbers of positions."""
    absent = set(used).difference(given)
    if not absent or ((is_unnamed(given) or is_unnamed(used)) and len(given) >= len(used)):
        return False
    return not set(map(loose_name, given)).issuperset(map(loose_name, absent))
