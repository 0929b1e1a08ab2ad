"""Erasing the names of categories that no row of an index holds any more."""

from collections import defaultdict
from collections.abc import Iterable

import pandas as pd

from fpig.index.rows import write_rows
from fpig.index.segment import Segment
from fpig.store.file import Transaction
from fpig.table.schema import Schema


def drop_unused_categories(tx: Transaction, segments: list[Segment]) -> None:
    """Narrow the stored categorical dtypes. The segments must hold no removed rows."""
    typed = [one for one in segments if tx.get_json(one.key("rows/layout"))["categoricals"]]
    used = defaultdict(set)
    for segment in typed:
        for name, cells in _categoricals(segment.cells(tx)):
            used[name].update(cells.cat.remove_unused_categories().cat.categories)
    for segment in typed:
        frame, is_changed = segment.cells(tx), False
        for name, cells in _categoricals(frame):
            kept = [category in used[name] for category in cells.cat.categories]
            if not all(kept):
                frame[name], is_changed = cells.cat.set_categories(cells.cat.categories[kept]), True
        if is_changed:
            tx.delete_prefix(segment.key("rows/"))
            write_rows(tx, segment.key("rows"), frame)


def _categoricals(frame: pd.DataFrame) -> Iterable[tuple[str, pd.Series]]:
    return list(frame.select_dtypes("category").items())


def present_levels(tx: Transaction, segments: list[Segment], schema: Schema) -> dict[str, set[str]]:
    """Return the levels that the rows hold in each category."""
    columns = [column for column in schema.used if column.kind == "category"]
    present: dict[str, set[str]] = {column.name: set() for column in columns}
    for segment in segments if columns else ():
        frame = segment.cells(tx)
        for column in columns:
            present[column.name].update(column.categories(frame[column.name])[1])
    return present
