"""`fpig predict` on next month's file."""

import re
from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture
def scored(fpig, customers):
    fpig("classify", "customers.csv", "--label", "plan", "--save", "m.fpig", "--folds", 0)

    def run(table, *options):
        table.to_csv("new.csv", index=False)
        return fpig("predict", "m.fpig", "new.csv", *options)

    return run


def test_the_summary_is_of_the_file_in_hand(scored, customers):
    table = customers[customers["plan"] != "plus"].reset_index(drop=True)
    table.loc[:5, "town"] = "Rome"
    said = scored(table).err
    assert "Labelled 60 rows of new.csv" in said and "Numbers:" not in said
    assert re.search(r"plus +0 +0\.0% \(33\.3% at fit\)", said)
    assert re.search(r"town .* 10\.0% \(0\.0% at fit\)", said)


@pytest.mark.parametrize("output", [[], ["-o", "out.csv"]])
def test_a_column_that_is_not_recognised_stops_it_before_it_writes(scored, customers, output):
    table = customers.assign(town=customers["town"].str[:2])
    Path("out.csv").write_text("last month")
    run = scored(table, *output)
    assert (run.status, run.out, Path("out.csv").read_text()) == (1, "", "last month")
    assert "'town' has other levels" in run.err and "--allow-drift" in run.err
    run = scored(table, *output, "--allow-drift")
    assert run.status == 0 and run.err.count("'town' has other levels") == 1
    assert (run.out or Path("out.csv").read_text("utf-8")).count("\n") == 91


@pytest.mark.parametrize("option", ["a=b=town", "town=a=b"])
def test_a_column_can_be_renamed_and_the_output_keeps_its_name(scored, customers, option):
    table = customers.rename(columns={"town": "a=b"}).drop(columns="id")
    assert "lacks the column 'town'" in scored(table).err
    assert scored(table, "--rename", option, "-o", "out.csv").status == 0
    assert pd.read_csv("out.csv").columns.tolist() == [*table.columns, "predicted"]


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("town", "must be OLD=NEW"),
        ("twon=nothing", "Did you mean 'town'"),
        ("town=place", "no column of the model"),
        ("town=age", "two columns named 'age'"),
    ],
)
def test_a_wrong_rename_is_named(scored, customers, option, cause):
    run = scored(customers, "--rename", option)
    assert run.status == 1 and cause in run.err


@pytest.mark.parametrize(
    "command",
    ["cluster", "classify --label plan", "index build i.fpig", "evaluate --method FPIG --seeds 1"],
)
def test_every_command_that_fits_takes_codes_for_missing(fpig, customers, command):
    customers.loc[:3, "age"] = "-999"
    customers.to_csv("coded.csv", index=False)

    def said(*options):
        run = fpig(*command.split(), "coded.csv", *options)
        Path("i.fpig").unlink(missing_ok=True)
        assert run.status == 0
        return run.err

    assert "-999 read as missing in 4 cells" in said()
    assert "-999" not in said("--missing", "none")
    assert "-999 and 45 read as missing" in said("--missing", "age=-999", "--missing", "age=45")


def test_a_counter_is_left_out_even_if_some_rows_have_no_class(fpig, customers):
    customers.loc[9, "plan"] = ""
    customers.assign(n=range(90)).to_csv("t.csv", index=False)
    said = fpig("classify", "t.csv", "--label", "plan", "--folds", 0).err
    assert re.search(r"Left out: .*\bn \(", said)
