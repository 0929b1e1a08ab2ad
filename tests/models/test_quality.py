"""The kinds of table on which clusterers tend to fail."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari

from fpig import FPIG
from fpig.datasets import load_wine
from fpig.datasets.generated import make_blobs

CENTRES = np.array([[0, 0, 0], [5, 0, 4], [0, 5, -4]])


def sse(values, labels):
    values = pd.DataFrame(values)
    return np.square(values - values.groupby(labels).transform("mean")).to_numpy().sum()


def test_iris_beats_kmeans_without_labels(iris):
    labels = FPIG(3).fit_predict(iris[0])
    assert ari(iris[1], labels) >= 0.8
    assert sse(iris[0], labels) < 92.7


def test_sse_objective_reaches_the_best_known_on_iris(iris):
    model = FPIG(3, objective="sse").fit(iris[0])
    assert sse(iris[0], model.labels_) <= 78.86
    np.testing.assert_allclose(model.cluster_centers_, iris[0].groupby(model.labels_).mean())
    assert model.score(iris[0]) == pytest.approx(-sse(iris[0], model.labels_))


@pytest.mark.parametrize(("rows", "k"), [(300, 4), (5000, 10), (200_000, 6)])
def test_sse_objective_matches_many_kmeans_runs(rows, k):
    values, _ = make_blobs(rows, 5, k, spread=2, seed=rows)
    best = KMeans(k, n_init=5, random_state=0).fit(values).inertia_
    assert sse(values, FPIG(k, objective="sse").fit_predict(values)) <= 1.002 * best


def test_labels_are_never_read(iris):
    np.testing.assert_array_equal(FPIG(3).fit(*iris).labels_, FPIG(3).fit(iris[0]).labels_)


def test_mixed_table_with_gaps(customers, segments):
    assert ari(customers[1], segments.labels_) > 0.95


def test_one_dominant_cluster_beside_small_ones():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 1500, p=[0.92, 0.05, 0.03])
    assert ari(truth, FPIG(3).fit_predict(CENTRES[truth] * 1.3 + rng.normal(size=(1500, 3)))) > 0.95


def test_heavy_tails():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 900)
    assert ari(truth, FPIG(3).fit_predict(CENTRES[truth] + rng.standard_t(1.5, (900, 3)))) > 0.7


def test_few_informative_numbers_among_many():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 600)
    values = np.c_[CENTRES[truth] + rng.normal(size=(600, 3)), rng.normal(size=(600, 60))]
    assert ari(truth, FPIG(3).fit_predict(values)) > 0.95


def test_a_single_informative_column_among_many():
    rng = np.random.default_rng(0)
    truth, values = rng.choice(2, 600), rng.normal(size=(600, 20))
    values[:, 7] += 7 * truth
    assert ari(truth, FPIG(2).fit_predict(values)) > 0.95


def test_few_informative_categories_among_many():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 800)
    telling = np.where(rng.random((800, 4)) < 0.8, truth[:, None], rng.choice(3, (800, 4)))
    cells = np.array(list("abcd"))[np.c_[telling, rng.choice(4, (800, 30))]]
    assert ari(truth, FPIG(3).fit_predict(cells)) > 0.85


def test_near_copies_count_as_one_column():
    rng = np.random.default_rng(1)
    truth = rng.choice(3, 800)
    copies = rng.normal(size=(800, 1)) + 0.1 * rng.normal(size=(800, 15))
    values = np.c_[CENTRES[truth] + rng.normal(size=(800, 3)), copies]
    assert ari(truth, FPIG(3).fit_predict(values)) > 0.95


def test_clusters_do_not_follow_the_gaps():
    frame, truth = load_wine()
    gaps = np.arange(len(frame)) % 2 == 0
    frame.iloc[gaps, :4] = np.nan
    assert ari(truth, FPIG(3).fit_predict(frame)) > 0.7


@pytest.mark.parametrize(("k", "columns"), [(2, 2), (5, 10), (20, 8), (50, 12)])
def test_auto_finds_well_separated_clusters(k, columns):
    values, truth = make_blobs(60 * k, columns, k, spread=12, seed=3)
    model = FPIG().fit(values)
    assert model.n_clusters_ == k
    assert ari(truth, model.labels_) > 0.99
    assert model.k_curve_.set_index("k")["score"].idxmax() == k


def test_fifty_tight_clusters_in_a_plane_stay_apart():
    rng = np.random.default_rng(0)
    truth = rng.choice(50, 5000)
    values = 12 * np.c_[truth % 7, truth // 7] + rng.normal(size=(5000, 2))
    assert ari(truth, FPIG().fit_predict(values)) > 0.999


@pytest.mark.parametrize("rows", [100, 3000])
@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, rows: rng.normal(size=(rows, 1)),
        lambda rng, rows: rng.normal(size=(rows, 10)),
        lambda rng, rows: rng.random((rows, 2)),
        lambda rng, rows: rng.lognormal(size=(rows, 3)),
        lambda rng, rows: rng.lognormal(size=(7 * rows, 1)),
        lambda rng, rows: rng.poisson(8, (rows, 4)),
        lambda rng, rows: rng.normal(size=(rows, 5)) @ rng.normal(size=(5, 5)),
        lambda rng, rows: rng.choice(list("abc"), (rows, 5)),
    ],
)
def test_auto_says_one_for_structureless_data(draw, rows):
    assert FPIG().fit(draw(np.random.default_rng(0), rows)).n_clusters_ == 1


def test_auto_sees_plain_clusters_in_a_toy_table():
    model = FPIG().fit({"a": [1, 2, 1.5, 20, 21, 22], "b": [5, 6, 5, 50, 52, 51]})
    assert ari([0, 0, 0, 1, 1, 1], model.labels_) == 1


@pytest.mark.parametrize("objective", ["likelihood", "sse"])
@pytest.mark.parametrize("seed", range(3))
def test_sampling_keeps_a_rare_cluster_in_a_sorted_table(seed, objective):
    values, truth = make_blobs(200_000, 16, 7, spread=3, seed=seed)
    values[:200] = np.random.default_rng(seed).normal(size=(200, 16)) + 9 * (-1) ** np.arange(16)
    truth[:200] = 7
    order = np.argsort(truth, kind="stable")
    labels = FPIG(8, objective=objective).fit_predict(values[order])
    assert ari(truth[order], labels) > 0.99
    assert (labels[-200:] == 7).all()


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize(("columns", "k", "spread"), [(2, 2, 6), (4, 3, 4), (16, 7, 1)])
def test_a_rare_cluster_that_is_far_in_one_column_only(columns, k, spread, given):
    values, truth = make_blobs(100_000, columns, k, spread)
    values[:100, 0] += values[:, 0].max() + 20 - values[:100, 0].mean()
    values[:100] = values[:100].mean(axis=0) + np.random.default_rng(0).normal(size=(100, columns))
    labels = FPIG(k + 1 if given else "auto").fit_predict(values)
    assert np.flatnonzero(labels == labels.max()).tolist() == list(range(100))
    # The other rows are split as well as they are without the rare ones.
    alone = FPIG(k if given else "auto").fit_predict(values[100:])
    assert ari(truth[100:], labels[100:]) > max(ari(truth[100:], alone) - 0.02, 0.6)


def test_a_rare_cluster_does_not_make_one_blob_seem_several():
    values = np.random.default_rng(0).normal(size=(20_000, 3))
    values[:100, 0] += 25
    assert FPIG().fit_predict(values).tolist() == [1] * 100 + [0] * 19_900


def test_a_few_outliers_do_not_take_a_real_clusters_place():
    values, truth = make_blobs(20_000, 6, 4, spread=4)
    values[:15] = 60 + np.random.default_rng(0).normal(size=(15, 6))
    assert ari(truth, FPIG(4).fit_predict(values)) > 0.98


def test_overlapping_gaussians_are_split_nearly_as_well_as_possible():
    values, truth = make_blobs(100_000, seed=1)
    means = pd.DataFrame(values).groupby(truth).mean().to_numpy()
    ideal = (values @ means.T - np.square(means).sum(axis=1) / 2).argmax(axis=1)
    assert ari(truth, FPIG(8).fit_predict(values)) > ari(truth, ideal) - 0.002
