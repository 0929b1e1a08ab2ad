import pytest

from fpig import pair_graph, write_graph
from fpig.datasets import load_paper_sample


@pytest.fixture
def show(browser_page, tmp_path):
    def open_page(graph, **options):
        write_graph(graph, tmp_path / "graph.html", **options)
        browser_page.goto((tmp_path / "graph.html").as_uri())
        return browser_page

    return open_page


def test_hover_gives_ranges_and_counts(show, small_graph):
    page = show(small_graph)
    page.locator(".node").first.hover()
    assert page.inner_text(".tip").splitlines() == [
        *("age: 0–9", "height: 0–9", ""),
        *("Count: 4", "cat: 3 (75%)", "dog: 1 (25%)"),
        *("", "Node 0,0,0"),
    ]
    assert page.locator(".edge.lit").count() == 3
    page.locator(".edge").first.hover()
    assert "weight: 0–9\n\nCount: 2" in page.inner_text(".tip")
    page.hover("h1")
    assert page.is_hidden(".tip")


def test_filter_hides_a_class_and_fades_its_nodes(show, small_graph):
    page = show(small_graph)
    page.get_by_label("dog").uncheck()
    assert page.locator(".edge:visible").count() == 2
    assert page.locator(".node.off").count() == 2
    page.get_by_role("button", name="None").click()
    assert page.locator(".edge:visible").count() == 0
    page.get_by_role("button", name="All").click()
    assert page.locator(".edge:visible").count() == 4


def test_zooms_by_button_and_wheel_and_pans_by_dragging(show, small_graph):
    page = show(small_graph)
    picture = page.locator("svg")
    fitted = picture.bounding_box()["width"]
    page.get_by_label("Zoom in").click()
    assert picture.bounding_box()["width"] == pytest.approx(1.3 * fitted, abs=1)
    page.mouse.move(640, 450)
    page.mouse.wheel(0, -500)
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    zoomed = picture.bounding_box()
    assert zoomed["width"] > 2 * fitted
    page.mouse.down()
    page.mouse.move(540, 450, steps=4)
    page.mouse.up()
    assert picture.bounding_box()["x"] == pytest.approx(zoomed["x"] - 100, abs=2)
    page.get_by_role("button", name="Fit").click()
    assert picture.bounding_box()["width"] == pytest.approx(fitted, abs=1)


def test_markup_in_names_stays_text(show, hostile_graph, hostile_names):
    page = show(hostile_graph, title=hostile_names[1])
    assert page.inner_text("h1") == hostile_names[1]
    assert hostile_names[0] in page.inner_text(".legend")
    page.locator(".node", has_text="<script>").first.hover()
    assert hostile_names[0] in page.inner_text(".tip")
    assert (page.locator("script").count(), page.locator("img").count()) == (1, 0)


def test_shows_the_papers_sample_with_arrows(show):
    page = show(pair_graph(*load_paper_sample()))
    assert (page.locator(".node").count(), page.locator(".edge polygon").count()) == (7, 7)
    assert page.inner_text(".legend").split("class")[1].split()[0] == "2"


def test_says_what_was_left_out(show, small_graph):
    assert "Showing 1 of 2 column pairs" in show(small_graph, max_pairs=1).inner_text("figcaption")


def test_long_graph_opens_on_the_columns_that_separate_the_classes(show, make_graph):
    page = show(make_graph([[0] * 9 + [1] * 2 + [0] * 4, [0] * 9 + [2] * 2 + [0] * 4], [0, 1]))
    assert 0 < page.get_by_text("column 9", exact=True).first.bounding_box()["x"] < 640
