"""All clustering methods run on one table, and scored alike."""

import time
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning

from fpig.errors import InputError, checked_count
from fpig.evaluation.methods import Method, Problem, pick_methods
from fpig.evaluation.scores import PartitionMeasures
from fpig.evaluation.values import scoring_values
from fpig.models.clusterer import FPIG
from fpig.progress import Progress, no_progress
from fpig.table.classes import read_classes
from fpig.table.frames import Labels, Table
from fpig.table.missing_codes import MissingCodes
from fpig.table.schema import ColumnWarning, Schema, as_frame

# The measures that have a better end, and the sign that makes more better.
DIRECTIONS = {"sse": -1, "sicd": -1, "ari": 1, "nmi": 1, "silhouette": 1}


@dataclass
class Comparison:
    """What `compare_methods` found.

    Attributes
    ----------
    table : DataFrame
        A row for each method. A measure is the mean over its `runs`, beside columns such as
        `sse_best` and `sse_worst`.
    labels : dict
        Each method's clusters, from its first run.
    skipped : dict
        The reason why a method could not run on this table.
    model : FPIG or None
        The fitted default model, if it was among the methods.
    """

    problem: Problem = field(repr=False)
    table: pd.DataFrame
    labels: dict[str, np.ndarray] = field(repr=False)
    skipped: dict[str, str]
    model: FPIG | None

    def _repr_html_(self) -> str:
        return self.table.to_html(index=False)


def compare_methods(
    X: Table,
    y: ArrayLike | None = None,
    *,
    k: int | None = None,
    seeds: int | None = None,
    methods: Iterable[str] | None = None,
    ignore: Labels = (),
    categorical: Labels = (),
    numeric: Labels = (),
    missing: MissingCodes = "auto",
    progress: Progress = no_progress,
) -> Comparison:
    """Cluster a table with FPIG and the baselines, and score each on the same values.

    Parameters
    ----------
    X : DataFrame or array
    y : array-like, optional
        True classes, which may have gaps. Only the scores and "FPIG (paper)" read them.
    k : int, optional
        Clusters to ask for: by default the number of classes or, without them, FPIG's choice.
    seeds : int, optional
        Runs of each random method: by default 30, or fewer on a large table.
    methods : list of str, optional
        Names of the methods to run, by default all.
    ignore, categorical, numeric, missing
        Columns to leave out or whose type to force, and codes for a missing value, as in `FPIG`.
    progress : callable, optional
        As for `PairIndex.create`.

    Returns
    -------
    Comparison
    """
    for name, number in (("k", k), ("seeds", seeds)):
        if number is not None:
            checked_count(name, number)
    chosen = pick_methods(methods)
    options = {"ignore": ignore, "categorical": categorical, "numeric": numeric, "missing": missing}
    problem = _pose(as_frame(X), y, k, options)
    scorer = PartitionMeasures(problem.values, problem.classes)
    seeds = seeds or int(np.clip(3e6 // problem.values.size, 3, 30))
    rows, labels, skipped, model = [], {}, {}, None
    with progress("Comparing", len(chosen)) as advance:
        for method in chosen:
            try:
                runs = _run(method, problem, seeds if method.is_random else 1)
            except InputError as refusal:
                skipped[method.name] = str(refusal)
            else:
                scores = [{**scorer.score(found), "seconds": seconds} for _, found, seconds in runs]
                rows.append(_summary(method, problem, scores))
                labels[method.name] = runs[0][1]
                model = runs[0][0] if method.name == "FPIG" else model
            advance()
    if not rows:
        raise InputError(" ".join(f"{name} cannot run: {why}" for name, why in skipped.items()))
    return Comparison(problem, pd.DataFrame(rows), labels, skipped, model)


def _pose(
    frame: pd.DataFrame, y: ArrayLike | None, k: int | None, options: dict[str, Any]
) -> Problem:
    schema = Schema.infer(frame, **options)
    values, scored_on = scoring_values(frame, schema)
    classes, class_names = (None, []) if y is None else _classes(y, len(frame))
    if k is None and classes is None:
        with warnings.catch_warnings(action="ignore", category=ColumnWarning):
            k = FPIG(**options).fit(frame).n_clusters_
    k = int(k or len(class_names))
    # Equal rows have equal projections, and finding distinct numbers is quick.
    weights = np.random.default_rng(0).random(values.shape[1])
    if len(np.unique((values * weights).sum(axis=1))) < k:
        distinct = len(np.unique(values, axis=0))
        if distinct < k:
            raise InputError(f"k is {k}, but only {distinct} of the rows differ. Give a lower k.")
    return Problem(frame, options, len(schema.used), values, scored_on, k, classes, class_names)


def _classes(y: Any, n_rows: int) -> tuple[np.ndarray, list[str]]:
    if np.ndim(y) != 1 or len(y) != n_rows:
        raise InputError(
            f"Expected one label for each of {n_rows:,} rows, not shape {np.shape(y)}."
        )
    given = pd.Series(y).reset_index(drop=True)
    known = read_classes(given.rename(given.name or "y"))
    codes = np.full(n_rows, -1)
    codes[known.index], names = pd.factorize(known, sort=True)
    return codes, [str(name) for name in names]


def _run(method: Method, problem: Problem, seeds: int) -> list[tuple[Any, np.ndarray, float]]:
    """Return each seed's model (only the first is kept), labels and seconds."""
    runs = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ColumnWarning)  # Said once already.
        warnings.simplefilter("ignore", ConvergenceWarning)  # The table shows the clusters found.
        method.fit(problem, 0)  # Untimed: it pays for imports and compilation.
        for seed in range(seeds):
            start = time.perf_counter()
            model, labels = method.fit(problem, seed)
            runs.append((None if seed else model, labels, time.perf_counter() - start))
    return runs


def _summary(method: Method, problem: Problem, scores: list[dict[str, float]]) -> dict[str, Any]:
    row: dict[str, Any] = {"method": method.name, "uses_labels": method.uses_labels}
    for measure in scores[0]:
        found = np.array([score[measure] for score in scores])
        row[measure] = float(np.clip(found.mean(), found.min(), found.max()))
        if sign := DIRECTIONS.get(measure):
            row[f"{measure}_best"] = float(sign * (sign * found).max())
            row[f"{measure}_worst"] = float(sign * (sign * found).min())
    given = {"k": problem.k, "takes_k": method.takes_k, "scored_on": problem.scored_on}
    return {**row, "runs": len(scores), **given}
