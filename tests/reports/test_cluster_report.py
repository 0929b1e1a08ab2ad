import numpy as np
import pandas as pd
import pytest

from fpig import FPIG, FPIGClassifier, load
from fpig.datasets import load_iris
from fpig.reports.charts import rows_to_plot, score_curve
from fpig.reports.clusters import write_cluster_report

MARKUP = "</svg><script>alert(1)</script>"


@pytest.fixture
def show(browser_page, tmp_path):
    def open_report(model, frame):
        write_cluster_report(model, frame, tmp_path / "report.html")
        browser_page.goto((tmp_path / "report.html").as_uri())
        return browser_page

    return open_report


def test_shows_profiles_map_curve_graph_and_columns(show):
    frame = load_iris()[0].assign(notes="none")
    model = FPIG(ignore=["notes"]).fit(frame)
    page = show(model, frame)
    cards = page.locator(".cluster").all_inner_texts()
    for card, row in zip(cards, model.describe().to_dict("records"), strict=True):
        assert row["summary"] in card
        assert f"{row['size']} rows" in card
    assert page.locator(".map path").count() == model.n_clusters_
    assert page.locator(".curve circle").count() == len(model.k_curve_)
    chosen = page.locator(".curve circle[r='8']").text_content()
    assert chosen.startswith(f"{model.n_clusters_}:")
    assert page.locator(".node").count() > 10
    assert "notes\tleft out" in page.inner_text(".columns")


def test_a_cluster_has_one_colour_throughout(show):
    frame, _ = load_iris()
    page = show(FPIG(3).fit(frame), frame)
    card = page.locator(".cluster").nth(2).get_attribute("style")
    colour = card.removeprefix("--colour: ")
    assert page.locator(f".map path[stroke='{colour}']").text_content() == "2"
    assert page.locator(".edge[data-class='2'] path").first.get_attribute("fill") == colour
    assert page.locator(".curve").count() == 0


def test_markup_in_columns_categories_and_classes_stays_text(show):
    frame = pd.DataFrame({MARKUP: [MARKUP + "a", "b"] * 20, "size": [1, 9] * 20})
    page = show(FPIGClassifier().fit(frame, [MARKUP, "plain"] * 20), frame)
    assert page.inner_text("h1") == "2 classes"
    assert page.locator(".cluster h3").first.inner_text().startswith(MARKUP)
    assert MARKUP in page.inner_text(".columns")
    assert page.locator("script").count() == 1


def test_fits_a_phone(show):
    frame, _ = load_iris()
    page = show(FPIG().fit(frame), frame)
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


@pytest.mark.parametrize(
    "rows",
    [[[1.0]], [[2.0, 2.0]] * 9, [[1.0], [1.1], [9.0], [9.1]]],
    ids=["one", "equal", "column"],
)
def test_smallest_tables(rows, tmp_path):
    write_cluster_report(FPIG().fit(rows), rows, tmp_path / "report.html")
    assert f"{len(rows)} row" in (tmp_path / "report.html").read_text("utf-8")


def test_saved_model_gives_the_same_page(tmp_path):
    frame, _ = load_iris()
    model = FPIG(3, objective="sse").fit(frame)
    model.save(tmp_path / "model.fpig")
    write_cluster_report(model, frame, tmp_path / "fitted.html")
    write_cluster_report(load(tmp_path / "model.fpig"), frame, tmp_path / "loaded.html")
    assert (tmp_path / "fitted.html").read_bytes() == (tmp_path / "loaded.html").read_bytes()


def test_wide_table_of_many_classes_gives_a_bounded_page_that_says_so(tmp_path):
    rng = np.random.default_rng(0)
    labels = np.arange(1000) % 70
    values = rng.normal(size=(70, 230))[labels] + rng.normal(size=(1000, 230))
    model = FPIGClassifier(ignore=[229]).fit(values, labels)
    write_cluster_report(model, values, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert len(page) < 3_000_000
    assert "The 10 smallest, with 140 rows in all, are not shown." in page
    assert "<td>x229</td><td>left out</td>" in page
    assert "And 30 more columns: 30 number." in page
    assert "Showing 16 of 228 column pairs" in page


def test_map_keeps_a_tiny_cluster():
    numbers = np.repeat([0, 2], [50_000, 7])
    assert np.bincount(numbers[rows_to_plot(numbers, 1000)]).tolist() == [1000, 0, 7]


def test_curve_rises_with_the_score_and_its_ticks_never_collide():
    ks = np.arange(100, 0, -1)
    curve = score_curve(ks, np.log(ks))
    assert (np.diff([y for _, y, _, _ in curve.points]) <= 0).all()
    assert np.diff([x for x, _ in curve.x_ticks]).min() >= 22
