import numpy as np
import pandas as pd
import pytest

from fpig import FPIG, InputError
from fpig.baselines import KMeans
from fpig.datasets import load_iris
from fpig.evaluation.comparison import compare_methods
from fpig.evaluation.wording import figure_text, footnotes, headline


@pytest.fixture(scope="module")
def iris():
    return compare_methods(*load_iris())


def test_runs_every_method_with_the_same_k_where_it_takes_one(iris):
    table = iris.table.set_index("method")
    assert len(table) == 9
    assert (table["clusters"][table["takes_k"]] == 3).all()
    assert table.index[~table["takes_k"]].tolist() == ["FPIG (paper)", "GHSOM"]
    assert table.index[table["uses_labels"]].tolist() == ["FPIG (paper)"]
    assert table.loc["FPIG (sse)", "sse"] <= 78.86
    assert np.array_equal(iris.labels["FPIG"], FPIG(3).fit_predict(load_iris()[0]))


def test_random_method_shows_the_mean_best_and_worst_of_its_seeds(iris):
    errors = [KMeans(3, random_state=seed).fit(load_iris()[0]).inertia_ for seed in range(30)]
    row = iris.table.set_index("method").loc["KMeans"]
    assert row[["sse", "sse_best", "sse_worst"]].tolist() == pytest.approx(
        [np.mean(errors), min(errors), max(errors)]
    )
    assert row["ari_worst"] < row["ari"] < row["ari_best"]


def test_only_the_marked_method_depends_on_the_labels(iris):
    frame, species = load_iris()
    shuffled = compare_methods(frame, species.sample(frac=1, random_state=0), seeds=1)
    changed = [m for m, found in shuffled.labels.items() if (found != iris.labels[m]).any()]
    assert changed == ["FPIG (paper)"]


def test_messy_table_is_encoded_and_says_which_method_could_not_run():
    frame, species = load_iris()
    frame = frame.assign(soil=np.where(species == "setosa", "sand", "clay")).set_axis([7] * 150)
    frame.iloc[3, 0] = np.nan
    comparison = compare_methods(frame, species.mask(species.index < 5), seeds=2)
    assert "imputed, standardised, one-hot" in headline(comparison)
    assert len(comparison.table) == 8
    assert "FPIG (paper) was not run" in footnotes(comparison)[-1]
    assert "'soil'" in comparison.skipped["FPIG (paper)"]


def test_without_labels_k_is_fpigs_choice():
    frame, _ = load_iris()
    table = compare_methods(frame.to_numpy(), methods=["kmeans++", "FPIG sse"], seeds=2).table
    assert table["method"].tolist() == ["KMeans++", "FPIG (sse)"]
    assert (table["clusters"] == FPIG().fit(frame).n_clusters_).all()
    assert table["ari"].isna().all()


@pytest.mark.parametrize("k", [1, 2])
def test_single_column(k):
    comparison = compare_methods([[1.0], [2], [3], [21], [22], [23]], list("aaabbb"), k=k, seeds=1)
    table = comparison.table[comparison.table["takes_k"]]
    assert comparison.skipped == {}
    assert table["sse"].tolist() == pytest.approx([{1: 604, 2: 4}[k]] * 7)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"k": 4}, "only 3 of the rows differ"),
        ({"k": 0}, "k must be"),
        ({"seeds": 0.5}, "seeds must be"),
        ({"y": [1, 2]}, "one label for each of 4 rows"),
        ({"y": [None] * 4}, "two classes or more"),
        ({"methods": ["DBSCAN"]}, "no method 'DBSCAN'"),
        ({"k": 2, "methods": ["FPIG (paper)"]}, "needs the true classes"),
    ],
)
def test_names_what_is_wrong(arguments, cause):
    with pytest.raises(InputError, match=cause):
        compare_methods([[1], [1], [2], [3]], **arguments)


@pytest.mark.parametrize(
    ("value", "text"),
    [(78.851, "78.851"), (2370689.7, "2,370,690"), (3e-20, "3.000e-20"), (0.0123, "0.012300")],
)
def test_figures_keep_their_digits_in_any_units(value, text):
    assert figure_text(pd.DataFrame({"sse": [value]}), "sse", value) == text
