"""What the classifier learns beyond its chain, and what it keeps while doing so."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from fpig import FPIGClassifier, InputError, load


def held_out_accuracy(frame, truth, **options):
    cut = len(truth) * 3 // 4
    return FPIGClassifier(**options).fit(frame[:cut], truth[:cut]).score(frame[cut:], truth[cut:])


@pytest.fixture(scope="module")
def three_way():
    """A class that needs three columns at once, and a fitted model."""
    values = np.random.default_rng(0).normal(size=(6000, 6))
    truth = np.where(values[:, 0] > 0.3, values[:, 2] > 0, values[:, 4] < -0.5)
    return values, truth, FPIGClassifier().fit(values[:4000], truth[:4000])


@pytest.mark.parametrize("seed", range(4))
def test_a_rule_on_two_of_many_dependent_columns_is_learnt(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(5000, 30))
    values[:, 1:] += values[:, :-1]
    first, second = rng.choice(10), rng.choice(range(15, 30))
    truth = values[:, first] * values[:, second] > 0
    assert held_out_accuracy(values, truth) > 0.96
    chain = FPIGClassifier().fit(values, truth).drift_check.binning.names
    assert abs(chain.index(f"x{first}") - chain.index(f"x{second}")) == 1


def test_a_table_of_few_distinct_rows_is_learnt():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 2, (8000, 4)))
    truth = (frame[0] ^ frame[1] ^ frame[3]) ^ (rng.random(8000) < 0.1)
    assert held_out_accuracy(frame, truth) > 0.87


def test_a_rule_on_three_columns_is_learnt_and_saved(three_way, tmp_path):
    values, truth, model = three_way
    assert model.score(values[4000:], truth[4000:]) > 0.98
    model.save(tmp_path / "m.fpig")
    np.testing.assert_array_equal(
        load(tmp_path / "m.fpig").predict_proba(values), model.predict_proba(values)
    )


def test_a_first_gap_leaves_the_other_columns_to_decide(three_way):
    values, truth, model = three_way
    rows = values[4000:].copy()
    rows[::3, 1] = rows[1::3, 4] = np.nan
    answers = model.predict(rows) == truth[4000:]
    assert answers[::3].mean() > 0.97
    assert answers[1::3][rows[1::3, 0] > 0.5].mean() > 0.95
    chances = np.sort(model.predict_proba(rows[:60]))
    totals = model.explain(rows[:60]).groupby("row")["score"].sum()
    np.testing.assert_allclose(totals, np.log(chances[:, 1] / chances[:, 0]), atol=1e-3)


def test_more_rows_of_one_class_do_not_undo_what_was_learnt(three_way):
    values, truth, _ = three_way
    model = FPIGClassifier().partial_fit(values[:2000], truth[:2000])
    for label in (True, False):
        chosen = truth[2000:4000] == label
        model.partial_fit(values[2000:4000][chosen], truth[2000:4000][chosen])
    assert model.score(values[4000:], truth[4000:]) > 0.97


@pytest.mark.parametrize("repeats", [1, 30])
def test_noise_gives_no_confidence_however_its_rows_are_weighted(repeats):
    rng = np.random.default_rng(0)
    values, truth = rng.normal(size=(4000, 8)), rng.choice(3, 4000)
    weights = rng.integers(1, repeats + 1, 2000)
    model = FPIGClassifier().fit(values[:2000], truth[:2000], sample_weight=weights)
    assert log_loss(truth[2000:], model.predict_proba(values[2000:])) < np.log(3) + 0.02


def test_weights_decide_between_two_rules(three_way):
    values, truth, _ = three_way
    mixed = np.where(np.arange(6000) % 2, truth, ~truth)
    model = FPIGClassifier().fit(values, mixed, sample_weight=np.arange(6000) % 2 * 9 + 1)
    assert model.score(values, truth) > 0.95


@pytest.mark.parametrize("as_text", [True, False])
def test_a_thousand_levels_or_repeated_numbers_can_decide(as_text, tmp_path):
    rng = np.random.default_rng(0)
    codes = rng.integers(0, 1000, 20_000)
    area = [f"z{code}" for code in codes] if as_text else rng.normal(size=1000)[codes]
    frame, truth = pd.DataFrame({"area": area, "x": rng.random(20_000)}), rng.choice(3, 1000)[codes]
    FPIGClassifier().fit(frame[:15_000], truth[:15_000]).save(tmp_path / "m.fpig")
    model = load(tmp_path / "m.fpig")
    assert model.score(frame[15_000:], truth[15_000:]) > 0.98
    assert model.feature_importances_[0] > 0.9


def test_a_rare_level_is_not_stored(tmp_path):
    codes = np.arange(6000) % 300
    frame = pd.DataFrame({"area": ["one secret", *(f"z{code}" for code in codes[1:])]})
    FPIGClassifier().fit(frame, codes % 2).save(tmp_path / "m.fpig")
    stored = (tmp_path / "m.fpig").read_bytes()
    assert b"z299" in stored and b"secret" not in stored


def test_a_model_of_many_classes_follows_its_table_in_size(tmp_path):
    rng = np.random.default_rng(0)
    truth = np.arange(1200) % 300
    values = rng.normal(size=(300, 80))[truth] + rng.normal(size=(1200, 80)) / 2
    FPIGClassifier().fit(values, truth).save(tmp_path / "m.fpig")
    assert (tmp_path / "m.fpig").stat().st_size < 8 * values.nbytes
    assert load(tmp_path / "m.fpig").score(values, truth) > 0.99


@pytest.fixture
def loans():
    rng = np.random.default_rng(0)
    risk = rng.normal(size=(2000, 1))
    return risk, np.where(rng.logistic(size=2000) + risk[:, 0] > 3, "bad", "good")


def test_a_class_weight_multiplies_the_odds(loans, tmp_path):
    plain = FPIGClassifier().fit(*loans).predict_proba(loans[0])
    ratio = (loans[1] == "good").sum() / (loans[1] == "bad").sum()
    for weights, factor in (({"bad": 5}, 5), ("balanced", ratio)):
        FPIGClassifier(class_weight=weights).fit(*loans).save(tmp_path / "m.fpig")
        chances = load(tmp_path / "m.fpig").predict_proba(loans[0])
        odds = chances[:, 0] / chances[:, 1]
        np.testing.assert_allclose(odds, factor * plain[:, 0] / plain[:, 1], rtol=1e-4)


def test_a_threshold_moves_answers_and_their_reasons_but_no_probability(loans, tmp_path):
    model = FPIGClassifier().fit(*loans)
    chances = model.predict_proba(loans[0])
    for threshold in ({"bad": 0.1}, 0.9):
        model.set_params(threshold=threshold).save(tmp_path / "m.fpig")
        saved = load(tmp_path / "m.fpig")
        answers = saved.predict(loans[0])
        np.testing.assert_array_equal(answers == "bad", chances[:, 0] >= 0.1)
        np.testing.assert_array_equal(saved.predict_proba(loans[0]), chances)
        assert saved.explain(loans[0]).groupby("row")["class"].first().tolist() == answers.tolist()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"threshold": 1.5}, "must be a probability"),
        ({"threshold": {"fine": 0.5}}, "no class 'fine'"),
        ({"class_weight": "even"}, "'balanced' or a dict"),
        ({"class_weight": {"bad": -1}}, "0 or more"),
        ({"class_weight": {"bad": 0, "good": 0}}, "every class"),
    ],
)
def test_bad_weights_and_thresholds_are_refused(loans, options, cause):
    with pytest.raises(InputError, match=cause):
        FPIGClassifier(**options).fit(*loans)
