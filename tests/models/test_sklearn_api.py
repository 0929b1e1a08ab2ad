import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fpig import FPIG, FPIGClassifier
from fpig.datasets import load_iris
from fpig.datasets.generated import make_blobs


def expected_failures(estimator):
    if isinstance(estimator, FPIG) and hasattr(estimator, "predict_proba"):
        reason = "It takes whatever has predict_proba for a classifier of four classes."
        return {f"check_estimator_sparse_{kind}": reason for kind in ("array", "matrix")}
    return {}


@pytest.mark.filterwarnings("ignore::fpig.errors.FpigWarning")
@parametrize_with_checks(
    [FPIG(), FPIG(3), FPIG(3, objective="sse"), FPIGClassifier(), FPIGClassifier("paper")],
    expected_failed_checks=expected_failures,
)
def test_estimator_check_passes(estimator, check):
    check(estimator)


def test_scaling_in_a_pipeline_changes_nothing():
    X, _ = load_iris()
    scaled = make_pipeline(StandardScaler(), FPIG(3)).fit_predict(X)
    np.testing.assert_array_equal(scaled, FPIG(3).fit_predict(X))


@pytest.mark.parametrize("k", [2, 4])
def test_grid_search_finds_the_number_of_classes(k):
    values, truth = make_blobs(600, 5, k, spread=5, seed=k)
    search = GridSearchCV(FPIG(), {"n_clusters": range(1, 7)}, scoring="adjusted_rand_score", cv=3)
    assert search.fit(values, truth).best_params_ == {"n_clusters": k}


def test_score_rises_until_the_clusters_are_found():
    values, _ = make_blobs(900, 8, 4, spread=5)
    search = GridSearchCV(FPIG(), {"n_clusters": [1, 2, 3, 4, 5]}, cv=3).fit(values)
    gains = np.diff(search.cv_results_["mean_test_score"])
    assert gains[:3].min() > 0 and gains[3] < gains[:3].min() / 3


def test_grid_search_tries_the_classifiers_methods():
    X, y = load_iris()
    search = GridSearchCV(FPIGClassifier(), {"method": ["chain", "paper"]}).fit(X, y)
    assert search.best_score_ > 0.94


def test_a_clone_is_unfitted_and_keeps_its_options():
    model = FPIG(2, ignore=["x0"], column_weights={"x1": 2}).fit(np.eye(4))
    assert clone(model).get_params() == model.get_params()
    assert not hasattr(clone(model), "labels_")
    assert not hasattr(clone(model), "n_clusters_")
