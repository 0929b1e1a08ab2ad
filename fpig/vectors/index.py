"""Nearest-neighbour search in vectors, at a recall that the user asks for."""

import copy
import os
import threading
from collections.abc import Callable
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from fpig.errors import InputError, checked_count
from fpig.progress import Progress, no_progress
from fpig.store.connection import damaged
from fpig.store.file import Store, Transaction
from fpig.store.ids import Ids, as_ids
from fpig.store.index import Index
from fpig.vectors import changes, holdout
from fpig.vectors.calibration import Wish, usual_level
from fpig.vectors.far import scan_precisely
from fpig.vectors.saving import read_snapshot, write_snapshot
from fpig.vectors.searcher import Effort, Searcher
from fpig.vectors.snapshot import Snapshot, Tuning
from fpig.vectors.space import as_vectors
from fpig.vectors.training import Partition

_INCONSISTENT = "its cells do not list each vector once, under its own id"


class Partitioner(Protocol):
    def fit_predict(self, X: np.ndarray) -> np.ndarray: ...


class VectorIndex(Index[Snapshot]):
    """Find the nearest vectors: probe the nearest cells, shortlist by PCA, and re-rank exactly.

    Distances are exact; what is approximate is which vectors are found. The index holds out some
    of its vectors, and tunes itself on them to deliver `recall` on queries like them. A search
    reads on the order of √n vectors' codes. Threads may search and change one index at once.

    Parameters
    ----------
    partitioner : object with `fit_predict`, optional
        Makes the cells from a sample, as `FPIG`, `SOM`, `GHSOM` or `AutoSpectral` can. Its
        `cluster_centers_` are used if it has them. By default, k-means makes about √n cells.
    recall : float, default=0.95
        The share of the true neighbours to find, on average. 1 compares every vector.
    metric : {"euclidean", "cosine"}, default="euclidean"
        The cosine distance is 1 − cosine.
    n_probe : int, optional
        Probe this many cells (the paper's K), whatever the recall that gives.
    shortlist : int, optional
        Re-rank this many vectors from each probed cell (the paper's q), or more if k needs it.

    Attributes
    ----------
    recall, n_probe, shortlist
        They may be changed between searches.
    partitioner_ : object or None
        The fitted copy of `partitioner`. A file keeps its centres only.

    Examples
    --------
    >>> index = VectorIndex().fit([[0, 0], [3, 4], [9, 9]], ids=["a", "b", "c"])
    >>> index.search([[0, 0]], k=2)
    (array([[0., 5.]], dtype=float32), array([['a', 'b']], dtype=object))
    """

    _KIND = "vectors"

    def __init__(
        self,
        partitioner: Partitioner | None = None,
        recall: float = 0.95,
        metric: str = "euclidean",
        n_probe: int | None = None,
        shortlist: int | None = None,
    ) -> None:
        super().__init__(None)
        self.partitioner = partitioner
        self.recall = recall
        self.metric = metric
        self.n_probe = n_probe
        self.shortlist = shortlist
        self.partitioner_: Any = None
        self._finder = changes.SlotFinder()
        self._changing = threading.RLock()
        self._check_options()

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        X: ArrayLike,
        ids: Ids | None = None,
        *,
        replace: bool = False,
        progress: Progress = no_progress,
        **options: Any,
    ) -> Self:
        """Index vectors in a new file, to which each later change is committed.

        Parameters
        ----------
        path : str or path
        X, ids, progress
            As for `fit`.
        replace : bool, default=False
            Replace a vector index at `path`.
        **options
            The parameters of `VectorIndex`.

        Returns
        -------
        VectorIndex
        """
        index = cls(**options)
        with Store.create(path, cls._KIND, replace=replace) as tx:
            index.fit(X, ids, progress=progress).write(tx)
        index._attach(Store(path, cls._KIND), tx.generation)
        return index

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """Load a file. Changes are committed to it, and other processes' changes are seen.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        VectorIndex
        """
        store = Store.open(path, cls._KIND)
        with store.read() as tx:
            index = cls.read(tx)
        index._attach(store, tx.generation)
        return index

    def fit(
        self, X: ArrayLike, ids: Ids | None = None, *, progress: Progress = no_progress
    ) -> Self:
        """Index vectors in memory.

        Parameters
        ----------
        X : array of shape (n_vectors, n_features)
        ids : list of int or of str, optional
            By default 0, 1, 2 and so on.
        progress : callable, optional
            As for `PairIndex.create`.

        Returns
        -------
        self : VectorIndex
        """
        if self._file is not None:
            raise InputError(
                f"fit would discard the vectors in {self._file.path}. Use add, or "
                "VectorIndex.create(path, X, replace=True)."
            )
        self._check_options()
        is_cosine = self.metric == "cosine"
        self._change(
            lambda _: changes.start(as_vectors(X), ids, is_cosine, self._partition), progress
        )
        return self

    def search(self, Q: ArrayLike, k: int = 10) -> tuple[np.ndarray, np.ndarray]:
        """Find each query's neighbours, nearest first. Equal distances go by order of insertion.

        Parameters
        ----------
        Q : array of shape (n_queries, n_features), or one vector
        k : int, default=10
            The first search with a k above those calibrated so far takes time; see `calibrate`.

        Returns
        -------
        distances, ids : arrays of shape (n_queries, k)
            Narrower if the index holds fewer than k vectors.
        """
        snapshot = self._fitted()
        searcher = snapshot.searchers.get((k, self.recall, self.n_probe, self.shortlist))
        queries = snapshot.space.queries(Q)
        distances, ids, _ = (searcher or self._searcher(snapshot, k)).run(queries)
        if snapshot.rows.has_remainders:
            far = np.flatnonzero(snapshot.space.is_far(queries, 0.5))
            given = as_vectors(Q, queries.shape[1])[far]
            distances[far], ids[far] = scan_precisely(snapshot, given, ids.shape[1])
        return distances, ids

    def search_effort(self, Q: ArrayLike, k: int = 10) -> dict[str, float]:
        """Measure the work of a search.

        Parameters
        ----------
        Q, k
            As for `search`.

        Returns
        -------
        dict
            The `cells` probed, and the vectors `scanned` and `reranked`, for the mean query.
        """
        snapshot = self._fitted()
        _, ids, counts = self._searcher(snapshot, k).run(snapshot.space.queries(Q))
        return {name: count / max(len(ids), 1) for name, count in Effort(*counts)._asdict().items()}

    def add(
        self, X: ArrayLike, ids: Ids | None = None, *, progress: Progress = no_progress
    ) -> np.ndarray:
        """Add vectors: all of them, or after an error none.

        Parameters
        ----------
        X : array of shape (n_vectors, n_features), or one vector
        ids : list of int or of str, optional
            By default, numbering goes on from the highest id ever held.
        progress : callable, optional
            As for `PairIndex.create`.

        Returns
        -------
        array
            The vectors' ids.
        """
        vectors, added = as_vectors(X, self.n_features), []

        def extend(old: Snapshot) -> Snapshot:
            snapshot, new_ids = changes.add(old, self._finder, vectors, ids, self._partition)
            added.append(new_ids)
            return snapshot

        self._change(extend, progress)
        return added[0]

    def remove(self, ids: Ids) -> int:
        """Remove vectors. If any id is unknown, none is removed. `compact` erases them.

        Parameters
        ----------
        ids : int, str, or a list of those

        Returns
        -------
        int
            How many were removed.
        """
        known = as_ids(ids, self._fitted().rows.id_kind)
        self._change(lambda old: changes.remove(old, self._finder, known, self._partition))
        return len(set(known.tolist()))

    def calibrate(self, k: int = 10, queries: ArrayLike | None = None) -> Self:
        """Tune now, so that a saved index is ready for searches.

        Parameters
        ----------
        k : int, default=10
            The most neighbours that will be asked for.
        queries : array, optional
            A few hundred, if yours are unlike the indexed vectors. They are kept, and used for
            all tuning from then on.

        Returns
        -------
        self : VectorIndex
        """
        width = self.n_features

        def tune(snapshot: Snapshot) -> Snapshot:
            old = snapshot.tuning
            tuning = replace(old, found=dict(old.found))
            if queries is not None:
                examples = snapshot.space.enter(as_vectors(queries, width), "Query")
                tuning = Tuning(holdout.choose_examples(examples), snapshot.changes)
            snapshot = replace(snapshot, tuning=tuning)
            self._wish.tune(snapshot, {checked_count("k", k), *(goal.level for goal in old.found)})
            return snapshot

        self._change(tune)
        return self

    def vectors(self, ids: Ids) -> np.ndarray:
        """Read stored vectors.

        Parameters
        ----------
        ids : int, str, or a list of those

        Returns
        -------
        array of shape (n_ids, n_features)
            Under cosine, at unit length.
        """
        snapshot = self._fitted()
        return snapshot.originals(self._finder.slots(snapshot, as_ids(ids, snapshot.rows.id_kind)))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a copy without the removed vectors.

        Parameters
        ----------
        path : str or path
            It may replace a vector index, but no other file.
        """
        snapshot = self._fitted().without_traces()
        with Store.create(path, self._KIND, replace=True) as tx:
            write_snapshot(tx, "", snapshot, self._options())

    def check(self) -> None:
        """Test the file's checksums, if there is one, and that each vector is in its one cell.

        Raises
        ------
        StoreError
            If the index is damaged or inconsistent.
        """
        if self._file is not None:
            super().check()
        elif not self._fitted().is_consistent():
            raise damaged(Path("The index"), _INCONSISTENT)

    def write(self, tx: Transaction, prefix: str = "") -> None:
        """Store the index within another fpig file, writing only what is not there yet.

        Parameters
        ----------
        tx : Transaction
        prefix : str, optional
            What all of its keys start with.
        """
        write_snapshot(tx, prefix, self._fitted(), self._options())

    @classmethod
    def read(cls, tx: Transaction, prefix: str = "") -> Self:
        """Load the index that `write` stored.

        Parameters
        ----------
        tx, prefix
            As for `write`.

        Returns
        -------
        VectorIndex
            In memory.
        """
        snapshot, options = read_snapshot(tx, prefix, None)
        index = cls(**options)
        index._remember(snapshot)
        return index

    @property
    def n_features(self) -> int:
        """The vectors' length."""
        return len(self._fitted().space.origin)

    @property
    def n_cells(self) -> int:
        """The number of cells."""
        return len(self._fitted().cells)

    @property
    def ids(self) -> np.ndarray:
        """The ids, in order of insertion."""
        snapshot = self._fitted()
        return snapshot.rows.ids[snapshot.live_slots()]

    def __len__(self) -> int:
        return len(self._current() or ())

    def __contains__(self, id_: Any) -> bool:
        snapshot = self._current()
        try:
            return bool(snapshot) and len(self.vectors([id_])) == 1
        except InputError:
            return False

    def __repr__(self) -> str:
        size = "not fitted" if self._current() is None else f"{len(self):,} × {self.n_features}"
        return f"<VectorIndex: {size}, {self.metric}, recall={self.recall}>"

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_changing": None, "_finder": changes.SlotFinder()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state | {"_changing": threading.RLock()})

    def _read_state(self, tx: Transaction, earlier: Snapshot | None) -> Snapshot:
        snapshot, options = read_snapshot(tx, "", earlier)
        self.metric = options["metric"]
        return snapshot

    def _summary(self) -> dict[str, Any]:
        snapshot = self._fitted()
        return {
            "vectors": len(snapshot),
            "dimensions": len(snapshot.space.origin),
            "metric": self.metric,
            "cells": len(snapshot.cells),
            "ids": snapshot.rows.id_kind,
            "removed": len(snapshot.rows.ids) - len(snapshot),
        }

    def _audit(self, tx: Transaction) -> None:
        if not read_snapshot(tx, "", None)[0].is_consistent():
            raise damaged(tx.path, _INCONSISTENT)

    def _erase_removed(self) -> None:
        self._fitted()
        self._change(Snapshot.without_traces)

    def _attach(self, store: Store, generation: int) -> None:
        self._remember(self._fitted(), generation)
        self._file = store

    def _options(self) -> dict[str, Any]:
        self._check_options()
        counts = {"n_probe": self.n_probe, "shortlist": self.shortlist}
        return {"recall": float(self.recall), "metric": self.metric} | {
            name: int(count) for name, count in counts.items() if count is not None
        }

    def _check_options(self) -> None:
        if not (isinstance(self.recall, Real) and 0 < self.recall <= 1):
            raise InputError(f"recall must be above 0 and at most 1, not {self.recall!r}.")
        if self.metric not in ("euclidean", "cosine"):
            raise InputError(f"metric must be 'euclidean' or 'cosine', not {self.metric!r}.")
        if self.partitioner is not None and not hasattr(self.partitioner, "fit_predict"):
            raise InputError(f"The partitioner {self.partitioner!r} has no fit_predict method.")
        for name in ("n_probe", "shortlist"):
            if getattr(self, name) is not None:
                checked_count(name, getattr(self, name))

    def _fitted(self) -> Snapshot:
        snapshot = self._current()
        if snapshot is None:
            raise InputError("This VectorIndex is not fitted yet. Call fit(X) first.")
        return snapshot

    def _change(
        self, make: Callable[[Snapshot], Snapshot], progress: Progress = no_progress
    ) -> None:
        """Make the next state. Searches see it only once it is tuned and committed."""

        def tuned(old: Snapshot) -> Snapshot:
            with progress("Indexing vectors", 2) as advance:
                new = make(old)
                advance()
                if not new.tuning.found:
                    goals = [] if old is None else list(old.tuning.found)
                    self._wish.tune(new, {usual_level(1), *(goal.level for goal in goals)})
                advance()
            return new

        with self._changing:
            if self._file is None:
                self._remember(tuned(self._current()))
                return
            with self._file.write() as tx:
                snapshot = tuned(self._state_in(tx))
                write_snapshot(tx, "", snapshot, self._options())
            self._remember(snapshot, tx.generation)

    @property
    def _partition(self) -> Partition | None:
        def partition(sample: np.ndarray) -> tuple[Any, Any]:
            self.partitioner_ = copy.deepcopy(self.partitioner)
            labels = self.partitioner_.fit_predict(sample)
            return labels, getattr(self.partitioner_, "cluster_centers_", None)

        return None if self.partitioner is None else partition

    @property
    def _wish(self) -> Wish:
        self._check_options()
        return Wish(float(self.recall), int(self.n_probe or 0), int(self.shortlist or 0))

    def _searcher(self, snapshot: Snapshot, k: int) -> Searcher:
        width, wish = min(checked_count("k", k), len(snapshot)), self._wish
        searcher = Searcher(snapshot, width, wish.settings(snapshot, width))
        snapshot.searchers[k, wish.recall, wish.n_probe or None, wish.shortlist or None] = searcher
        return searcher
