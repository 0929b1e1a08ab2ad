"""One page on a classifier: how well it predicts, and from what."""

import os
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fpig.evaluation.classification import MAX_MATRIX_CLASSES, Predictions
from fpig.graph.style import class_colour, shorten
from fpig.models.classifier import FPIGClassifier
from fpig.models.classifying.classes import class_numbers, read_targets
from fpig.reports.charts import unit_points
from fpig.reports.effects import effect_tables
from fpig.reports.page import write_page
from fpig.table.frames import Table
from fpig.table.schema import as_frame

_MOST_CLASSES, _MOST_IMPORTANCES = 6, 15
_EFFECT_ROWS, _EFFECT_CELLS = 3000, 200_000
_TOP_SHARE = 0.1


def write_classifier_report(
    model: FPIGClassifier,
    X: Table,
    y: ArrayLike,
    path: str | os.PathLike[str],
    title: str | None = None,
) -> None:
    """Write a self-contained HTML page on a fitted classifier.

    It holds the scores, lift, calibration and confusion matrix, the columns' importances, and a
    picture of each main column and pair.

    Parameters
    ----------
    model : FPIGClassifier
    X : DataFrame or array
        Rows that the model was not fitted on: its own would flatter it.
    y : array of shape (n_rows,)
        Their true classes.
    path : str or path
    title : str, optional
    """
    frame = as_frame(X)
    predicted = class_numbers(model.predict(frame), model.classes_)
    true = class_numbers(read_targets(y, len(frame)), model.classes_)
    weights = np.ones(len(frame), np.int64)
    predictions = Predictions(model.classes_, true, predicted, model.predict_proba(frame), weights)
    write_classifier_page(model, frame, predictions, f"{len(frame):,} rows", path, title)


def write_classifier_page(
    model: FPIGClassifier,
    frame: pd.DataFrame,
    predictions: Predictions,
    basis: str,
    path: str | os.PathLike[str],
    title: str | None,
) -> None:
    """Write the page from `predictions` already made. `basis` says how they were."""
    names, shown = [shorten(name, 60, 1) for name in model.classes_], _shown_classes(predictions)
    size = min(len(frame), _EFFECT_ROWS, max(200, _EFFECT_CELLS // frame.shape[1]))
    sample = model._align(frame.sample(size, random_state=0))
    singles, pairs = effect_tables(model._fitted.labeller, sample, {at: names[at] for at in shown})
    focus = shown[0] if len(names) == 2 else None
    write_page(
        path,
        "classifier.html",
        title=title or "Classifier",
        basis=basis,
        scores=predictions.scores(),
        names=names,
        focus=None if focus is None else names[focus],
        lifts=[_lift(predictions, label, names[label]) for label in shown],
        calibration=unit_points(*predictions.calibration(focus)),
        is_weighted=model.class_weight is not None,
        predictions=predictions,
        has_matrix=len(names) <= MAX_MATRIX_CLASSES,
        importances=_importances(model),
        singles=singles,
        pairs=pairs,
    )


def _shown_classes(predictions: Predictions) -> list[int]:
    """Return the rarer of two classes, or the largest of more."""
    order = np.argsort(-predictions.sizes, kind="stable")[: np.count_nonzero(predictions.sizes)]
    return order[-1:].tolist() if len(predictions.classes) == 2 else order[:_MOST_CLASSES].tolist()


def _lift(predictions: Predictions, label: int, name: str) -> dict[str, Any]:
    shares = np.linspace(0, 1, 101)
    found = float(predictions.gains(label, np.array(_TOP_SHARE)))
    points = unit_points(shares, predictions.gains(label, shares))
    colour = class_colour(label)
    return {
        "name": name,
        "colour": colour,
        "points": points,
        "found": found,
        "lift": found / _TOP_SHARE,
    }


def _importances(model: FPIGClassifier) -> list[tuple[str, float]]:
    if not hasattr(model, "feature_importances_"):
        return []
    shares = pd.Series(model.feature_importances_, [one.name for one in model.schema_.columns])
    largest = shares[shares > 0].nlargest(_MOST_IMPORTANCES)
    return [(shorten(name, 60, 1), share) for name, share in largest.items()]
