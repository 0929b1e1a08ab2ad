import re
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fpig import load


@pytest.fixture
def model(fpig, customers):
    assert fpig("classify", "customers.csv", "--label", "plan", "--save", "m.fpig").status == 0
    return "m.fpig"


def test_prints_accuracy_and_the_confusion_matrix(fpig, customers):
    customers.loc[0, "plan"], customers.loc[3, "plan"] = "", "PLUS"
    customers.to_csv("in.csv", index=False)
    run = fpig("classify", "in.csv", "--label", "Plan")
    assert "Accuracy 98.9% (5-fold cross-validation)" in run.out
    assert re.search(r"\nplus +0 +1 +30 +96.8%", run.out)
    assert "Left out 1 row without a class" in run.err


def test_accuracy_is_that_of_unseen_rows(fpig):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(200, 40))).add_prefix("v")
    frame.assign(y=random.integers(0, 2, 200)).to_csv("in.csv", index=False)
    run = fpig("classify", "in.csv", "--label", "y", "--save", "m.fpig")
    assert float(re.search(r"Accuracy ([\d.]+)", run.out)[1]) < 62
    assert load("m.fpig").classes_.tolist() == [0, 1]


def test_tiny_classes_and_weights(fpig):
    Path("in.csv").write_text("x,w,y\n1,2,a\n1,2,a\n9,3,b\n9,3,b\n5,0,b\n")
    run = fpig("classify", "in.csv", "--label", "y", "--sample-weight", "w")
    assert "(4-fold cross-validation, weighted" in run.out
    assert "largest class gives 60.0%" in run.out


@pytest.mark.parametrize(
    ("label", "cause"), [("paln", "Did you mean 'plan'"), ("income", "not classes")]
)
def test_a_wrong_label_is_named(fpig, customers, label, cause):
    run = fpig("classify", "customers.csv", "--label", label)
    assert (run.status, cause in run.err) == (1, True)


def test_predict_escapes_its_own_cells_and_leaves_the_inputs(fpig, customers, model):
    written = pd.read_csv(StringIO(fpig("predict", model, "customers.csv").out), dtype=str)
    assert written["plan"][:3].tolist() == ["basic", "plus", "=top"]
    assert written["predicted"].tolist() == ["basic", "plus", "'=top"] * 30


def test_predict_matches_columns_in_another_dialect(fpig, model):
    text = "Town;joined;extra;income;age\nRome;01.03.2021;x;20.900,5;47\n;;;;\n?;?;?;900,0;999\n"
    Path("new.csv").write_text(text)
    run = fpig("predict", model, "new.csv", "--probabilities", "--explain", "--score")
    written = pd.read_csv(StringIO(run.out))
    assert written["predicted"][0] == "plus"
    assert written.iloc[1].isna().all()
    assert written.filter(like="probability_").sum(axis=1)[[0, 2]].tolist() == pytest.approx(
        [1, 1], 1e-5
    )
    assert written["probability_plus"][0] > 0.5
    assert "age = 47" in written["reasons"][0]
    assert np.isfinite(written["score"][0])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("m.fpig few.csv -o out.csv", "lacks the column 'income'"),
        ("m.fpig words.csv -o out.csv", "'age' is read as numbers, but holds 'old'"),
        ("customers.csv m.fpig", "customers.csv"),
        ("m.fpig m.fpig", "an fpig model"),
    ],
)
def test_predict_names_a_fault_and_writes_nothing(fpig, customers, model, arguments, cause):
    customers.drop(columns="income").to_csv("few.csv", index=False)
    customers.assign(age="old").to_csv("words.csv", index=False)
    run = fpig("predict", *arguments.split())
    assert (run.status, run.out, run.err.count("\n")) == (1, "", 1)
    assert cause in run.err
    assert not list(Path().glob("*out.csv"))


def test_prints_the_scores_that_accuracy_hides_and_obeys_a_threshold(fpig):
    random = np.random.default_rng(0)
    risk = random.normal(size=1500)
    status = np.where(random.logistic(size=1500) + risk > 3.5, "bad", "good")
    pd.DataFrame({"risk": risk, "status": status}).to_csv("in.csv", index=False)

    def scores(*options):
        out = fpig("classify", "in.csv", "--label", "status", *options).out
        return {
            name: float(value)
            for name, value in re.findall(r"(?m)^([A-Z][\w ]+?) ([\d.]+)%? \(", out)
        }

    plain = scores("--report", "page.html")
    assert plain["Balanced accuracy"] < 55 and plain["AUC"] > 0.7 and plain["Log loss"] < 0.2
    assert "Predicting status in in.csv" in Path("page.html").read_text("utf-8")
    assert scores("--threshold", "bad=0.05")["Balanced accuracy"] > 63
    assert scores("--class-weight", "balanced")["Balanced accuracy"] > 63
    assert scores("--class-weight", "bad=20")["Balanced accuracy"] > 63


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--threshold", "2"], "from 0 to 1"),
        (["--threshold", "0.5"], "two classes, and there are 3"),
        (["--class-weight", "gold=2"], "no class 'gold'"),
        (["--class-weight", "plus"], "CLASS=W"),
        (["--report", "page.html", "--folds", "0"], "needs --folds"),
    ],
)
def test_bad_decision_options_are_refused(fpig, customers, options, cause):
    run = fpig("classify", "customers.csv", "--label", "plan", *options)
    assert run.status != 0
    assert cause in run.err


def test_predict_names_the_unusual_cells(fpig, customers, model):
    customers.loc[5, "age"] = "460"
    customers.to_csv("new.csv", index=False)
    rows = pd.read_csv(StringIO(fpig("predict", model, "new.csv", "--unusual").out))
    assert rows["score"].idxmin() == 5
    assert rows["unusual"].dropna().to_dict() == {5: "age = 460"}
