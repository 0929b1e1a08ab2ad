"""Large whole numbers, codes for missing and declared spellings; and what removal erases."""

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from fpig import PairIndex
from fpig.cli.main import app
from fpig.index import segment

pytestmark = pytest.mark.filterwarnings("ignore::fpig.errors.FpigWarning")
BIG = 2**60


def matching(index, table, **where):
    return sorted(index.search(table[:1], k=len(table), where=where)["id"])


@pytest.mark.parametrize("name", ["a", "account_id"])
@pytest.mark.parametrize("step", [1, 2**54])
@pytest.mark.parametrize("dtype", ["int64", "Int64", "str"])
def test_filters_and_look_ups_tell_large_whole_numbers_apart(tmp_path, name, step, dtype):
    numbers = BIG + step * (np.arange(60) % 6)
    table = pd.DataFrame({name: numbers, "x": np.arange(60) % 2}).astype({name: dtype})
    index = PairIndex.create(tmp_path / "i.fpig", table)
    for wanted in (BIG + step, BIG + step + 1, BIG - 1):
        expected = np.flatnonzero(numbers == wanted).tolist()
        assert matching(index, table, **{name: wanted}) == expected
        assert matching(index, table, **{name: [str(wanted)]}) == expected
        assert index.lookup({name: wanted})["id"].tolist() == expected
    if name == "a":
        between = (numbers > BIG) & (numbers <= BIG + 2 * step)
        assert (
            matching(index, table, a=(BIG + 1, BIG + 2 * step)) == np.flatnonzero(between).tolist()
        )
    assert index.search(table[3:4], k=1)["id"].tolist() == [3]
    index.check()


def test_a_code_is_stored_but_counts_as_missing(tmp_path):
    table = pd.DataFrame({"a": [-999, -999, np.nan, *np.linspace(10, 20, 30)], "b": 1.0})
    index = PairIndex.create(tmp_path / "i.fpig", table)
    assert index.rows()["a"][0] == -999
    assert (
        index.search(table[:1], k=1)["distance"][0] == index.search(table[2:3], k=1)["distance"][0]
    )
    assert matching(index, table, a=None) == [0, 1, 2]
    assert matching(index, table, a=-999) == [0, 1]
    assert matching(index, table, a=(-999, 10)) == [3]


def test_the_commands_keep_a_declared_categorys_spelling(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("version,note,x\n1.10,0.50,1\n1.1,0.5,2\n2.50,7,5\n")
    for command in ("build i.fpig t.csv --categorical version --ignore note", "add i.fpig t.csv"):
        assert CliRunner().invoke(app, ["index", *command.split()]).exit_code == 0
    rows = PairIndex.open("i.fpig").rows()
    assert rows["version"].tolist() == ["1.10", "1.1", "2.50"] * 2
    assert rows["note"].tolist() == ["0.50", "0.5", "7"] * 2


def test_the_commands_keep_one_type_in_a_column_that_was_left_out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"n": range(40), "x": np.arange(40) % 7}).to_csv("t.csv", index=False)
    for command in ("build i.fpig t.csv", "add i.fpig t.csv", "refit i.fpig", "add i.fpig t.csv"):
        assert CliRunner().invoke(app, ["index", *command.split()]).exit_code == 0
    index = PairIndex.open("i.fpig")
    assert index.rows()["n"].tolist() == [*range(40)] * 3
    assert index.columns()["kind"].tolist() == ["ignored", "number"]


@pytest.mark.parametrize("erase", ["compact", "refit"])
@pytest.mark.parametrize("dtype", ["category", "str"])
@pytest.mark.parametrize("cases", [1, 30])
def test_a_removed_category_leaves_no_trace(tmp_path, monkeypatch, erase, dtype, cases):
    monkeypatch.setattr(segment, "MAX_CELLS", 200)
    cells = ["leprosy"] * cases + ["flu", "cold", "Cold"] * 100
    table = pd.DataFrame({"d": pd.Series(cells, dtype=dtype), "x": np.arange(len(cells)) % 9})
    index = PairIndex.create(tmp_path / "i.fpig", table)
    index.remove(range(cases))
    getattr(index, erase)()
    index.check()
    assert b"leprosy" not in index.path.read_bytes()
    assert set(index.rows()["d"].astype("category").cat.categories) == {"flu", "cold", "Cold"}
    index.add(table[:1])
    assert matching(index, table, d="Leprosy") == [0]
    index.check()
