import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import balanced_accuracy_score, log_loss, roc_auc_score

from fpig import FPIGClassifier, write_classifier_report
from fpig.evaluation.classification import Predictions

MARKUP = "</svg><script>alert(1)</script>"


@pytest.fixture
def show(browser_page, tmp_path):
    def open_report(frame, truth, **options):
        model = FPIGClassifier(**options).fit(frame[::2], truth[::2])
        write_classifier_report(model, frame[1::2], truth[1::2], tmp_path / "report.html")
        browser_page.goto((tmp_path / "report.html").as_uri())
        return browser_page, model

    return open_report


def test_shows_true_scores_and_the_pair_that_decides(show):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(4000, 4)), columns=["a", "b", MARKUP, "d"])
    odds = 3 * np.sign(frame["a"] * frame["b"]) + frame[MARKUP] - 2
    truth = np.where(odds > rng.logistic(size=4000), MARKUP, "no")
    page, model = show(frame, truth)
    rows, true = frame[1::2], truth[1::2]
    assert page.locator(".scores b").all_inner_texts() == [
        f"{model.score(rows, true):.1%}",
        f"{balanced_accuracy_score(true, model.predict(rows)):.1%}",
        f"{roc_auc_score(true, model.predict_proba(rows)[:, 1]):.3f}",
        f"{log_loss(true, model.predict_proba(rows)):.3f}",
    ]
    assert page.locator(".card h3").first.inner_text() == MARKUP
    pair = page.locator(".wide .card").first
    assert pair.locator("h3").inner_text().split()[::3] in (["a", "b"], ["b", "a"])
    cells = [float(text) for text in pair.locator("td.number").all_inner_texts()]
    assert cells[0] > 1.5 and cells[4] < -1.5


@pytest.mark.parametrize(
    ("classes", "method"), [(1, "chain"), (3, "paper"), (4, "chain"), (41, "chain")]
)
def test_any_number_of_classes_fits_a_phone(show, classes, method):
    truth = np.arange(820) // 2 % classes
    frame = pd.DataFrame(truth[:, None] + np.random.default_rng(0).normal(size=(820, 3)))
    page, _ = show(frame, truth, method=method)
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert ("commonest confusions" in page.inner_text("main")) == (classes > 30)
    assert "nan" not in page.inner_text("main").split()


def test_equal_chances_give_no_lift_whatever_the_rows_order():
    true = np.repeat([1, 0], [10, 90])
    predictions = Predictions(np.arange(2), true, true, np.tile([0.9, 0.1], (100, 1)), np.ones(100))
    np.testing.assert_allclose(predictions.gains(1, np.array([0.1, 0.5])), [0.1, 0.5])
    np.testing.assert_allclose(predictions.calibration(1), [[0.1], [0.1]])
