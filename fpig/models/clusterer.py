"""FPIG: clusters from the feature pair index graph."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import scipy.special
from numpy.typing import ArrayLike
from sklearn.base import ClusterMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fpig.errors import FpigWarning, InputError
from fpig.models.base import PairModel, sample_rows
from fpig.models.chunks import Chunks, RowSource, RowWeights, row_weights, weight_unit
from fpig.models.clustering.choice import choose_k
from fpig.models.clustering.clusters import feature_space, fit_clusters, start_search
from fpig.models.clustering.sse import fit_centres
from fpig.models.description import Description
from fpig.models.distributed import Partitions, is_dask
from fpig.models.fitted import Fitted
from fpig.models.labeller import Labeller
from fpig.models.sample import bin_sample
from fpig.models.saving import Writer
from fpig.models.scoring.centres import SSE_METHOD, CentreScorer
from fpig.models.scoring.scorer import Block, Scorer
from fpig.numerics.threads import serial_blas
from fpig.pairs.tokens import Paths
from fpig.table.frames import Labels, Table
from fpig.table.matrix import complete_numbers
from fpig.table.missing_codes import MissingCodes
from fpig.table.sample import RowSample, merge
from fpig.table.schema import Schema, as_frame

MAX_CLUSTERS = 1000
_SAMPLE = sample_rows(20_000, 4_000_000)
_SSE_SAMPLE = sample_rows(150_000, 12_000_000)


class FPIG(ClusterMixin, PairModel):
    """Cluster a table as it is: numbers, categories, dates and gaps, with no encoding or scaling.

    Columns are cut into bins and chained so that neighbours are dependent; each row is then a
    path of pairs. Three starts are tried: spectral clustering on the similarity of paths, and
    k-means and Ward's method on principal components. EM refines each twice, as counts on bins
    and pairs and as a mixture of Gaussians, and validity indices pick one result. On most tables
    the Gaussians alone would do as well. The result becomes tables that score a row by its bins
    and pairs, and those give all labels and the graph.

    No true labels are read. The result does not depend on threads, chunking, a column's units,
    or the order of rows and columns.

    The model is learnt from a sample of at most 20,000 rows. Labelling and counting all rows
    then takes O(n_rows × n_columns × n_clusters) time and little memory beyond `labels_`.

    Parameters
    ----------
    n_clusters : int or "auto", default="auto"
        At most 1,000. Fewer are found, with a warning, if distinct rows run out. "auto" gives 1
        for data without structure.
    objective : {"likelihood", "sse"}, default="likelihood"
        "sse" is k-means in the columns' own units, started from Ward's method and k-means++.
        Pairs then only describe the result, and choose the number for "auto". It takes complete
        numeric columns only, and has no `predict_proba`.
    ignore, categorical, numeric : column names or positions, default=()
        Columns to leave out, and columns whose type is not to be guessed.
    missing : "auto", None, list or dict, default="auto"
        Codes for a missing value, such as `[-999]`, or `{"age": [-1]}` for some columns. "auto"
        takes a repeated value far outside the rest of its column for one, and None takes none.
    column_weights : dict, default=None
        How much each named column counts; the others count 1.
    random_state : int, RandomState or None, default=0

    Attributes
    ----------
    labels_ : array of shape (n_rows,)
        From 0, the largest cluster. Lazy for a Dask collection; not kept by `save`.
    n_clusters_ : int
    k_curve_ : DataFrame or None
        The `score` of each `k` that "auto" tried.
    schema_ : Schema
        How each column was read: see its `summary()`.
    counts_ : GraphCounts
    cluster_centers_ : array of shape (n_clusters_, n_used_columns)
        With `objective="sse"` only.

    Examples
    --------
    >>> frame = {"width": [1, 2, 1, 9, 8, 9, 8], "ink": list("aaabbbb")}
    >>> FPIG(2).fit(frame).labels_.tolist()
    [1, 1, 1, 0, 0, 0, 0]
    """

    _label_name = "cluster"

    def __init__(
        self,
        n_clusters: int | str = "auto",
        *,
        objective: str = "likelihood",
        ignore: Labels = (),
        categorical: Labels = (),
        numeric: Labels = (),
        missing: MissingCodes = "auto",
        column_weights: Mapping[Any, float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.objective = objective
        self.ignore = ignore
        self.categorical = categorical
        self.numeric = numeric
        self.missing = missing
        self.column_weights = column_weights
        self.random_state = random_state

    def fit(self, X: Table, y: ArrayLike | None = None, sample_weight: RowWeights = None) -> "FPIG":
        """Cluster a table.

        Parameters
        ----------
        X : DataFrame, array or Dask collection
        y : ignored
        sample_weight : array of shape (n_rows,) or column name, optional

        Returns
        -------
        self : FPIG
        """
        if is_dask(X):
            return self._fit(Partitions(X, sample_weight), sample_weight)
        frame = as_frame(X)
        return self._fit(Chunks(lambda: [frame], sample_weight), sample_weight)

    def fit_chunks(
        self, chunks: Callable[[], Iterable[Table]], sample_weight: str | None = None
    ) -> "FPIG":
        """Cluster a table that is read in pieces, twice. The result equals that of `fit`.

        Parameters
        ----------
        chunks : callable
            Each call returns an iterator over all of the table's pieces.
        sample_weight : column name, optional

        Returns
        -------
        self : FPIG
        """
        return self._fit(Chunks(chunks, sample_weight), sample_weight)

    def partial_fit(
        self, X: Table, y: ArrayLike | None = None, sample_weight: RowWeights = None
    ) -> "FPIG":
        """Add rows to the clusters that they are nearest, and update the counts and tables.

        The first call is a `fit`, and fixes the bins and the number of clusters.

        Parameters
        ----------
        X : DataFrame or array
        y : ignored
        sample_weight : array of shape (n_rows,) or column name, optional

        Returns
        -------
        self : FPIG
            Its `labels_` are those of the rows just given.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, sample_weight=sample_weight)
        frame = self._align(X)
        weights = row_weights(sample_weight, frame)
        fitted = self._fitted.with_rows(frame, self._fitted.labeller.labels(frame), weights)
        labels, counts = fitted.labeller.label_and_count(frame)
        self._set_fitted(fitted, self.counts_ + counts)
        self.labels_ = labels
        return self

    @available_if(lambda self: self.objective != "sse")
    def predict_proba(self, X: Table) -> np.ndarray:
        """Give each row's probability of each cluster.

        Parameters
        ----------
        X : DataFrame, array or Dask collection

        Returns
        -------
        array of shape (n_rows, n_clusters_)
        """
        return self._probabilities(X, lambda scores: scipy.special.softmax(scores, axis=1))

    def score(self, X: Table, y: ArrayLike | None = None) -> float:
        """Measure how well the clusters fit some rows; more is better.

        Parameters
        ----------
        X : DataFrame, array or Dask collection
        y : ignored

        Returns
        -------
        float
            The rows' mean log density or, under "sse", minus their sum of squared errors.
        """
        check_is_fitted(self)
        scorer = self._fitted.labeller.scorer
        if isinstance(scorer, CentreScorer):
            return float(
                self._map(X, lambda block: scorer.scores(block).max(axis=1), np.empty(0)).sum()
            )
        return float(self.score_samples(X).mean())

    @property
    def n_clusters_(self) -> int:
        """The number of clusters found."""
        return self._fitted.labeller.n_labels

    @property
    def cluster_centers_(self) -> np.ndarray:
        """The clusters' means, under the sse objective."""
        scorer = self._fitted.labeller.scorer
        if not isinstance(scorer, CentreScorer):
            raise AttributeError("Only the sse objective has cluster_centers_.")
        return scorer.centres + [float(column.origin) for column in scorer.columns]

    def _own_state(self, writer: Writer) -> dict[str, Any]:
        curve = {} if self.k_curve_ is None else {"k_curve": self.k_curve_.to_dict("list")}
        return {"estimator": "clusterer", **curve}

    def _takes_any_table(self) -> bool:
        return self.objective != "sse"

    def _names(self) -> np.ndarray:
        check_is_fitted(self)
        return np.arange(self.n_clusters_, dtype=np.int32)

    def _fit(self, source: RowSource, sample_weight: RowWeights) -> "FPIG":
        k, seed = self._checked_k(), self._seed()
        sample = source.sample(_SSE_SAMPLE if self.objective == "sse" else _SAMPLE, seed)
        unit = weight_unit(sample.weights)
        if sample.weights is not None:
            sample = replace(sample, weights=sample.weights / unit)
        schema = self._infer_schema(sample, sample_weight)
        with serial_blas():
            fitted, curve = self._learn(schema, sample, k, seed)
        labels, counts = source.label_and_count(fitted.labeller)
        self._set_fitted(replace(fitted, weight_unit=unit), counts)
        self.labels_ = labels
        self.k_curve_ = (
            None if curve is None else pd.DataFrame(sorted(curve.items()), columns=["k", "score"])
        )
        if k is not None and self.n_clusters_ < k:
            warnings.warn(
                f"Asked for {k} clusters, but the distinct rows allow only {self.n_clusters_}.",
                FpigWarning,
                stacklevel=3,
            )
        return self

    def _learn(
        self, schema: Schema, sample: RowSample, k: int | None, seed: int
    ) -> tuple[Fitted, dict[int, float] | None]:
        size = _SAMPLE(sample.frame.shape[1])
        few = sample if len(sample.frame) <= size else merge([sample], size)
        binned = bin_sample(schema.used, few.frame, few.weights, seed)
        binning, rows = binned.binning, binned.rows
        column_weights = self._weights_of(binning.names, sample.frame)
        scorer: Scorer
        if self.objective == "sse":
            values = complete_numbers(schema.used, sample.frame, SSE_METHOD)
            curve = None
            if k is None:
                k, curve = choose_k(
                    start_search(feature_space(binned, column_weights), 0, seed)[1], binned
                )
            scales = np.sqrt(self._weights_of([c.name for c in schema.used], sample.frame))
            weights = np.ones(len(values)) if sample.weights is None else sample.weights
            centres = fit_centres(values * scales, weights, k, seed) / scales
            scorer, k = CentreScorer(schema.used, scales, centres), len(centres)
            labels = scorer.labels(Block(few.frame, binning))[binned.sources]
            counts = Paths(binning).count(rows.bins, labels, rows.weights, k)
        else:
            (scorer, counts, labels), curve = fit_clusters(binned, column_weights, k, seed)
            k = int(labels.max()) + 1
        description = Description.fit(binning, rows.bins, labels, rows.weights, k)
        return Fitted(Labeller(schema, binning, scorer, k), counts, description, 1.0), curve

    def _checked_k(self) -> int | None:
        if self.objective not in ("likelihood", "sse"):
            raise InputError(f"objective must be 'likelihood' or 'sse', not {self.objective!r}.")
        k = self.n_clusters
        if isinstance(k, str) and k == "auto":
            return None
        if isinstance(k, bool) or not isinstance(k, Integral) or not 1 <= int(k) <= MAX_CLUSTERS:
            raise InputError(
                f"The number of clusters (n_clusters) must be 'auto' "
                f"or a whole number from 1 to {MAX_CLUSTERS:,}, not {k!r}."
            )
        return int(k)
