"""What the pair, vector, word and image indexes share."""

import os
import threading
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar

from fpig.errors import InputError
from fpig.store.file import Store, Transaction

State = TypeVar("State")


class _Loaded(NamedTuple):
    """A state, the generation of the file that it is from, and a stamp that vouches for it."""

    state: Any = None
    generation: int | None = None
    stamp: tuple[int, ...] | None = None


class Index(ABC, Generic[State]):
    """An index in one file, with `create`, `open`, `add`, `remove` and `search`.

    Each call sees or leaves one whole state of the file, so threads and processes may use it at
    once. There is nothing to close. `len(index)` counts its items, and `in` looks for an id.
    """

    _KIND: ClassVar[str]

    def __init__(self, store: Store | None) -> None:
        self._file, self._loaded = store, _Loaded()
        # Held only inside a transaction, and never while waiting for one.
        self._loading = threading.Lock()

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """Open an index. Changes are committed to its file, and other processes' are seen.

        Parameters
        ----------
        path : str or path

        Returns
        -------
        index
        """
        return cls(Store.open(path, cls._KIND))

    def info(self) -> dict[str, Any]:
        """Report the index's sizes.

        Returns
        -------
        dict
            Plain data, which ends with the file's `bytes`.
        """
        return self._summary() | {"bytes": self.path.stat().st_size if self._file else 0}

    def check(self) -> None:
        """Read all of the file, and test its checksums and that its parts agree.

        Raises
        ------
        StoreError
            If it is damaged or inconsistent.
        """
        self._store.check()
        with self._store.read() as tx:
            self._audit(tx)

    def compact(self) -> None:
        """Erase what is left of removed items, and give their space back to the disk."""
        self._erase_removed()
        if self._file:
            self._file.vacuum()

    @property
    def path(self) -> Path:
        """Where the file is."""
        return self._store.location

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __contains__(self, id_: object) -> bool: ...

    def __repr__(self) -> str:
        return f"{type(self).__name__}.open({str(self._store.path)!r})"

    def __getstate__(self) -> dict[str, Any]:
        """Reach another process as a path, not as all that has been loaded."""
        return vars(self) | {"_loading": None, "_loaded": _Loaded() if self._file else self._loaded}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _loading=threading.Lock())

    @abstractmethod
    def _read_state(self, tx: Transaction, earlier: State | None) -> State:
        """Load what searches need. It may share the parts of `earlier` that have not changed."""

    @abstractmethod
    def _summary(self) -> dict[str, Any]: ...

    @abstractmethod
    def _audit(self, tx: Transaction) -> None: ...

    @abstractmethod
    def _erase_removed(self) -> None: ...

    @property
    def _store(self) -> Store:
        if self._file is None:
            raise InputError("This index has no file. Save it, and open that.")
        return self._file

    def _current(self) -> State:
        """Return the latest state, without a transaction if the file is surely unchanged."""
        loaded = self._loaded
        if self._file is not None:
            stamp = self._file.stamp()
            if stamp is None or stamp != loaded.stamp:
                with self._file.read() as tx:
                    loaded = self._loaded = _Loaded(self._state_in(tx), tx.generation, stamp)
        return loaded.state

    def _state_in(self, tx: Transaction) -> State:
        with self._loading:
            loaded = self._loaded
            if loaded.generation != tx.generation:
                loaded = self._loaded = _Loaded(self._read_state(tx, loaded.state), tx.generation)
            return loaded.state

    def _remember(self, state: State, generation: int | None = None) -> None:
        """Keep a state that this process has just made, to spare reading it back."""
        self._loaded = _Loaded(state, generation)
