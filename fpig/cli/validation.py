"""Cross-validation of a fitted classifier's settings, for `fpig classify`."""

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd

    from fpig.models.classifier import FPIGClassifier

MAX_ROWS = 200_000


def cross_validate(
    model: "FPIGClassifier",
    frame: "pd.DataFrame",
    classes: "np.ndarray",
    sample_weight: str | None,
    folds: int,
    advance: Callable[[], None],
) -> "pd.DataFrame":
    """Return the true class, the prediction out of fold and the weight of up to `MAX_ROWS` rows.

    Rows are dealt to the folds class by class. Unlike `StratifiedKFold`, this allows classes
    with fewer rows than there are folds.
    """
    import numpy as np
    import pandas as pd
    from sklearn.base import clone

    from fpig.errors import FpigWarning, InputError
    from fpig.models.chunks import row_weights

    weights = row_weights(sample_weight, frame)
    rows = np.arange(len(frame)) if weights is None else np.flatnonzero(weights)
    rows = np.random.default_rng(0).permutation(rows)[:MAX_ROWS]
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
    true, predicted = classes[rows], classes[rows]
    for fold in range(min(folds, len(rows))):
        is_validation = np.arange(len(rows)) % folds == fold
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", FpigWarning)  # The whole table's fit gave them.
            trial.fit(cells[~is_validation], true[~is_validation], sample_weight)
            predicted[is_validation] = trial.predict(cells[is_validation])
        advance()
    weight = 1 if weights is None else weights[rows]
    return pd.DataFrame({"true": true, "predicted": predicted, "weight": weight})
