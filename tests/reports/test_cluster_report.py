import numpy as np
import pandas as pd
import pytest

from fpig import FPIG, FPIGClassifier, load, write_drift_report
from fpig.datasets import load_iris
from fpig.datasets.generated import make_customers
from fpig.reports.charts import rows_to_plot, score_curve
from fpig.reports.clusters import write_cluster_report
from fpig.reports.segments import Segments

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
    assert page.locator(".node").count() >= 6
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


def test_map_keeps_a_tiny_cluster():
    numbers = np.repeat([0, 2], [50_000, 7])
    assert np.bincount(numbers[rows_to_plot(numbers, 1000)]).tolist() == [1000, 0, 7]


def test_curve_rises_with_the_score_and_its_ticks_never_collide():
    ks = np.arange(100, 0, -1)
    curve = score_curve(ks, np.log(ks))
    assert (np.diff([y for _, y, _, _ in curve.points]) <= 0).all()
    assert np.diff([x for x, _ in curve.x_ticks]).min() >= 22


@pytest.fixture
def segmentation(tmp_path):
    frame, truth = make_customers(1500)
    frame["answered"] = np.random.default_rng(9).random(1500) < np.array([0.05, 0.3, 0.15])[truth]
    frame["email"] = [f"person{row}@example.org" for row in range(1500)]
    return FPIG(3, outcome="answered", ignore="email").fit(frame).rename({1: MARKUP}), frame


def test_the_first_screen_has_the_finding_and_the_table_true_medians(show, segmentation):
    model, frame = segmentation
    page, shares = show(model, frame), frame["answered"].groupby(model.labels_).mean()
    finding = page.inner_text(".finding")
    assert f"from {shares.min():.1%} in “{model.names_[shares.idxmin()]}”" in finding
    assert f"to {shares.max():.1%} in “{MARKUP}”" in finding
    box = page.locator(".segments").bounding_box()
    assert box["y"] + box["height"] < 600
    ages = page.locator(".compared tr", has=page.get_by_text("age", exact=True)).locator("td")
    medians = [*frame["age"].groupby(model.labels_).median(), frame["age"].median()]
    assert [float(text) for text in ages.all_inner_texts()] == medians
    assert "Typical rows" not in page.inner_text("main")


def test_typical_rows_are_shown_if_asked_and_without_ids(browser_page, segmentation, tmp_path):
    write_cluster_report(*segmentation, tmp_path / "report.html", examples=2)
    browser_page.goto((tmp_path / "report.html").as_uri())
    assert browser_page.locator(".examples tr").count() == 1 + 3 * (1 + 2)
    assert "example.org" not in browser_page.content()


@pytest.mark.parametrize("media", ["screen", "print"])
def test_the_graph_and_the_tables_are_whole(show, segmentation, media):
    page = show(*segmentation)
    page.emulate_media(media=media)
    page.set_viewport_size({"width": 700 if media == "print" else 1280, "height": 900})
    assert page.evaluate(
        "[...document.querySelectorAll('.stage, .scroll')]"
        ".every(e => e.scrollWidth <= e.clientWidth + 1)"
    )


def test_a_cards_range_is_made_of_the_graphs_ranges(segmentation):
    segments = Segments(*segmentation)
    for segment in segments.shown:
        for trait in segments._traits[segment.number]:
            if segments.binning.is_number[trait.column]:
                mask = segments._on_groups(segment.number, trait).mask
                seen = segments.binning.frequencies[trait.column] > 0
                groups = segments.groups(trait.column).of_bin
                assert (pd.Series(mask[seen]).groupby(groups[seen]).nunique() == 1).all()


def test_the_drift_page_draws_what_changed(browser_page, segmentation, tmp_path):
    model, frame = segmentation
    write_drift_report(model, frame.assign(plan=MARKUP, age=frame["age"] + 9), tmp_path / "d.html")
    browser_page.set_viewport_size({"width": 380, "height": 700})
    browser_page.goto((tmp_path / "d.html").as_uri())
    assert browser_page.locator(".changed h3 span").all_inner_texts()[:2] == ["plan", "age"]
    assert MARKUP in browser_page.inner_text("main")
    assert browser_page.evaluate("document.documentElement.scrollWidth") <= 380
