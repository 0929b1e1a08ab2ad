"""FPIG: clusters from the feature pair index graph."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import scipy.special
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fpig.errors import FpigWarning, InputError
from fpig.models.base import PairModel
from fpig.models.chunks import Chunks, RowSource, RowWeights, row_weights, weight_unit
from fpig.models.clustering import constants
from fpig.models.clustering.following import Predecessor
from fpig.models.clustering.learning import SAMPLE, SSE_SAMPLE, learn_clusters
from fpig.models.clustering.structure import Structure
from fpig.models.clustering.trust import (
    PendingTrust,
    Trust,
    other_sizes,
    verdict,
)
from fpig.models.distributed import Partitions, is_dask
from fpig.models.fitted import are_unequal
from fpig.models.names import checked_names
from fpig.models.outcomes import Outcomes, find_measures
from fpig.models.saving import Writer
from fpig.models.scoring.centres import CentreScorer
from fpig.models.scoring.shapes import ShapeScorer
from fpig.numerics.threads import serial_blas
from fpig.table.frames import Labels, Table, label_list, match_name
from fpig.table.missing_codes import MissingCodes
from fpig.table.schema import as_frame, find_column

MAX_CLUSTERS = 1000


class FPIG(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, PairModel):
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
    outcome : column names or positions, default=()
        Columns to keep out of the fit, and to sum up by cluster in `outcomes_`.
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
    names_ : list of str
        Each cluster's short name, such as "high income, no children". See `rename`.
    outcomes_ : DataFrame
        With `outcome` only.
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
    _outcomes: Outcomes | None
    _given_names: dict[int, str]
    _predecessor: Predecessor | None = None
    k_curve_: pd.DataFrame | None

    def __init__(
        self,
        n_clusters: int | tuple[int, int] | str = "auto",
        *,
        objective: str = "likelihood",
        outcome: Labels = (),
        ignore: Labels = (),
        categorical: Labels = (),
        numeric: Labels = (),
        missing: MissingCodes = "auto",
        column_weights: Mapping[Any, float] | None = None,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.objective = objective
        self.outcome = outcome
        self.ignore = ignore
        self.categorical = categorical
        self.numeric = numeric
        self.missing = missing
        self.column_weights = column_weights
        self.random_state = random_state

    @classmethod
    def like(cls, model: "FPIG") -> "FPIG":
        """Return an unfitted model that follows a fitted one.

        It takes that model's parameters and number of clusters, and reads columns as it does. Its
        fit starts from the old clusters, which keep their numbers and names where they match.

        Parameters
        ----------
        model : FPIG

        Returns
        -------
        FPIG
        """
        if not isinstance(model, FPIG):
            raise InputError(
                f"Only a model of clusters can be followed, not {type(model).__name__}."
            )
        check_is_fitted(model)
        follower = cls(**model.get_params() | {"n_clusters": model.n_clusters_})
        follower._predecessor = Predecessor(model._fitted, model.counts_, model.names_)
        return follower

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
        if self._outcomes:
            self._outcomes = self._outcomes.with_rows(fitted.labeller, weights, frame)
        self.labels_ = labels
        return self

    def rename(self, names: Mapping[int, str] | Sequence[str]) -> "FPIG":
        """Give clusters names of your own, which `save` keeps.

        Parameters
        ----------
        names : dict from numbers to names, or a list with a name for each cluster

        Returns
        -------
        self : FPIG
        """
        check_is_fitted(self)
        self._given_names = checked_names(names, self._given_names, self.n_clusters_)
        return self

    def transform(self, X: Table) -> np.ndarray:
        """Give each row a score for each cluster, greatest for its own.

        Parameters
        ----------
        X : DataFrame, array or Dask collection

        Returns
        -------
        array of shape (n_rows, n_clusters_)
            Probabilities or, under "sse", minus the distances to the centres.
        """
        check_is_fitted(self)
        if isinstance(self._fitted.labeller.scorer, CentreScorer):
            return self._probabilities(X, lambda scores: -np.sqrt(np.abs(scores)))
        return self.predict_proba(X)

    def fit_transform(
        self, X: Table, y: ArrayLike | None = None, sample_weight: RowWeights = None
    ) -> np.ndarray:
        """Cluster a table, and return its rows' `transform`.

        Parameters
        ----------
        X : DataFrame, array or Dask collection
        y : ignored
        sample_weight : array of shape (n_rows,) or column name, optional

        Returns
        -------
        array of shape (n_rows, n_clusters_)
        """
        rows = X if is_dask(X) else as_frame(X)  # A stream can be read only once.
        return self.fit(rows, sample_weight=sample_weight).transform(rows)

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
    def names_(self) -> list[str]:
        """Each cluster's name: the one given to `rename`, or one made from what sets it apart."""
        check_is_fitted(self)
        return self._short_names()

    @property
    def outcomes_(self) -> pd.DataFrame:
        """Each outcome by cluster, over all rows.

        `value` is the share of a `level` or, where that is None, the mean. `low` and `high` are
        its 95% interval, `rows` those that have a value, and `overall` the whole table's.
        """
        check_is_fitted(self)
        if self._outcomes is None:
            raise AttributeError("Only a model that was fitted with `outcome` has outcomes_.")
        return self._outcomes.frame()

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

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
            cluster, name, size, share, rule, coverage, others, precision, summary and stability.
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
        return {
            "estimator": "clusterer",
            "trust": writer.encode(self._measured_trust()),
            "outcomes": writer.encode(self._outcomes),
            "names": list(self._given_names.items()),
            **curve,
        }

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

    def _short_names(self) -> list[str]:
        taken, names = set(self._given_names.values()), super()._short_names()
        return [
            self._given_names.get(label, f"{name} ({label})" if name in taken else name)
            for label, name in enumerate(names)
        ]

    def _fit(self, source: RowSource, sample_weight: RowWeights) -> "FPIG":
        sizes, seed, by_centres = self._checked_sizes(), self._seed(), self.objective == "sse"
        sample = source.sample(SSE_SAMPLE if by_centres else SAMPLE, seed)
        unit = weight_unit(sample.weights)
        if sample.weights is not None:
            sample = replace(sample, weights=sample.weights / unit)
        outcomes = self._outcome_names(sample.frame.columns.tolist())
        measures = find_measures(
            sample.frame, outcomes, self.categorical, self.numeric, self.missing
        )
        if self._predecessor:
            schema = self._predecessor.labeller.schema
            sample = replace(sample, frame=schema.align(sample.frame))
        else:
            schema = self._infer_schema(sample, sample_weight, outcomes)
        weights = self._named_weights(sample.frame)
        with serial_blas():
            learnt = learn_clusters(
                schema, sample, sizes, by_centres, weights, self._predecessor, seed
            )
        fitted = replace(learnt.fitted, weight_unit=unit, is_weighted=are_unequal(sample.weights))
        labels, counts = source.label_and_count(fitted.labeller)
        sums_of = partial(Outcomes.sums_of, measures, fitted.labeller, sample_weight)
        self._outcomes = Outcomes(measures, source.total(sums_of)) if measures else None
        self._set_fitted(fitted, counts)
        self.labels_, self._given_names = labels, learnt.names
        self._trust, self._importances, curve = learnt.trust, learnt.importances, learnt.curve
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

    def _outcome_names(self, columns: list[str]) -> list[str]:
        """The outcome that an earlier model showed may not be known yet for the new rows."""
        wanted = label_list(self.outcome)
        if self._predecessor:
            for name in wanted:
                if match_name(
                    [one.name for one in self._predecessor.labeller.schema.used], str(name)
                ):
                    raise InputError(
                        f"The earlier model was fitted on {name!r}, so that cannot be an outcome."
                    )
            known = [column.name for column in self._predecessor.labeller.schema.columns]
            wanted = [
                one
                for one in wanted
                if match_name(columns, str(one)) or not match_name(known, str(one))
            ]
        return list(dict.fromkeys(find_column(columns, one) for one in wanted))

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
