"""What must not change the clusters."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari
from threadpoolctl import threadpool_limits

from fpig import FPIG
from fpig.datasets import load_breast_cancer, load_iris, load_wine
from fpig.datasets.generated import make_blobs, make_customers


def traits():
    """Yes-or-no columns with many ties, repeated rows and two equal columns."""
    rng = np.random.default_rng(0)
    cells = (rng.random((6, 14)) < 0.5)[rng.choice(6, 100)] ^ (rng.random((100, 14)) < 0.08)
    return pd.DataFrame(np.c_[cells, cells[:, 0]].astype(int)).add_prefix("trait ")


TABLES = {
    "iris": lambda: load_iris()[0],
    "wine": lambda: load_wine()[0],
    "cancer": lambda: load_breast_cancer()[0],
    "customers": lambda: make_customers(2500, gaps=0.1)[0],
    "traits": traits,
}


@pytest.fixture(params=TABLES)
def table(request):
    return TABLES[request.param]()


@pytest.mark.parametrize("k", [4, "auto"])
def test_shuffling_rows_and_columns(table, k):
    shuffled = table.sample(frac=1, random_state=1).sample(frac=1, axis=1, random_state=2)
    expected = FPIG(k).fit_predict(table)[shuffled.index]
    np.testing.assert_array_equal(FPIG(k).fit_predict(shuffled), expected)


@pytest.mark.parametrize(
    "convert", [lambda x: x * 1e-12, lambda x: x + 1e9, lambda x: x * 2.54e200]
)
def test_other_units(table, convert):
    names = table.select_dtypes("number").columns[:3]
    converted = table.assign(**{name: convert(table[name]) for name in names})
    assert ari(FPIG(4).fit_predict(table), FPIG(4).fit_predict(converted)) == 1


@pytest.mark.filterwarnings("ignore:Column")
def test_constant_and_empty_columns(table):
    padded = table.assign(one=1.5, word="same", nothing=np.nan)
    np.testing.assert_array_equal(FPIG(4).fit_predict(padded), FPIG(4).fit_predict(table))


def test_whole_weights_are_repeats(table):
    weights = np.random.default_rng(0).integers(0, 4, len(table))
    weighted = FPIG(4).fit(table, sample_weight=weights)
    repeated = FPIG(4).fit(table.loc[table.index.repeat(weights)])
    np.testing.assert_array_equal(weighted.labels_, repeated.predict(table))


def test_weights_can_be_a_column_and_have_any_unit(iris):
    weights = np.random.default_rng(0).uniform(0.5, 2, 150)
    by_name = FPIG(3).fit(iris[0].assign(w=weights / 1024), sample_weight="w")
    np.testing.assert_array_equal(
        by_name.labels_, FPIG(3).fit(iris[0], sample_weight=weights).labels_
    )


@pytest.mark.parametrize("objective", ["likelihood", "sse"])
def test_threads(objective):
    values, _ = make_blobs(70_000, 6, 4)
    with threadpool_limits(1):
        one = FPIG(4, objective=objective).fit(values)
    with threadpool_limits(4):
        many = FPIG(4, objective=objective).fit(values)
    np.testing.assert_array_equal(one.labels_, many.labels_)
    np.testing.assert_array_equal(one.counts_.edges, many.counts_.edges)


@pytest.mark.parametrize("step", [999, 25_000])
def test_chunking(step):
    frame, _ = make_customers(60_000)
    whole = FPIG(3).fit(frame)
    chunked = FPIG(3).fit_chunks(
        lambda: (frame[at : at + step] for at in range(0, len(frame), step))
    )
    np.testing.assert_array_equal(chunked.labels_, whole.labels_)
    np.testing.assert_array_equal(chunked.counts_.edges, whole.counts_.edges)
    np.testing.assert_array_equal(
        chunked.predict_proba(frame[:99]), whole.predict_proba(frame[:99])
    )


def test_shuffling_above_the_sample_size():
    values, _ = make_blobs(60_000, 8, 6, spread=4)
    order = np.random.default_rng(0).permutation(len(values))
    assert ari(FPIG(6).fit_predict(values)[order], FPIG(6).fit_predict(values[order])) >= 0.95


@pytest.mark.filterwarnings("ignore::fpig.errors.FpigWarning")
@pytest.mark.parametrize("seed", range(60))
def test_labels_predictions_probabilities_and_counts_agree(seed):
    rng = np.random.default_rng(seed)
    rows, k = rng.choice([1, 2, 3, 7, 40, 300, 1500]), int(rng.choice([1, 2, 3, 9, 20]))
    makers = [
        lambda: rng.normal(size=rows),
        lambda: rng.standard_cauchy(rows) * 10.0 ** rng.integers(-200, 200),
        lambda: rng.integers(0, 3, rows),
        lambda: rng.choice(list("abcdefg"), rows),
        lambda: (rng.random(rows) < 0.02) * rng.normal(size=rows),
    ]
    frame = pd.DataFrame({f"c{at}": rng.choice(makers)() for at in range(rng.integers(1, 7))})
    frame = frame.mask(rng.random(frame.shape) < rng.choice([0, 0.3])).assign(base=1.0)
    model = FPIG(k if seed % 4 else "auto").fit(frame)
    chances = model.predict_proba(frame)
    np.testing.assert_array_equal(model.labels_, model.predict(frame))
    np.testing.assert_array_equal(model.labels_, chances.argmax(axis=1))
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_array_equal(model.counts_.sizes, np.bincount(model.labels_))
    assert model.counts_.sizes.min() > 0
    assert np.isfinite(model.score_samples(frame)).all()
    assert np.isfinite(model.embed(frame)).all()
    assert len(model.describe()) == model.n_clusters_
    if seed % 4 and len(frame.dropna().round(1).drop_duplicates()) > 5 * k:
        assert model.n_clusters_ == k
