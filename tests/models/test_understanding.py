"""describe, explain, score_samples and graph."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from fpig import FPIG, FPIGClassifier, load


def test_describe_speaks_in_the_columns_own_units(iris):
    described = FPIG(3).fit(iris[0]).describe()
    assert described["size"].sum() == 150
    fit = "100% of this cluster, 0% of the rest; 100% of such rows are in it"
    assert f"petal width (cm) under 1: {fit}" in set(described["summary"])


def test_a_rule_names_each_column_once_and_brackets_alternatives():
    frame = pd.DataFrame({"town": list("abcdefgh") * 20})
    rules = FPIGClassifier().fit(frame, frame["town"].isin(list("ab"))).describe()["rule"]
    assert rules.tolist() == ["town not (a or b)", "town (a or b)"]


def test_explanations_show_the_rows_own_cells():
    frame = pd.DataFrame(
        {"size": [1.5, 2.5, 9.0, np.nan], "ink": ["=a", "=a", "b", "b"]}, index=list("wxyz")
    )
    lines = FPIG(2).fit(frame).explain(frame.loc[["z", "w"]])
    assert lines["row"].tolist() == list("zzzwww")
    cells = lines.set_index(["row", "columns"])["values"]
    assert cells["z"].to_dict() == {"size": "missing", "ink": "b", "(baseline)": ""}
    assert cells["w"].to_dict() == {"size": "1.5", "ink": "=a", "(baseline)": ""}


def test_a_notebook_shows_the_rules_as_text():
    model = FPIG(2).fit({"<b>ink": list("aaaabbb")})
    assert "<td>&lt;b&gt;ink a</td>" in model._repr_mimebundle_()["text/html"]
    assert "coverage" not in FPIG()._repr_mimebundle_()["text/html"]


def test_profiles_name_the_telling_category(segments):
    plans = segments.profiles().query("column == 'plan'")
    assert plans["range"].tolist() == ["free", "family", "basic"]
    assert (plans["share"] > 0.7).all()


@pytest.mark.parametrize("columns", [1, 2, 3, 6])
def test_explanations_add_up_to_the_log_odds(customers, columns):
    frame, truth = customers[0].iloc[:, :columns], customers[1]
    for model in (FPIG(3).fit(frame), FPIGClassifier().fit(frame, truth)):
        lines = model.explain(frame[:50]).groupby("row")
        best = np.sort(model.predict_proba(frame[:50]), axis=1)
        np.testing.assert_allclose(
            lines["score"].sum(), np.log(best[:, -1] / best[:, -2]), atol=1e-3
        )
        np.testing.assert_array_equal(lines.first().iloc[:, 0], model.predict(frame[:50]))


def test_explanations_add_up_to_the_saving_in_squared_distance(iris):
    model = FPIG(3, objective="sse").fit(iris[0])
    squares = np.sort(np.square(iris[0].to_numpy()[:, None] - model.cluster_centers_).sum(axis=2))
    totals = model.explain(iris[0]).groupby("row")["score"].sum()
    np.testing.assert_allclose(totals, squares[:, 1] - squares[:, 0])


def test_the_strongest_reason_is_the_deciding_column():
    rng = np.random.default_rng(0)
    truth, frame = (
        rng.choice(2, 400),
        pd.DataFrame(rng.normal(size=(400, 5)), columns=list("vwxyz")),
    )
    frame["x"] += 8 * truth
    strongest = FPIGClassifier().fit(frame, truth).explain(frame).groupby("row").first()
    assert (strongest["columns"] == "x").mean() > 0.97


def test_a_reason_has_its_own_columns_sign_beside_a_stronger_neighbour():
    rng = np.random.default_rng(0)
    is_monthly = rng.random(6000) < 0.5
    has_backup = rng.random(6000) < np.where(is_monthly, 0.6, 0.3)
    leaves = rng.random(6000) < expit(3 * is_monthly - has_backup - 2)
    frame = pd.DataFrame({"monthly": is_monthly, "backup": has_backup, "age": rng.random(6000)})
    lines = FPIGClassifier().fit(frame, leaves).explain(frame[is_monthly & has_backup][:200])
    effects = (lines["score"] * np.where(lines["class"], 1, -1)).groupby(lines["columns"]).mean()
    assert effects["monthly"] > 0.5
    assert effects["backup"] < -0.2
    assert lines.query("kind == 'interaction'")["score"].abs().max() < 0.4


def test_what_columns_say_only_together_is_an_interaction():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(4000, 8)), columns=list("abcdefgh"))
    model = FPIGClassifier().fit(frame, frame["b"] * frame["g"] > 0)
    lines = model.explain(frame[:300])
    strongest = lines.groupby("row").first()
    assert strongest["columns"].isin(["b & g", "g & b"]).mean() > 0.95
    assert lines.query("kind == 'column'")["score"].abs().mean() < strongest["score"].mean() / 20
    assert np.delete(model.feature_importances_, [1, 6]).max() < 0.05
    chances = np.sort(model.predict_proba(frame[:300]))
    margins = np.log(chances[:, 1] / chances[:, 0])
    np.testing.assert_allclose(lines.groupby("row")["score"].sum(), margins, atol=1e-3)


def test_importances_follow_the_tables_order_and_are_saved(tmp_path):
    rng = np.random.default_rng(0)
    truth = rng.choice(4, 800)
    frame = pd.DataFrame(rng.normal(size=(800, 4)), columns=["far", "noise", "near", "out"])
    frame["far"] += 30 * (truth // 2)
    frame["near"] += 6 * (truth % 2)
    for model in (FPIG(4, ignore=["out"]), FPIGClassifier(ignore=["out"])):
        model.fit(frame, truth).save(tmp_path / "m.fpig")
        far, noise, near, out = load(tmp_path / "m.fpig").feature_importances_
        assert min(far, near) > 3 * noise
        assert (far + noise + near, out) == (pytest.approx(1), 0)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("gross", [666_666, -666_666])
def test_a_gross_value_ranks_first_and_its_column_is_named(seed, gross):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.lognormal(sigma=0.5, size=(1500, 12))).add_prefix("x")
    frame["income"] = rng.normal(52_000, 17_000, 1500).round()
    frame.loc[7, "income"] = gross + 1
    model = FPIG(3).fit(frame)
    assert model.score_samples(frame).argmin() == 7
    assert model.surprises(frame).loc[7].idxmax() == "income"


def test_unusual_rows_score_lowest(iris):
    odd = pd.DataFrame([[30, 3, 4, 1.3], [5, 3.4, 6.5, 0.2]], columns=iris[0].columns)
    model = FPIG(3).fit(iris[0])
    assert model.score_samples(odd).max() < np.quantile(model.score_samples(iris[0]), 0.02)


def test_an_unseen_category_is_unusual(customers, segments):
    rows = customers[0][:50]
    assert (segments.score_samples(rows.assign(plan="gold")) < segments.score_samples(rows)).all()


def test_each_layer_of_the_graph_counts_every_row(segments):
    graph = segments.graph()
    layers = pd.DataFrame(
        {"layer": source[0], **classes} for source, _, classes in graph.edges(data="classes")
    )
    for _, layer in layers.groupby("layer"):
        assert layer[[0, 1, 2]].sum().tolist() == np.bincount(segments.labels_).tolist()


def test_the_map_keeps_clusters_apart(customers, segments):
    points = pd.DataFrame(segments.embed(customers[0]))
    centres = points.groupby(segments.labels_).mean().to_numpy()
    nearest = np.square(points.to_numpy()[:, None] - centres).sum(axis=2).argmin(axis=1)
    assert np.mean(nearest == segments.labels_) > 0.95
