"""PairIndex: a table in one file, searched for its most similar rows."""

import os
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import pandas as pd

from fpig.errors import InputError, checked_count
from fpig.index.catalogue import Catalogue
from fpig.index.filters import Filter
from fpig.index.lookup import look_up
from fpig.index.nodes import ids_on
from fpig.index.ranges import Ranges
from fpig.index.search import Hits
from fpig.index.stored_model import read_clusterer
from fpig.index.view import LoadedView, View
from fpig.pairs.postings import Node
from fpig.progress import Progress, no_progress
from fpig.store.file import Store, Transaction
from fpig.store.ids import Ids
from fpig.store.index import Index
from fpig.table.frames import Labels, Table
from fpig.table.missing_codes import MissingCodes

# Modules that need the model are imported where used: a search does not wait for scikit-learn.
if TYPE_CHECKING:
    import networkx as nx

    from fpig.index.editor import Editor
    from fpig.models.clusterer import FPIG


class PairIndex(Index[LoadedView]):
    """A table's rows, their clusters and their graph's posting lists, in one SQLite file.

    Get one from `create` or `open`. Each call sees or leaves one whole state of the file, so
    threads and processes may use it at once. There is nothing to close.

    Examples
    --------
    >>> cars = pd.DataFrame({"fuel": ["diesel", "petrol", "diesel"], "price": [9, 4, 11]})
    >>> index = PairIndex.create("cars.fpig", cars, n_clusters=2)
    >>> index.search({"fuel": "diesel", "price": 12}, k=2)["id"].tolist()
    [2, 0]
    >>> graph = index.graph()
    >>> node = next(node for node in graph if "petrol" in graph.nodes[node]["values"])
    >>> index.postings(node).tolist()
    [1]
    """

    _KIND = "pairs"

    def __init__(self, store: Store, in_memory: bool = True) -> None:
        super().__init__(store)
        self._in_memory = in_memory

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        rows: Table | Iterator[pd.DataFrame],
        *,
        id_column: Hashable = None,
        n_clusters: int | str = "auto",
        ignore: Labels = (),
        categorical: Labels = (),
        numeric: Labels = (),
        missing: MissingCodes = "auto",
        replace: bool = False,
        progress: Progress = no_progress,
    ) -> Self:
        """Build an index. A build that fails leaves no file, or the old one.

        Parameters
        ----------
        path : str or path
        rows : DataFrame, array, or an iterator of DataFrames
            An iterator is read once, and memory does not grow with its length.
        id_column : column name, optional
            Holds a distinct integer or text for each row. By default, the frame's index does.
        n_clusters, ignore, categorical, numeric, missing
            As for `FPIG`. A column that is left out is still stored, and can be filtered on.
        replace : bool, default=False
            Replace a pair index at `path`.
        progress : callable, optional
            `progress(step, total)` returns a context manager for each step of the work, which
            yields `advance(amount=1)`. The total is None if it is not known.

        Returns
        -------
        PairIndex
        """
        from fpig.index.editor import Editor, model_options

        options = model_options(
            n_clusters, missing, ignore=ignore, categorical=categorical, numeric=numeric
        )
        with Store.create(path, cls._KIND, replace) as tx:
            editor = Editor(tx, Catalogue(options))
            editor.build(rows, id_column, progress)
            editor.save()
        return cls.open(path)

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, in_memory: bool = True) -> Self:
        """Open an index. Its rows are loaded by the first search or look-up, and kept.

        Parameters
        ----------
        path : str or path
        in_memory : bool, default=True
            If false, every search reads the file afresh, one segment at a time.

        Returns
        -------
        PairIndex
        """
        return cls(Store.open(path, cls._KIND), in_memory)

    def search(
        self,
        queries: Table | pd.Series,
        k: int = 10,
        *,
        weights: Mapping[Any, float] | None = None,
        where: Mapping[Any, object] | None = None,
        cluster: int | Iterable[int] | None = None,
        rows: bool = False,
        shared_pairs: bool = False,
    ) -> pd.DataFrame:
        """Find the exact `k` nearest rows to each query, by Gower distance.

        The distance is the mean over the used columns of |difference| / range, capped at 1, or
        of a category's mismatch. A missing value adds 1. Of equally near rows, the one that was
        added first comes first.

        Parameters
        ----------
        queries : DataFrame or array, or one row as a Series or dict
            Named columns may be only some of the index's; the others then do not count.
        k : int, default=10
            With fewer matches, the list is shorter.
        weights : dict, optional
            How much each named column counts in the mean; the others count 1.
        where : dict, optional
            For a column: a value, a list of values, None for missing, or a tuple (low, high)
            that includes its ends, either of which may be None.
        cluster : int or list of int, optional
            Search only these clusters.
        rows : bool, default=False
            Add each hit's cluster and stored cells.
        shared_pairs : bool, default=False
            Add the pairs of neighbouring columns in which hit and query agree, as in `lookup`.

        Returns
        -------
        DataFrame
            query (its label in `queries.index`), rank (from 1), id and distance.
        """
        k, filtered = checked_count("k", k), where is not None or cluster is not None
        if self._in_memory and not (filtered or rows):
            return Hits.find(self._current(), queries, k, weights).frame(None, shared_pairs)
        with self._store.read() as tx:
            view, narrow = self._view(tx), None
            if filtered:
                narrow = partial(Filter(view.ranges.schema, where, cluster).narrow, tx)
            return Hits.find(view, queries, k, weights, narrow).frame(
                tx if rows else None, shared_pairs
            )

    def postings(self, *nodes: Node | Iterable[Node]) -> pd.Index:
        """List the rows on a node, an edge or a path of `graph()`.

        Their clusters add up to the `classes` of that node or edge.

        Parameters
        ----------
        *nodes : tuple
            One node, the two ends of an edge, or more. They may also come as one sequence.

        Returns
        -------
        Index
            The ids of the rows that pass all of them, in order of insertion.
        """
        with self._store.read() as tx:
            return ids_on(tx, nodes)

    def lookup(self, path: Iterable[object] | Mapping[Any, object]) -> pd.DataFrame:
        """Find the rows that hold given values in neighbouring columns of the table.

        In a column that `columns` shows with edges, a number stands for the interval between
        two of them. Any other value stands for itself.

        Parameters
        ----------
        path : tuple, list of tuples or dict
            `(6, 2)` is a pair and `[(6, 2), (2, 4)]` or `(6, 2, 4)` a path, wherever in the row
            they stand. `{"cut": "Ideal", "color": "E"}` names the columns.

        Returns
        -------
        DataFrame
            id, frequency (within the row) and positions (among the used columns, from 0).
        """
        with self._store.read() as tx:
            return look_up(tx, self._view(tx), path)

    def add(
        self,
        rows: Table | pd.Series | Iterator[pd.DataFrame],
        *,
        id_column: Hashable = None,
        replace: bool = False,
        number: bool = False,
        progress: Progress = no_progress,
    ) -> pd.Index:
        """Add rows to the existing clusters: all of them, or after an error none.

        Parameters
        ----------
        rows : DataFrame, array, one row as a Series or dict, or an iterator of DataFrames
        id_column : column name, optional
            By default, ids come from the index's own id column, or from the frame's index.
        replace : bool, default=False
            Replace the rows whose ids exist. Otherwise such an id is refused.
        number : bool, default=False
            Count ids on from the highest ever held.
        progress : callable, optional
            As for `create`.

        Returns
        -------
        Index
            The rows' ids.
        """
        with self._editing() as editor:
            if id_column is None and not number:
                id_column = editor.catalogue.id_column
            return editor.add(rows, id_column, replace, number, progress)

    def remove(self, ids: Ids) -> int:
        """Remove rows. If any id is unknown, none is removed. `compact` erases their cells.

        Parameters
        ----------
        ids : int, str, or a list of those

        Returns
        -------
        int
            How many were removed.
        """
        with self._editing() as editor:
            return editor.remove(editor.catalogue.require(editor.tx, ids))

    def refit(
        self, n_clusters: int | str | None = None, *, progress: Progress = no_progress
    ) -> None:
        """Learn the columns' types, ranges and bins, and the clusters, from the present rows.

        Parameters
        ----------
        n_clusters : int or "auto", optional
            By default, as before.
        progress : callable, optional
            As for `create`.
        """
        with self._editing() as editor:
            editor.refit(n_clusters, progress)

    def rows(self, ids: Ids | None = None) -> pd.DataFrame:
        """Read stored rows.

        Parameters
        ----------
        ids : int, str, or a list of those, optional
            By default all, in order of insertion.

        Returns
        -------
        DataFrame
            Indexed by id.
        """
        with self._catalogue() as (tx, catalogue):
            return catalogue.frame(tx, None if ids is None else catalogue.require(tx, ids))

    def clusters(self, ids: Ids | None = None) -> pd.Series:
        """Read rows' clusters.

        Parameters
        ----------
        ids : int, str, or a list of those, optional
            By default all, in order of insertion.

        Returns
        -------
        Series
            Indexed by id.
        """
        with self._catalogue() as (tx, catalogue):
            return catalogue.clusters(tx, None if ids is None else catalogue.require(tx, ids))

    def columns(self) -> pd.DataFrame:
        """Say how each column was read.

        Returns
        -------
        DataFrame
            column, kind and note and, for numbers and times, the range and `lookup`'s edges.
        """
        with self._store.read() as tx:
            return Ranges.read(tx).summary()

    @property
    def model(self) -> "FPIG":
        """A copy of the fitted `FPIG`, whose graph counts the present rows."""
        with self._store.read() as tx:
            return read_clusterer(tx)

    def graph(self) -> "nx.DiGraph":
        """Build the graph of the present rows. Each node is one of the index's posting lists.

        Returns
        -------
        networkx.DiGraph
            As from `FPIG.graph`.
        """
        return self.model.graph()

    def __len__(self) -> int:
        with self._catalogue() as (_, catalogue):
            return len(catalogue)

    def __contains__(self, id_: Any) -> bool:
        with self._catalogue() as (tx, catalogue):
            try:
                return bool(catalogue.require(tx, [id_]))
            except InputError:
                return False

    def _read_state(self, tx: Transaction, earlier: LoadedView | None) -> LoadedView:
        return LoadedView(tx, earlier)

    def _summary(self) -> dict[str, Any]:
        with self._catalogue() as (_, catalogue):
            return catalogue.summary()

    def _audit(self, tx: Transaction) -> None:
        from fpig.index.audit import audit

        audit(tx)

    def _erase_removed(self) -> None:
        with self._editing() as editor:
            editor.compact()

    def _view(self, tx: Transaction) -> View:
        return self._state_in(tx) if self._in_memory else View(tx)

    @contextmanager
    def _catalogue(self) -> Iterator[tuple[Transaction, Catalogue]]:
        with self._store.read() as tx:
            yield tx, Catalogue.read(tx)

    @contextmanager
    def _editing(self) -> Iterator["Editor"]:
        from fpig.index.editor import Editor

        with self._store.write() as tx:
            editor = Editor(tx, Catalogue.read(tx))
            yield editor
            editor.save()
