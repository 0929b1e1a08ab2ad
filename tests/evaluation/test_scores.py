import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import silhouette_score

from fpig import InputError
from fpig.datasets import load_iris
from fpig.evaluation import values as values_module
from fpig.evaluation.scores import PartitionMeasures, spread
from fpig.evaluation.values import ENCODED, RAW, scoring_values
from fpig.table.schema import Schema


def values_of(columns):
    frame = pd.DataFrame(columns)
    return scoring_values(frame, Schema.infer(frame))


def test_spread_of_two_clusters_worked_by_hand():
    values = np.array([[0.0, 0], [10, 10], [6, 8]])  # The first and last lie 5 from (3, 4).
    assert spread(values, np.array([0, 1, 0])) == pytest.approx(
        {
            "sse": 50,
            "sicd": 10,
            "mean": (3 + 4 + 10 + 10) / 4,
            "variance": (18 + 32) / 4,
            "std": (18**0.5 + 32**0.5) / 4,
        }
    )


def test_one_cluster_bounds_the_sse_of_iris_and_has_no_silhouette():
    scores = PartitionMeasures(load_iris()[0].to_numpy()).score(np.zeros(150, int))
    assert (scores["sse"], scores["clusters"]) == (pytest.approx(681.37, abs=0.005), 1)
    assert np.isnan([scores["silhouette"], scores["ari"]]).all()


@pytest.mark.parametrize("seed", range(5))
def test_scores_ignore_the_numbering_of_clusters_and_a_shift_of_the_values(seed):
    rng = np.random.default_rng(seed)
    values, labels, classes = rng.normal(size=(60, 3)), *rng.integers(4, size=(2, 60))
    scores = PartitionMeasures(values, classes).score(labels)
    moved = PartitionMeasures(values + 1e8, classes).score(20 - 5 * labels)
    assert {**moved, "mean": moved["mean"] - 1e8} == pytest.approx(scores, abs=1e-5)
    assert scores["silhouette"] == pytest.approx(silhouette_score(values, labels))


def test_rows_of_unknown_class_do_not_count_against_agreement():
    scores = PartitionMeasures(np.eye(5), np.array([0, 0, 1, 1, -1])).score(
        np.array([1, 1, 0, 0, 1])
    )
    assert (scores["ari"], scores["nmi"]) == pytest.approx((1, 1))


def test_complete_numbers_stay_raw():
    values, kind = values_of({"a": [1, 2, 30], "flag": [0, 1, 0], "same": [5.0, 5, 5]})
    assert (values.tolist(), kind) == ([[1, 0, 5], [2, 1, 5], [30, 0, 5]], RAW)


def test_other_tables_are_imputed_standardised_and_one_hot():
    values, kind = values_of({"ink": ["b", "b", "a", None], "a": [1, 3, None, 2]})
    assert kind == ENCODED
    assert values[:, 0] == pytest.approx([-(2**0.5), 2**0.5, 0, 0])
    assert values[:, 1:].tolist() == [[1, 0, 0], [1, 0, 0], [0, 0, 1], [0, 1, 0]]


def test_rare_categories_share_a_column():
    values, _ = values_of({"town": [f"t{number % 300}" for number in range(3000)]})
    assert values.shape == (3000, 50)
    assert (values.sum(axis=1) == 1).all()


@pytest.mark.parametrize(("cell", "cause"), [(np.inf, "infinity"), (1e200, "too large")])
def test_unusable_number_is_named(cell, cause):
    with pytest.raises(InputError, match=f"'a' holds .*{cause}.* row 2"):
        values_of({"a": [1, cell]})


def test_table_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(values_module, "MAX_VALUES", 10)
    with pytest.raises(InputError, match="sample"):
        values_of({"ink": list("abcabc")})
