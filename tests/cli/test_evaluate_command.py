import json
from pathlib import Path

import pytest

from fpig.datasets import load_iris

QUICK = ("--seeds", 2, "--method", "FPIG", "--method", "KMeans")


def test_iris_table_fits_a_terminal_and_matches_the_json(fpig):
    table, listed = fpig("evaluate", "iris"), json.loads(fpig("evaluate", "iris", "--json").out)
    assert (table.status, table.err) == (0, "")
    assert max(map(len, table.out.splitlines())) <= 80
    assert "Scored on the raw values" in table.out
    assert "* Uses labels" in table.out
    assert len(listed) == 9
    for row in listed:
        name = row["method"] + "*" * row["uses_labels"] + " "
        line = next(line for line in table.out.splitlines() if line.startswith(name))
        assert {f"{row['sse']:.2f}", f"{row['sicd']:.2f}", f"{row['ari']:.3f}"} <= set(line.split())


def test_european_csv_scores_as_the_bundled_table_does(fpig):
    frame, species = load_iris()
    frame.join(species).to_csv(
        "plants.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig"
    )
    bundled = json.loads(fpig("evaluate", "iris", "--json", *QUICK).out)
    read = json.loads(fpig("evaluate", "plants.csv", "--label", "species", "--json", *QUICK).out)
    assert [{**row, "seconds": 0} for row in read] == [{**row, "seconds": 0} for row in bundled]


def test_messy_file_is_encoded_and_reported(fpig, customers):
    result = fpig("evaluate", "customers.csv", "--label", "plan", "--report", "page.html")
    assert result.status == 0
    assert "imputed, standardised, one-hot" in result.out
    assert "FPIG (paper) was not run" in result.out
    assert result.err.count("'id' is left out") == 1
    assert "Methods compared on customers.csv" in Path("page.html").read_text("utf-8")


def test_undefined_measures_are_null_in_json(fpig, customers):
    result = fpig("evaluate", "customers.csv", "-k", 1, "--json", *QUICK)
    assert "NaN" not in result.out
    assert [(row["ari"], row["silhouette"]) for row in json.loads(result.out)] == [(None, None)] * 2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["irsi"], "bundled tables are iris"),
        (["customers.csv", "--label", "plans"], "Did you mean 'plan'"),
        (["customers.csv", "--label", "id"], "not classes"),
        (["customers.csv", "--report", "customers.csv"], "also an input"),
        (["iris", "-k", 150], "only 149 of the rows differ"),
        (["empty.csv", "--label", "a"], "empty"),
    ],
)
def test_fault_is_one_line(fpig, customers, arguments, cause):
    Path("empty.csv").touch()
    result = fpig("evaluate", *arguments)
    assert (result.status, result.out) == (1, "")
    assert cause in result.err.splitlines()[-1]
