import numpy as np
import pandas as pd
import pytest

from fpig import FPIG, FPIGClassifier, load
from fpig.datasets.generated import make_customers


def rows_of(size, seed):
    """Customers with a heavy tail, many even levels and a long tail of levels."""
    rng, frame = np.random.default_rng(seed), make_customers(size, seed=seed)[0]
    return frame.assign(
        debt=rng.pareto(1.5, size) * (rng.random(size) < 0.3),
        shop=pd.Categorical.from_codes(rng.integers(40, size=size), [f"s{n}" for n in range(40)]),
        item=pd.Categorical.from_codes(rng.zipf(1.5, size) % 500, [f"i{n}" for n in range(500)]),
    )


@pytest.mark.parametrize("at_fit", [150, 800, 5000])
@pytest.mark.parametrize("seed", range(3))
def test_rows_from_the_same_source_raise_no_alarm(at_fit, seed):
    model = FPIG(3).fit(rows_of(at_fit, seed))
    for size in (1, 100, 200_000):
        assert not model.drift(rows_of(size, seed + 50))["changed"].any()


def test_weights_at_fit_and_predicted_classes_raise_no_alarm():
    frame, new = rows_of(3000, 0), rows_of(20_000, 1)
    weights = np.where(frame["age"] > 50, 9, 1)
    for model in (FPIG(3), FPIGClassifier()):
        model.fit(frame, frame["debt"] > 3, sample_weight=weights)
        assert not model.drift(new)["changed"].any()
        assert model.drift(new.assign(age=new["age"] + 20))["column"][0] == "age"


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: {"spend": frame["spend"] * 2},
        lambda frame: {"age": frame["age"].mask(np.arange(len(frame)) % 3 == 0)},
        lambda frame: {"plan": frame["plan"].replace("basic", "gold")},
        lambda frame: {"shop": np.where(np.arange(len(frame)) % 2, frame["shop"], "s7")},
        lambda frame: {"age": frame["age"].where(frame["age"] < 68, 999)},
    ],
)
def test_the_changed_column_comes_first(change, tmp_path):
    FPIG(3).fit(rows_of(3000, 0)).save(tmp_path / "m.fpig")
    new = rows_of(500, 1)
    first = load(tmp_path / "m.fpig").drift(new.assign(**change(new))).iloc[0]
    assert (first["column"], first["changed"]) == (*change(new), True)


def test_the_index_is_the_usual_one():
    model = FPIG(1).fit({"kind": np.repeat(list("abc"), [5000, 3000, 2000])})
    then, now = np.array([[0.5, 0.3, 0.2], [0.2, 0.3, 0.5]])
    lines = model.drift({"kind": np.repeat(list("abc"), [2000, 3000, 5000])})
    assert lines["psi"][0] == pytest.approx((now - then) @ np.log(now / then), abs=0.002)


def test_a_changed_relation_between_unchanged_columns_is_caught():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(4000, 5)), columns=list("abcde"))
    frame["d"] += frame["a"]
    model, new = FPIG(1).fit(frame[:3000]), frame[3000:]
    lines = model.drift(new.assign(d=rng.permutation(new["d"])))
    assert lines.query("changed")["column"].tolist() in (["a & d"], ["d & a"])


def test_sizes_are_compared_and_chunks_change_nothing():
    frame, truth = make_customers(4000)
    model, new = FPIG(3).fit(frame), frame[(truth == 2) | (np.arange(4000) % 4 == 0)]
    lines = model.drift(new)
    assert lines.query("kind == 'sizes'")["changed"].item()
    pd.testing.assert_frame_equal(model.drift(iter([new[:9], new[:0], new[9:]])), lines)
