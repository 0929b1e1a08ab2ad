"""Users' rows on their way in: checked, given their ids, and cut to the size of segments."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import pandas as pd

from fpig.errors import InputError
from fpig.index import segment
from fpig.index.catalogue import Catalogue
from fpig.store.ids import as_ids, id_kind, next_ids
from fpig.table.frames import as_frame, has_labels, name_text
from fpig.table.joining import join_rows
from fpig.table.schema import Schema, find_column


def identified(
    rows: Any, catalogue: Catalogue, schema: Schema | None, id_column: Hashable, number: bool
) -> Iterator[pd.DataFrame]:
    """Yield a table, or each of an iterator's, in the index's columns and indexed by id.

    The first rows of a new index settle its columns and the kind of its ids.
    """
    for chunk in _chunks(rows):
        if isinstance(chunk, pd.DataFrame) and not len(chunk):
            continue
        frame, name = as_frame(chunk), None
        if schema is not None and id_column is None and not has_labels(chunk):
            frame = schema.align(chunk)
        if id_column is not None:
            name = find_column(frame.columns.tolist(), id_column)
            ids, frame = frame[name], as_frame(frame.drop(columns=name))
        elif number or not isinstance(chunk, pd.DataFrame):
            ids = next_ids(catalogue.id_kind, catalogue.next_id, len(frame))
        else:
            ids = frame.index
        ids = as_ids(ids, catalogue.id_kind)
        if not catalogue.columns:
            catalogue.columns, catalogue.id_kind = frame.columns.tolist(), id_kind(ids)
            catalogue.id_column = name
            label = frame.index.name if name is None else name
            catalogue.id_name = None if label is None else name_text(label)
        if catalogue.id_kind == "integer":
            catalogue.next_id = max(catalogue.next_id, int(ids.max()) + 1)
        yield segment.with_ids(_in_columns(frame, catalogue.columns, schema), ids)


def _chunks(rows: Any) -> Iterable[Any]:
    if isinstance(rows, list | tuple) and rows and isinstance(rows[0], pd.DataFrame):
        return rows
    return rows if isinstance(rows, Iterator) else [one_row_as_table(rows)]


def one_row_as_table(rows: Any) -> Any:
    """Return a Series, or a dict of single values, as a table of one row; all else as it is."""
    if isinstance(rows, pd.Series):
        label = 0 if rows.name is None else rows.name
        return pd.DataFrame([rows.tolist()], index=[label], columns=rows.index)
    if isinstance(rows, dict) and not any(map(pd.api.types.is_list_like, rows.values())):
        return [rows]
    return rows


def _in_columns(frame: pd.DataFrame, columns: list[str], schema: Schema | None) -> pd.DataFrame:
    """Columns that distances leave out may be absent. New ones that hold a value join `columns`."""
    if frame.columns.tolist() == columns:
        return frame
    if schema is None:
        if set(frame.columns) != set(columns):
            odd = min(set(frame.columns) ^ set(columns))
            raise InputError(f"Only some chunks of the table have the column {odd!r}.")
        return frame[columns]
    frame, known = schema.align(frame), set(columns)
    columns += [name for name in frame if name not in known and frame[name].notna().any()]
    return frame.reindex(columns=columns)


def pieces(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    """Yield the same rows again, in frames that each fill a segment."""
    waiting: list[pd.DataFrame] = []
    rows = size = 0.0
    for frame in frames:
        row_bytes = max(sum(cells.nbytes for _, cells in frame.items()) / max(len(frame), 1), 1)
        while len(frame):
            room = min(
                segment.capacity(frame.shape[1]) - rows, (segment.MAX_BYTES - size) / row_bytes
            )
            taken = max(int(room), 1)
            waiting.append(frame.iloc[:taken])
            rows, size = rows + len(waiting[-1]), size + len(waiting[-1]) * row_bytes
            frame = frame.iloc[taken:]
            if len(waiting[-1]) == taken:
                whole, waiting, rows, size = join_rows(waiting), [], 0, 0
                yield whole
    if waiting:
        yield join_rows(waiting)
