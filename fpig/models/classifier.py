"""FPIGClassifier: the feature pair index graph with the user's classes on its edges."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.special
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from fpig.errors import InputError
from fpig.models.base import PairModel, sample_rows
from fpig.models.chunks import RowWeights, row_weights, weight_unit
from fpig.models.description import Description
from fpig.models.fitted import Fitted
from fpig.models.labeller import Labeller
from fpig.models.sample import bin_sample, hard_responsibilities
from fpig.models.saving import Writer
from fpig.models.scoring.blend import fit_blend
from fpig.models.scoring.scorer import Block, Scorer
from fpig.models.scoring.tables import TableScorer
from fpig.models.scoring.votes import VoteScorer
from fpig.numerics.threads import serial_blas
from fpig.pairs.tokens import Paths
from fpig.table.frames import Labels, Table
from fpig.table.missing_codes import MissingCodes
from fpig.table.sample import draw
from fpig.table.schema import as_frame

if TYPE_CHECKING:
    import networkx as nx

MAX_CLASSES = 1000
_SAMPLE = sample_rows(50_000, 16_000_000)
_FOLDS = 3


class FPIGClassifier(ClassifierMixin, PairModel):
    """Classify a table as it is, by counting each class on the graph's bins, nodes and edges.

    The counts and a linear discriminant become one set of scoring tables. How much each part
    counts is chosen on relative-out folds of a sample, which also calibrates the probabilities.
    Fitting takes one pass over the rows.

    Parameters
    ----------
    method : {"chain", "paper"}, default="chain"
        "paper" cuts complete numeric columns to whole numbers, and gives a row to the class that
        its path's edges vote for; a tie goes to the larger class.
    ignore, categorical, numeric, missing, column_weights, random_state
        As for `FPIG`.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        At most 1,000.
    schema_, counts_
        As for `FPIG`.

    Examples
    --------
    >>> frame = {"width": [1, 2, 8, 9], "ink": list("aabb")}
    >>> model = FPIGClassifier().fit(frame, ["small", "small", "large", "large"])
    >>> model.predict({"width": [9], "ink": ["z"]}).tolist()
    ['large']
    """

    _label_name = "class"

    def __init__(
        self,
        method: str = "chain",
        *,
        ignore: Labels = (),
        categorical: Labels = (),
        numeric: Labels = (),
        missing: MissingCodes = "auto",
        column_weights: Mapping[Any, float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.method = method
        self.ignore = ignore
        self.categorical = categorical
        self.numeric = numeric
        self.missing = missing
        self.column_weights = column_weights
        self.random_state = random_state

    def fit(
        self, X: Table, y: ArrayLike | None, sample_weight: RowWeights = None
    ) -> "FPIGClassifier":
        """Learn from a table and its classes.

        Parameters
        ----------
        X : DataFrame or array
        y : array of shape (n_rows,)
            Each row's class.
        sample_weight : array of shape (n_rows,) or column name, optional

        Returns
        -------
        self : FPIGClassifier
        """
        frame = as_frame(X)
        targets = _targets(y, len(frame))
        return self._fit(frame, targets, _classes(targets), sample_weight)

    def partial_fit(
        self,
        X: Table,
        y: ArrayLike | None,
        classes: ArrayLike | None = None,
        sample_weight: RowWeights = None,
    ) -> "FPIGClassifier":
        """Add rows to the counts. The first call fixes the bins and the classes.

        Parameters
        ----------
        X : DataFrame or array
        y : array of shape (n_rows,)
            Each row's class.
        classes : array, optional
            In the first call, all classes that will ever occur.
        sample_weight : array of shape (n_rows,) or column name, optional

        Returns
        -------
        self : FPIGClassifier
        """
        if not self.__sklearn_is_fitted__():
            frame = as_frame(X)
            targets = _targets(y, len(frame))
            known = _classes(targets if classes is None else np.asarray(classes))
            return self._fit(frame, targets, known, sample_weight)
        frame = self._align(X)
        labels = _encode(_targets(y, len(frame)), self.classes_)
        fitted = self._fitted.with_rows(frame, labels, row_weights(sample_weight, frame))
        self._set_fitted(fitted, self.counts_ + fitted.labeller.label_and_count(frame, labels)[1])
        return self

    def predict_proba(self, X: Table) -> np.ndarray:
        """Give each row's probability of each class; for "paper", its share of the votes.

        Parameters
        ----------
        X : DataFrame, array or Dask collection

        Returns
        -------
        array of shape (n_rows, n_classes)
        """
        check_is_fitted(self)
        if isinstance(self._fitted.labeller.scorer, VoteScorer):
            return self._probabilities(X, lambda votes: votes / votes.sum(axis=1, keepdims=True))
        return self._probabilities(X, lambda scores: scipy.special.softmax(scores, axis=1))

    def graph(self) -> "nx.DiGraph":
        """Build the graph, with the classes on its nodes and edges.

        Returns
        -------
        networkx.DiGraph
            As from `FPIG.graph` or, for "paper", from `pair_graph`.
        """
        names, scorer = self._names(), self._fitted.labeller.scorer
        if isinstance(scorer, VoteScorer):
            from fpig.graph.paper import runs_graph

            return runs_graph(scorer.nodes, scorer.edges, names.tolist(), scorer.sizes)
        return super().graph()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # Whole numbers say little about standardised data.
        tags.classifier_tags.poor_score = self.method == "paper"
        return tags

    def _own_state(self, writer: Writer) -> dict[str, Any]:
        is_text = self.classes_.dtype == object
        classes = self.classes_.tolist() if is_text else writer.encode(self.classes_)
        return {"estimator": "classifier", "classes": classes}

    def _takes_any_table(self) -> bool:
        return self.method != "paper"

    def _names(self) -> np.ndarray:
        check_is_fitted(self)
        return self.classes_

    def _fit(
        self,
        frame: pd.DataFrame,
        targets: np.ndarray,
        classes: np.ndarray,
        sample_weight: RowWeights,
    ) -> "FPIGClassifier":
        if self.method not in ("chain", "paper"):
            raise InputError(f"method must be 'chain' or 'paper', not {self.method!r}.")
        labels, weights, seed = (
            _encode(targets, classes),
            row_weights(sample_weight, frame),
            self._seed(),
        )
        sample = draw(frame, weights, 0, _SAMPLE(frame.shape[1]), seed)
        unit, known = weight_unit(sample.weights), labels[sample.numbers]
        relative = None if sample.weights is None else sample.weights / unit
        schema = self._infer_schema(replace(sample, weights=relative), sample_weight)
        scorer: Scorer
        with serial_blas():
            binned = bin_sample(schema.used, sample.frame, relative, seed, known)
            binning, rows, paths = binned.binning, binned.rows, Paths(binned.binning)
            distinct = known[binned.sources]
            if self.method == "paper":
                scorer = VoteScorer.count(
                    schema.used, Block(sample.frame, binning), known, len(classes), relative
                )
                counts = paths.count(rows.bins, distinct, rows.weights, len(classes))
            else:
                feature_weights = self._weights_of(binning.names, frame)
                responsibilities = hard_responsibilities(distinct, rows.weights, len(classes))
                blend, counts = fit_blend(
                    binning,
                    rows,
                    responsibilities,
                    feature_weights / feature_weights.max(),
                    _FOLDS,
                    nonlinear=True,
                )
                scorer = TableScorer.from_counts(binning, blend, counts)
        description = Description.fit(binning, rows.bins, distinct, rows.weights, len(classes))
        fitted = Fitted(Labeller(schema, binning, scorer, len(classes)), counts, description, unit)
        if len(sample.frame) < len(frame):
            rest = np.ones(len(frame)) * (unit if weights is None else weights)
            rest[sample.numbers] = 0
            fitted = fitted.with_rows(frame, labels, rest)
        self._set_fitted(fitted, fitted.labeller.label_and_count(frame, labels)[1])
        self.classes_ = classes
        return self


def _targets(y: ArrayLike | None, n_rows: int) -> np.ndarray:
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


def _classes(targets: np.ndarray) -> np.ndarray:
    classes = np.asarray(pd.unique(targets), dtype=targets.dtype)
    if len(classes) > MAX_CLASSES:
        raise InputError(f"The labels have {len(classes):,} classes; the limit is {MAX_CLASSES:,}.")
    if classes.dtype == object and not all(isinstance(name, str) for name in classes):
        if any(isinstance(name, str) for name in classes):
            raise InputError("The labels mix text and numbers. Make them all one or the other.")
        classes = np.array(classes.tolist())
    return np.sort(classes)


def _encode(targets: np.ndarray, classes: np.ndarray) -> np.ndarray:
    codes, distinct = pd.factorize(targets)
    numbers = {name: number for number, name in enumerate(classes.tolist())}
    names = np.asarray(distinct).tolist()
    if unknown := [name for name in names if name not in numbers]:
        raise InputError(
            f"The class {unknown[0]!r} is not among those of the first call. "
            "Pass all of them to that call as `classes`."
        )
    return np.array([numbers[name] for name in names], dtype=np.int32)[codes]
