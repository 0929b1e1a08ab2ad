"""Names, outcomes, following an earlier model, and the kinds of table that a model takes."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
import scipy.stats
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from fpig import FPIG, FPIGClassifier, InputError, load
from fpig.datasets.generated import make_blobs, make_customers


def test_names_say_what_sets_clusters_apart():
    rng = np.random.default_rng(0)
    is_rich = np.arange(600) < 200
    frame = {
        "income": rng.normal(40_000 + 50_000 * is_rich, 6000),
        "children": np.where(is_rich, 0, rng.integers(1, 4, 600)),
    }
    names = FPIG(2).fit(frame).describe()["name"]
    assert set(names[1].split(", ")) == {"high income", "no children"}
    assert set(names[0].split(", ")) == {"low income", "high children"}


@pytest.mark.parametrize("k", [1, 3, 5, 12])
def test_names_differ_even_along_one_column(k):
    values = np.arange(600) % 12 * 10 + np.random.default_rng(0).random(600)
    assert len(set(FPIG(k).fit({"size": values}).names_)) == k


def test_given_names_are_saved_and_never_repeat_another(segments, tmp_path):
    taken = segments.names_[0]
    segments.rename({1: "Families"}).rename({2: taken}).save(tmp_path / "m.fpig")
    assert load(tmp_path / "m.fpig").names_ == [f"{taken} (0)", "Families", taken]


@pytest.mark.parametrize(
    ("names", "cause"),
    [({3: "a"}, "no cluster 3"), (["a"], "3 names"), ({0: " "}, "text"), (list("aab"), "Two")],
)
def test_bad_names_are_refused(segments, names, cause):
    with pytest.raises(InputError, match=cause):
        segments.rename(names)


@pytest.fixture
def campaign():
    frame, truth = make_customers(30_000)
    rng = np.random.default_rng(0)
    answered = pd.Series(np.where(rng.random(30_000) < 0.1 + 0.1 * truth, "Yes", "No"))
    return frame.assign(
        answered=answered.mask(rng.random(30_000) < 0.1), paid=rng.normal(1e9 + truth)
    )


def test_outcomes_stay_out_of_the_fit_and_cover_all_rows(campaign, tmp_path):
    model = FPIG(3, outcome=["answered", "paid"]).fit(campaign)
    np.testing.assert_array_equal(model.labels_, FPIG(3).fit_predict(campaign.iloc[:, :-2]))
    model.save(tmp_path / "m.fpig")
    lines = load(tmp_path / "m.fpig").outcomes_.set_index(["outcome", "cluster"])
    for label, rows in campaign.groupby(model.labels_):
        test = scipy.stats.binomtest((rows["answered"] == "Yes").sum(), rows["answered"].count())
        expected = [test.statistic, *test.proportion_ci(method="wilson")]
        assert lines.loc["answered", label][["value", "low", "high"]].tolist() == pytest.approx(
            expected
        )
        interval = scipy.stats.ttest_1samp(rows["paid"], 0).confidence_interval()
        assert lines.loc["paid", label][["low", "high"]].tolist() == pytest.approx(
            interval, abs=1e-5
        )


def test_outcomes_are_the_same_in_chunks_and_follow_more_rows(campaign):
    whole = FPIG(3, outcome="answered").fit(campaign)
    chunks = FPIG(3, outcome="answered").fit_chunks(lambda: (campaign[:700], campaign[700:]))
    pd.testing.assert_frame_equal(chunks.outcomes_, whole.outcomes_)
    known = campaign["answered"].count() + campaign["answered"][:50].count()
    assert whole.partial_fit(campaign[:50]).outcomes_["rows"].sum() == known


def test_an_outcome_of_dates_is_refused(customers):
    with pytest.raises(InputError, match="outcome 'joined' must hold numbers or categories"):
        FPIG(outcome="joined").fit(customers[0])


@pytest.mark.parametrize("objective", ["likelihood", "sse"])
@pytest.mark.parametrize("seed", range(4))
def test_rows_keep_their_numbers_when_more_of_the_kind_arrive(objective, seed):
    values, _ = make_blobs(700, 6, 4, spread=1, seed=seed)
    old = FPIG(6, objective=objective).fit(values[:500]).rename({2: "mine"})
    new = FPIG.like(old).fit(values)
    assert np.mean(new.labels_[:500] == old.labels_) >= 0.9
    assert new.names_ == old.names_
    np.testing.assert_array_equal(new.predict(values), new.labels_)
    assert new.describe()["size"].tolist() == np.bincount(new.labels_).tolist()


def test_a_new_segment_takes_the_number_but_not_the_name_of_one_that_is_gone():
    values, truth = make_blobs(2000, 5, 4, spread=8)
    old = FPIG(3).fit(values[truth < 3]).rename(["a", "b", "c"])
    new = FPIG.like(old).fit(values[truth > 0])
    gone = old.predict(values[truth == 0])[0]
    stayed = values[(truth == 1) | (truth == 2)]
    np.testing.assert_array_equal(new.predict(stayed), old.predict(stayed))
    assert set(new.predict(values[truth == 3])) == {gone}
    assert [name in "abc" for name in new.names_] == [label != gone for label in range(3)]


def test_a_follower_reads_columns_as_the_earlier_model_did(customers):
    frame = customers[0].assign(bought=customers[1] % 2)
    old = FPIG(3, ignore="channel", categorical="visits", outcome="bought").fit(frame)
    new = FPIG.like(old).fit(frame.drop(columns=["channel", "bought"]).assign(extra=frame["age"]))
    assert new.schema_ == old.schema_
    with pytest.raises(InputError, match="lacks the column 'age'"):
        FPIG.like(old).fit(frame.drop(columns="age"))


@pytest.mark.parametrize("objective", ["likelihood", "sse"])
def test_transform_serves_a_pipeline(iris, objective):
    model = FPIG(3, objective=objective).set_output(transform="pandas")
    scores = model.fit_transform(iris[0])
    assert scores.columns.tolist() == model.get_feature_names_out().tolist()
    np.testing.assert_array_equal(scores.to_numpy().argmax(axis=1), model.labels_)
    assert make_pipeline(model, LogisticRegression(max_iter=500)).fit(*iris).score(*iris) > 0.85


def test_a_sparse_matrix_gives_what_its_dense_form_gives():
    values, truth = make_blobs(300, 6, 3, spread=3)
    values[values < 0] = 0
    for model in (FPIG(3), FPIGClassifier()):
        expected = model.fit(values, truth).predict_proba(values)
        sparse = scipy.sparse.csr_array(values)
        np.testing.assert_array_equal(model.fit(sparse, truth).predict_proba(sparse), expected)


def test_arrow_streams_are_tables(customers, segments):
    table = pa.Table.from_pandas(customers[0])
    np.testing.assert_array_equal(
        FPIG(3).fit_transform(table.to_reader()).argmax(axis=1), segments.labels_
    )
    duckdb = pytest.importorskip("duckdb")
    for assign in (segments.predict, FPIG(3).fit_predict):
        # DuckDB 1.2 streams a relation only once.
        relation = duckdb.from_arrow(table.select(table.column_names[::-1]))
        np.testing.assert_array_equal(assign(relation), segments.labels_)
