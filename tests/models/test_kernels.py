"""Compiled steps against plain statements of what they compute."""

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal
from sklearn.metrics import adjusted_rand_score as ari

from fpig.graph.tally import in_lanes
from fpig.models.fitting.gaussian import GaussianModel
from fpig.models.fitting.neighbours import spectral_points
from fpig.models.fitting.ward import WardTree
from fpig.models.scoring.softmax import best_labels, hard_shares, log_totals, reassign
from fpig.models.training import thin


@pytest.mark.parametrize("seed", range(4))
def test_weighted_ward_equals_scipys_on_repeated_points(seed):
    rng = np.random.default_rng(seed)
    points, repeats = rng.normal(size=(60, 3)), rng.integers(1, 4, 60)
    theirs = fcluster(linkage(points.repeat(repeats, axis=0), "ward"), 7, "maxclust")
    assert ari(WardTree(points.T, repeats).cut(7).repeat(repeats), theirs) == 1


@pytest.mark.parametrize("k", [1, 3, 8, 19])
def test_softmax_in_lanes(k):
    scores = np.random.default_rng(k).normal(scale=5, size=(50, k)).round()
    shares = np.zeros_like(in_lanes(scores))
    reassign(in_lanes(scores, -np.inf).copy(), np.full(50, 2.0), shares)
    np.testing.assert_allclose(shares[:, :k], 2 * softmax(scores, axis=1), atol=1e-5)
    np.testing.assert_allclose(
        log_totals(in_lanes(scores, -np.inf)), logsumexp(scores, axis=1), atol=1e-5
    )
    np.testing.assert_array_equal(best_labels(in_lanes(scores, -np.inf)), scores.argmax(axis=1))


def test_one_gaussian_scores_its_log_density():
    rng = np.random.default_rng(0)
    points, grain = rng.normal(size=(101, 4)) @ rng.normal(size=(4, 4)) + 3, 0.1 * np.eye(4)
    shares = hard_shares(np.zeros(101, np.int32), np.ones(101), 1)
    scores = GaussianModel(points.T, grain).scores(shares)[:, 0]
    density = multivariate_normal(points.mean(axis=0), np.cov(points.T, bias=True) + grain)
    np.testing.assert_allclose(
        scores, density.logpdf(points) + np.log(101 * (2 * np.pi) ** 2), atol=5e-3
    )


def test_a_graph_in_pieces_gives_each_piece_its_own_direction():
    rng = np.random.default_rng(0)
    piece = np.arange(240) // 20
    neighbours = (20 * piece + rng.integers(20, size=(10, 240))).astype(np.int32)
    points = spectral_points(neighbours, 12, rng)
    points /= np.linalg.norm(points, axis=0)
    np.testing.assert_allclose(points.T @ points, piece[:, None] == piece, atol=0.01)


def test_thinned_rows_stand_for_the_whole_weight():
    rng = np.random.default_rng(0)
    weights = rng.pareto(1.2, 20_000)
    chosen, held = thin(weights, 1 - rng.random(20_000), 1000)
    assert len(chosen) == 1000
    assert weights.argmax() in chosen
    assert held.sum() == pytest.approx(weights.sum(), rel=0.05)
