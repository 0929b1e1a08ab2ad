"""Clusters that are not blobs."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import fpig
from fpig import FPIG
from fpig.models.clustering.density import _spanning_tree
from fpig.models.scoring.shapes import ShapeScorer


def draw(shape, size, seed):
    rng = np.random.default_rng(seed)
    if shape == "moons":
        return make_moons(size, noise=0.05, random_state=seed)
    if shape == "rings":
        return make_circles(size, noise=0.04, factor=0.4, random_state=seed)
    if shape == "spirals":
        truth, along = rng.integers(3, size=size), np.sqrt(rng.uniform(0.1, 1, size))
        points = along * np.exp(1j * (6 * along + truth * 2 * np.pi / 3))
        return np.column_stack([points.real, points.imag]) + rng.normal(0, 0.01, (size, 2)), truth
    truth, angle = rng.integers(2, size=size), rng.uniform(0, 2 * np.pi, size)
    links = [np.cos(angle) + truth, np.sin(angle) * truth, np.sin(angle) * (1 - truth)]
    return np.column_stack(links) + rng.normal(0, 0.06, (size, 3)), truth


def among_noise(points, seed):
    rng, size = np.random.default_rng(seed + 100), len(points)
    frame = pd.DataFrame(points).add_prefix("x")
    return frame.assign(
        a=rng.normal(size=size), b=rng.lognormal(size=size), c=rng.choice(list("uvw"), size)
    )


@pytest.mark.parametrize("automatic", [False, True])
@pytest.mark.parametrize("size", [1500, 60_000])
@pytest.mark.parametrize("shape", ["moons", "rings", "spirals", "links"])
def test_shapes_among_noise_are_predicted_from_a_saved_model(shape, size, automatic, tmp_path):
    (points, truth), (new, expected) = draw(shape, size, 0), draw(shape, 1000, 1)
    model = FPIG("auto" if automatic else int(truth.max()) + 1).fit(among_noise(points, 0))
    assert adjusted_rand_score(truth, model.labels_) > 0.97
    model.save(tmp_path / "shapes.fpig")
    loaded = fpig.load(tmp_path / "shapes.fpig")
    assert adjusted_rand_score(expected, loaded.predict(among_noise(new, 1))) > 0.97
    assert loaded.structure_ == "joint" and loaded.verdict_.startswith("Clear")
    assert loaded.other_n_clusters_ == []


@pytest.mark.parametrize("shape", ["rings", "links"])
def test_explanations_of_shapes_add_up(shape):
    frame = among_noise(draw(shape, 1500, 0)[0], 0)
    model, rows = FPIG(2).fit(frame), frame[:50]
    margins = model.explain(rows).groupby("row")["score"].sum()
    chances = np.sort(model.predict_proba(rows), axis=1)
    np.testing.assert_allclose(1 / (1 + np.exp(-margins)), chances[:, 1], atol=1e-5)
    assert margins.min() > 0
    assert np.array_equal(model.predict(frame), model.labels_)


def test_a_gap_leaves_the_other_column_to_decide():
    points, truth = draw("rings", 2000, 0)
    points[::20, 1] = np.nan
    model = FPIG(2).fit(points)
    whole, outer = ~np.isnan(points[:, 1]), np.abs(points[:, 0]) > 0.7
    assert adjusted_rand_score(truth[whole | outer], model.labels_[whole | outer]) > 0.99


def test_chunks_order_and_updates_keep_the_shapes():
    rng = np.random.default_rng(0)
    frame = among_noise(draw("moons", 3000, 0)[0], 0)
    model, order = FPIG().fit(frame), rng.permutation(3000)
    chunked = FPIG().fit_chunks(lambda: [frame[:1000], frame[1000:]])
    assert np.array_equal(chunked.labels_, model.labels_)
    assert (
        adjusted_rand_score(FPIG().fit_predict(frame.iloc[order, ::-1]), model.labels_[order]) == 1
    )
    assert np.array_equal(chunked.partial_fit(frame[:500]).predict(frame), model.labels_)


@pytest.mark.parametrize("seed", range(5))
def test_the_spanning_tree_is_minimal(seed):
    rng = np.random.default_rng(seed)
    points, cores = rng.random((60, 3), np.float32), rng.random(60, np.float32) / 10
    reach = np.maximum(cdist(points, points, "sqeuclidean"), np.maximum.outer(cores, cores))
    _, lengths = _spanning_tree(points.T.copy(), cores)
    assert lengths.sum() == pytest.approx(minimum_spanning_tree(reach).sum(), rel=1e-3)


def test_an_index_of_shapes_forgets_a_removed_category(tmp_path):
    points, truth = draw("rings", 1500, 0)
    frame = among_noise(points, 0)
    frame.loc[:19, "c"] = "leprosy"
    index = fpig.PairIndex.create(tmp_path / "rings.fpig", frame)
    assert adjusted_rand_score(truth, index.model.predict(frame)) > 0.97
    index.remove(range(20))
    index.compact()
    index.check()
    assert b"leprosy" not in index.path.read_bytes()


@pytest.mark.parametrize("seed", range(3))
def test_figures_repeated_for_each_region_are_no_shapes(seed):
    rng = np.random.default_rng(seed)
    regions = rng.normal(size=(70, 1)) + rng.normal(size=(70, 2)) / 2
    truth = rng.integers(2, size=1000)
    frame = pd.DataFrame(regions[rng.integers(70, size=1000)], columns=["rate", "change"])
    frame = frame.assign(vote=np.array(["no", "yes"])[truth], party=np.array(["a", "b"])[truth])
    assert not isinstance(FPIG(2).fit(frame)._fitted.labeller.scorer, ShapeScorer)
