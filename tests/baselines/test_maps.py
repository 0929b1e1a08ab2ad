import tracemalloc

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from fpig import InputError
from fpig.baselines import GHSOM, SOM
from fpig.baselines.som import train_batch


@parametrize_with_checks([SOM(), GHSOM()])
def test_scikit_learn_accepts_the_maps(estimator, check):
    check(estimator)


def test_one_batch_epoch_is_the_papers_weighted_mean():
    rng = np.random.default_rng(0)
    rows, units = rng.normal(size=(50, 3)), rng.normal(size=(2, 4, 3))
    grid = np.argwhere(np.ones((2, 4)))
    winners = cdist(rows, units.reshape(8, 3)).argmin(axis=1)
    pull = np.exp(-cdist(grid, grid[winners], "sqeuclidean") / (2 * 0.9**2))
    expected = pull @ rows / pull.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(train_batch(rows, units, [0.9]).reshape(8, 3), expected)


@pytest.mark.parametrize("rule", ["batch", "incremental"])
def test_a_map_unfolds_over_a_far_off_sheet(rule):
    X = np.random.default_rng(0).random((2_000, 2)) * [3, 2] + 1e8
    som = SOM((6, 9), rule=rule, random_state=0).fit(X)
    assert som.topographic_error_ < 0.1
    assert som.quantization_error_ < 0.14  # An even grid gives 0.128.
    assert np.array_equal(som.predict(X), som.labels_)


def test_both_errors_follow_their_definitions_on_wide_rows():
    X = make_blobs(400, 120, centers=9, random_state=0)[0]
    som = SOM((4, 5)).fit(X)
    distances = cdist(X, som.cluster_centers_)
    best, second = (np.column_stack(divmod(unit, 5)) for unit in distances.argsort()[:, :2].T)
    assert som.quantization_error_ == pytest.approx(distances.min(axis=1).mean())
    assert som.topographic_error_ == np.mean(np.abs(best - second).max(axis=1) > 1)


def test_the_size_and_the_sides_follow_the_data():
    X = np.random.default_rng(0).normal(size=(1_600, 2)) * [8, 1]
    assert SOM().fit(X).shape_ == (5, 40)
    assert SOM(n_clusters=7).fit(X).shape_ == (1, 7)
    with pytest.raises(InputError, match="two positive"):
        SOM((0, 3)).fit(X)


def test_memory_does_not_grow_with_rows_times_units():
    X = np.random.default_rng(0).normal(size=(40_000, 3))
    tracemalloc.start()
    SOM((30, 30), n_epochs=1).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * 900 * 8 / 10


def test_the_u_matrix_averages_the_gaps_to_neighbours():
    som = SOM((1, 3), final_width=0.05).fit([[0.0], [4.0], [10.0]])
    assert sorted(som.u_matrix()[0]) == pytest.approx([4, 5, 6])


def test_prototypes_are_drawn_in_their_places():
    som = SOM((2, 3)).fit(np.random.default_rng(0).random((40, 8)))
    picture = som.plot_prototypes((2, 4), Figure().subplots()).images[0].get_array()
    assert np.array_equal(picture[3:5, 10:14].ravel(), som.cluster_centers_[5])
    assert np.array_equal(
        som.plot_u_matrix(Figure().subplots()).images[0].get_array(), som.u_matrix()
    )
    with pytest.raises(InputError, match="8 pixels"):
        som.plot_prototypes((3, 3))


@pytest.fixture(scope="module")
def nested():
    corners = np.array([[0, 0], [0, 1], [1, 0], [1, 1.2]]) * [1.5, 1]
    centres = (100 * corners[:, None] + 10 * corners).reshape(-1, 2)
    return make_blobs(800, centers=centres, cluster_std=0.2, random_state=0)


def test_tau2_sets_the_depth_at_which_clusters_stop(nested):
    X, truth = nested
    coarse, fine = GHSOM(tau2=0.3).fit(X), GHSOM(tau2=0.02).fit(X)
    assert (coarse.depth_, coarse.n_clusters_, fine.depth_, fine.n_clusters_) == (1, 4, 2, 16)
    assert adjusted_rand_score(truth, fine.labels_) == 1
    assert np.array_equal(fine.predict(fine.cluster_centers_), np.arange(16))
    assert len(fine.plot_hierarchy(Figure().subplots()).collections[0].get_paths()) == 4 + 16


@pytest.mark.parametrize("tau1", [0.4, 0.2, 0.12])
def test_a_map_widens_until_its_error_is_below_tau1(tau1):
    X = np.random.default_rng(0).random((2_000, 2))
    root = GHSOM(tau1, max_depth=1).fit(X).maps_[0]
    assert 0.75 * tau1 < root.mean_error / np.linalg.norm(X - X.mean(0), axis=1).mean() < tau1


@pytest.mark.parametrize("distinct", [1, 2, 9, 300])
def test_growth_ends_on_duplicates_even_with_no_tolerance(distinct):
    rng = np.random.default_rng(0)
    X = rng.choice(rng.normal(size=(distinct, 4)), 400)
    model = GHSOM(tau1=0, tau2=0).fit(X)
    assert min(distinct, 9) <= len(set(model.labels_)) == model.n_clusters_ <= distinct
