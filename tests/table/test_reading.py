import bz2
import csv
import datetime as dt
import decimal
import gzip
import io
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fpig.errors import FpigWarning, InputError
from fpig.table import reading
from fpig.table.formats import delimited, streams
from fpig.table.reading import TableFile, read_chunks, read_table
from fpig.table.schema import Column

HEADER = "id,size,town,day\n"
BODY = (
    "007,1234.5,Zürich,2024-01-31\n008,-2.25,Bern,2024-02-01\n"
    "009,,Bern,2024-02-02\n010,4,Zürich,2024-02-03\n"
)
CLEAN = HEADER + BODY
EXPECTED = {
    "id": ["007", "008", "009", "010"],
    "size": [1234.5, -2.25, None, 4.0],
    "town": ["Zürich", "Bern", "Bern", "Zürich"],
    "day": list(pd.date_range("2024-01-31", periods=4)),
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def values(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 64)
    monkeypatch.setattr(delimited, "_BLOCK_LINES", 1)
    monkeypatch.setattr(reading, "CHUNK_BYTES", 400)


SAVED_FORMS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode(), 1),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("1234,5", "1.234,5"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "brackets": CLEAN.replace("-2.25", "(2.25)"),
    "other missing": CLEAN.replace("009,,", "009,#N/A,"),
    "dotted dates": CLEAN.replace("2024-01-31", "31.01.2024"),
    "sep line": "sep=;\n" + GERMAN,
    "title": "Report,,,\n,,,\n" + CLEAN,
    "bare title": 'A "good" report\n\n' + GERMAN,
    "export details": "# Exported: 2019-07-23\nRows,4\n" + CLEAN,
    "group names": "Facts,Facts,Place,Place\n" + CLEAN,
    "units": HEADER + ",kg,,\n" + BODY,
    "empty rows": CLEAN.replace("008", "\n,,,\n  \n008") + ",,,\n\n",
    "total": CLEAN + "Total,1236.25,,\n",
    "footnote": CLEAN + "Source: a survey,,,\n",
    "code fence": f"```csv\n{CLEAN}```\n",
    "spaced names": HEADER.replace(",", " ,") + BODY,
    "spaced quotes": CLEAN.replace(",Bern", ', "Bern"'),
    "separator after data only": HEADER + BODY.replace("\n", ",\n"),
}


@pytest.mark.filterwarnings("ignore:The row .* has only")
@pytest.mark.parametrize("form", SAVED_FORMS)
def test_a_file_as_people_save_it_reads_as_the_clean_one(saved, form):
    assert values(read_table(saved(SAVED_FORMS[form]))) == EXPECTED


@pytest.mark.parametrize(
    ("content", "cause", "options"),
    [
        (CLEAN.encode("cp1252"), "not UTF-8.*--encoding cp1252", {"encoding": "cp1252"}),
        (CLEAN.encode("mac-roman"), "--encoding", {"encoding": "mac-roman"}),
    ],
)
def test_other_encodings_are_named_and_never_guessed(saved, content, cause, options):
    with pytest.raises(InputError, match=cause):
        read_table(saved(content))
    assert values(read_table(saved(content), **options)) == EXPECTED


def test_an_open_decimal_mark_is_asked_for(saved):
    path = saved("a;b\n1.234;x\n950;y\n")
    with pytest.raises(InputError, match=r"'a' holds '1.234', which may be 1.234 or 1234"):
        read_table(path)
    with pytest.raises(InputError, match="--decimal"):
        read_table(saved("a\tb\n1.050\tx\n950\ty\n", "a.tsv"))
    assert read_table(path, decimal=",")["a"].tolist() == [1234, 950]
    assert read_table(saved("a;b\n1.234;0,5\n950;1\n"))["a"].tolist() == [1234, 950]


def test_the_dates_option_settles_the_order(saved):
    path = saved("a,b\n01/02/2024,1\n")
    assert read_table(path, dates="mdy")["a"][0] == pd.Timestamp("2024-01-02")
    assert read_table(path, dates="dmy")["a"][0] == pd.Timestamp("2024-02-01")


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("5.1,3,a\n4.9,2,b\n", {"x0": [5.1, 4.9], "x1": [3, 2], "x2": ["a", "b"]}),
        (" 1.5  3\n12.5  2\n", {"x0": [1.5, 12.5], "x1": [3, 2]}),
        ("land,2019,2020\nA,5,3\n", {"land": ["A"], "2019": [5], "2020": [3]}),
        ("dose,10,20,30\nA,5,3,4\n", {"dose": ["A"], "10": [5], "20": [3], "30": [4]}),
        ("1,2,3\n4,5,6\n", {"x0": [1, 4], "x1": [2, 5], "x2": [3, 6]}),
        (",0\n0,7\n1,5\n", {"Unnamed: 0": [0, 1], "0": [7, 5]}),
        ("0,1\n5,3\n", {"0": [5], "1": [3]}),
        (",a\n0,x\n1,y\n", {"Unnamed: 0": [0, 1], "a": ["x", "y"]}),
        ("a\tb\nr\t1\t2\ns\t3\t4\n", {"Unnamed: 0": ["r", "s"], "a": [1, 3], "b": [2, 4]}),
        ("Title\n\nx\n1.5\n2\n", {"x": [1.5, 2]}),
        ("```csv\n# Source: me\nx\n1.5\n2\n```\n", {"x": [1.5, 2]}),
        ("a,a\n1,2\n", {"a": [1], "a.1": [2]}),
        ("a\n1,5\n2,25\n", {"a": [1.5, 2.25]}),
        ("town\nNew York\nLos Angeles\n", {"town": ["New York", "Los Angeles"]}),
        ('a\tb\n"so" he said\t1\n', {"a": ['"so" he said'], "b": [1]}),
        ("a,b\n12345678901234567,NA\n1,2\n", {"a": ["12345678901234567", "1"], "b": [None, 2]}),
        ("a,b\ntotal,1\npart,2\ntotal,3\n", {"a": ["total", "part", "total"], "b": [1, 2, 3]}),
        ("a,b\nNA,NA\n1,2\n3,4\n5,6\n", {"a": [None, 1, 3, 5], "b": [None, 2, 4, 6]}),
    ],
)
def test_unusual_tables_lose_no_row_and_no_name(saved, content, expected):
    assert values(read_table(saved(content))) == expected


def test_header_and_text_options(saved):
    path = saved("1.10,b\n1.1,d\n")
    assert values(read_table(path, header=1)) == {"1.10": [1.1], "b": ["d"]}
    assert read_table(path, header=0, text=["x0"])["x0"].tolist() == ["1.10", "1.1"]


def test_all_rows_keeps_what_looks_like_a_total(saved):
    path = saved("firm,size\nShell,2\nTotal,3\n")
    assert (len(read_table(path)), len(read_table(path, all_rows=True))) == (1, 2)


def test_short_rows_are_padded_with_a_warning(saved):
    with pytest.warns(FpigWarning, match="The row '3' has only 1 of 2 cells"):
        assert values(read_table(saved("a,b\n1,2\n3\n4,5\n")))["b"] == [2, None, 5]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "it is empty"),
        (HEADER, "no rows of data"),
        (CLEAN + "011,1,5,Bern,2024-02-03\n", "line 6 has 5 cells"),
        ('a,b\n1,"x\n2,y\n3,z\n', "quote in the row at line 2"),
        ('a,b\n1,"x\n2,y\n3,z', "quote in the row at line 2"),
        ('a,b\n1,"x\n2,y\n3,"z"\n4,w\n', "quote in the row at line 2"),
        ('a,b\n1,y\n2,"x\n', "quote in the row at line 3"),
        (gzip.compress(CLEAN.encode())[:-20], "Truncated"),
        (b"PK\x03\x04 nothing", "not a workbook"),
        (b"PAR1\x15 nothing", "Parquet"),
        (b"\x80\x04\x95", "pickle"),
        ('[{"a": 1}]', "JSON"),
        ("a," * 50_001, "the limit is 50,000"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_bad_file_names_itself_and_the_cause(saved, content, cause):
    with pytest.raises(InputError, match=rf"Cannot read .*table.csv: .*{cause}"):
        read_table(saved(content))


def test_a_line_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(streams, "MAX_LINE", 100)
    with pytest.raises(InputError, match="longer than the limit"):
        read_table(saved("a\n" + "x" * 200))


def test_standard_input_is_known_by_its_bytes(monkeypatch):
    packed = pd.DataFrame({"a": [1, 2]}).to_parquet()
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(packed)))
    assert values(read_table("-")) == {"a": [1, 2]}


@pytest.mark.parametrize("seed", range(30))
def test_any_cells_come_back_whatever_the_blocks(saved, small_blocks, seed):
    random = np.random.default_rng(seed)
    pool = np.array(["a", "é", "b,c", 'say "x"', "two\nlines", "end\r\n", "", "1"])
    rows = [[f"r{at}", *random.choice(pool[: 4 + seed % 5], 2)] for at in range(60)]
    text = io.StringIO()
    csv.writer(text, lineterminator=["\n", "\r\n"][seed % 2]).writerows([list("abc"), *rows])
    table = TableFile(saved(text.getvalue().encode(["utf-8", "utf-16"][seed % 3 == 0])))
    for parts in ([table], table.pieces(200) or [table]):
        chunks = [chunk.cells.to_pylist() for part in parts for chunk in part.chunks()]
        assert [[c or "" for c in row.values()] for rows in chunks for row in rows] == rows


@pytest.mark.filterwarnings("ignore::fpig.errors.FpigWarning")
@pytest.mark.parametrize("rows", [1, 7, 1000, None])
def test_values_do_not_depend_on_the_chunks(saved, small_blocks, monkeypatch, rows):
    monkeypatch.setattr(reading, "_PLAN_ROWS", 10)
    cells = ["0,5", *map(str, range(60)), "1.234", "oops", "", "2,5"]
    path = saved("a;b\n" + "".join(f"{cell};x\n" for cell in cells) + "Total;9\n")
    expected = [0.5, *range(60), 1234, np.nan, np.nan, 2.5]
    column = Column("a", "number", words=("oops",))
    chunks = list(read_chunks(path, rows))
    np.testing.assert_array_equal(column.numbers(read_table(path)["a"]), expected)
    np.testing.assert_array_equal(np.hstack([column.numbers(c["a"]) for c in chunks]), expected)
    assert pd.concat(chunks).index.tolist() == list(range(65))


def test_excel_finds_the_table_and_reads_mixed_cells(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("data")
    for row in (
        ["Report"],
        [],
        ["id", "size", "town", "day"],
        ["007", 1234.5, "Zürich", dt.date(2024, 1, 31)],
        ["008", "-2,25", "Bern", dt.datetime(2024, 2, 1)],
        ["009", "n/a", "Bern", "2024-02-02"],
        ["010", 4, "Zürich", dt.date(2024, 2, 3)],
        ["Total", 1236.25],
    ):
        sheet.append([None, *row])
    book.save(tmp_path / "a.xlsx")
    assert values(read_table(tmp_path / "a.xlsx")) == EXPECTED
    with pytest.raises(InputError, match="no sheet 'x', only 'Sheet', 'data'"):
        read_table(tmp_path / "a.xlsx", sheet="x")
    sheet["XFD1048576"] = 1
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="reaches to cell XFD1048576"):
        read_table(tmp_path / "a.xlsx")


def test_parquet_keeps_types_and_leaves_out_a_stored_index(tmp_path):
    frame = pd.DataFrame({"a": [decimal.Decimal("1.5"), None], "b": ["x", "y"]}, index=["p", "q"])
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_parquet(tmp_path / "folder", partition_cols=["b"])
    for name in ("a.parquet", "folder"):
        assert values(read_table(tmp_path / name)) == {"a": [1.5, None], "b": ["x", "y"]}


def test_arff_dense_and_sparse(saved):
    frame = read_table(
        saved(
            "% about\n@RELATION r\n@attribute 'my size' real\n@attribute kind {1, 2}\n"
            "@attribute word string\n@data\n1.5, 2, 'it\\'s, é' % why\n?,1,\"b\"\n{2 c}\n",
            "a.arff",
        )
    )
    assert frame["kind"].dtype == "category"
    assert values(frame) == {
        "my size": [1.5, None, 0],
        "kind": ["2", "1", "1"],
        "word": ["it's, é", "b", "c"],
    }


def test_npy_is_read_without_pickles(tmp_path):
    path = tmp_path / "a.npy"
    np.save(path, np.array([[1, 2], [3, 4]], ">f4"))
    assert values(read_table(path)) == {"x0": [1, 3], "x1": [2, 4]}
    np.save(path, np.array([[{}]], object))
    with pytest.raises(InputError, match="Python objects"):
        read_table(path)
