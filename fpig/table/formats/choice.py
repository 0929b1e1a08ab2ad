"""Choosing a file's reader by its first bytes, so that a wrong or absent ending does no harm."""

import re
from pathlib import Path

from fpig.errors import InputError
from fpig.table.formats import streams
from fpig.table.formats.arff import Arff, is_arff
from fpig.table.formats.delimited import Delimited
from fpig.table.formats.npy import Npy
from fpig.table.formats.source import ReadOptions, Source
from fpig.table.formats.whole import read_feather, read_json_lines, read_sqlite

_READ = "CSV, TSV, Excel, Parquet, Feather, JSON Lines, SQLite, ARFF and .npy"
_NOT_READ = {
    rb"SQLite format 3.{53}FPIG": "an fpig model or index",
    rb".{8}DUCK..\0\0": "a DuckDB database (in Python, pass one of its relations)",
    rb".{4}Standard (Jet|ACE) DB": "an Access database",
    rb"\x80[\x02-\x05]": "a pickle, which fpig never loads",
    rb"%PDF-": "a PDF",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*": "a picture",
    rb'(\xef\xbb\xbf)?(\[?\{ ?"|[{[][\r\n])': "JSON, but not one object a line",
    rb"<\?xml|<!DOCTYPE|<!doctype|<html": "XML or HTML",
    rb"<stata_dta>|[\x69-\x73][\x01\x02]\x01\0": "a Stata file",
    rb"\$FL[23]@": "an SPSS file",
    rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": "a SAS file",
    rb"RD[AX]\d\n|X\n\0\0\0": "an R data file",
    rb"MATLAB \d": "a MATLAB file",
    rb"\x89HDF": "an HDF5 file",
    rb"ORC[\0-\x1f]": "an ORC file",
    rb"Obj\x01": "an Avro file",
    rb"\xff{4}..\0\0": "an Arrow stream (save it as Feather)",
    rb"\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|.{257}ustar": "an archive other than zip, gzip, bzip2 or zstd",
}
_JSON_LINES = rb"(\xef\xbb\xbf)?\{[^\n]*\}\s*\n\s*\{"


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
    if start.startswith((b"ARROW1\0", b"FEA1\0")):
        return read_feather(path)
    if re.match(_JSON_LINES, start) or {".jsonl", ".ndjson"} & set(path.suffixes):
        return read_json_lines(path)
    for magic, kind in _NOT_READ.items():
        if re.match(magic, start, re.DOTALL):
            raise InputError(f"it is {kind}. fpig reads {_READ}.")
    if start.startswith(b"SQLite format 3\0"):
        return read_sqlite(path, options)
    if is_arff(start) or ".arff" in path.name.lower():
        return Arff(path, options)
    return Delimited(path, options)
