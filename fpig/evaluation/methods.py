"""The methods of a comparison, and the input that each is given."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fpig.baselines import GHSOM, SOM, AutoSpectral, FarthestFirst, KMeans, KMeansPlusPlus
from fpig.errors import InputError
from fpig.models.classifier import FPIGClassifier
from fpig.models.clusterer import FPIG

Fitted = tuple[Any, np.ndarray]  # A model, and its label for each row.


@dataclass(frozen=True)
class Problem:
    """A table as it came and as `values`. `classes` are places in `class_names`, -1 if unknown."""

    frame: pd.DataFrame
    column_options: dict[str, Any]
    n_columns: int
    values: np.ndarray
    scored_on: str
    k: int
    classes: np.ndarray | None
    class_names: list[str]


@dataclass(frozen=True)
class Method:
    """`fit` takes the problem and a seed."""

    name: str
    fit: Callable[[Problem, int], Fitted]
    is_random: bool = False
    takes_k: bool = True
    uses_labels: bool = False


def _default(problem: Problem, seed: int) -> Fitted:
    model = FPIG(problem.k, **problem.column_options).fit(problem.frame)
    return model, model.labels_


def _paper(problem: Problem, seed: int) -> Fitted:
    if problem.classes is None:
        raise InputError("It needs the true classes.")
    known = problem.classes >= 0
    model = FPIGClassifier(method="paper", **problem.column_options)
    model.fit(problem.frame if known.all() else problem.frame[known], problem.classes[known])
    return model, model.predict(problem.frame)


def _on_values(make: Callable[[int, int], Any]) -> Callable[[Problem, int], Fitted]:
    def fit(problem: Problem, seed: int) -> Fitted:
        model = make(problem.k, seed).fit(problem.values)
        return model, model.labels_

    return fit


def _seeded(estimator: Any) -> Callable[[Problem, int], Fitted]:
    return _on_values(lambda k, seed: estimator(n_clusters=k, random_state=seed))


METHODS = (
    Method("FPIG", _default),
    Method("FPIG (sse)", _on_values(lambda k, seed: FPIG(k, objective="sse"))),
    Method("FPIG (paper)", _paper, takes_k=False, uses_labels=True),
    Method("KMeans", _seeded(KMeans), is_random=True),
    Method("KMeans++", _seeded(KMeansPlusPlus), is_random=True),
    Method("Farthest First", _seeded(FarthestFirst), is_random=True),
    Method("SOM", _seeded(SOM)),
    Method("GHSOM", _on_values(lambda k, seed: GHSOM()), takes_k=False),
    Method("AutoSpectral", _seeded(AutoSpectral)),
)


def pick_methods(names: Iterable[str] | None) -> list[Method]:
    """Return the methods so named, whatever the case, spaces and brackets; or all of them."""
    if not names:
        return list(METHODS)
    known = {_bare(method.name): method for method in METHODS}
    picked = []
    for name in [names] if isinstance(names, str) else names:
        if _bare(name) not in known:
            listed = ", ".join(method.name for method in METHODS)
            raise InputError(f"There is no method {name!r}. The methods are {listed}.")
        picked.append(known[_bare(name)])
    return list(dict.fromkeys(picked))


def _bare(name: str) -> str:
    return "".join(letter for letter in name.lower() if letter not in " ()-_")
