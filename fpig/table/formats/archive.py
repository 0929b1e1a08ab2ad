"""A table inside a zip archive."""

import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from fpig.errors import InputError
from fpig.table.formats.source import ReadOptions, choose_part, most_bytes

_WORKBOOK_PARTS = {"[content_types].xml", "xl/workbook.xml", "mimetype", "content.xml"}
_NOTES = ("readme", "licen", "copying")


def is_archive(path: Path) -> bool:
    """Say whether a file is a zip archive. A workbook is one too, but is not meant."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        if file.read(4) != b"PK\x03\x04":
            return False
    try:
        with zipfile.ZipFile(path) as archive:
            return _WORKBOOK_PARTS.isdisjoint(map(str.lower, archive.namelist()))
    except (zipfile.BadZipFile, NotImplementedError):
        return False  # The reader of workbooks says that it is damaged.


def unzip_table(path: Path, options: ReadOptions, folder: Path) -> Path:
    """Copy an archive's table into a folder, under a name of our own, and return its path."""
    with zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if _may_be_table(name)]
        name = choose_part(names, options.table, "file")
        size, limit = archive.getinfo(name).file_size, most_bytes(path.stat().st_size)
        if size > limit:
            raise InputError(f"{name!r} unpacks to {size:,} bytes, past the limit of {limit:,}.")
        target = folder / ("unzipped" + ".jsonl" * name.endswith((".jsonl", ".ndjson")))
        try:
            with archive.open(name) as packed, target.open("wb") as file:
                shutil.copyfileobj(packed, file)
        except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
            raise InputError(
                f"it is a zip archive that is damaged, or locked by a password ({error})."
            ) from error
    return target


def _may_be_table(name: str) -> bool:
    parts = PurePosixPath(name).parts
    is_hidden = any(part.startswith((".", "__MACOSX")) and part != ".." for part in parts)
    return bool(parts) and not (
        name.endswith("/") or is_hidden or parts[-1].lower().startswith(_NOTES)
    )
