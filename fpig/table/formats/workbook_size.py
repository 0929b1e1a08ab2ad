"""Refusing a workbook that would fill the memory, before it is read.

calamine holds a sheet as a full grid, and a shared text once for each cell that shows it. If an
allocation fails, it aborts the process.
"""

import re
import subprocess
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import numpy as np

from fpig.errors import InputError

MAX_UNPACKED_BYTES = 2_000_000_000
MAX_CELLS = 100_000_000
_FREE_CELLS = 5_000_000  # A grid may be this large however few of its cells are filled.
_LEAST_FILLED = 0.02
_FREE_BYTES = 200_000_000
_GROWTH = 30  # Memory for each unpacked byte; ordinary workbooks take about 10.
_BLOCK_BYTES = 1 << 22
_SHORT_TEXT = 300  # A cell's own markup is a tenth of this.
_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_CELL = re.compile(rb'<c [^>]*\br="([A-Z]{1,3})(\d{1,9})"')
_SHARED_TEXT = re.compile(rb't="s"[^>]*>\s*<v>(\d{1,9})')
_TRIAL = """
import resource, sys
from python_calamine import CalamineWorkbook
resource.setrlimit(resource.RLIMIT_DATA, (int(sys.argv[2]),) * 2)
with open(sys.argv[1], "rb") as file:
    book = CalamineWorkbook.from_filelike(file)
for name in book.sheet_names:
    book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
"""


def check_size(path: Path) -> None:
    """Measure an .xlsx file's sheets. Try any other kind in a process with little memory."""
    unpacked, is_measured = path.stat().st_size, False
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
            if unpacked > MAX_UNPACKED_BYTES:
                raise InputError("it unpacks to more than the limit, 2 GB. Save the table as CSV.")
            is_measured = _measure(archive, _FREE_BYTES + 2 * unpacked)
    if not is_measured and sys.platform != "win32":
        _try_apart(path, 2 * _FREE_BYTES + _GROWTH * unpacked)


def _measure(archive: zipfile.ZipFile, most_text: int) -> bool:
    """Check each sheet's extent and text. Return False if they are not written as Excel does."""
    lengths, text_bytes = _shared_text_lengths(archive), 0
    sheets = [name for name in archive.namelist() if _SHEET.fullmatch(name)]
    for name in sheets:
        cells, corners = 0, []
        with archive.open(name) as file:
            for block in _blocks(file, b"</row>"):
                cells += block.count(b"</c>")
                corners += [
                    _last_cell(row)
                    for row in block.split(b"</row>")
                    if b"v>" in row or b"is>" in row
                ]
                if lengths.max() > _SHORT_TEXT:
                    shown = np.array(_SHARED_TEXT.findall(block), "S9").astype(np.int64)
                    text_bytes += int(lengths.take(shown, mode="clip").sum())
        if None in corners:
            return False
        if found := list(filter(None, corners)):
            last_column = max({column for column, _ in found}, key=lambda name: (len(name), name))
            _check_extent(last_column.decode(), max(row for _, row in found), cells)
    if text_bytes > most_text:
        raise InputError(
            f"its cells repeat long texts, {text_bytes / 1e9:.1f} GB in all. Delete the column "
            "that holds them, or save the table as CSV."
        )
    return bool(sheets)


def _shared_text_lengths(archive: zipfile.ZipFile) -> np.ndarray:
    lengths: list[int] = []
    for name in archive.namelist():
        if name.lower() == "xl/sharedstrings.xml":
            with archive.open(name) as file:
                for block in _blocks(file, b"</si>"):
                    lengths += map(len, block.removesuffix(b"</si>").split(b"</si>"))
    return np.array(lengths or [0])


def _last_cell(row: bytes) -> tuple[bytes, int] | None:
    """Return the column and the number of a row's last cell that has more than a format."""
    value = max(row.rfind(b"v>"), row.rfind(b"is>"))
    found = _CELL.match(row, max(row.rfind(b"<c ", 0, value), 0))
    return (found[1], int(found[2])) if found else None


def _check_extent(last_column: str, height: int, filled: int) -> None:
    width = sum((ord(letter) - 64) * 26**at for at, letter in enumerate(last_column[::-1]))
    most = min(max(_FREE_CELLS, int(filled / _LEAST_FILLED)), MAX_CELLS)
    if width * height > most:
        raise InputError(
            f"a sheet reaches to cell {last_column}{height}, past the limit of {most:,} cells "
            f"for one with {filled:,} values. Delete the far cells, or save the table as CSV."
        )


def _blocks(file: IO[bytes], end: bytes) -> Iterator[bytes]:
    """Yield a file's bytes in blocks that close with `end`, but for the last."""
    waiting: list[bytes] = []
    while block := file.read(_BLOCK_BYTES):
        whole, found, rest = block.rpartition(end)
        if found:
            yield b"".join([*waiting, whole, found])
            waiting = []
        waiting.append(rest)
    yield b"".join(waiting)


def _try_apart(path: Path, most_bytes: int) -> None:
    command = [sys.executable, "-P", "-c", _TRIAL, path, str(most_bytes)]
    trial = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)  # type: ignore[arg-type]
    # Any other fault comes again when the file is read, and is explained then.
    if trial.returncode < 0 or re.search(b"MemoryError|PanicException", trial.stderr):
        raise InputError(
            f"it takes more than {most_bytes / 1e6:,.0f} MB when read, far more than its size "
            "suggests. Delete far cells and long repeated texts, or save the table as CSV."
        )
