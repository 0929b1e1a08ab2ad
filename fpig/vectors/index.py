"""Nearest-neighbour search in vectors, at a recall that the user asks for."""

import copy
import os
import threading
from collections.abc import Callable
from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np

from fpig.errors import InputError
from fpig.store.file import Store, Transaction
from fpig.vectors import changes, holdout
from fpig.vectors.calibration import Wish, usual_level
from fpig.vectors.far import scan_precisely
from fpig.vectors.rows import as_ids
from fpig.vectors.saving import read_snapshot, write_snapshot
from fpig.vectors.searcher import Effort, Searcher
from fpig.vectors.snapshot import Snapshot, Tuning
from fpig.vectors.space import as_vectors
from fpig.vectors.training import Partition

_KIND = "vectors"


class VectorIndex:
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

    `recall`, `n_probe` and `shortlist` may be changed between searches.

    Attributes
    ----------
    partitioner_ : object or None
        The fitted copy of `partitioner`. A file keeps its centres only.

    Examples
    --------
    >>> index = VectorIndex().fit([[0, 0], [3, 4], [9, 9]], ids=["a", "b", "c"])
    >>> index.search([[0, 0]], k=2)
    (array([[0., 5.]], dtype=float32), array([['a', 'b']], dtype=object))
    """

    def __init__(
        self,
        partitioner: Any = None,
        recall: float = 0.95,
        metric: str = "euclidean",
        n_probe: int | None = None,
        shortlist: int | None = None,
    ) -> None:
        self.partitioner = partitioner
        self.recall = recall
        self.metric = metric
        self.n_probe = n_probe
        self.shortlist = shortlist
        self.partitioner_: Any = None
        self._snapshot: Snapshot | None = None
        self._catalogue = changes.Catalogue()
        self._lock = threading.RLock()
        self._store: Store | None = None
        self._generation: int | None = None
        self._file_stamp: tuple[int, ...] | None = None
        self._check_options()

    def fit(self, X: Any, ids: Any = None) -> Self:
        """Index the rows of `X` in memory, under `ids` (whole numbers or text) or 0, 1, 2, ..."""
        if self._store is not None:
            raise InputError(
                f"fit would discard the vectors in {self._store.path}. Use add, or "
                "VectorIndex.create(path, X, replace=True)."
            )
        self._check_options()
        self._change(
            lambda: changes.start(as_vectors(X), ids, self.metric == "cosine", self._partition)
        )
        return self

    def search(self, Q: Any, k: int = 10) -> tuple[np.ndarray, np.ndarray]:
        """Return the distances and ids of each query's neighbours, nearest first.

        Both are shaped (len(Q), k), or narrower if the index holds fewer than k vectors. Equal
        distances go by order of insertion. The first search with a k above those calibrated so
        far takes time to calibrate; see `calibrate`.
        """
        snapshot = self._current()
        searcher = snapshot.searchers.get((k, self.recall, self.n_probe, self.shortlist))
        queries = snapshot.space.queries(Q)
        distances, ids, _ = (searcher or self._searcher(snapshot, k)).run(queries)
        if snapshot.rows.has_remainders:
            far = np.flatnonzero(snapshot.space.is_far(queries, 0.5))
            given = as_vectors(Q, queries.shape[1])[far]
            distances[far], ids[far] = scan_precisely(snapshot, given, ids.shape[1])
        return distances, ids

    def search_effort(self, Q: Any, k: int = 10) -> dict[str, float]:
        """Return the cells probed and the vectors scanned and re-ranked, for the mean query."""
        snapshot = self._current()
        _, ids, counts = self._searcher(snapshot, k).run(snapshot.space.queries(Q))
        return {name: count / max(len(ids), 1) for name, count in Effort(*counts)._asdict().items()}

    def add(self, X: Any, ids: Any = None) -> np.ndarray:
        """Add vectors, and return their ids. Without `ids`, numbering goes on from the highest."""
        added: list[np.ndarray] = []

        def extend() -> Snapshot:
            vectors = as_vectors(X, len(self._fitted().space.origin))
            snapshot, new_ids = changes.add(
                self._fitted(), self._catalogue, vectors, ids, self._partition
            )
            added.append(new_ids)
            return snapshot

        self._change(extend)
        return added[0]

    def remove(self, ids: Any) -> None:
        """Remove vectors by id. If an id is not in the index, nothing is removed."""
        self._change(lambda: changes.remove(self._fitted(), self._catalogue, ids, self._partition))

    def calibrate(self, k: int = 10, queries: Any = None) -> Self:
        """Tune now for searches of up to k neighbours, so that a saved index is ready for them.

        Pass a few hundred `queries` if yours are unlike the indexed vectors. They are kept, and
        used for all tuning from then on.
        """

        def tune() -> Snapshot:
            snapshot = self._fitted()
            old = snapshot.tuning
            tuning = replace(old, found=dict(old.found))
            if queries is not None:
                examples = snapshot.space.enter(as_vectors(queries, self.n_features), "Query")
                tuning = Tuning(holdout.choose_examples(examples), snapshot.changes)
            snapshot = replace(snapshot, tuning=tuning)
            self._wish.tune(snapshot, {_count("k", k), *(goal.level for goal in old.found)})
            return snapshot

        self._change(tune)
        return self

    def __len__(self) -> int:
        return len(self._current()) if self._snapshot is not None else 0

    @property
    def n_features(self) -> int:
        return len(self._fitted().space.origin)

    @property
    def n_cells(self) -> int:
        return len(self._current().cells)

    @property
    def ids(self) -> np.ndarray:
        """The ids, in order of insertion."""
        snapshot = self._current()
        return snapshot.rows.ids[snapshot.live_slots()]

    def vectors(self, ids: Any) -> np.ndarray:
        """Return the vectors with these ids; under cosine, at unit length."""
        with self._lock:
            snapshot = self._current()
            slots = self._catalogue.slots(snapshot, as_ids(ids, snapshot.rows.ids))
        return snapshot.originals(slots)

    def __repr__(self) -> str:
        held = (
            "not fitted"
            if self._snapshot is None
            else f"{len(self._snapshot):,} × {self.n_features}"
        )
        return f"<VectorIndex: {held}, {self.metric}, recall={self.recall}>"

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        X: Any,
        ids: Any = None,
        *,
        replace: bool = False,
        **options: Any,
    ) -> Self:
        """Index `X` in a new file, to which each later change is committed."""
        index = cls(**options)
        with Store.create(path, _KIND, replace=replace) as tx:
            index.fit(X, ids).write(tx)
        index._store, index._generation = Store(path, _KIND), tx.generation
        return index

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """Load a file. Changes are committed to it, and other processes' changes are seen."""
        store = Store.open(path, _KIND)
        with store.read() as tx:
            index = cls.read(tx)
        index._store, index._generation = store, tx.generation
        return index

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a copy without the removed vectors. It may replace a vector index only."""
        snapshot = self._current().without_traces()
        with Store.create(path, _KIND, replace=True) as tx:
            write_snapshot(tx, "", snapshot, self._options())

    def write(self, tx: Transaction, prefix: str = "") -> None:
        """Store the index under a prefix in any fpig file, writing only what is not there yet."""
        write_snapshot(tx, prefix, self._fitted(), self._options())

    @classmethod
    def read(cls, tx: Transaction, prefix: str = "") -> Self:
        """Return, in memory, the index that `write` stored."""
        snapshot, options = read_snapshot(tx, prefix, None)
        index = cls(**options)
        index._snapshot = snapshot
        return index

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_lock": None, "_catalogue": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock(), _catalogue=changes.Catalogue())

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
                _count(name, getattr(self, name))

    def _fitted(self) -> Snapshot:
        if self._snapshot is None:
            raise InputError("This VectorIndex is not fitted yet. Call fit(X) first.")
        return self._snapshot

    def _current(self) -> Snapshot:
        """Return the newest state, which another process may have written."""
        if self._store is not None:
            stamp = self._store.stamp()
            if stamp is None or stamp != self._file_stamp:
                with self._lock, self._store.read() as tx:
                    self._catch_up(tx)
                    self._file_stamp = stamp
        return self._snapshot if self._snapshot is not None else self._fitted()

    def _catch_up(self, tx: Transaction) -> None:
        if tx.generation != self._generation:
            self._snapshot, options = read_snapshot(tx, "", self._snapshot)
            self._generation, self.metric = tx.generation, options["metric"]

    def _change(self, make: Callable[[], Snapshot]) -> None:
        """Make the next state. Searches see it only once it is tuned and committed."""

        def tuned() -> Snapshot:
            snapshot = make()
            if not snapshot.tuning.found:
                before = self._snapshot.tuning.found if self._snapshot is not None else {}
                self._wish.tune(snapshot, {usual_level(1), *(goal.level for goal in list(before))})
            return snapshot

        with self._lock:
            if self._store is None:
                self._snapshot = tuned()
                return
            with self._store.write() as tx:
                self._catch_up(tx)
                snapshot = tuned()
                write_snapshot(tx, "", snapshot, self._options())
            self._snapshot, self._generation = snapshot, tx.generation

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
        width, wish = min(_count("k", k), len(snapshot)), self._wish
        searcher = Searcher(snapshot, width, wish.settings(snapshot, width))
        snapshot.searchers[k, wish.recall, wish.n_probe or None, wish.shortlist or None] = searcher
        return searcher


def _count(name: str, value: Any) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool) or value < 1:
        raise InputError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return int(value)
