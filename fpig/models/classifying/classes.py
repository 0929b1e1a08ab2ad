"""The user's classes: reading them, and the weights and threshold that are set on them."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.utils.validation import column_or_1d

from fpig.errors import InputError
from fpig.models.scoring.terms import NEVER

MAX_CLASSES = 1000

ClassWeight = str | Mapping[Any, float] | None
Threshold = float | Mapping[Any, float] | None


def read_targets(y: ArrayLike | None, n_rows: int) -> np.ndarray:
    if y is None:
        raise InputError("FPIGClassifier requires y to be passed, but the target y is None.")
    targets = np.asarray(y)
    if targets.dtype.kind == "c":
        raise InputError("Complex data not supported as labels.")
    if targets.ndim != 1:
        targets = column_or_1d(targets, warn=True)
    if len(targets) != n_rows:
        raise InputError(f"There are {n_rows:,} rows but {len(targets):,} labels.")
    if (gaps := pd.isna(targets)).any():
        raise InputError(f"The label of row {gaps.argmax() + 1} is missing (NaN).")
    if (
        targets.dtype.kind == "f"
        and not (np.isfinite(targets) & (targets == targets.round())).all()
    ):
        raise InputError(
            "Unknown label type: continuous. Labels must be classes, not measurements."
        )
    return targets


def distinct_classes(targets: np.ndarray) -> np.ndarray:
    classes = np.asarray(pd.unique(targets), dtype=targets.dtype)
    if len(classes) > MAX_CLASSES:
        raise InputError(f"The labels have {len(classes):,} classes; the limit is {MAX_CLASSES:,}.")
    if classes.dtype == object and not all(isinstance(name, str) for name in classes):
        if any(isinstance(name, str) for name in classes):
            raise InputError("The labels mix text and numbers. Make them all one or the other.")
        classes = np.array(classes.tolist())
    return np.sort(classes)


def class_numbers(targets: np.ndarray, classes: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(targets)
    numbers = {name: number for number, name in enumerate(classes.tolist())}
    names = np.asarray(distinct).tolist()
    if unknown := [name for name in names if name not in numbers]:
        raise InputError(
            f"The class {unknown[0]!r} is not among those of the first call to fit the model. "
            "`partial_fit` takes all of them there, as `classes`."
        )
    return np.array([numbers[name] for name in names], dtype=np.int32)[codes]


def class_offsets(class_weight: ClassWeight, classes: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Return the log of each class's weight."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        return -np.log(np.where(sizes > 0, sizes / sizes.max(), 1))
    if not isinstance(class_weight, Mapping):
        raise InputError(
            f"class_weight must be 'balanced' or a dict of numbers by class, not {class_weight!r}."
        )
    weights = np.ones(len(classes))
    for name, weight in class_weight.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < np.inf):
            raise InputError(f"The weight of class {name!r} must be 0 or more, not {weight!r}.")
        weights[_number_of(name, classes)] = weight
    if not weights.any():
        raise InputError("The weight of every class is 0.")
    return np.log(weights, out=np.full(len(weights), NEVER), where=weights > 0)


def read_threshold(threshold: Threshold, classes: np.ndarray) -> tuple[int, float]:
    """Return the number of the class that a threshold is for, and its least probability."""
    if len(classes) != 2:
        raise InputError(f"A threshold is for two classes, and there are {len(classes):,}.")
    label, least = 1, threshold
    if isinstance(threshold, Mapping) and len(threshold) == 1:
        ((name, least),) = threshold.items()
        label = _number_of(name, classes)
    if not (isinstance(least, Real) and 0 <= float(least) <= 1):
        raise InputError(
            f"The threshold must be a probability, for at most one named class, not {threshold!r}."
        )
    return label, float(least)


def _number_of(name: Any, classes: np.ndarray) -> int:
    """Find a class by its value or, as the command line and a saved model give it, by its text."""
    for known in (classes.tolist(), [str(one) for one in classes.tolist()]):
        if name in known:
            return known.index(name)
    listed = ", ".join(map(repr, classes[:10].tolist())) + "…" * (len(classes) > 10)
    raise InputError(f"There is no class {name!r}. The classes are {listed}.")
