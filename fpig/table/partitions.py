"""A table in a file as a Dask DataFrame, and the cluster that works on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from fpig.errors import FpigError, MissingExtraError
from fpig.table.reading import TableFile

PARTITION_BYTES = 64 << 20
_CONNECT_SECONDS = 10


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Send the block's Dask work to the scheduler at `address`."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise MissingExtraError("--scheduler", "dask") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise FpigError(f"Cannot reach a Dask scheduler at {address}: {error}") from error
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * _CONNECT_SECONDS)
        except TimeoutError as error:
            raise FpigError(f"The Dask scheduler at {address} has no workers.") from error
        try:
            yield
        except KilledWorker as error:
            raise FpigError("Dask workers kept dying, perhaps for lack of memory.") from error


def dask_frame(table: TableFile) -> Any:
    """Return the rows of data as a Dask DataFrame.

    Workers read their own parts of a CSV or Parquet file, so they need it at the same path.
    Other input is read here, and sent to them.
    """
    import dask.dataframe as dd

    pieces = table.pieces(PARTITION_BYTES)
    if pieces is None:
        frame = table.read()
        parts = 1 + frame.memory_usage().sum() // PARTITION_BYTES
        return dd.from_pandas(frame, npartitions=int(parts), sort=False)
    # A column's dtype may differ between parts, as it is text where it holds a stray word.
    meta = next(table.frames(rows=1)).iloc[:0]
    return dd.from_map(
        _read_piece, pieces, args=[meta.columns.tolist()], meta=meta, enforce_metadata=False
    )


def _read_piece(piece: TableFile, names: list[str]) -> pd.DataFrame:
    frame = piece.read()
    return frame if len(frame) else pd.DataFrame(columns=names)
