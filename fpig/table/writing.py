"""Writing a table, whole or not at all, in the format that the name's ending asks for."""

import gzip
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from fpig.errors import InputError
from fpig.store.atomic import atomic_path
from fpig.table.formats.writers import escape_formulas, write_delimited, write_excel, write_parquet
from fpig.table.frames import name_text

_DELIMITERS = {".csv": ",", ".tsv": "\t", ".tab": "\t", ".txt": "\t"}
_CHUNK_CELLS = 2_000_000
_CONTROL = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]|\xc2[\x80-\x9f]")
PathLike = str | os.PathLike[str]


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write a frame, without its index, as .csv, .tsv (also .gz), .xlsx or .parquet.

    "-" is CSV on standard output. In CSV, text that a spreadsheet would run as a formula
    gets a leading apostrophe.
    """
    table = composed_cells(frame, path)
    step = max(1, _CHUNK_CELLS // max(1, table.num_columns))
    write_tables((table[at : at + step] for at in range(0, max(1, len(table)), step)), path)


def composed_cells(frame: pd.DataFrame, path: PathLike) -> pa.Table:
    """Return results of fpig's own as cells that are safe to write to `path`."""
    names = [name_text(name) for name in frame.columns]
    arrays = [_array(series) for _, series in frame.items()]
    if output_format(path) in _DELIMITERS:
        names = escape_formulas(pa.array(names, pa.string())).to_pylist()
        arrays = list(map(escape_formulas, arrays))
    return pa.table(arrays, names=names)


def write_tables(
    tables: Iterable[pa.Table], path: PathLike, delimiter: str | None = None, mark: bool = False
) -> None:
    """Write consecutive chunks with their cells as they are.

    `delimiter` replaces the comma of a .csv, and `mark` starts it with a byte-order mark.
    """
    ending = output_format(path)
    if ending not in _DELIMITERS:
        with atomic_path(path) as scratch:
            (write_excel if ending == ".xlsx" else write_parquet)(tables, scratch)
        return
    separator = delimiter if delimiter and ending == ".csv" else _DELIMITERS[ending]
    with _byte_writer(path) as write:
        write_delimited(tables, write, separator, mark and str(path) != "-")


def output_format(path: PathLike) -> str:
    """Return the ending that decides the format, or refuse one that cannot be written."""
    if str(path) == "-":
        return ".csv"
    name = Path(path).name.lower()
    ending = Path(name.removesuffix(".gz")).suffix
    if ending in _DELIMITERS or name.endswith((".xlsx", ".parquet")):
        return ending
    raise InputError(
        f"Cannot write {path}: its name must end in .csv, .tsv, .csv.gz, .xlsx or .parquet."
    )


@contextmanager
def _byte_writer(path: PathLike) -> Iterator[Callable[[bytes], object]]:
    if str(path) == "-":
        sys.stdout.flush()
        yield _show if sys.stdout.isatty() else sys.stdout.buffer.write
        return
    with ExitStack() as stack:
        file = stack.enter_context(stack.enter_context(atomic_path(path)).open("wb"))
        if str(path).lower().endswith(".gz"):
            yield stack.enter_context(gzip.GzipFile("", "wb", 1, file, mtime=0)).write
        else:
            yield file.write


def _show(text: bytes) -> None:
    """Write to a terminal, with the control characters that would steer it spelled out."""
    sys.stdout.buffer.write(_CONTROL.sub(lambda found: b"\\x%02x" % found[0][-1], text))


def _array(series: pd.Series) -> pa.Array:
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # Mixed types, which only text can hold.
        return pa.array(series.astype("string"), from_pandas=True)
