"""FPIGClassifier: the feature pair index graph with the user's classes on its edges."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import scipy.special
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fpig.errors import InputError
from fpig.models.base import PairModel
from fpig.models.chunks import RowWeights, row_weights, sample_rows, weight_unit
from fpig.models.classifying.classes import (
    ClassWeight,
    Threshold,
    class_numbers,
    class_offsets,
    distinct_classes,
    read_targets,
    read_threshold,
)
from fpig.models.classifying.learning import learn_classes
from fpig.models.description import Description
from fpig.models.explanation import pending_importances
from fpig.models.fitted import Fitted, are_unequal
from fpig.models.labeller import Labeller
from fpig.models.sample import BinnedSample, bin_sample
from fpig.models.saving import Writer
from fpig.models.scoring.classes import ClassScorer
from fpig.models.scoring.scorer import Block, Scorer
from fpig.models.scoring.terms import label_sizes
from fpig.models.scoring.votes import VoteScorer
from fpig.numerics.threads import serial_blas
from fpig.pairs.binning import Binning
from fpig.pairs.tokens import BINS, Paths, Tables
from fpig.table.frames import Labels, Table
from fpig.table.missing_codes import MissingCodes
from fpig.table.sample import draw
from fpig.table.schema import Schema, as_frame

if TYPE_CHECKING:
    import networkx as nx

_SAMPLE = sample_rows(100_000, 16_000_000)


class FPIGClassifier(ClassifierMixin, PairModel):
    """Classify a table as it is, by counting each class on the graph's bins, nodes and edges.

    The counts and a linear discriminant become one set of scoring tables. How much each part
    counts is chosen on held-out folds of a sample, which also calibrates the probabilities. Small
    tables over pairs and triples of columns, chosen by gain, are then boosted on top for as long as
    they help on held-out rows. A score is a sum of look-ups, which `explain` lists.

    Parameters
    ----------
    method : {"chain", "paper"}, default="chain"
        "paper" cuts complete numeric columns to whole numbers, and gives a row to the class that
        its path's edges vote for; a tie goes to the larger class.
    class_weight : "balanced" or dict, default=None
        How much a row of each named class counts; the others count 1. "balanced" makes all classes
        equally likely beforehand. The probabilities are those of rows so weighted.
    threshold : float or dict, default=None
        With two classes, `predict` gives the second where its probability is at least this, or the
        class that is named, as in `{"bad": 0.1}`. It can be changed without a new fit.
    ignore, categorical, numeric, missing, column_weights, random_state
        As for `FPIG`.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        At most 1,000.
    feature_importances_, schema_, counts_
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
        class_weight: ClassWeight = None,
        threshold: Threshold = None,
        ignore: Labels = (),
        categorical: Labels = (),
        numeric: Labels = (),
        missing: MissingCodes = "auto",
        column_weights: Mapping[Any, float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.method = method
        self.class_weight = class_weight
        self.threshold = threshold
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
        targets = read_targets(y, len(frame))
        return self._fit(frame, targets, distinct_classes(targets), sample_weight)

    def partial_fit(
        self,
        X: Table,
        y: ArrayLike | None,
        classes: ArrayLike | None = None,
        sample_weight: RowWeights = None,
    ) -> "FPIGClassifier":
        """Add rows to the counts. The first call fixes the bins, classes and boosted tables.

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
            targets = read_targets(y, len(frame))
            known = distinct_classes(targets if classes is None else np.asarray(classes))
            return self._fit(frame, targets, known, sample_weight)
        frame = self._align(X)
        labels = class_numbers(read_targets(y, len(frame)), self.classes_)
        fitted = self._fitted.with_rows(frame, labels, row_weights(sample_weight, frame))
        fitted = self._with_class_weights(fitted, self.classes_)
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
        return self._probabilities(X, self._chances)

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

    def _labelling(self) -> Callable[[Block], np.ndarray]:
        if self.threshold is None:
            return super()._labelling()
        label, least = read_threshold(self.threshold, self.classes_)

        def labels(block: Block) -> np.ndarray:
            chances = self._chances(self._fitted.labeller.scorer.scores(block).astype(np.float64))
            return np.where(chances[:, label] >= least, label, 1 - label)

        return labels

    def _chances(self, scores: np.ndarray) -> np.ndarray:
        if isinstance(self._fitted.labeller.scorer, VoteScorer):
            return scores / scores.sum(axis=1, keepdims=True)
        return scipy.special.softmax(scores, axis=1)

    def _with_class_weights(self, fitted: Fitted, classes: np.ndarray) -> Fitted:
        """Weighting a class multiplies its odds, so the tables are learnt without the weights."""
        scorer = fitted.labeller.scorer
        if self.class_weight is None:
            return fitted
        sizes = label_sizes(fitted.counts[BINS], fitted.labeller.binning)
        offsets = class_offsets(self.class_weight, classes, sizes)
        if isinstance(scorer, VoteScorer):
            scorer = replace(scorer, class_weights=np.exp(offsets))
        elif isinstance(scorer, ClassScorer):
            scorer = replace(scorer, blend=replace(scorer.blend, offsets=offsets))
        return replace(fitted, labeller=replace(fitted.labeller, scorer=scorer))

    def _check_parameters(self, classes: np.ndarray) -> None:
        if self.method not in ("chain", "paper"):
            raise InputError(f"method must be 'chain' or 'paper', not {self.method!r}.")
        if self.class_weight is not None:
            class_offsets(self.class_weight, classes, np.ones(len(classes)))
        if self.threshold is not None:
            read_threshold(self.threshold, classes)

    def _fit(
        self,
        frame: pd.DataFrame,
        targets: np.ndarray,
        classes: np.ndarray,
        sample_weight: RowWeights,
    ) -> "FPIGClassifier":
        self._check_parameters(classes)
        labels, weights, seed = (
            class_numbers(targets, classes),
            row_weights(sample_weight, frame),
            self._seed(),
        )
        sample = draw(frame, weights, 0, _SAMPLE(frame.shape[1]), seed)
        unit, known = weight_unit(sample.weights), labels[sample.numbers]
        relative = None if sample.weights is None else sample.weights / unit
        schema = self._infer_schema(replace(sample, weights=relative), sample_weight)
        with serial_blas():
            scorer, counts, binned = self._learn(
                schema, sample.frame, known, relative, len(classes), seed
            )
        binning, rows = binned.binning, binned.rows
        description = Description.fit(
            binning, rows.bins, known[binned.sources], rows.weights, len(classes)
        )
        fitted = Fitted(
            Labeller(schema, binning, scorer, len(classes)),
            counts,
            description,
            unit,
            are_unequal(weights),
        )
        if len(sample.frame) < len(frame):
            rest = np.ones(len(frame)) * (unit if weights is None else weights)
            rest[sample.numbers] = 0
            fitted = fitted.with_rows(frame, labels, rest)
        fitted = self._with_class_weights(fitted, classes)
        self._set_fitted(fitted, fitted.labeller.label_and_count(frame, labels)[1])
        self._importances = pending_importances(fitted.labeller, sample.frame, binned)
        self.classes_ = classes
        return self

    def _learn(
        self,
        schema: Schema,
        frame: pd.DataFrame,
        labels: np.ndarray,
        weights: np.ndarray | None,
        n_labels: int,
        seed: int,
    ) -> tuple[Scorer, Tables, BinnedSample]:
        column_weights = self._named_weights(frame)
        if self.method == "paper":
            binned = bin_sample(schema.used, frame, weights, seed, labels)
            binning, rows = binned.binning, binned.rows
            counts = Paths(binning).count(rows.bins, labels[binned.sources], rows.weights, n_labels)
            votes = VoteScorer.count(schema.used, Block(frame, binning), labels, n_labels, weights)
            return votes, counts, binned
        binning = Binning.fit(schema.used, frame, weights, n_labels)
        weights = np.ones(len(frame)) if weights is None else weights
        scorer, binned = learn_classes(
            binning, frame, labels, weights, n_labels, column_weights, seed
        )
        return scorer, scorer.counts, binned
