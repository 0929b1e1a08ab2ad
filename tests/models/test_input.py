"""Awkward tables, at fit and at predict."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score as ari

from fpig import FPIG, FPIGClassifier, FpigWarning, InputError
from fpig.datasets import load_breast_cancer, load_iris, load_wine
from fpig.datasets.generated import make_blobs


def test_every_spelling_of_a_gap_is_the_same(customers, segments):
    frame = customers[0].astype({"plan": object, "visits": "Int64"})
    gaps = frame.index[frame["plan"].isna()]
    frame.loc[gaps, "plan"] = pd.Series([None, np.nan, pd.NA] * len(gaps), dtype=object)[
        : len(gaps)
    ].to_numpy()
    np.testing.assert_array_equal(FPIG(3).fit_predict(frame), segments.labels_)


def test_nullable_booleans(customers):
    frame = customers[0].assign(member=pd.array(customers[1] == 1, dtype="boolean"))
    frame.loc[::7, "member"] = pd.NA
    assert ari(customers[1], FPIG(3).fit_predict(frame)) > 0.95


def test_a_row_of_gaps_gets_the_clusters_shares(iris):
    model = FPIG(2).fit(iris[0])
    np.testing.assert_allclose(model.predict_proba([[np.nan] * 4])[0], [2 / 3, 1 / 3], atol=0.02)


def test_a_row_of_gaps_can_be_fitted(customers):
    frame = customers[0].copy()
    frame.loc[0] = np.nan
    assert ari(customers[1][1:], FPIG(3).fit_predict(frame)[1:]) > 0.95


@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer])
def test_a_gap_in_a_column_that_had_none_leaves_the_rest_to_decide(load):
    frame, truth = load()
    model = FPIGClassifier().fit(frame, truth)
    worst = min(model.score(frame.assign(**{name: np.nan}), truth) for name in frame)
    assert worst > 0.9


def test_an_unseen_category_is_as_a_gap(customers, segments):
    np.testing.assert_allclose(
        segments.predict_proba(customers[0].assign(plan="gold")),
        segments.predict_proba(customers[0].assign(plan=None)),
        atol=1e-4,
    )


def test_a_number_out_of_range_goes_to_the_nearest_cluster():
    model = FPIG(2).fit({"size": np.r_[np.linspace(0, 1, 60), np.linspace(9, 10, 40)]})
    assert model.predict({"size": [-1e9, -3, 12, 1e300]}).tolist() == [0, 0, 1, 1]


def test_columns_are_matched_by_name(customers, segments):
    reordered = customers[0].iloc[:, ::-1].assign(extra=1)
    np.testing.assert_array_equal(segments.predict(reordered), segments.labels_)
    with pytest.raises(InputError, match="'spend'"):
        segments.predict(customers[0].drop(columns="spend"))


def test_dates_count_as_time():
    days = np.r_[np.arange(40), 900 + np.arange(30)]
    model = FPIG(2).fit({"day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D")})
    assert model.describe()["rule"][0] == "day before 2021-01-01"


def test_infinity_is_named_at_fit_and_at_predict(iris):
    broken = iris[0].copy()
    broken.iloc[7, 1] = -np.inf
    for call in (FPIG(3).fit, FPIG(3).fit(iris[0]).predict):
        with pytest.raises(InputError, match=r"'sepal width \(cm\)' holds infinity.* row 8"):
            call(broken)


@pytest.mark.parametrize("objective", ["likelihood", "sse"])
@pytest.mark.parametrize(("values", "found"), [(np.arange(17) % 9, 9), (np.ones(17), 1)])
def test_too_few_distinct_rows(values, found, objective):
    with pytest.warns(FpigWarning, match=f"only {found}"):
        model = FPIG(10, objective=objective).fit(np.c_[values, values**2])
    assert sorted(set(model.labels_)) == list(range(found))
    assert ari(values.astype(int), model.labels_) == 1


def test_a_single_column():
    model = FPIG(2).fit([[1.0], [1.2], [0.9], [8.0], [8.1]])
    assert model.labels_.tolist() == [0, 0, 0, 1, 1]
    assert model.graph().number_of_edges() == 0


@pytest.mark.parametrize("k", [0, -1, 2.5, "three", True, 1001])
def test_bad_k_is_refused(iris, k):
    with pytest.raises(InputError, match="n_clusters"):
        FPIG(k).fit(iris[0])


def test_no_rows_are_refused(iris):
    with pytest.raises(InputError, match="no rows"):
        FPIG().fit(iris[0][:0])
    with pytest.raises(InputError, match="no rows"):
        FPIG().fit_chunks(list)


def test_chunks_that_cannot_be_read_twice_are_refused(iris):
    once = iter([iris[0]])
    with pytest.raises(InputError, match="read again"):
        FPIG(3).fit_chunks(lambda: once)


@pytest.mark.parametrize("weights", [[1, 2], [-1] * 150, [np.nan] * 150, [0] * 150, "absent"])
def test_bad_weights_are_refused(iris, weights):
    with pytest.raises(InputError, match=r"sample_weight|absent"):
        FPIG(3).fit(iris[0], sample_weight=weights)


def test_sse_refuses_other_columns_by_name(customers):
    with pytest.raises(InputError, match="'plan' holds categories"):
        FPIG(3, objective="sse").fit(customers[0])
    with pytest.raises(InputError, match="'age' has missing"):
        FPIG(3, objective="sse").fit(customers[0][["age"]])
    assert not hasattr(FPIG(objective="sse"), "predict_proba")


@pytest.mark.parametrize("objective", ["likelihood", "sse"])
def test_column_weights_choose_between_two_groupings(objective):
    rng = np.random.default_rng(0)
    truth = rng.choice(2, (400, 2))
    frame = pd.DataFrame(8 * truth + rng.normal(size=(400, 2)), columns=["a", "b"])
    for at, name in enumerate(frame):
        model = FPIG(2, objective=objective, column_weights={name: 4})
        assert ari(truth[:, at], model.fit_predict(frame)) > 0.98
    assert ari(truth[:, 1], FPIG(2, column_weights={"a": 0}).fit_predict(frame)) > 0.98


def test_five_thousand_columns():
    values, truth = make_blobs(200, 5000, 3, spread=0.4)
    assert ari(truth, FPIG(3).fit_predict(values)) == 1


def test_a_category_with_100_000_levels():
    values, truth = make_blobs(300_000, 6, 3, spread=8)
    frame = pd.DataFrame(values).assign(shop=np.arange(300_000) % 100_000)
    assert ari(truth, FPIG(3, categorical=["shop"]).fit_predict(frame)) > 0.99


def test_the_input_is_left_as_it_was(customers):
    before = customers[0].copy()
    FPIG().fit(customers[0]).explain(customers[0])
    pd.testing.assert_frame_equal(customers[0], before)
