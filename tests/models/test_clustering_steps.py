"""The clusterer's steps against plain statements of what they compute."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score as ari

from fpig.models.clustering.gaussian import GaussianModel
from fpig.models.clustering.neighbours import spectral_points
from fpig.models.clustering.validity import neighbour_agreement, silhouette
from fpig.models.clustering.ward import WardTree
from fpig.models.sample import hard_responsibilities, priority_sample


@pytest.mark.parametrize("seed", range(4))
def test_weighted_ward_equals_scipys_on_repeated_points(seed):
    rng = np.random.default_rng(seed)
    points, repeats = rng.normal(size=(60, 3)), rng.integers(1, 4, 60)
    theirs = fcluster(linkage(points.repeat(repeats, axis=0), "ward"), 7, "maxclust")
    assert ari(WardTree(points, repeats).cut(7).repeat(repeats), theirs) == 1


def test_one_gaussian_scores_its_log_density():
    rng = np.random.default_rng(0)
    points, floor = rng.normal(size=(101, 4)) @ rng.normal(size=(4, 4)) + 3, 0.1 * np.eye(4)
    members = hard_responsibilities(np.zeros(101, np.int32), np.ones(101), 1)
    scores = GaussianModel(points, floor).log_joint(members)[:, 0]
    density = multivariate_normal(points.mean(axis=0), np.cov(points.T, bias=True) + floor)
    np.testing.assert_allclose(scores, density.logpdf(points) + 2 * np.log(2 * np.pi), atol=0.01)


def test_clusters_of_like_shape_share_one_covariance_and_an_empty_one_never_wins():
    shape = np.random.default_rng(0).normal(size=(200, 2)) @ [[1, 0.5], [0, 1]]
    shape -= shape.mean(axis=0)
    points, labels = np.r_[shape, shape + 4], np.repeat([0, 2], 200)
    model = GaussianModel(points, 0.01 * np.eye(2))
    scores = model.log_joint(hard_responsibilities(labels, np.ones(400), 3))
    slope = np.linalg.solve(np.cov(shape.T, bias=True) + 0.01 * np.eye(2), [4, 4])
    np.testing.assert_allclose(scores[:, 2] - scores[:, 0], (points - 2) @ slope, atol=0.01)
    assert (scores[:, 1] < -1e5).all()


def test_the_silhouette_uses_root_mean_square_distances():
    rng = np.random.default_rng(0)
    labels, weights = rng.integers(3, size=40), rng.integers(1, 4, 40).astype(float)
    points = rng.normal(size=(40, 2)) + labels[:, None]
    squares = cdist(points, points, "sqeuclidean")
    to_cluster = np.sqrt(
        [np.average(squares, axis=1, weights=weights * (labels == label)) for label in range(3)]
    )
    within = to_cluster[labels, range(40)]
    between = np.where(np.arange(3)[:, None] == labels, np.inf, to_cluster).min(axis=0)
    expected = np.average((between - within) / np.maximum(between, within), weights=weights)
    assert silhouette(points, weights, labels) == pytest.approx(expected)


def test_agreement_is_one_within_clusters_and_minus_one_across_two():
    labels, weights = np.array([0, 0, 1, 1]), np.ones(4)
    assert neighbour_agreement(np.array([[1, 0, 3, 2]]), weights, labels) == pytest.approx(1)
    assert neighbour_agreement(np.array([[2, 3, 0, 1]]), weights, labels) == pytest.approx(-1)


def test_a_graph_in_pieces_gives_each_piece_its_own_direction():
    rng = np.random.default_rng(0)
    piece = np.arange(240) // 20
    neighbours = (20 * piece + rng.integers(20, size=(10, 240))).astype(np.int32)
    points = spectral_points(neighbours, 12, rng)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    np.testing.assert_allclose(points @ points.T, piece[:, None] == piece, atol=0.01)


def test_a_priority_sample_stands_for_the_whole_weight():
    rng = np.random.default_rng(0)
    weights = rng.pareto(1.2, 20_000)
    chosen, own = priority_sample(weights, 1 - rng.random(20_000), 1000)
    assert len(chosen) == 1000
    assert weights.argmax() in chosen
    assert own.sum() == pytest.approx(weights.sum(), rel=0.05)
