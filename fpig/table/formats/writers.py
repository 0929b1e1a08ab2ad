"""Chunks of cells as CSV, Excel or Parquet."""

import datetime as dt
import math
import re
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from fpig.errors import InputError
from fpig.table.cells import arrow_text, cell_text, is_text
from fpig.table.frames import distinct_names

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_575, 16_384, 32_767
# What XML cannot hold, and text that Excel would take for its escape of that.
_NOT_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def escape_formulas(cells: pa.Array) -> pa.Array:
    """Put an apostrophe before text that a spreadsheet would run on opening a CSV."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if not is_text(cells.type):
        return cells
    harmless = pc.match_substring_regex(cells, r"^[-+]+$|^[-+][\d.]+([eE][-+]?\d+)?$")
    escaped = pc.replace_substring_regex(cells, r"^(\s*[-+=@]|[\t\r])", r"'\1")
    return pc.if_else(harmless, cells, escaped)


def write_delimited(
    tables: Iterable[pa.Table], write: Callable[[Any], object], delimiter: str, mark: bool
) -> None:
    """Write UTF-8 with quotes only where needed. Arrow's own writer quotes every text."""
    for number, table in enumerate(tables):
        if number == 0:
            names = _quoted(pa.array(table.column_names, pa.string()), delimiter).to_pylist()
            write(("\ufeff" * mark + delimiter.join(names) + "\n").encode())
        for batch in table.to_batches():
            cells = [_quoted(_text(column), delimiter) for column in batch.columns]
            lone = '""' * (len(cells) == 1)  # An empty line would not count as a row.
            cells[-1] = pc.binary_join_element_wise(cells[-1].fill_null(lone), "", "\n")
            write(_bytes(pc.binary_join_element_wise(*cells, delimiter, null_handling="replace")))


def write_parquet(tables: Iterable[pa.Table], path: Path) -> None:
    from pyarrow.parquet import ParquetWriter

    with ExitStack() as stack:
        file, writer = stack.enter_context(path.open("wb")), None
        for table in tables:
            columns = [arrow_text(c) if pa.types.is_union(c.type) else c for c in table.columns]
            names = distinct_names(table.column_names)
            table = pa.table(columns, names=names, metadata=table.schema.metadata)
            if writer is None:
                # Floats seldom repeat, and trying a dictionary for them only costs time.
                repeating = [f.name for f in table.schema if not pa.types.is_floating(f.type)]
                writer = ParquetWriter(file, table.schema, use_dictionary=repeating)
                stack.enter_context(writer)
            writer.write_table(table)


def write_excel(tables: Iterable[pa.Table], path: Path) -> None:
    """Write one sheet, in which text is a string and never a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    waiting, rows = [], 0
    for table in tables:  # Refusing comes first, as writing is slow.
        rows += len(table)
        check_excel_size(rows, table.num_columns)
        waiting.append(table)
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Sheet1")

    def cell(value: Any) -> Any:
        value = _excel_value(value)
        if isinstance(value, str) and value.startswith(("=", "#")):
            value = WriteOnlyCell(sheet, value)
            value.data_type = "s"
        return value

    try:
        sheet.append(list(map(cell, waiting[0].column_names)))
        for batch in (batch for table in waiting for batch in table.to_batches(10_000)):
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                sheet.append(list(map(cell, row)))
    except BaseException:
        sheet.close()
        raise
    book.save(path)


def check_excel_size(rows: int, columns: int) -> None:
    if rows > EXCEL_ROWS or columns > EXCEL_COLUMNS:
        raise InputError(
            f"An Excel sheet holds at most {EXCEL_ROWS:,} rows and {EXCEL_COLUMNS:,} columns. "
            "Write .csv or .parquet instead."
        )


def _excel_value(value: Any) -> Any:
    """Return a value as Excel can hold it without loss, if need be as text."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, int | float):
        exact = abs(value) < 1e15 if isinstance(value, int) else math.isfinite(value)
        return value if exact else str(value)
    timed = isinstance(value, dt.date | dt.time | dt.timedelta)
    if timed and getattr(value, "tzinfo", None) is None and getattr(value, "year", 1900) >= 1900:
        return value
    text = _NOT_XML.sub(lambda found: f"_x{ord(found[0]):04X}_", cell_text(value))
    if len(text) > EXCEL_CHARACTERS:
        raise InputError(
            f"The cell {text[:30]!r}… is longer than Excel's {EXCEL_CHARACTERS:,} characters. "
            "Write .csv or .parquet instead."
        )
    return text


def _text(cells: pa.Array) -> pa.Array:
    if cells.type == pa.string():
        return cells
    return arrow_text(pa.chunked_array([cells])).combine_chunks()


def _bytes(texts: pa.Array) -> pa.Buffer:
    """Return the characters of all the texts, end to end, without a copy."""
    _, offsets, data = texts.buffers()
    if not len(texts) or data is None:
        return pa.py_buffer(b"")
    ends = np.frombuffer(offsets, np.int32, texts.offset + len(texts) + 1)
    return data[ends[texts.offset] : ends[-1]]


def _quoted(texts: pa.Array, delimiter: str) -> pa.Array:
    special = f'"\r\n{delimiter}'
    characters = _bytes(texts).to_pybytes()
    if not any(byte in characters for byte in special.encode()):
        return texts
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(pc.match_substring_regex(texts, f"[{re.escape(special)}]"), quoted, texts)
