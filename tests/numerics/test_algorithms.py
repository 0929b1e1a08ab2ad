import numpy as np
import pytest
import scipy.special
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from fpig.numerics.hashing import hash_texts, mix, mix_all
from fpig.numerics.kmeans import kmeans, label_means, nearest_centres
from fpig.numerics.pca import principal_axes
from fpig.numerics.softmax import best_labels, softmax
from fpig.numerics.top_k import sift_down, sort_heap


@pytest.mark.parametrize("k", [1, 3, 8, 19])
def test_softmax_equals_scipys(k):
    scores = np.random.default_rng(k).normal(scale=8, size=(50, k)).round()
    probabilities, log_totals = softmax(scores, np.full(50, 2.0))
    np.testing.assert_allclose(probabilities, 2 * scipy.special.softmax(scores, axis=1), atol=1e-5)
    np.testing.assert_allclose(log_totals, scipy.special.logsumexp(scores, axis=1), atol=1e-5)
    np.testing.assert_array_equal(best_labels(scores), scores.argmax(axis=1))


@pytest.mark.parametrize(("dtype", "offset"), [("f8", 0), ("f8", 1e12), ("f4", 0), ("f4", 1e5)])
def test_nearest_centres_are_exact_among_ties_and_far_from_the_origin(dtype, offset):
    rng = np.random.default_rng(0)
    points, centres = ((rng.integers(6, size=(n, 5)) + offset).astype(dtype) for n in (3000, 40))
    squares = cdist(points, centres, "sqeuclidean")
    labels, found = nearest_centres(points, centres)
    np.testing.assert_array_equal(labels, squares.argmin(axis=1))
    np.testing.assert_array_equal(found, squares.min(axis=1))


@pytest.mark.parametrize("seed", range(3))
def test_weighted_kmeans_is_as_good_as_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(500, 4)) + 3 * rng.normal(size=(6, 4))[rng.integers(6, size=500)]
    weights = rng.uniform(0.1, 3, 500)
    labels = kmeans(points, weights, 6, 5, rng)
    error = np.square(points - label_means(points, labels, weights)[labels]).sum(axis=1) @ weights
    assert error < 1.01 * KMeans(6, n_init=5, random_state=0).fit(points, None, weights).inertia_


@pytest.mark.parametrize("width", [7, 300])
def test_principal_axes_equal_the_singular_vectors(width):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(400, width)) * 0.6 ** np.arange(width)
    axes, variances = principal_axes(points, 3)
    _, values, vectors = np.linalg.svd(points, full_matrices=False)
    np.testing.assert_allclose(variances, values[:3] ** 2 / 400)
    np.testing.assert_allclose(np.abs(vectors[:3] @ axes), np.eye(3), atol=1e-6)


def test_a_heap_keeps_the_least_costs_and_the_first_among_equals():
    offered = np.random.default_rng(0).integers(30, size=200).astype(float)
    costs, items = np.full(17, np.inf), np.full(17, -1)
    for item, cost in enumerate(offered):
        if cost < costs[0]:
            sift_down(costs, items, 0, cost, item)
    sort_heap(costs, items)
    assert items.tolist() == np.argsort(offered, kind="stable")[:17].tolist()


def test_hashes_have_their_published_values():
    step = np.uint64(0x9E3779B97F4A7C15)
    assert mix(step) == mix_all(np.array([step]))[0] == 0xE220A8397B1DCDAF
    assert hash_texts(np.array(["a"], object)).tolist() == [0xAF63DC4C8601EC8C]
