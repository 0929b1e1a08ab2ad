"""describe, explain, score_samples and graph."""

import numpy as np
import pandas as pd
import pytest

from fpig import FPIG, FPIGClassifier


def test_describe_speaks_in_the_columns_own_units(iris):
    described = FPIG(3).fit(iris[0]).describe()
    assert described["size"].sum() == 150
    assert {
        "petal width (cm) 0.1–0.6: 100% of this cluster, 0% of the rest",
        "petal length (cm) 1.0–1.9: 100% of this cluster, 0% of the rest",
    } & set(described["summary"])


@pytest.mark.parametrize("seed", range(5))
def test_a_rule_covers_what_it_says(seed):
    frame = pd.DataFrame(np.random.default_rng(seed).lognormal(size=(500, 3)), columns=list("abc"))
    model = FPIG(4).fit(frame)
    for row in model.describe().itertuples():
        meets = np.ones(len(frame), dtype=bool)
        for condition in row.rule.split(" and "):
            name, span = condition.split()
            meets &= frame[name].between(*map(float, span.split("–")))
        own = model.labels_ == row.cluster
        assert meets[own].mean() == pytest.approx(row.coverage, abs=0.011)
        assert meets[~own].mean() == pytest.approx(row.others, abs=0.011)


def test_a_rule_names_each_column_once_and_brackets_alternatives():
    frame = pd.DataFrame({"town": list("abcdefgh") * 20})
    rules = FPIGClassifier().fit(frame, frame["town"].isin(list("ab"))).describe()["rule"]
    assert rules.tolist() == ["town not (a or b)", "town (a or b)"]


def test_explanations_show_the_rows_own_cells():
    frame = pd.DataFrame(
        {"size": [1.5, 2.5, 9.0, np.nan], "ink": ["=a", "=a", "b", "b"]}, index=list("wxyz")
    )
    lines = FPIG(2).fit(frame).explain(frame.loc[["z", "w"]])
    assert lines["row"].tolist() == ["z", "z", "w", "w"]
    assert [set(text.split(" & ")) for text in lines["values"]] == [
        {"missing", "b"},
        {""},
        {"1.5", "=a"},
        {""},
    ]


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
        np.testing.assert_array_equal(lines["cluster"].first(), model.predict(frame[:50]))


def test_explanations_add_up_to_the_saving_in_squared_distance(iris):
    model = FPIG(3, objective="sse").fit(iris[0])
    squares = np.sort(np.square(iris[0].to_numpy()[:, None] - model.cluster_centers_).sum(axis=2))
    totals = model.explain(iris[0]).groupby("row")["score"].sum()
    np.testing.assert_allclose(totals, squares[:, 1] - squares[:, 0])


def test_the_strongest_pair_holds_the_deciding_column():
    rng = np.random.default_rng(0)
    truth, frame = (
        rng.choice(2, 400),
        pd.DataFrame(rng.normal(size=(400, 5)), columns=list("vwxyz")),
    )
    frame["x"] += 8 * truth
    strongest = FPIGClassifier().fit(frame, truth).explain(frame).groupby("row").first()
    assert strongest["columns"].str.contains("x").mean() > 0.97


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
