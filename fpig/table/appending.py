"""A file's rows written again as they are, with columns of results added."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count

import numpy as np
import pandas as pd
import pyarrow as pa

from fpig.errors import InputError
from fpig.table.frames import loose_name
from fpig.table.layout.rows import Chunk
from fpig.table.reading import TableFile
from fpig.table.writing import PathLike, composed_cells, write_tables


def free_name(table: TableFile, wanted: str) -> str:
    """Return `wanted` or, if the table has such a column, `wanted`_2 and so on."""
    taken = set(map(loose_name, table.names + table.header))
    names = chain([wanted], (f"{wanted}_{number}" for number in count(2)))
    return next(name for name in names if loose_name(name) not in taken)


def write_appended(
    table: TableFile, results: Iterable[tuple[Chunk, pd.DataFrame]], path: PathLike
) -> None:
    """Write each chunk beside the results for its rows of data. Other rows get empty cells."""
    names: list[str] = []

    def joined() -> Iterator[pa.Table]:
        schema = None
        for chunk, frame in results:
            names[:] = names or [free_name(table, name) for name in frame.columns]
            added = composed_cells(frame.set_axis(names, axis=1), path)
            schema = schema or added.schema
            added = added.cast(schema)
            if not chunk.is_data.all():
                added = added.take(pa.array(np.cumsum(chunk.is_data) - 1, mask=~chunk.is_data))
            yield pa.table(
                [*chunk.cells.columns, *added.columns],
                names=[*table.header, *added.column_names],
                metadata=chunk.cells.schema.metadata,
            )

    # Excel takes a CSV for UTF-8 only if it is marked, and such input came from Windows.
    write_tables(joined(), path, table.options.delimiter, mark=table.source.encoding != "utf-8")


def beside(
    table: TableFile, results: pd.DataFrame, advance: Callable[[float], None] | None = None
) -> Iterator[tuple[Chunk, pd.DataFrame]]:
    """Pair each chunk with its share of results that cover all the rows of data."""
    start = 0
    for chunk in table.chunks(advance):
        stop = start + int(chunk.is_data.sum())
        if stop <= len(results):
            yield chunk, results.iloc[start:stop]
        start = stop
    if start != len(results):
        raise InputError(f"{table.title} changed while it was being read.")
