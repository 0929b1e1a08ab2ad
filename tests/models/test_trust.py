"""What a model says about its own clusters: their kind, their stability and their number."""

import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import fpig
from fpig import FPIG
from fpig.datasets import load_iris
from fpig.errors import InputError
from fpig.models.clustering.trust import Trust, mean_jaccard, other_sizes, verdict


def separated(sizes, columns, seed=0, spread=10):
    rng, truth = np.random.default_rng(seed), np.repeat(range(len(sizes)), sizes)
    centres = rng.normal(size=(len(sizes), columns)) * spread
    return centres[truth] + rng.normal(size=(len(truth), columns)), truth


def test_clear_clusters_are_called_clear():
    model = FPIG().fit(separated([150] * 4, 5)[0])
    described = model.describe()
    assert (model.n_clusters_, model.structure_) == (4, "joint")
    assert described["stability"].min() > 0.95
    assert described.attrs["verdict"] == model.verdict_
    assert model.verdict_.startswith("Clear clusters")


def test_too_many_clusters_are_called_weak():
    model = FPIG(9).fit(separated([200] * 3, 8)[0])
    assert model.describe()["stability"].min() < 0.7
    assert model.verdict_.startswith("Weak clusters")


@pytest.mark.parametrize("seed", range(3))
def test_one_humped_column_among_noise_is_marginal(seed):
    values = np.random.default_rng(seed).normal(size=(1500, 5))
    values[:700, 2] += 8
    model = FPIG().fit(values)
    assert (model.n_clusters_, model.structure_) == (2, "marginal")
    assert model.verdict_.startswith("Only single columns")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["categories", "zeros", "heavy tails", "uniform", "whole"])
def test_noise_has_no_clusters(kind, seed):
    rng, shape = np.random.default_rng(seed), (3000, 6)
    cloud = rng.normal(size=shape) @ rng.normal(size=(6, 6))
    values = {
        "categories": rng.choice(list("abcd"), shape),
        "zeros": rng.lognormal(2, 1, shape) * (rng.random(shape) < 0.4),
        "heavy tails": cloud / np.sqrt(rng.chisquare(5, (3000, 1)) / 5),
        "uniform": rng.random((3000, 2)),
        "whole": np.column_stack([np.rint(cloud[:, 0] / cloud[:, 0].std() * 6), cloud[:, 1]]),
    }[kind]
    model = FPIG().fit(pd.DataFrame(values))
    assert (model.n_clusters_, model.structure_) == (1, "none")


def test_noise_cut_on_request_says_so():
    rng = np.random.default_rng(0)
    model = FPIG(3).fit(rng.normal(size=(600, 4)))
    assert model.structure_ == "none" and model.verdict_.startswith("No clusters")


@pytest.mark.parametrize("seed", range(10))
def test_shuffled_columns_are_not_joint(seed):
    rng, flowers = np.random.default_rng(seed), load_iris()[0]
    assert FPIG().fit(flowers.apply(lambda v: rng.permutation(v))).structure_ != "joint"


@pytest.mark.parametrize("objective", ["likelihood", "sse"])
@pytest.mark.parametrize(("sizes", "expected"), [((2, 8), 5), ((5, 40), 5), ((3, 3), 3)])
def test_a_range_holds_the_choice(sizes, expected, objective):
    model = FPIG(sizes, objective=objective).fit(separated([80] * 5, 6)[0])
    assert model.n_clusters_ == expected
    assert len(model.describe()["stability"].dropna()) == expected


@pytest.mark.parametrize(("least", "most"), [(2, 3), (7, 9), (13, 30), (101, 140)])
def test_a_range_is_kept_where_the_data_disagree(least, most):
    rng = np.random.default_rng(0)
    for values in (separated([100] * 5, 6)[0], rng.normal(size=(500, 3))):
        model = FPIG((least, most)).fit(values)
        assert least <= model.n_clusters_ <= most
        assert model.k_curve_["k"].between(least, most).all()


@pytest.mark.parametrize("sizes", [(5, 4), (0, 3), (2, 1001), (2,), (2, 3, 4), (2.5, 4), "4-8"])
def test_a_bad_range_is_refused(sizes):
    with pytest.raises(InputError, match="the least and the most"):
        FPIG(sizes).fit(load_iris()[0])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("small", [40, 150])
def test_small_far_clusters_are_counted(small, seed):
    values, truth = separated([7000] + [small] * 4, 7, seed)
    model = FPIG().fit(values)
    assert model.n_clusters_ == 5 and adjusted_rand_score(truth, model.labels_) > 0.99


def test_many_topics_are_counted():
    values, truth = separated([60] * 77, 64, spread=1.2)
    model = FPIG().fit(values / np.linalg.norm(values, axis=1, keepdims=True))
    assert model.n_clusters_ > 70 and adjusted_rand_score(truth, model.labels_) > 0.9


def test_trust_is_saved_and_rows_are_not(tmp_path):
    model = FPIG((2, 4)).fit(separated([4000] * 3, 30)[0])
    del model.labels_
    model.save(tmp_path / "model.fpig")
    loaded = fpig.load(tmp_path / "model.fpig")
    pd.testing.assert_frame_equal(loaded.describe(), model.describe())
    assert (loaded.verdict_, loaded.structure_) == (model.verdict_, "joint")
    assert loaded.n_clusters == (2, 4)
    assert isinstance(copy.deepcopy(FPIG(3).fit(load_iris()[0]))._trust, Trust)


def test_the_jaccard_index_of_a_merge_is_each_part_s_share():
    labels = np.repeat([0, 1, 2], [3000, 1000, 1000])
    found = mean_jaccard(labels, np.ones(5000), 3, lambda rows, *_: labels[rows] // 2, 0)
    np.testing.assert_allclose(found, [0.75, 0.25, 1], atol=0.01)


def test_other_good_numbers_are_named():
    others = other_sizes({2: 0.9, 3: 1.0, 4: 0.5, 6: 0.95}, 3)
    text = verdict(Trust("joint", True, np.ones(3)), others)
    assert others == [2, 6] and text.endswith("2 or 6 clusters fit about as well.")


@pytest.mark.parametrize("seed", range(3))
def test_a_level_that_many_columns_repeat_does_not_decide_alone(seed):
    rng, truth = np.random.default_rng(seed), np.repeat([0, 1], 1000)
    frame = pd.DataFrame(rng.normal(size=(2000, 3)) + 2.5 * truth[:, None]).add_prefix("use ")
    is_offline = rng.random(2000) < 0.3
    for service in "abcdef":
        frame[service] = np.where(is_offline, "offline", rng.choice(["yes", "no"], 2000))
    assert adjusted_rand_score(truth, FPIG(2).fit_predict(frame)) > 0.8
