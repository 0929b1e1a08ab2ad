"""Choosing a file's reader by its first bytes, so that a wrong or absent ending does no harm."""

from pathlib import Path

from fpig.errors import InputError
from fpig.table.formats import streams
from fpig.table.formats.arff import Arff, is_arff
from fpig.table.formats.delimited import Delimited
from fpig.table.formats.npy import Npy
from fpig.table.formats.source import ReadOptions, Source

_NOT_TABLES = {
    (b"SQLite format 3",): "a database, such as an fpig model or index",
    (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"): "a pickle, which fpig never loads",
    (b"%PDF-",): "a PDF",
    (b"\x89PNG", b"\xff\xd8\xff"): "a picture",
    (b'{"', b'[{"', b"{\n", b"[\n", b"{\r", b"[\r"): "JSON",
    (b"<?xml", b"<!DOCTYPE", b"<!doctype", b"<html"): "XML or HTML",
}


def open_source(path: Path, options: ReadOptions) -> Source:
    start = b""
    if not path.is_dir():
        with streams.unpacked(streams.open_bytes(path), path) as stream:
            start = stream.read(1 << 16)
    # The other readers' libraries load only when needed, which is a tenth of a second saved.
    if path.is_dir() or start.startswith(b"PAR1\x15"):
        from fpig.table.formats.parquet import Parquet

        return Parquet(path)
    if start.startswith(b"\x93NUMPY"):
        return Npy(path)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from fpig.table.formats.excel import Workbook

        return Workbook(path, options)
    for magic, kind in _NOT_TABLES.items():
        if start.startswith(magic):
            raise InputError(f"it is {kind}, not CSV, TSV, Excel, Parquet, ARFF or .npy.")
    if is_arff(start) or ".arff" in path.name.lower():
        return Arff(path, options)
    return Delimited(path, options)
