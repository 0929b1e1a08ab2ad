import json
from io import StringIO
from pathlib import Path

import pandas as pd
import pytest

from fpig import load


@pytest.fixture
def january(fpig, customers):
    options = "-k", 3, "--outcome", "plan", "--name", "1==Loyal, old", "--save", "old.fpig"
    run = fpig("cluster", "customers.csv", *options, "-o", "old.csv")
    assert run.status == 0
    return run


def test_names_and_outcomes_reach_the_output_and_the_model(fpig, january):
    assert "plan = plus" in january.out
    names = load("old.fpig").names_
    assert names[1] == "=Loyal, old"
    scored = pd.read_csv(StringIO(fpig("predict", "old.fpig", "customers.csv").out))
    for rows in (scored, pd.read_csv("old.csv")):
        assert rows["cluster_name"].str.lstrip("'").tolist() == [
            names[at] for at in rows["cluster"]
        ]


def test_next_month_keeps_numbers_and_names_without_the_outcome(fpig, customers, january):
    more = pd.concat([customers, customers[2::3], customers[2::3], customers[1::3]])
    more.drop(columns="plan").to_csv("new.csv", index=False)
    run = fpig("cluster", "new.csv", "--like", "old.fpig", "--save", "old.fpig", "-o", "out.csv")
    assert run.status == 0
    columns = ["cluster", "cluster_name"]
    pd.testing.assert_frame_equal(
        pd.read_csv("out.csv")[columns][:90], pd.read_csv("old.csv")[columns]
    )


def test_the_exit_status_says_whether_rows_have_changed(fpig, customers, january):
    assert fpig("drift", "old.fpig", "customers.csv").status == 0
    customers.assign(age=customers["age"].astype(int) * 12).to_csv("new.csv", index=False)
    run = fpig("drift", "old.fpig", "new.csv", "--json", "--report", "drift.html")
    assert (run.status, json.loads(run.out)[0]["column"]) == (3, "age")
    assert "new.csv against old.fpig" in Path("drift.html").read_text("utf-8")
    customers.drop(columns="age").to_csv("new.csv", index=False)
    assert fpig("drift", "old.fpig", "new.csv").status == 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--name", "Loyal"], "N=NAME"),
        (["-k", 2, "--name", "2=Loyal"], "no cluster 2"),
        (["--outcome", "plam"], "Did you mean 'plan'"),
        (["--examples", 2], "Add --report"),
        (["--like", "old.fpig", "--ignore", "age"], "takes no --ignore"),
        (["--like", "old.fpig", "--outcome", "age"], "was fitted on 'age'"),
        (["--like", "customers.csv"], "customers.csv"),
    ],
)
def test_bad_options_name_their_cause_and_write_nothing(fpig, january, options, cause):
    run = fpig("cluster", "customers.csv", *options, "-o", "out.csv")
    assert (run.status, Path("out.csv").exists()) == (1, False)
    assert cause in run.err


def test_a_query_file_may_have_some_columns(fpig, customers):
    fpig("index", "build", "i.fpig", "customers.csv")
    Path("q.csv").write_text("age,plan\n25,plus\n")
    for weight, column, value in (("age=99", "age", 25), ("plan=99", "plan", "plus")):
        run = fpig(
            "index", "search", "i.fpig", "q.csv", "-k", 1, "--rows", "--json", "--weight", weight
        )
        assert json.loads(run.out)[0][column] == value
