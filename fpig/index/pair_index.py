"""PairIndex: a table in one file, searched for its most similar rows."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from fpig.errors import InputError
from fpig.index.catalogue import Catalogue
from fpig.index.filters import Filter
from fpig.index.lookup import look_up
from fpig.index.scales import Scales
from fpig.index.search import Hits
from fpig.index.view import LoadedView, View
from fpig.store.file import Store, Transaction

# Modules that need the model are imported where used: a search does not wait for scikit-learn.
if TYPE_CHECKING:
    import networkx as nx

    from fpig.index.editor import Editor

KIND = "pairs"


class PairIndex:
    """A table's rows, their inverted pair index and their clusters, in one SQLite file.

    Get one from `create` or `open`. Each method sees or leaves one whole state of the file, so
    threads and processes may use it at once. There is nothing to close.

    Examples
    --------
    >>> index = PairIndex.create("cars.fpig", cars)  # doctest: +SKIP
    >>> index.search(cars.head(1), k=5, where={"price": (None, 20)})  # doctest: +SKIP
    """

    def __init__(self, store: Store, in_memory: bool) -> None:
        self._store, self._in_memory = store, in_memory
        self._loaded: tuple[LoadedView | None, object] = (None, None)
        self._loading = threading.Lock()

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        rows: Any,
        *,
        id_column: Any = None,
        n_clusters: int | str = "auto",
        ignore: Any = (),
        categorical: Any = (),
        numeric: Any = (),
        missing: Any = "auto",
        replace: bool = False,
        progress: Callable[[float], object] | None = None,
    ) -> "PairIndex":
        """Build an index. A build that fails leaves no file, or the old one.

        Parameters
        ----------
        rows : DataFrame, array, or an iterator of DataFrames
            An iterator is read once, and memory does not grow with its length.
        id_column : column name, optional
            Holds a distinct integer or text for each row. By default, the frame's index does.
        n_clusters, ignore, categorical, numeric, missing
            As for `FPIG`. A column that is left out is still stored, and can be filtered on.
        replace : bool
            Allows an existing pair index at `path` to be replaced.
        progress : callable, optional
            Once the rows are stored, it is called with each further share of the work done.
        """
        from fpig.index.editor import Editor, model_options

        options = model_options(
            n_clusters, missing, ignore=ignore, categorical=categorical, numeric=numeric
        )
        with Store.create(path, KIND, replace) as tx:
            editor = Editor(tx, Catalogue(options))
            editor.build(rows, id_column, progress)
            editor.save()
        return cls.open(path)

    @classmethod
    def open(cls, path: str | os.PathLike[str], *, in_memory: bool = True) -> "PairIndex":
        """Open an index. Its rows are loaded by the first search or look-up, and kept.

        With `in_memory=False`, every search reads the file afresh, one segment at a time.
        """
        return cls(Store.open(path, KIND), in_memory)

    def search(
        self,
        queries: Any,
        k: int = 10,
        *,
        where: Mapping[Any, Any] | None = None,
        cluster: Any = None,
        rows: bool = False,
        shared_pairs: bool = False,
    ) -> pd.DataFrame:
        """Return the exact `k` nearest rows to each query, by Gower distance.

        The distance is the mean over the used columns of |difference| / range, capped at 1, or
        of a category's mismatch. A missing value adds 1. Of equally near rows, the one that was
        added first comes first. With fewer than `k` matches, the list is shorter.

        Parameters
        ----------
        queries : DataFrame or array, or one row as a Series or dict
        where : dict, optional
            For a column: a value, a list of values, None for missing, or a tuple (low, high)
            that includes its ends, either of which may be None.
        cluster : int or list of int, optional
            Search only these clusters.
        rows : bool
            Add each hit's cluster and stored cells.
        shared_pairs : bool
            Add the pairs of neighbouring columns in which hit and query agree, as in `lookup`.

        Returns
        -------
        DataFrame
            query (its label in `queries.index`), rank (from 1), id and distance.
        """
        if not isinstance(k, Integral) or isinstance(k, bool) or k < 1:
            raise InputError(f"k must be a whole number of at least 1, not {k!r}.")
        filtered = where is not None or cluster is not None
        if self._in_memory and not (filtered or rows):
            return Hits.find(self._loaded_view(), queries, k).frame(None, shared_pairs)
        with self._store.read() as tx:
            view, narrow = self._view(tx), None
            if filtered:
                narrow = partial(Filter(view.scales.schema, where, cluster).narrow, tx)
            return Hits.find(view, queries, k, narrow).frame(tx if rows else None, shared_pairs)

    def lookup(self, path: Any) -> pd.DataFrame:
        """Return the rows that hold a pair of neighbouring values, or a path of such pairs.

        `(6, 2)` is a pair and `[(6, 2), (2, 4)]` or `(6, 2, 4)` a path, wherever in the row they
        stand; `{"cut": "Ideal", "color": "E"}` names the columns. In a column that `columns`
        shows with bin edges, a number stands for its bin; any other value stands for itself.

        Returns
        -------
        DataFrame
            id, frequency (within the row) and positions (among the used columns, from 0).
        """
        with self._store.read() as tx:
            return look_up(tx, self._view(tx), path)

    def add(
        self, rows: Any, *, id_column: Any = None, replace: bool = False, number: bool = False
    ) -> pd.Index:
        """Add a table, or an iterator's tables, to the existing clusters; return their ids.

        Ids come from `id_column`, from the index's own id column, or from the frame's index;
        `number` instead counts on from the highest id ever held. An id that exists is refused,
        unless `replace` is set. Either all the rows are added or none.
        """
        with self._editing() as editor:
            if id_column is None and not number:
                id_column = editor.catalogue.id_column
            return editor.add(rows, id_column, replace, number)

    def remove(self, ids: Any) -> int:
        """Remove rows by id, and return how many. If any id is unknown, none is removed."""
        with self._editing() as editor:
            return editor.remove(editor.catalogue.require(editor.tx, ids))

    def refit(self, n_clusters: int | str | None = None) -> None:
        """Learn the columns' types, ranges and bins, and the clusters, from the present rows."""
        with self._editing() as editor:
            editor.refit(n_clusters)

    def compact(self) -> None:
        """Erase removed rows, and the categories that no row holds, and give their space back."""
        with self._editing() as editor:
            editor.compact()
        self._store.vacuum()

    def check(self) -> None:
        """Read all of the file, and raise `StoreError` if it is damaged or inconsistent."""
        from fpig.index.audit import audit

        self._store.check()
        with self._store.read() as tx:
            audit(tx)

    def rows(self, ids: Any = None) -> pd.DataFrame:
        """Return the stored rows with these ids, or all in insertion order, indexed by id."""
        with self._catalogue() as (tx, catalogue):
            return catalogue.frame(tx, None if ids is None else catalogue.require(tx, ids))

    def clusters(self, ids: Any = None) -> pd.Series:
        """Return the cluster of the rows with these ids, or of all, indexed by id."""
        with self._catalogue() as (tx, catalogue):
            return catalogue.clusters(tx, None if ids is None else catalogue.require(tx, ids))

    def columns(self) -> pd.DataFrame:
        """Return each column's kind and note, and for numbers and times the range and bin edges."""
        with self._store.read() as tx:
            return Scales.from_json(tx.get_json("scales")).summary()

    def info(self) -> dict[str, Any]:
        """Return the index's sizes, and the kind and source of its ids."""
        with self._catalogue() as (_, catalogue):
            return {**catalogue.summary(), "bytes": self.path.stat().st_size}

    @property
    def model(self) -> Any:
        """A copy of the fitted `FPIG`, whose graph counts the present rows."""
        from fpig.index.editor import stored_model

        with self._store.read() as tx:
            return stored_model(tx)

    def graph(self) -> "nx.DiGraph":
        """Return the graph of the present rows, with edges labelled by cluster."""
        return self.model.graph()

    @property
    def path(self) -> Path:
        return self._store.location

    def __len__(self) -> int:
        with self._catalogue() as (_, catalogue):
            return len(catalogue)

    def __contains__(self, id_: object) -> bool:
        with self._catalogue() as (tx, catalogue):
            try:
                return bool(catalogue.require(tx, [id_]))
            except InputError:
                return False

    def __repr__(self) -> str:
        return f"PairIndex.open({str(self._store.path)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        """Reach another process as a path, not as loaded rows."""
        return type(self), (self._store, self._in_memory)

    def _view(self, tx: Transaction) -> View:
        return self._load(tx) if self._in_memory else View(tx)

    def _loaded_view(self) -> LoadedView:
        """Return the present state, without a transaction if the file is surely unchanged."""
        view, stamp = self._loaded
        now = self._store.stamp()
        if view is None or now is None or now != stamp:
            with self._store.read() as tx:
                view = self._load(tx)
            self._loaded = view, now
        return view

    def _load(self, tx: Transaction) -> LoadedView:
        with self._loading:
            view = self._loaded[0]
            if view is None or view.generation != tx.generation:
                view = LoadedView(tx, view)
                self._loaded = view, None
            return view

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
