import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from fpig import FPIG, FPIGClassifier
from fpig.datasets import load_iris


@pytest.mark.filterwarnings("ignore::fpig.errors.FpigWarning")
@parametrize_with_checks(
    [FPIG(), FPIG(3), FPIG(3, objective="sse"), FPIGClassifier(), FPIGClassifier("paper")]
)
def test_estimator_check_passes(estimator, check):
    check(estimator)


def test_scaling_in_a_pipeline_changes_nothing():
    X, _ = load_iris()
    scaled = make_pipeline(StandardScaler(), FPIG(3)).fit_predict(X)
    np.testing.assert_array_equal(scaled, FPIG(3).fit_predict(X))


def test_grid_search_finds_the_three_species():
    X, y = load_iris()
    shuffled = np.random.default_rng(0).permutation(len(X))
    search = GridSearchCV(FPIG(), {"n_clusters": [1, 3]}, cv=3).fit(X.iloc[shuffled])
    assert search.best_params_ == {"n_clusters": 3}
    search = GridSearchCV(FPIGClassifier(), {"method": ["chain", "paper"]}).fit(X, y)
    assert search.best_score_ > 0.94


def test_a_clone_is_unfitted_and_keeps_its_options():
    model = FPIG(2, ignore=["x0"], column_weights={"x1": 2}).fit(np.eye(4))
    assert clone(model).get_params() == model.get_params()
    assert not hasattr(clone(model), "labels_")
    assert not hasattr(clone(model), "n_clusters_")
