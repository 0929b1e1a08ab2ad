"""Next month's rows, and what a saved model gives away."""

import warnings

import numpy as np
import pandas as pd
import pytest

from fpig import FPIG, FPIGClassifier, FpigWarning, load, write_cluster_report
from fpig.datasets.generated import make_customers


def month(seed, size=2000):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "partner": rng.choice(["Yes", "No"], size),
            "charge": rng.uniform(20, 120, size),
            "refund": rng.lognormal(3, 0.5, size) * (rng.random(size) < 0.3),
            "rating": np.where(rng.random(size) < 0.6, np.nan, rng.integers(1, 6, size)),
            "noise": rng.normal(size=size),
            "country": "CH",
        }
    )
    risk = (table["partner"] == "No") + table["charge"] / 50 + table["refund"] / 20
    return table, risk - table["rating"].fillna(3) / 2 + rng.normal(size=size) / 3 > 0.7


@pytest.fixture(scope="module")
def model():
    return FPIGClassifier().fit(*month(0))


@pytest.mark.parametrize(
    ("column", "change", "said"),
    [
        ("partner", lambda cells: cells.str[0], "has other levels than"),
        ("charge", lambda cells: cells * 100, "is far from 20"),
        ("charge", lambda cells: cells / 100, "is far from 20"),
        ("refund", lambda cells: cells * 100, "is far from 0"),
        ("rating", lambda cells: cells * np.nan, "is empty in 100%"),
    ],
)
@pytest.mark.parametrize("size", [100, 3000])
def test_a_column_that_matters_and_is_not_recognised_is_named(model, column, change, said, size):
    table = month(1, size)[0]
    table[column] = change(table[column])
    for method in (model.predict, model.predict_proba):
        with pytest.warns(FpigWarning, match=f"column '{column}' {said}[^;]*$"):
            method(table)


@pytest.mark.filterwarnings("error")
def test_a_few_odd_rows_or_a_column_that_does_not_matter_raise_no_alarm(model):
    table = month(1)[0]
    assert len(model.predict(table[:5].assign(partner="?", charge=1e6))) == 5
    assert len(model.predict(table.assign(noise=np.nan))) == len(table)
    np.testing.assert_array_equal(
        model.predict(table.drop(columns="country")), model.predict(table)
    )


def test_a_column_that_matters_only_beside_another_is_named():
    values = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 2)), columns=["a", "b"])
    model = FPIGClassifier().fit(values, values["a"] * values["b"] > 0)
    with pytest.warns(FpigWarning, match="'b' is empty"):
        model.predict(values.assign(b=np.nan))


@pytest.mark.parametrize("seed", range(10))
def test_rows_from_the_same_source_raise_no_alarm(seed):
    rng = np.random.default_rng(seed)
    table, segments = make_customers(1400, seed=seed)
    table["area"] = [
        f"z{code}"
        for code in rng.zipf(1.2, 1400) % 400 + 400 * np.asarray(pd.factorize(segments)[0])
    ]
    with warnings.catch_warnings(action="ignore"):
        model = FPIGClassifier().fit(table[:400], segments[:400])
    with warnings.catch_warnings(action="error"):
        for size in (20, 30, 100, 1000):
            assert len(model.predict(table[400 : 400 + size])) == size


@pytest.mark.filterwarnings("ignore::fpig.errors.FpigWarning")
@pytest.mark.parametrize("seed", range(4))
def test_nothing_that_is_saved_holds_a_rare_text(tmp_path, seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "email": [f"p{number}@mail.example" for number in rng.integers(0, 300, 400)],
            "town": ["Tinyville", "TINYVILLE", "McRare", "mcRARE", *["Bern", "Chur"] * 198],
            "job": ["falconer", "Falconer", *["cook", "clerk"] * 199],
            "remark": ["owes money", *[None] * 399],
            "age": ["ring 555-0101", *rng.integers(18, 80, 399).astype(str)],
            "since": ["ask Maria", *["2024-01-31", "2023-05-01", "2022-02-02"] * 133],
        }
    )
    counts = table["email"].value_counts()
    rare = [*counts.index[counts < 5], "tinyville", "mcrare", "falconer", "owes", "555-01", "maria"]
    for model in (FPIG(2).fit(table), FPIGClassifier().fit(table, table.index % 2)):
        model.save(tmp_path / "m.fpig")
        write_cluster_report(model, table, tmp_path / "m.html")
        written = ((tmp_path / "m.fpig").read_bytes() + (tmp_path / "m.html").read_bytes()).lower()
        assert [text for text in rare if text.encode() in written] == [] and b"clerk" in written
        assert load(tmp_path / "m.fpig").predict(table[:1]) == model.predict(table)[0]
