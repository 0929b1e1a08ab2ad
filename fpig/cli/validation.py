"""Cross-validation of a fitted classifier's settings, for `fpig classify`."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from fpig.evaluation.classification import Predictions
    from fpig.models.classifier import FPIGClassifier

MAX_ROWS = 200_000
_MOST_CHANCES = 20_000_000  # Rows × classes.


def cross_validate(
    model: "FPIGClassifier",
    frame: "pd.DataFrame",
    classes: "np.ndarray",
    sample_weight: str | None,
    folds: int,
    advance: Callable[[], None],
) -> "Predictions":
    """Return the predictions, out of fold, for up to `MAX_ROWS` rows.

    Rows are dealt to the folds class by class. Unlike `StratifiedKFold`, this allows classes
    with fewer rows than there are folds.
    """
    import numpy as np
    import pandas as pd
    from sklearn.base import clone

    from fpig.errors import FpigWarning, InputError
    from fpig.evaluation.classification import Predictions
    from fpig.models.chunks import row_weights
    from fpig.models.classifying.classes import class_numbers

    weights = row_weights(sample_weight, frame)
    rows = np.arange(len(frame)) if weights is None else np.flatnonzero(weights)
    rows = np.random.default_rng(0).permutation(rows)[
        : min(MAX_ROWS, _MOST_CHANCES // len(model.classes_))
    ]
    if len(rows) < 2:
        raise InputError("Cross-validation needs two rows or more. Pass --folds 0.")
    rows = rows[np.argsort(pd.factorize(classes[rows], sort=True)[0], kind="stable")]
    # Each fold reads the columns as the whole table does, which takes no look at the classes.
    columns = model.schema_.columns
    cells = frame.iloc[rows].copy()
    for column in columns:
        is_plain = column.is_plain_number and cells[column.name].dtype.kind in "fiu"
        if column.kind in ("number", "time") and not is_plain:
            cells[column.name] = column.numbers(cells[column.name])
    trial = clone(model).set_params(
        ignore=[column.name for column in columns if column.kind == "ignored"],
        numeric=[column.name for column in columns if column.kind in ("number", "time")],
        missing={column.name: column.missing_levels for column in columns},
    )
    true, known = classes[rows], model.classes_
    predicted, chances = classes[rows], np.zeros((len(rows), len(known)))
    for fold in range(min(folds, len(rows))):
        held = np.arange(len(rows)) % folds == fold
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FpigWarning)  # The whole table's fit gave them.
            # This is a fit that knows of the classes that its rows lack.
            fitted = clone(trial).partial_fit(cells[~held], true[~held], known, sample_weight)
            predicted[held], chances[held] = (
                fitted.predict(cells[held]),
                fitted.predict_proba(cells[held]),
            )
        advance()
    own = np.ones(len(rows), np.int64) if weights is None else weights[rows]
    return Predictions(
        known, class_numbers(true, known), class_numbers(predicted, known), chances, own
    )
