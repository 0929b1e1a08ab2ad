"""A rule, read as printed, selects the rows that it claims."""

import operator
import re

import numpy as np
import pandas as pd
import pytest

from fpig import FPIG, FPIGClassifier

LIMITS = {
    "under": operator.lt,
    "before": operator.lt,
    "at most": operator.le,
    "up to": operator.le,
    "over": operator.gt,
    "after": operator.gt,
    "at least": operator.ge,
    "from": operator.ge,
}
UNITS = {"days": "D", "h": "h", "min": "min", "s": "s"}


def value_of(text, cells):
    if cells.dtype.kind == "M":
        return pd.Timestamp(text)
    if cells.dtype.kind == "m":
        number, unit = text.replace(",", "").split()
        return pd.Timedelta(float(number), UNITS[unit])
    text = text.replace(",", "")
    return int(text) if cells.dtype.kind == "i" and "." not in text else float(text)


def select(cells, span):
    if span.startswith("not "):
        return ~select(cells, span[4:])
    if span.startswith("("):
        parts = re.split(r", | or ", span[1:-1])
        return np.any([select(cells, part) for part in parts], axis=0)
    if span == "missing":
        return cells.isna().to_numpy()
    if cells.dtype.kind == "O":
        return (cells == span).to_numpy()
    for word, compare in LIMITS.items():
        if span.startswith(word):
            return compare(cells, value_of(span[len(word) + 1 :], cells)).to_numpy()
    ends = [value_of(end, cells) for end in re.split("–| to ", span)]
    return cells.between(ends[0], ends[-1]).to_numpy()


def awkward_table(seed):
    """Return some of many kinds of column, each of which tells a little of the class."""
    rng = np.random.default_rng(seed)
    truth = rng.choice(4, 700, p=[0.7, 0.15, 0.1, 0.05])

    def level():
        return rng.normal(size=700) + 2 * rng.permutation(4)[truth]

    columns = {
        "scaled": level() * 10.0 ** rng.integers(-30, 30),
        "skewed": np.exp(-5 * level()),
        "latitude": 47.376887 + level() * 1e-7,
        "single": level().round(1).astype(np.float32),
        "whole": (level() * 20_000).astype(int),
        "huge": 2**60 + (level() * 50).astype(int),
        "gappy": np.where(level() > 4, np.nan, level()),
        "day": pd.Timestamp("2020-01-01") + pd.to_timedelta((level() * 90).round(), "D"),
        "moment": pd.Timestamp("2020-01-01") + pd.to_timedelta((level() * 1e6).round(), "ms"),
        "wait": pd.to_timedelta((np.exp(level()) * 100).round(), "s"),
        "town": pd.Series([f"t{code}" for code in (level() * 4).astype(int)]).mask(level() > 5),
    }
    chosen = np.unique([seed % len(columns), *rng.choice(len(columns), 2)])
    return pd.DataFrame(columns).iloc[:, chosen], truth


@pytest.mark.parametrize("seed", range(44))
def test_rules_and_profiles_select_the_rows_that_they_claim(seed):
    frame, labels = awkward_table(seed)
    model = FPIG(3).fit(frame) if seed % 4 == 0 else FPIGClassifier().fit(frame, labels)
    labels = getattr(model, "labels_", labels)
    for label, row in enumerate(model.describe().itertuples()):
        conditions = [condition.split(" ", 1) for condition in row.rule.split(" and ")]
        meets = np.all([select(frame[name], span) for name, span in conditions], axis=0)
        own = labels == label
        found = meets[own].mean(), meets[~own].mean(), own[meets].mean()
        assert found == pytest.approx((row.coverage, row.others, row.precision))
        assert row.coverage > row.others
    for label, name, span, share, rest in model.profiles().itertuples(index=False):
        meets, own = select(frame[name], span), labels == label
        assert (meets[own].mean(), meets[~own].mean()) == pytest.approx((share, rest))


def rules_of(frame, truth):
    return FPIGClassifier().fit(frame, truth).describe()["rule"].tolist()


def test_limits_are_round_and_open():
    income = np.r_[np.linspace(5648, 41_429, 50), np.linspace(42_380, 97_000, 50)]
    assert rules_of({"income": income}, income > 42_000) == [
        "income under 42,000",
        "income at least 42,000",
    ]


def test_a_rule_can_say_missing_and_outside():
    values = np.tile([1, 2, 3, 4, 5, 6, 7, np.nan], 20)
    assert rules_of({"v": values}, np.isnan(values)) == ["v not missing", "v missing"]
    assert rules_of({"v": values}, (values > 2) & (values < 6)) == [
        "v (at most 2, over 5 or missing)",
        "v 3–5",
    ]


def test_a_level_that_reads_like_a_rule_is_quoted():
    levels = np.tile(["not sure", "cash or card", "plain"], 20)
    assert rules_of({"pay": levels}, levels) == [
        'pay "cash or card"',
        'pay "not sure"',
        "pay plain",
    ]


def test_a_large_class_gets_a_rule_that_leaves_the_rest_out():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"partner": rng.choice(["Yes", "No"], 3000), "months": rng.random(3000)})
    leaves = rng.random(3000) < 0.3 * (1 - frame["months"])
    stays = FPIGClassifier().fit(frame, leaves).describe().iloc[0]
    assert stays["rule"].startswith("months")
    assert stays["coverage"] > stays["others"] + 0.2
