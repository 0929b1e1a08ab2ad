import gzip
import json
import sqlite3
import zipfile
from contextlib import closing

import pandas as pd
import pytest

from fpig import FPIG, InputError, read_table

TOWNS = pd.DataFrame(
    {
        "town": ["Zürich", "Bath", None, "Lyon"],
        "people": [421_878, 94_092, 5, 513_275],
        "area": [87.9, None, 1.5, 47.87],
    }
)


def write_database(path, **tables):
    with closing(sqlite3.connect(path)) as connection:
        for name, frame in tables.items():
            frame.to_sql(name, connection, index=False)


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)


LINES = TOWNS.to_json(orient="records", lines=True)
WRITERS = {
    "feather": TOWNS.to_feather,
    "lines": lambda path: path.write_text(LINES, "utf-8"),
    "marked lines": lambda path: path.write_text(LINES.replace("\n", "\r\n"), "utf-8-sig"),
    "packed lines": lambda path: path.write_bytes(gzip.compress(LINES.encode())),
    "sqlite": lambda path: write_database(path, **{'my "towns"': TOWNS}),
    "zip": lambda path: write_zip(
        path, {"../a/towns.csv": TOWNS.to_csv(index=False), "__MACOSX/._t": "x", "README.txt": "x"}
    ),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_a_format_reads_as_the_csv_does_whatever_its_name(kind, tmp_path):
    TOWNS.to_csv(tmp_path / "clean.csv", index=False)
    WRITERS[kind](tmp_path / "what is this?")
    pd.testing.assert_frame_equal(
        read_table(tmp_path / "what is this?"), read_table(tmp_path / "clean.csv")
    )
    assert len(list(tmp_path.iterdir())) == 2


def test_one_of_several_tables_must_be_named(tmp_path):
    write_database(tmp_path / "a.db", first=TOWNS, second=TOWNS[:2])
    write_zip(tmp_path / "a.zip", {"first": "a,b\n1,2\n", "second": TOWNS[:2].to_csv(index=False)})
    for name in ("a.db", "a.zip"):
        assert len(read_table(tmp_path / name, table="Second")) == 2
        for table in (None, "third; DROP TABLE first"):
            with pytest.raises(InputError, match=r"--table.*'first', 'second'"):
                read_table(tmp_path / name, table=table)


def test_a_database_column_may_mix_numbers_blanks_and_words(tmp_path):
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection, connection:
        connection.execute("CREATE TABLE t (amount, kind)")
        amounts = [1, 2.5, "", "N/A", "3", None]
        connection.executemany("INSERT INTO t VALUES (?, 'a')", [(one,) for one in amounts])
    assert read_table(tmp_path / "a.db")["amount"].sum() == 6.5


def test_nested_and_absent_fields_become_columns(tmp_path):
    rows = [{"n": 1, "home": {"town": "Bath"}}, {"late": True, "n": 2}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, rows)))
    assert read_table(tmp_path / "a.jsonl").columns.tolist() == ["n", "home.town", "late"]


@pytest.mark.parametrize("kind", ["feather", "lines", "sqlite", "zip"])
def test_a_cut_file_is_refused(kind, tmp_path):
    WRITERS[kind](path := tmp_path / "towns")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 5])
    with pytest.raises(InputError, match="Cannot read"):
        read_table(path)


@pytest.mark.parametrize(
    ("write", "kind"),
    [
        (lambda path: pytest.importorskip("duckdb").connect(path).close(), "DuckDB"),
        (lambda path: TOWNS[["area"]].to_stata(path), "Stata"),
        (lambda path: TOWNS[["area"]].to_stata(path, version=118), "Stata"),
        (lambda path: TOWNS.to_json(path, orient="records"), "JSON, but not one object a line"),
        (lambda path: TOWNS.to_csv(path, compression="xz"), "an archive other than"),
        (lambda path: FPIG(1).fit([[1], [2]]).save(path), "an fpig model"),
    ],
)
def test_a_format_that_is_not_read_is_named(write, kind, tmp_path):
    write(tmp_path / "file")
    with pytest.raises(InputError, match=kind):
        read_table(tmp_path / "file")
