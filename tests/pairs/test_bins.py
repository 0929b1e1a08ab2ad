import numpy as np
import pandas as pd
import pytest

from fpig.pairs.binning import Binning
from fpig.pairs.bins import cut_numbers
from fpig.pairs.grid import regroup
from fpig.table.sample import draw, merge
from fpig.table.schema import Schema


def fit(frame):
    return Binning.fit(Schema.infer(frame).used, frame)


def test_eight_zeros_get_their_own_bin():
    assert cut_numbers([0] * 8 + [1, 2]).tolist() == [0.5, 1.5]
    frame = pd.DataFrame({"x": np.r_[np.zeros(8000), np.random.default_rng(0).random(2000)]})
    bins = fit(frame).bins(frame)[0]
    assert set(bins[:8000]).isdisjoint(bins[8000:])


def test_far_values_do_not_share_the_bulks_end_bin():
    frame = pd.DataFrame({"x": np.r_[np.random.default_rng(0).normal(size=5000), 40, 41]})
    bins = fit(frame).bins(frame)[0]
    assert bins[-2:].min() > bins[:-2].max()
    assert len(set(bins)) > 80


@pytest.mark.parametrize("seed", range(10))
def test_each_value_falls_in_the_bin_that_names_it(seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([5, 200, 5000])
    frame = pd.DataFrame(
        {
            "normal": rng.normal(size=size),
            "wild": rng.standard_cauchy(size) ** 3,
            "whole": rng.poisson(300, size),
            "far": 1e15 + rng.integers(0, 900, size),
            "huge": rng.uniform(-1, 1, size) * 1.7e308,
            "tiny": rng.normal(size=size) * 1e-310,
        }
    )
    binning = fit(frame)
    bins = binning.bins(frame)
    for at, name in enumerate(binning.names):
        assert frame[name].between(binning.lows[at, bins[at]], binning.highs[at, bins[at]]).all()
    for groups in (binning.medium, binning.coarse):
        np.testing.assert_array_equal(
            regroup(bins, groups), np.take_along_axis(groups, bins.astype(int), 1)
        )


def test_rare_levels_are_pooled_and_gaps_take_the_last_slot():
    levels = [f"l{at}" for at in range(200)]
    binning = fit(pd.DataFrame({"c": levels * 5 + ["l150"] * 9}))
    bins = binning.bins(pd.DataFrame({"c": ["l150", "l99", "new", None]}))[0]
    assert bins.tolist() == [0, 126, 126, 127]


@pytest.mark.parametrize("step", [1000, 7777])
def test_a_sample_is_the_same_however_the_table_is_cut(step):
    frame = pd.DataFrame({"row": np.arange(30_000)})
    whole = draw(frame, None, 0, 500, seed=3)
    parts = [draw(frame[at : at + step], None, at, 500, seed=3) for at in range(0, 30_000, step)]
    assert merge(parts, 500).frame["row"].tolist() == whole.frame["row"].tolist()
    assert len(whole.frame) == 500
    assert whole.frame["row"].mean() == pytest.approx(15_000, rel=0.08)
