"""Labelled tables that need no download. Each loader returns the values and the classes."""

from collections.abc import Callable
from typing import Any

import pandas as pd
from sklearn import datasets as bundled

LabelledTable = tuple[pd.DataFrame, pd.Series]


def load_iris() -> LabelledTable:
    """Return Fisher's Iris: 150 flowers, 4 measurements in centimetres, 3 species.

    Returns
    -------
    frame : DataFrame
    classes : Series
    """
    return _labelled(bundled.load_iris(), "species")


def load_wine() -> LabelledTable:
    """Return Forina's Wine: 178 wines, 13 chemical measurements, 3 cultivars.

    Returns
    -------
    frame : DataFrame
    classes : Series
    """
    return _labelled(bundled.load_wine(), "cultivar")


def load_breast_cancer() -> LabelledTable:
    """Return Wolberg, Street and Mangasarian's 569 biopsies: 30 measurements, 2 diagnoses.

    Returns
    -------
    frame : DataFrame
    classes : Series
    """
    return _labelled(bundled.load_breast_cancer(), "diagnosis")


def load_digits() -> LabelledTable:
    """Return Alpaydin and Kaynak's 1,797 handwritten digits: 8 × 8 pixels, 10 classes.

    Returns
    -------
    frame : DataFrame
    classes : Series
    """
    return _labelled(bundled.load_digits(), "digit")


def load_paper_sample() -> LabelledTable:
    """Return Table 1 of the FPIG paper: four Iris rows in whole centimetres, classes 2 and 3.

    Returns
    -------
    frame : DataFrame
    classes : Series
    """
    objects = pd.RangeIndex(1, 5, name="object")
    columns = ["sepal length (cm)", "sepal width (cm)", "petal length (cm)", "petal width (cm)"]
    rows = [[6, 2, 4, 1], [7, 3, 5, 2], [5, 2, 4, 1], [7, 3, 6, 2]]
    return pd.DataFrame(rows, objects, columns), pd.Series([2, 3, 2, 3], objects, name="class")


def _labelled(bunch: Any, name: str) -> LabelledTable:
    values = pd.DataFrame(bunch.data, columns=[str(column) for column in bunch.feature_names])
    return values, pd.Series(bunch.target_names[bunch.target].tolist(), name=name)


# The names that the command line accepts in place of a file.
LOADERS: dict[str, Callable[[], LabelledTable]] = {
    "iris": load_iris,
    "wine": load_wine,
    "breast-cancer": load_breast_cancer,
    "digits": load_digits,
}
