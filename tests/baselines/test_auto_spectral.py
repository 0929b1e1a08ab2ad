import tracemalloc

import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from fpig.baselines import AutoSpectral


def rings(size, seed=0, radii=(1, 2, 3), noise=0.04):
    rng = np.random.default_rng(seed)
    ring = np.arange(size) % 3
    angle, radius = rng.uniform(0, 2 * np.pi, size), rng.normal(np.take(radii, ring), noise)
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), ring


@parametrize_with_checks([AutoSpectral()])
def test_scikit_learn_accepts_it(estimator, check):
    check(estimator)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("size", "radii"), [(600, (1, 2, 3)), (450, (1, 3, 5)), (600, (1, 4, 8))])
def test_three_rings_are_three_clusters_in_any_units(size, radii, seed):
    X, ring = rings(size, seed, radii)
    model = AutoSpectral().fit(X * 10.0 ** (3 * seed - 3) + 1e4)
    assert adjusted_rand_score(ring, model.labels_) == 1


def test_landmarks_keep_the_rings_without_a_square_matrix():
    (X, ring), (new, new_ring) = rings(30_000), rings(300, seed=1)
    tracemalloc.start()
    model = AutoSpectral(random_state=0).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    assert adjusted_rand_score([*ring, *new_ring], [*model.labels_, *model.predict(new)]) == 1


@pytest.mark.parametrize("pieces", [2, 5, 14])
@pytest.mark.parametrize("sigma2", [None, 30.0])
def test_each_piece_of_a_disconnected_graph_is_a_cluster(pieces, sigma2):
    X, truth = make_blobs(30 * pieces, 3, centers=pieces, center_box=(-1e3, 1e3), random_state=0)
    model = AutoSpectral(sigma2=sigma2).fit(X)
    assert adjusted_rand_score(truth, model.labels_) == 1
    first = model.labels_[0]
    assert np.array_equal(model.cluster_centers_[first], np.median(X[truth == truth[0]], axis=0))


def test_a_stray_row_joins_the_nearest_cluster():
    X, moon = make_moons(300, noise=0.05, random_state=0)
    model = AutoSpectral().fit(np.vstack([X, [50, 0]]))
    assert adjusted_rand_score([*moon, 1], model.labels_) == 1


@pytest.mark.parametrize("distinct", [1, 2, 3])
def test_a_few_repeated_rows_are_a_cluster_each(distinct):
    X = np.repeat(np.eye(distinct), 40, axis=0)
    assert AutoSpectral().fit(X).n_clusters_ == distinct


@pytest.mark.parametrize("k", [1, 2, 6])
def test_a_given_number_of_clusters_is_kept(k):
    assert AutoSpectral(k).fit(make_blobs(200, random_state=0)[0]).n_clusters_ == k
