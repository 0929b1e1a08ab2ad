"""Excel and OpenDocument workbooks."""

import datetime as dt
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fpig.errors import InputError
from fpig.table.cells import cell_text
from fpig.table.formats.layout import HEAD_ROWS, find_layout
from fpig.table.formats.source import Batch, ReadOptions, Source, numbered_table

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_CELLS = 100_000_000


class Workbook(Source):
    """One sheet, held in memory. A column of mixed types keeps each cell's own type."""

    laid_out = True

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.notes = []
        try:
            _check_size(path)
            with path.open("rb") as file:
                grid = self._choose(CalamineWorkbook.from_filelike(file), options.sheet)
        except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise InputError(
                f"it is not a workbook that can be opened ({error}). It may be damaged, locked "
                f"by a password, or past the limit of {MAX_CELLS:,} cells."
            ) from error
        head = [list(map(cell_text, row)) for row in grid[: (options.header or 0) + HEAD_ROWS]]
        layout = find_layout(head, options.header)
        self.notes += layout.notes(head)
        columns = list(zip(*grid[layout.start :], strict=True))
        columns = [column for column in columns if any(cell != "" for cell in column)]
        self.header = [cell_text(column[0]) for column in columns] if layout.named else None
        self.table = numbered_table([_array(column[layout.named :]) for column in columns])
        self.width, self.size = len(columns), 0

    def batches(self) -> Iterator[Batch]:
        yield self.table, 1.0

    def _choose(self, book: CalamineWorkbook, wanted: str | None) -> list[list[Any]]:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        names = [sheet.name for sheet in sheets]
        if wanted is None:
            names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        elif wanted in names:
            names = [wanted]
        else:
            raise InputError(f"it has no sheet {wanted!r}, only {', '.join(map(repr, names))}.")
        if not names:
            raise InputError("it has no visible sheet of cells.")
        loaded = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        sheet = max(loaded, key=lambda s: s.height * s.width)
        if len(names) > 1:
            self.notes.append(f"Sheet {sheet.name!r} is the largest; --sheet chooses another.")
        return sheet.to_python(skip_empty_area=False)


def _check_size(path: Path) -> None:
    """Refuse a workbook that would fill the memory: its sheets are loaded as full grids."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
            raise InputError("it unpacks to more than the limit, 2 GB. Save the table as CSV.")
        for name in archive.namelist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
                continue
            with archive.open(name) as sheet:
                corner = re.search(rb'dimension ref="\w+:([A-Z]{1,3})(\d{1,9})"', sheet.read(4096))
            if corner is None:
                continue
            width = sum((letter - 64) * 26**at for at, letter in enumerate(corner[1][::-1]))
            if width * int(corner[2]) > MAX_CELLS:
                raise InputError(
                    f"a sheet reaches to cell {(corner[1] + corner[2]).decode()}, past the limit "
                    f"of {MAX_CELLS:,} cells. Delete the far cells, or save the table as CSV."
                )


def _array(cells: tuple[Any, ...]) -> pa.Array:
    values = [None if cell == "" else cell for cell in cells]
    types = set(map(type, values)) - {type(None)}
    if types == {dt.date, dt.datetime}:
        midnight = dt.time()
        return pa.array(
            [dt.datetime.combine(v, midnight) if type(v) is dt.date else v for v in values]
        )
    if types <= {int, float}:
        numbers = pa.array(values, pa.float64())
        try:
            return numbers.cast(pa.int64())
        except pa.ArrowInvalid:
            return numbers
    if len(types) == 1:
        return pa.array(values)
    kinds = sorted(types, key=str)
    chosen = np.array([0 if v is None else kinds.index(type(v)) for v in values], np.int8)
    children = [pa.array([v if type(v) is kind else None for v in values]) for kind in kinds]
    return pa.UnionArray.from_sparse(pa.array(chosen), children)
