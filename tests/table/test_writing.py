import csv
import datetime as dt

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from fpig.cli.outputs import check_outputs
from fpig.errors import InputError
from fpig.table.reading import TableFile, read_table
from fpig.table.writing import write_table, write_tables

AWKWARD = [
    "007",
    "=1+1",
    'a "b", c',
    "two\nlines",
    "tab\there",
    " é ",
    "#N/A",
    "\x1b[1m",
    "_x0041_",
]


@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.csv.gz", "a.xlsx", "a.parquet"])
def test_cells_come_back_as_they_were(tmp_path, name):
    table = pa.table({"=name": AWKWARD, "b,c": AWKWARD[::-1]})
    write_tables([table[:4], table[4:]], tmp_path / name)
    back = TableFile(tmp_path / name)
    assert back.header == table.column_names
    assert next(back.chunks()).cells.column(0).to_pylist() == AWKWARD


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.parquet"])
def test_values_come_back_equal(tmp_path, name):
    frame = pd.DataFrame(
        {
            "x": [0.1, np.nan, 1e-20],
            "n": [1, 2, 3],
            "day": pd.to_datetime(["2024-01-31 10:30", None, "2024-02-01 00:00"]).as_unit("us"),
        }
    )
    write_table(frame, tmp_path / name)
    pd.testing.assert_frame_equal(read_table(tmp_path / name), frame, check_dtype=False)


def test_composed_text_is_escaped_in_csv(tmp_path):
    cells = ["=cmd()", "@x", "+a", "-2+3", "-1.5", "-", "plain"]
    write_table(pd.DataFrame({"=a": cells}), tmp_path / "a.csv")
    with (tmp_path / "a.csv").open() as file:
        written = [row[0] for row in csv.reader(file)]
    assert written == ["'=a", "'=cmd()", "'@x", "'+a", "'-2+3", "-1.5", "-", "plain"]


def test_excel_holds_no_formula_and_rounds_nothing(tmp_path):
    moment = dt.datetime(2024, 1, 1, tzinfo=dt.UTC)
    frame = pd.DataFrame({"=a": ["=1+1"], "b": [2**60], "c": [np.inf], "d": [moment]})
    write_table(frame, tmp_path / "a.xlsx")
    cells = [cell for row in openpyxl.load_workbook(tmp_path / "a.xlsx").active for cell in row]
    assert {cell.data_type for cell in cells} == {"s"}
    assert [cell.value for cell in cells[4:]] == ["=1+1", str(2**60), "inf", str(moment)]


@pytest.mark.parametrize("name", ["a.csv", "a.csv.gz", "a.xlsx", "a.parquet"])
def test_an_interruption_leaves_the_old_file_and_nothing_else(tmp_path, name):
    def tables():
        yield pa.table({"a": [1]})
        raise KeyboardInterrupt

    (tmp_path / name).write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_tables(tables(), tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_what_cannot_be_written_is_refused(tmp_path):
    with pytest.raises(InputError, match="must end in"):
        write_table(pd.DataFrame({"a": [1]}), tmp_path / "a.json")
    with pytest.raises(InputError, match="at most 1,048,575 rows"):
        write_table(pd.DataFrame({"a": np.zeros(1_048_576)}), tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="longer than Excel's"):
        write_table(pd.DataFrame({"a": ["x" * 40_000]}), tmp_path / "a.xlsx")


def test_an_input_is_no_output_under_any_name(tmp_path):
    source = tmp_path / "a.csv"
    source.touch()
    (tmp_path / "soft.csv").symlink_to(source)
    (tmp_path / "hard.csv").hardlink_to(source)
    for name in ("a.csv", "soft.csv", "hard.csv"):
        with pytest.raises(InputError, match="also an input"):
            check_outputs([source], tmp_path / name)
    with pytest.raises(InputError, match="also another output"):
        check_outputs([source], others=[tmp_path / "b.csv", tmp_path / "b.csv"])


def test_only_a_terminal_gets_control_characters_spelled_out(capsys, monkeypatch):
    frame = pd.DataFrame({"a": ["é\x1b[2J\x9b"]})
    write_table(frame, "-")
    assert "é\x1b[2J\x9b" in capsys.readouterr().out
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    write_table(frame, "-")
    assert "é\\x1b[2J\\x9b" in capsys.readouterr().out
