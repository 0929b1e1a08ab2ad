"""What the clusterer and the classifier share once they are fitted."""

import os
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from fpig.errors import InputError
from fpig.models.chunks import RowWeights
from fpig.models.distributed import is_dask, map_rows
from fpig.models.drift import DriftCheck
from fpig.models.explanation import explain_rows
from fpig.models.features import map_coordinates
from fpig.models.fitted import Fitted
from fpig.models.labeller import Labeller
from fpig.models.saving import Writer, plain
from fpig.models.scoring.centres import CentreScorer
from fpig.models.scoring.scorer import Block
from fpig.models.scoring.shapes import ShapeScorer
from fpig.models.scoring.tables import TableScorer
from fpig.models.scoring.votes import VoteScorer
from fpig.models.shift import ShiftTally, shift_frame
from fpig.pairs.counts import GraphCounts
from fpig.pairs.naming import coarse_names
from fpig.store.file import Store, Transaction
from fpig.table.frames import Labels, Table, is_unnamed, label_list
from fpig.table.missing_codes import MissingCodes
from fpig.table.sample import RowSample
from fpig.table.schema import Schema, read_column_weights

if TYPE_CHECKING:
    import networkx as nx


class PairModel(BaseEstimator):
    """Base of `FPIG` and `FPIGClassifier`. A fitted model holds no rows and no ids."""

    ignore: Labels
    categorical: Labels
    numeric: Labels
    missing: MissingCodes
    column_weights: Mapping[Any, float] | None
    random_state: int | np.random.RandomState | None
    counts_: GraphCounts
    _fitted: Fitted
    _importances: np.ndarray | Callable[[], np.ndarray] | None
    _label_name: str

    def predict(self, X: Table) -> np.ndarray:
        """Label rows.

        Columns are matched by name; gaps and new levels say nothing. An `FpigWarning` names any
        column that matters, and is now mostly empty, unseen levels or out of range.

        Parameters
        ----------
        X : DataFrame, array or Dask collection

        Returns
        -------
        array of shape (n_rows,)
            Lazy for a Dask collection.
        """
        names, labels = self._names(), self._labelling()
        return self._map(X, lambda block: names[labels(block)], names[:0], self._drift_check)

    def score_samples(self, X: Table) -> np.ndarray:
        """Measure how usual rows are, under a mixture of one Markov chain for each label.

        Parameters
        ----------
        X : DataFrame, array or Dask collection

        Returns
        -------
        array of shape (n_rows,)
            Log densities. The lowest are the most unusual rows.
        """
        check_is_fitted(self)
        return self._map(X, self._fitted.density.log_densities, np.empty(0))

    def surprises(self, X: Table) -> pd.DataFrame:
        """Say which cells make rows unusual.

        Parameters
        ----------
        X : DataFrame or array

        Returns
        -------
        DataFrame
            For each row and used column, how much lower than usual the cell's log density is,
            given the row's other cells. At 5, it is some 150 times rarer than usual.
        """
        frame, labeller = self._align(X), self._fitted.labeller
        found = labeller.map(frame, self._fitted.density.surprises)
        names = [name for name in labeller.needed if name in labeller.binning.names]
        return pd.DataFrame(found, frame.index, labeller.binning.names)[names]

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of what tells the labels apart, in the table's order."""
        if (measured := self._measured_importances()) is None:
            raise AttributeError("A model that fpig 1.0 stored has no importances: fit it again.")
        return measured

    def describe(self) -> pd.DataFrame:
        """Give each label's size, and a rule that sets it apart in the columns' own units.

        Returns
        -------
        DataFrame
            class, name, size, share, rule, coverage, others, precision and summary. `name` says in
            a few words what sets the label apart. `coverage` is the share of the label's rows that
            meet the rule, `others` that of all other rows, and `precision` the label's share of the
            rows that meet it.
        """
        names, fitted = self._names(), self._fitted
        sizes = self.counts_.sizes
        rules = fitted.description.rules(fitted.labeller.binning, names, sizes, self._label_name)
        rules.insert(1, "name", self._short_names())
        return rules

    def drift(self, X: Table | Iterator[Table]) -> pd.DataFrame:
        """Compare new rows with those of the fit, from the counts that the model holds.

        Parameters
        ----------
        X : DataFrame or array, or an iterator of them

        Returns
        -------
        DataFrame
            A line for each `column`, each pair that the graph counts and the clusters' sizes, as
            `kind` says; the most changed first. `psi` is the population stability index. A line
            has `changed` if that is at least 0.1 and its `p_value` rules out chance.
            `most_changed` names the range that moved most.
        """
        return shift_frame(self._shift_tally(X).shifts())

    def profiles(self) -> pd.DataFrame:
        """List each label's most telling columns, each with the range that is most its own.

        Returns
        -------
        DataFrame
            cluster (or class), column, range, and the `share` of the label's rows and the
            `rest_share` of all others that lie in it.
        """
        names = self._names()
        fitted = self._fitted
        return fitted.description.profiles(fitted.labeller.binning, names, self._label_name)

    def explain(self, X: Table) -> pd.DataFrame:
        """Say what each row's columns, alone and together, add for its label over the runner-up.

        Parameters
        ----------
        X : DataFrame or array

        Returns
        -------
        DataFrame
            row, cluster (or class), rival, kind, columns, values and score. `kind` is "column",
            "interaction" for what columns say only together, or "baseline". A row's scores add up
            to its winning margin: the log of the ratio of the two labels' probabilities, the
            saving in squared distance (sse) or the lead in votes (paper).
        """
        names = self._names()
        return explain_rows(
            self._fitted.labeller, self._align(X), self._labelling(), names, self._label_name
        )

    def embed(self, X: Table) -> np.ndarray:
        """Place rows on a map that keeps their labels apart. Each call makes its own map.

        Parameters
        ----------
        X : DataFrame or array

        Returns
        -------
        array of shape (n_rows, 2)
        """
        frame, labeller = self._align(X), self._fitted.labeller
        bins = labeller.binning.bins(frame)
        return map_coordinates(labeller.binning, bins, labeller.labels(frame))

    def graph(self) -> "nx.DiGraph":
        """Build the feature pair index graph, on coarse bins.

        Returns
        -------
        networkx.DiGraph
            A node is (position, bin, next bin). Each node and edge has `count`, and `classes`:
            {label: count}.
        """
        # networkx takes a while to import, and most fits never need it.
        from fpig.graph.digraph import counts_graph

        names, binning = self._names(), self._fitted.labeller.binning
        bin_names = [coarse_names(binning, at) for at in range(len(binning.names))]
        return counts_graph(
            self.counts_, binning.names, bin_names, names.tolist(), self._label_name
        )

    @property
    def drift_check(self) -> DriftCheck:
        """What compares new rows with those of the fit."""
        check_is_fitted(self)
        return self._drift_check

    @property
    def needed_columns(self) -> list[str]:
        """The columns that new rows must have."""
        check_is_fitted(self)
        return self._fitted.labeller.needed

    def _forget_levels(self, present: Mapping[str, Collection[str]]) -> None:
        """Erase the names of levels that are not `present`, which from then on count as unseen."""
        old = self._fitted.labeller
        if not isinstance(old.scorer, TableScorer | ShapeScorer):
            return  # The other scorers take no categories.
        binning = old.binning.forgetting(present)
        scorer = replace(old.scorer, binning=binning)
        labeller = Labeller(old.schema.forgetting(present), binning, scorer, old.n_labels)
        self._set_fitted(replace(self._fitted, labeller=labeller), self.counts_)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model atomically, for `fpig.load`.

        Parameters
        ----------
        path : str or path
            It may replace another model, but no other file.
        """
        check_is_fitted(self)
        with Store.create(path, "model", replace=True) as tx:
            self._write(tx, "")

    def _write(self, tx: Transaction, prefix: str) -> None:
        """Store the model under keys that start with `prefix`, in place of any that is there."""
        tx.delete_prefix(prefix + "arrays/")
        writer = Writer(tx, prefix)
        head = {
            "parameters": plain(self.get_params()),
            "fitted": writer.encode(self._fitted),
            "counts": writer.encode(self.counts_),
            "importances": writer.encode(self._measured_importances()),
        }
        tx.put_json(prefix + "model", head | self._own_state(writer))

    def _own_state(self, writer: Writer) -> dict[str, Any]:
        """Return which `estimator` this is, and what only it needs to store."""
        raise NotImplementedError

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, show a fitted model's labels below scikit-learn's diagram."""
        bundle = super()._repr_mimebundle_(**options)
        if self.__sklearn_is_fitted__() and "text/html" in bundle:
            table = self.describe().drop(columns="summary")
            with pd.option_context("display.max_colwidth", None, "display.html.use_mathjax", False):
                bundle["text/html"] += table.to_html(
                    index=False, float_format="{:.0%}".format, max_rows=40
                )
        return bundle

    def __getstate__(self) -> dict[str, Any]:
        # Until importances are measured the model holds some rows, which must not travel.
        if self.__sklearn_is_fitted__():
            self._measured_importances()
        return super().__getstate__()

    def _measured_importances(self) -> np.ndarray | None:
        check_is_fitted(self)
        found = self._importances
        self._importances = measured = found() if callable(found) else found
        return measured

    def _short_names(self) -> list[str]:
        return list(self._fitted.default_names)

    def _shift_tally(self, X: Table | Iterator[Table]) -> ShiftTally:
        check_is_fitted(self)
        # The counts of classes are of true ones, which predictions need not follow.
        names = self._short_names() if self._label_name == "cluster" else None
        tally = ShiftTally(self._fitted, self.counts_, names)
        for chunk in X if isinstance(X, Iterator) else [X]:
            if chunk is X or len(chunk):
                tally.add(self._align(chunk))
        if not tally.n_rows:
            raise InputError("The table has no rows.")
        return tally

    def _labelling(self) -> Callable[[Block], np.ndarray]:
        """Return what gives rows the numbers of their labels."""
        return self._fitted.labeller.scorer.labels

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = self._takes_any_table()
        tags.input_tags.sparse = True
        return tags

    def _takes_any_table(self) -> bool:
        raise NotImplementedError

    def _names(self) -> np.ndarray:
        """Return what the user calls each label."""
        raise NotImplementedError

    def _set_fitted(self, fitted: Fitted, counts: GraphCounts) -> None:
        self._fitted, self.counts_, self.schema_ = fitted, counts, fitted.labeller.schema
        # Scoring tables give a column only the weight that it earns; distances and votes do not.
        graph = None if isinstance(fitted.labeller.scorer, CentreScorer | VoteScorer) else counts
        self._drift_check = DriftCheck(
            fitted.labeller.binning, fitted.description.bin_counts, graph
        )
        names = [column.name for column in self.schema_.columns]
        self.n_features_in_ = len(names)
        if not is_unnamed(names):
            self.feature_names_in_ = np.array(names, dtype=object)
        elif hasattr(self, "feature_names_in_"):
            del self.feature_names_in_

    def _probabilities(self, X: Table, work: Callable[[np.ndarray], np.ndarray]) -> Any:
        like, scorer = np.empty((0, len(self._names()))), self._fitted.labeller.scorer
        return self._map(
            X, lambda block: work(scorer.scores(block).astype(np.float64)), like, self._drift_check
        )

    def _map(
        self,
        X: Table,
        work: Callable[[Block], np.ndarray],
        like: np.ndarray,
        check: DriftCheck | None = None,
    ) -> Any:
        labeller = self._fitted.labeller

        def apply(rows: Any) -> np.ndarray:
            frame = labeller.align(rows)
            result = labeller.map(frame, work)
            if check:
                check.warn(frame)
            return result

        return map_rows(X, apply, like) if is_dask(X) else apply(self._align(X))

    def _align(self, X: Table) -> pd.DataFrame:
        check_is_fitted(self)
        try:
            return self._fitted.labeller.align(X)
        except InputError as error:
            named = str(error).replace("FPIG is expecting", f"{type(self).__name__} is expecting")
            raise InputError(named) from None

    def _infer_schema(
        self, sample: RowSample, sample_weight: RowWeights, left_out: Collection[str] = ()
    ) -> Schema:
        """Type the columns, leaving out those of weight 0 and one that holds the rows' weights."""
        frame = sample.frame
        ignore = [*label_list(self.ignore), *left_out]
        ignore += [name for name, weight in self._named_weights(frame).items() if not weight]
        ignore += [sample_weight] if isinstance(sample_weight, str) else []
        return Schema.infer(
            frame,
            ignore=ignore,
            categorical=[one for one in label_list(self.categorical) if one not in left_out],
            numeric=[one for one in label_list(self.numeric) if one not in left_out],
            missing=self.missing,
            n_rows=sample.n_rows,
            weights=sample.weights,
        )

    def _named_weights(self, frame: pd.DataFrame) -> dict[str, float]:
        return read_column_weights(self.column_weights, frame.columns.tolist(), "column_weights")

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state) % 2**32
        return int(check_random_state(self.random_state).randint(2**31))
