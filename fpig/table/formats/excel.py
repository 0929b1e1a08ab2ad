"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from fpig.errors import InputError
from fpig.table.cells import cell_text
from fpig.table.formats.source import ReadOptions, Source, cell_array, numbered_table
from fpig.table.formats.workbook_size import MAX_CELLS, check_size
from fpig.table.layout.header import HEAD_ROWS, find_layout
from fpig.table.layout.rows import Batch


class Workbook(Source):
    """One sheet, held in memory. A column of mixed types keeps each cell's own type."""

    laid_out = True

    def __init__(self, path: Path, options: ReadOptions) -> None:
        self.left_out = []
        try:
            check_size(path)
            with path.open("rb") as file:
                grid = self._choose(CalamineWorkbook.from_filelike(file), options.sheet)
        except (CalamineError, zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise InputError(
                f"it is not a workbook or zip archive that can be opened ({error}). It may be "
                f"damaged, locked by a password, or past the limit of {MAX_CELLS:,} cells."
            ) from error
        head = [list(map(cell_text, row)) for row in grid[: (options.header or 0) + HEAD_ROWS]]
        layout = find_layout(head, options.header)
        self.notes = layout.notes()
        self.left_out += layout.left_out(head)
        names = layout.names or [""] * len(grid[0])
        columns = [
            (name, cells)
            for name, *cells in zip(names, *grid[layout.end :], strict=True)
            if name or any(cell != "" for cell in cells)
        ]
        self.header = [name for name, _ in columns] if layout.names else None
        self.table = numbered_table([cell_array(cells) for _, cells in columns])
        self.width, self.size, self.stored_bytes = len(columns), 0, self.table.nbytes

    def batches(self) -> Iterator[Batch]:
        yield Batch(self.table, 1.0)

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
            self.left_out.append(
                f"Only sheet {sheet.name!r}, the largest, is read; --sheet chooses another."
            )
        return sheet.to_python(skip_empty_area=False)
