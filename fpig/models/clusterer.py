"""FPIG: clusters from the feature pair index graph."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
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
from fpig.models.clustering import constants
from fpig.models.clustering.choice import Curve
from fpig.models.clustering.clusters import Clustering
from fpig.models.clustering.sse import fit_centres, regroup_by_centres
from fpig.models.clustering.structure import Structure
from fpig.models.clustering.trust import (
    PendingTrust,
    Recluster,
    Trust,
    mean_jaccard,
    other_sizes,
    verdict,
)
from fpig.models.description import Description
from fpig.models.distributed import Partitions, is_dask
from fpig.models.explanation import pending_importances
from fpig.models.fitted import Fitted
from fpig.models.labeller import Labeller
from fpig.models.sample import bin_sample
from fpig.models.saving import Writer
from fpig.models.scoring.centres import SSE_METHOD, CentreScorer
from fpig.models.scoring.scorer import Block, Scorer
from fpig.models.scoring.shapes import ShapeScorer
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
    and pairs and as a mixture of Gaussians, and validity indices pick one result. Where two or
    three measurements stand out from noise, a density tree competes with it for clusters of any
    shape. The result becomes tables that score a row by its bins, pairs and triples, and those
    give all labels and the graph.

    No true labels are read. The result does not depend on threads, chunking, a column's units,
    or the order of rows and columns.

    The model is learnt from a sample of at most 20,000 rows. Labelling and counting all rows
    then takes O(n_rows × n_columns × n_clusters) time and little memory beyond `labels_`.

    Parameters
    ----------
    n_clusters : int, (least, most) or "auto", default="auto"
        At most 1,000. Fewer are found, with a warning, if distinct rows run out. "auto" chooses
        from 1 to 300, and gives 1 for data without structure.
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
    structure_ : {"joint", "marginal", "none"}
        Whether the columns agree on clusters, only single columns have humps, or neither.
    verdict_ : str
        How far to trust the clusters, in plain words.
    other_n_clusters_ : list of int
        The other numbers of clusters that fit about as well.
    k_curve_ : DataFrame or None
        The `score` of each `k` that was tried, if there was a choice.
    feature_importances_ : array of shape (n_columns,)
        Each column's share of what tells the clusters apart.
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
    _trust: Trust | PendingTrust | None
    k_curve_: pd.DataFrame | None

    def __init__(
        self,
        n_clusters: int | tuple[int, int] | str = "auto",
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
    def structure_(self) -> Structure | None:
        """The kind of clusters that the table has. None for a model that fpig 1.0 stored."""
        check_is_fitted(self)
        return self._trust.structure if self._trust else None

    @property
    def other_n_clusters_(self) -> list[int]:
        """The other numbers of clusters that fit about as well."""
        # The scores are those of mixtures, and say nothing of shapes.
        if isinstance(self._fitted.labeller.scorer, ShapeScorer) or self.k_curve_ is None:
            return []
        return other_sizes(dict(self.k_curve_.itertuples(index=False)), self.n_clusters_)

    @property
    def verdict_(self) -> str:
        """How far to trust the clusters: clear, weak, only single columns, or none."""
        trust = self._measured_trust()
        return verdict(trust, self.other_n_clusters_) if trust else ""

    def describe(self) -> pd.DataFrame:
        """Give each cluster's size, a rule that sets it apart, and its stability.

        The first call clusters several subsamples again, and takes longer than the fit.

        Returns
        -------
        DataFrame
            cluster, size, share, rule, coverage, others, precision, summary and stability.
            `coverage` is the share of the cluster's rows that meet the rule, `others` that of all
            other rows, and `precision` the cluster's share of the rows that meet it.
            `stability` is the cluster's mean Jaccard index with its best match in subsamples: from
            0.75 it is steady, and below 0.5 it dissolves. `attrs["verdict"]` is `verdict_`.
        """
        trust = self._measured_trust()
        described = super().describe().assign(stability=trust.stability if trust else np.nan)
        described.attrs["verdict"] = self.verdict_
        return described

    @property
    def cluster_centers_(self) -> np.ndarray:
        """The clusters' means, under the sse objective."""
        scorer = self._fitted.labeller.scorer
        if not isinstance(scorer, CentreScorer):
            raise AttributeError("Only the sse objective has cluster_centers_.")
        return scorer.centres + [float(column.origin) for column in scorer.columns]

    def _own_state(self, writer: Writer) -> dict[str, Any]:
        curve = {} if self.k_curve_ is None else {"k_curve": self.k_curve_.to_dict("list")}
        return {"estimator": "clusterer", "trust": writer.encode(self._measured_trust()), **curve}

    def __getstate__(self) -> dict[str, Any]:
        # Until trust is measured the model holds its sample's rows, which must not travel.
        if self.__sklearn_is_fitted__():
            self._measured_trust()
        return super().__getstate__()

    def _measured_trust(self) -> Trust | None:
        check_is_fitted(self)
        trust = self._trust
        self._trust = measured = trust.measure() if isinstance(trust, PendingTrust) else trust
        return measured

    def _takes_any_table(self) -> bool:
        return self.objective != "sse"

    def _names(self) -> np.ndarray:
        check_is_fitted(self)
        return np.arange(self.n_clusters_, dtype=np.int32)

    def _fit(self, source: RowSource, sample_weight: RowWeights) -> "FPIG":
        sizes, seed = self._checked_sizes(), self._seed()
        sample = source.sample(_SSE_SAMPLE if self.objective == "sse" else _SAMPLE, seed)
        unit = weight_unit(sample.weights)
        if sample.weights is not None:
            sample = replace(sample, weights=sample.weights / unit)
        schema = self._infer_schema(sample, sample_weight)
        with serial_blas():
            fitted, curve, trust, importances = self._learn(schema, sample, sizes, seed)
        labels, counts = source.label_and_count(fitted.labeller)
        self._set_fitted(replace(fitted, weight_unit=unit), counts)
        self.labels_, self._trust, self._importances = labels, trust, importances
        self.k_curve_ = (
            None if curve is None else pd.DataFrame(sorted(curve.items()), columns=["k", "score"])
        )
        if self.n_clusters_ < sizes.start:
            warnings.warn(
                f"Asked for {sizes.start} clusters, "
                f"but the distinct rows allow only {self.n_clusters_}.",
                FpigWarning,
                stacklevel=3,
            )
        return self

    def _learn(
        self, schema: Schema, sample: RowSample, sizes: range, seed: int
    ) -> tuple[Fitted, Curve | None, PendingTrust, Callable[[], np.ndarray]]:
        size = _SAMPLE(sample.frame.shape[1])
        few = sample if len(sample.frame) <= size else merge([sample], size)
        binned = bin_sample(schema.used, few.frame, few.weights, seed)
        binning, rows = binned.binning, binned.rows
        column_weights = self._weights_of(binning.names, sample.frame)
        clustering = Clustering(binned, column_weights, seed)
        scorer: Scorer
        recluster: Recluster
        if self.objective == "sse":
            values = complete_numbers(schema.used, sample.frame, SSE_METHOD)
            k, curve = sizes.start, None
            if len(sizes) > 1:
                grouping, curve = clustering.group(sizes)
                k = grouping.responsibilities.shape[1]
            scales = np.sqrt(self._weights_of([c.name for c in schema.used], sample.frame))
            weights = np.ones(len(values)) if sample.weights is None else sample.weights
            centres = fit_centres(values * scales, weights, k, seed) / scales
            scorer, k = CentreScorer(schema.used, scales, centres), len(centres)
            labels = scorer.labels(Block(few.frame, binning))[binned.sources]
            counts = Paths(binning).count(rows.bins, labels, rows.weights, k)
            points = complete_numbers(schema.used, few.frame, SSE_METHOD)[binned.sources] * scales
            recluster = partial(regroup_by_centres, points, k)
        else:
            grouping, curve = clustering.group(sizes)
            scorer, counts, labels = clustering.tables(grouping)
            k = int(labels.max()) + 1
            recluster = partial(clustering.regroup, k)
        trust = PendingTrust(
            partial(clustering.structure, labels, 1 in sizes),
            partial(clustering.is_apart, labels, isinstance(scorer, ShapeScorer)),
            partial(mean_jaccard, labels, rows.weights, k, recluster, seed),
        )
        description = Description.fit(binning, rows.bins, labels, rows.weights, k)
        fitted = Fitted(Labeller(schema, binning, scorer, k), counts, description, 1.0)
        return fitted, curve, trust, pending_importances(fitted.labeller, few.frame, binned)

    def _checked_sizes(self) -> range:
        """Return the numbers of clusters to choose from."""
        if self.objective not in ("likelihood", "sse"):
            raise InputError(f"objective must be 'likelihood' or 'sse', not {self.objective!r}.")
        given = self.n_clusters
        if isinstance(given, str) and given == "auto":
            return range(1, constants.MOST_FOUND + 1)
        ends: list[Any] = list(given) if isinstance(given, tuple | list) else [given, given]
        are_whole = all(isinstance(k, Integral) and not isinstance(k, bool) for k in ends)
        if not (are_whole and len(ends) == 2 and 1 <= ends[0] <= ends[1] <= MAX_CLUSTERS):
            raise InputError(
                "The number of clusters (n_clusters) must be 'auto', a whole number from 1 to "
                f"{MAX_CLUSTERS:,}, or the least and the most, such as (4, 8), not {given!r}."
            )
        return range(int(ends[0]), int(ends[1]) + 1)
