import numpy as np
import pytest
from sklearn import cluster
from sklearn.utils.estimator_checks import check_estimator

from fpig.baselines import KMeans, KMeansPlusPlus
from fpig.datasets import load_iris


@pytest.mark.parametrize("method", [KMeans, KMeansPlusPlus])
def test_passes_scikit_learns_checks(method):
    results = check_estimator(method(), on_skip=None)
    assert "passed" in {result["status"] for result in results}


@pytest.mark.parametrize(("method", "start"), [(KMeans, "random"), (KMeansPlusPlus, "k-means++")])
@pytest.mark.parametrize("seed", range(3))
def test_is_one_run_of_scikit_learn_from_its_own_kind_of_start(method, start, seed):
    frame, _ = load_iris()
    ours = method(5, random_state=seed).fit(frame)
    theirs = cluster.KMeans(5, init=start, n_init=1, random_state=seed).fit(frame)
    assert np.array_equal(ours.labels_, theirs.labels_)
    assert np.array_equal(ours.predict(frame), theirs.labels_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


def test_many_starts_reach_the_best_known_partition_of_iris():
    model = KMeans(3, n_init=20, random_state=0).fit(load_iris()[0])
    assert model.inertia_ == pytest.approx(78.851, abs=1e-3)
