"""partial_fit, save and load."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

from fpig import FPIG, FPIGClassifier, InputError, StoreError, load
from fpig.datasets.generated import make_blobs, make_customers

MODELS = [FPIG(), FPIG(3, objective="sse"), FPIGClassifier(), FPIGClassifier("paper")]


def test_partial_fit_adds_to_the_counts_and_keeps_the_numbers(customers, segments):
    more, truth = make_customers(900, seed=1)
    before, chances = segments.labels_, segments.predict_proba(more)
    segments.partial_fit(more)
    assert segments.counts_.sizes.tolist() == np.bincount(np.r_[before, segments.labels_]).tolist()
    assert ari(truth, segments.labels_) > 0.95
    assert np.mean(segments.predict(customers[0]) == before) > 0.99
    assert not np.array_equal(segments.predict_proba(more), chances)


def test_predicting_changes_nothing(customers, segments):
    chances = segments.predict_proba(customers[0])
    segments.predict(make_customers(900, seed=1)[0])
    np.testing.assert_array_equal(segments.predict_proba(customers[0]), chances)


def test_partial_fit_keeps_running_means():
    values, truth = make_blobs(3000, 8, 3, spread=9)
    model = FPIG(3, objective="sse").partial_fit(values[:100]).partial_fit(values[100:])
    means = pd.DataFrame(values).groupby(model.predict(values)).mean()
    np.testing.assert_allclose(model.cluster_centers_, means)
    assert ari(truth[100:], model.labels_) == 1


@pytest.mark.parametrize("method", ["chain", "paper"])
def test_partial_fit_learns_a_class_that_comes_later(method):
    values, truth = make_blobs(900, 4, 3, spread=3, seed=2)
    early = (truth < 2) & (np.arange(900) < 600)
    model = FPIGClassifier(method).partial_fit(values[early], truth[early], classes=[0, 1, 2])
    model.partial_fit(values[~early], truth[~early])
    assert model.score(values, truth) > 0.9
    with pytest.raises(InputError, match="class 5"):
        model.partial_fit(values[:1], [5])


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_loaded_model_is_the_same(model, iris, tmp_path):
    model.set_params(column_weights={0: 2}, ignore=["sepal width (cm)"]).fit(*iris)
    model.save(tmp_path / "m.fpig")
    loaded = load(tmp_path / "m.fpig")
    assert loaded.get_params()["column_weights"] == {0: 2}
    np.testing.assert_array_equal(loaded.score_samples(iris[0]), model.score_samples(iris[0]))
    pd.testing.assert_frame_equal(loaded.explain(iris[0]), model.explain(iris[0]))
    pd.testing.assert_frame_equal(loaded.describe(), model.describe())
    assert list(loaded.graph().edges(data=True)) == list(model.graph().edges(data=True))
    np.testing.assert_array_equal(
        loaded.partial_fit(*iris).predict(iris[0]), model.partial_fit(*iris).predict(iris[0])
    )


def test_a_new_process_predicts_the_same(segments, tmp_path):
    segments.save(tmp_path / "m.fpig")
    program = (
        "import fpig, fpig.datasets.generated as made; model = fpig.load('m.fpig');"
        "print(model.predict(made.make_customers(600)[0]).tolist(), list(model.graph().edges))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed == f"{segments.labels_.tolist()} {list(segments.graph().edges)}\n"


def test_a_file_does_not_grow_with_the_rows(tmp_path):
    for rows in (30_000, 300_000):
        FPIG(3).fit(make_blobs(rows, 4, 3)[0]).save(tmp_path / f"{rows}")
    assert (tmp_path / "300000").stat().st_size < 1.3 * (tmp_path / "30000").stat().st_size


def test_save_refuses_a_foreign_file(segments, tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(StoreError):
        segments.save(tmp_path / "notes")
    assert (tmp_path / "notes").read_text() == "mine"
