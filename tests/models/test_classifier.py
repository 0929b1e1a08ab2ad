import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_predict

from fpig import FPIGClassifier, InputError, pair_graph
from fpig.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from fpig.datasets.generated import make_blobs


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_digits])
def test_accurate_and_calibrated(load):
    frame, truth = load()
    frame = frame.sample(frac=1, random_state=0)
    codes = pd.factorize(truth[frame.index], sort=True)[0]
    chances = cross_val_predict(FPIGClassifier(), frame, codes, method="predict_proba")
    assert np.mean(chances.argmax(axis=1) == codes) > 0.95
    assert log_loss(codes, chances) < 0.13


def test_pairs_learn_what_single_columns_cannot():
    values = np.random.default_rng(0).normal(size=(1200, 2))
    truth = values.prod(axis=1) > 0
    assert FPIGClassifier().fit(values[:900], truth[:900]).score(values[900:], truth[900:]) > 0.9


def test_random_labels_give_no_confidence():
    rng = np.random.default_rng(0)
    model = FPIGClassifier().fit(rng.normal(size=(400, 20)), rng.choice(2, 400))
    assert np.abs(model.predict_proba(rng.normal(size=(200, 20))) - 0.5).mean() < 0.1


def test_unseen_category_leaves_the_other_columns_to_decide():
    train = pd.DataFrame({"width": [1, 1, 9, 9], "height": [2, 2, 8, 8], "ink": list("aabb")})
    model = FPIGClassifier().fit(train, ["small", "small", "large", "large"])
    assert model.predict({"width": [9], "height": [8], "ink": ["z"]}).tolist() == ["large"]


def test_a_class_of_one_row_can_be_predicted():
    model = FPIGClassifier().fit([[1], [2], [3], [2], [50]], list("aaaab"))
    assert model.predict([[2], [50]]).tolist() == ["a", "b"]


def test_rows_beyond_the_sample_are_counted():
    values, truth = make_blobs(220_000, 4, 3, spread=5)
    values[-3:], truth[-3:] = 14, 3
    model = FPIGClassifier().fit(values, truth)
    assert model.counts_.sizes.tolist() == np.bincount(truth).tolist()
    assert model.predict(values[-3:]).tolist() == [3, 3, 3]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        (["a", None, "b"], "row 2"),
        ([1, 2], "2 labels"),
        ([0.5, 1, 2], "continuous"),
        (np.array(["a", 1, 2], dtype=object), "mix"),
    ],
)
def test_bad_labels_are_refused(labels, cause):
    with pytest.raises(InputError, match=cause):
        FPIGClassifier().fit([[1], [2], [3]], labels)


def test_paper_vote_follows_the_edges_and_a_tie_goes_to_the_larger_class():
    rows = [[6, 2, 4, 1], [7, 3, 5, 2], [7, 3, 6, 2]]
    model = FPIGClassifier("paper").fit(rows, ["small", "large", "large"])
    assert model.predict([[6.9, 2.1, 4.5, 1.0], [0, 0, 0, 0]]).tolist() == ["small", "large"]
    assert model.predict([[6, 2, 4, 9]]).tolist() == ["small"]


def test_paper_vote_is_not_swamped_by_a_common_edge():
    frame, truth = load_digits()
    assert FPIGClassifier("paper").fit(frame, truth).score(frame, truth) > 0.8


def test_paper_model_has_the_papers_graph(iris):
    ours, theirs = FPIGClassifier("paper").fit(*iris).graph(), pair_graph(*iris)
    assert list(ours.edges(data=True)) == list(theirs.edges(data=True))
