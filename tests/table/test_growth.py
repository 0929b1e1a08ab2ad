"""Small files that grow when they are read."""

import gzip
import sys
import zipfile

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fpig import InputError, read_table
from fpig.table.formats import parquet, source
from fpig.table.reading import TableFile, read_chunks


def rewrite(path, part, change):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    parts[part] = change(parts.get(part, b""))
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)


@pytest.fixture
def workbook(tmp_path):
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2], [3, 4]):
        book.active.append(row)
    book.active["CA1048576"].number_format = "0.00"
    book.save(tmp_path / "t.xlsx")
    return tmp_path / "t.xlsx"


def add_rows(workbook, rows):
    end = b"</sheetData>"
    rewrite(workbook, "xl/worksheets/sheet1.xml", lambda xml: xml.replace(end, rows.encode() + end))


def test_a_far_cell_with_only_a_format_does_no_harm(workbook):
    assert read_table(workbook).shape == (2, 2)


def test_a_far_value_is_refused_whatever_the_sheet_claims(workbook):
    add_rows(workbook, '<row r="900000"><c r="ZZ900000"><v>1</v></c></row>')
    with pytest.raises(InputError, match="reaches to cell ZZ900000"):
        read_table(workbook)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on a process's memory")
def test_a_workbook_that_cannot_be_measured_is_tried_apart(workbook):
    add_rows(workbook, "<row r='900000'><c r='BZ900000'><v>1</v></c></row>")
    with pytest.raises(InputError, match="MB when read"):
        read_table(workbook)


def test_a_long_shared_text_in_many_cells_is_refused(workbook):
    text = f"<sst><si><t>{'x' * 32_000}</t></si></sst>".encode()
    rewrite(workbook, "xl/sharedStrings.xml", lambda _: text)
    cells = (f'<row r="{n}"><c r="A{n}" t="s"><v>0</v></c></row>' for n in range(4, 20_000))
    add_rows(workbook, "".join(cells))
    with pytest.raises(InputError, match=r"repeat long texts, 0\.6 GB"):
        read_table(workbook)


def test_a_long_text_in_a_parquet_dictionary_stays_coded(tmp_path):
    texts = pa.DictionaryArray.from_arrays(np.arange(100_000, dtype="i4") % 2, ["x" * 30_000, "y"])
    pq.write_table(pa.table({"a": texts}), tmp_path / "t.parquet", store_schema=False)
    table = read_table(tmp_path / "t.parquet")
    assert table.memory_usage(deep=True).sum() < 1e6 and table["a"][99_999] == "y"
    batches = TableFile(tmp_path / "t.parquet").source.batches()
    assert max(len(batch.cells) for batch in batches) * 30_000 < 50e6


def test_parquet_with_far_more_cells_than_bytes_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_FREE_CELLS", 1000)
    pq.write_table(
        pa.table({"a": pa.nulls(3_000_000, pa.int8())}),
        tmp_path / "t.parquet",
        10**7,
        compression="zstd",
    )
    monkeypatch.setattr(parquet, "_CELLS_A_BYTE", 100)
    with pytest.raises(InputError, match="unpack to 3,000,000 cells"):
        read_table(tmp_path / "t.parquet")


def test_what_outgrows_its_file_is_not_read_whole_but_can_be_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "_FREE_BYTES", 1000)
    (tmp_path / "t.gz").write_bytes(gzip.compress(b"a,b\n" + b"1,2\n" * 300_000))
    with pytest.raises(InputError, match="Read it in chunks"):
        read_table(tmp_path / "t.gz")
    assert sum(map(len, read_chunks(tmp_path / "t.gz"))) == 300_000
