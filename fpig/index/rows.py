"""A DataFrame in the store, exactly: an Arrow stream whose pages can be read alone."""

import numpy as np
import pandas as pd
import pyarrow as pa

from fpig.errors import InputError
from fpig.index.objects import pack, unpack
from fpig.store.file import Transaction
from fpig.table.joining import without_surplus_categories

_PAGE_CELLS = 1 << 16
_WRITING = pa.ipc.IpcWriteOptions(compression=pa.Codec("zstd", 1), use_threads=False)
_READING = pa.ipc.IpcReadOptions(use_threads=False)


def write_rows(tx: Transaction, key: str, frame: pd.DataFrame) -> None:
    """Store a frame's cells and dtypes, without its index."""
    frame = without_surplus_categories(frame).copy(deep=False)
    objects, categoricals = [], []
    for at, (name, dtype) in enumerate(frame.dtypes.items()):
        if isinstance(dtype, pd.CategoricalDtype):
            # Arrow's dictionaries cannot hold every kind of category, such as pandas.cut's.
            write_rows(tx, f"{key}/categories/{at}", pd.DataFrame({name: dtype.categories}))
            categoricals.append([at, dtype.ordered])
            frame[name] = frame[name].array.codes
        elif dtype == np.dtype(object):
            objects.append(at)
            frame[name] = _packed(frame[name])
    table = _as_arrow(frame)
    page_rows = max(256, _PAGE_CELLS // frame.shape[1])
    sink, ends = pa.BufferOutputStream(), []
    with pa.ipc.new_stream(sink, table.schema, options=_WRITING) as stream:
        # An empty batch first, to mark where the stream's header ends.
        stream.write_batch(pa.RecordBatch.from_pylist([], table.schema))
        ends.append(sink.tell())
        for start in range(0, len(frame), page_rows):
            stream.write_table(table.slice(start, page_rows).combine_chunks())
            ends.append(sink.tell())
    tx.put_array(f"{key}/stream", np.frombuffer(sink.getvalue(), np.uint8))
    layout = {"page_rows": page_rows, "ends": ends}
    tx.put_json(f"{key}/layout", {**layout, "objects": objects, "categoricals": categoricals})


def read_rows(tx: Transaction, key: str, rows: np.ndarray | None = None) -> pd.DataFrame:
    """Return a stored frame, or the rows at the given positions."""
    layout = tx.get_json(f"{key}/layout")
    if rows is None:
        table = _open(tx.get_array(f"{key}/stream"))
    else:
        ends, page_rows = layout["ends"], layout["page_rows"]
        pages, page_of = np.unique(rows // page_rows, return_inverse=True)
        spans = [(0, ends[0]), *((ends[page], ends[page + 1]) for page in pages)]
        table = _open(tx.get_array(f"{key}/stream", spans))
        table = table.take(page_of * page_rows + rows % page_rows)
    frame = table.to_pandas(use_threads=False)
    for at in layout["objects"]:
        cells = np.fromiter(map(unpack, frame.iloc[:, at]), object, len(frame))
        frame.isetitem(at, pd.Series(cells, dtype=object))
    for at, ordered in layout["categoricals"]:
        categories = read_rows(tx, f"{key}/categories/{at}").iloc[:, 0]
        dtype = pd.CategoricalDtype(
            pd.Index(categories, dtype=categories.dtype).rename(None), ordered
        )
        frame.isetitem(at, pd.Categorical.from_codes(frame.iloc[:, at], dtype=dtype))
    return frame


def _packed(series: pd.Series) -> np.ndarray:
    try:
        return np.fromiter(map(pack, series.to_numpy()), object, len(series))
    except TypeError as error:
        raise _unstorable(series.name, error) from error


def _as_arrow(frame: pd.DataFrame) -> pa.Table:
    for name, dtype in frame.dtypes.items():
        if isinstance(dtype, pd.SparseDtype) or dtype in (np.longdouble, np.clongdouble):
            raise _unstorable(name, f"its dtype is {dtype}")
        if dtype.kind == "c":
            raise _unstorable(name, "it holds complex numbers")
    try:
        return pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
    except (pa.ArrowException, UnicodeEncodeError) as error:
        raise InputError(f"The table cannot be stored: {error}") from error


def _unstorable(name: str, cause: object) -> InputError:
    return InputError(f"Column {name!r} cannot be stored: {cause}. Convert it or drop it.")


def _open(stream: np.ndarray) -> pa.Table:
    return pa.ipc.open_stream(pa.py_buffer(stream), options=_READING).read_all()
