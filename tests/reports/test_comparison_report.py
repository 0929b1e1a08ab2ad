import pytest

from fpig.datasets import load_iris
from fpig.evaluation.comparison import compare_methods
from fpig.reports.comparison import write_comparison_report

MARKUP = "<img src=x onerror=alert(1)>"


def test_page_holds_charts_clusters_and_graph_and_keeps_names_as_text(browser_page, tmp_path):
    frame, species = load_iris()
    frame.columns = [f"{MARKUP}{number}" for number in range(4)]
    comparison = compare_methods(frame, "<b>" + species, seeds=5)
    write_comparison_report(comparison, tmp_path / "report.html", MARKUP)
    browser_page.goto((tmp_path / "report.html").as_uri())

    assert browser_page.inner_text("h1") == MARKUP
    assert browser_page.locator("img").count() == 0
    assert "<b>setosa" in browser_page.locator(".maps svg").first.text_content()
    bars = browser_page.locator(".bars").first.locator(".bar").all()
    lengths = [bar.bounding_box()["width"] for bar in bars]
    errors = comparison.table["sse"]
    assert lengths == pytest.approx((errors * lengths[0] / errors[0]).tolist(), abs=1)
    assert browser_page.locator(".maps svg").count() == 10
    assert browser_page.locator(".cluster").count() == 3
    browser_page.locator(".node").first.hover()
    assert MARKUP in browser_page.inner_text(".tip")


@pytest.mark.parametrize("k", [1, 3])
def test_one_column_without_labels_or_fpig(k, tmp_path):
    comparison = compare_methods([[1], [2], [9]], k=k, methods=["KMeans"], seeds=2)
    write_comparison_report(comparison, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Sum of squared errors" in page
    assert not any(text in page for text in ("Adjusted Rand", "pair-graph", "nan%"))
