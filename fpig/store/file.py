"""An fpig file: creating it, opening it, and transactions on it.

Nothing here opens a live file except through SQLite: closing any other descriptor of it would
drop the locks that this process's other threads hold.
"""

import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from fpig.errors import StoreError
from fpig.store.atomic import move_into_place, scratch_beside
from fpig.store.connection import TABLE, Connection, damaged
from fpig.store.overlay import Changes
from fpig.store.transaction import FORMAT_VERSION, Transaction

__all__ = ["Store", "Transaction", "file_kind"]

APPLICATION_ID = int.from_bytes(b"FPIG", "big")
_SCHEMA = [(f'CREATE TABLE "{TABLE}" (key TEXT PRIMARY KEY, value BLOB)',), (None,)]
_KIND_NAMES = {
    "model": "a model",
    "pairs": "a pair index",
    "vectors": "a vector index",
    "words": "a word index",
    "images": "an image index",
}
# A write holds this many pages (80 MB) in memory, where they do not keep readers waiting.
_SPILL_PAGES = 20_000
# Otherwise most builds of SQLite leave a deleted value's bytes in the file.
_ERASE_DELETED = "PRAGMA secure_delete=ON"
# The coarsest file times in use (FAT) step by two seconds.
_SETTLED_NS = 2_100_000_000


class Store:
    """A handle on one file. It holds no connection, so threads and forks may share it."""

    def __init__(self, path: str | os.PathLike[str], kind: str | None) -> None:
        self.path = Path(path)
        self.kind = kind
        self.location = self.path.resolve()
        self._migrated: dict[int, Changes] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_migrated": {}}

    @classmethod
    def open(cls, path: str | os.PathLike[str], kind: str) -> "Store":
        """Return a handle on an existing file of this kind."""
        store = cls(path, kind)
        with store._read_as_stored() as tx:
            tx.check_keys()
        return store

    @classmethod
    @contextmanager
    def create(
        cls, path: str | os.PathLike[str], kind: str, replace: bool = False
    ) -> Iterator[Transaction]:
        """Fill a new file, which appears at `path` only if the block succeeds.

        `replace` allows an existing file of the same kind to be replaced, and no other.
        """
        store = cls(path, kind)
        with store._successor(replace) as scratch, store._filling(scratch) as tx:
            yield tx

    @classmethod
    @contextmanager
    def build(
        cls, path: str | os.PathLike[str], kind: str, contents: dict[str, Any], replace: bool
    ) -> Iterator["Store"]:
        """Yield a new file that holds some JSON `contents`, to be filled in many transactions.

        It stands at `path` from the start, so that an interrupted run can be resumed. But if
        it replaces a file, that one stays as it is until the block has succeeded.
        """
        store = cls(path, kind)
        is_replacing = store._is_replacing(replace)
        with store._successor(replace) as scratch:
            with store._filling(scratch) as tx:
                for key, value in contents.items():
                    tx.put_json(key, value)
            if is_replacing:
                hidden = cls(path, kind)
                hidden.location = scratch
                yield hidden
        if not is_replacing:
            yield store

    @contextmanager
    def read(self) -> Iterator[Transaction]:
        """See one state of the file. Keep it short: a writer cannot commit meanwhile."""
        with self._read_as_stored() as tx:
            if tx.version < FORMAT_VERSION:
                changes = dict(self._migrated.get(tx.generation, {}))
                tx.overlay(changes)
                if not changes:
                    _migrate(tx)
                    self._migrated = {tx.generation: changes}
            yield tx

    @contextmanager
    def write(self) -> Iterator[Transaction]:
        """Change the file, wholly if the block succeeds and otherwise not at all."""
        with self._connect() as connection:
            connection.execute("PRAGMA synchronous=FULL")
            connection.execute(_ERASE_DELETED)
            connection.execute(f"PRAGMA cache_spill={_SPILL_PAGES}")
            tx = self._begin(connection, "BEGIN IMMEDIATE")
            if tx.version < FORMAT_VERSION:
                _migrate(tx)
            yield tx
            _commit(connection, tx)

    def stamp(self) -> tuple[int, ...] | None:
        """Return a value that any write changes, at a fraction of a transaction's cost.

        It is None while the file is so fresh that another write could leave its time the same.
        """
        try:
            status = self.location.stat()
        except OSError:
            return None
        if time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) < _SETTLED_NS:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns

    def check(self) -> None:
        """Read the whole file, and raise `StoreError` if any of it is damaged."""
        with self._connect() as connection:
            tx = self._begin(connection, "BEGIN")
            if connection.select("PRAGMA integrity_check(1)") != [("ok",)]:
                raise damaged(self.path, "its pages fail SQLite's integrity check")
            tx.check_keys()
            tx.check_blocks()

    def vacuum(self) -> None:
        """Give the space of deleted values back to the disk."""
        with self._connect() as connection:
            self._begin(connection, "BEGIN")
            connection.execute("COMMIT")
            connection.execute("PRAGMA synchronous=FULL")
            connection.execute("VACUUM")

    @contextmanager
    def _read_as_stored(self) -> Iterator[Transaction]:
        with self._connect() as connection:
            connection.execute("PRAGMA query_only=ON")
            yield self._begin(connection, "BEGIN")

    @contextmanager
    def _successor(self, replace: bool) -> Iterator[Path]:
        """Yield a scratch file, whose content becomes this file's if the block succeeds."""
        self._is_replacing(replace)
        with scratch_beside(self.path) as scratch:
            yield scratch
            if not self._is_replacing(replace):
                # A journal left by a deleted file would be played back into the new one.
                Path(f"{self.location}-journal").unlink(missing_ok=True)
                move_into_place(scratch, self.location)
                return
            # Renaming over a database that others have open can corrupt it ("How To Corrupt An
            # SQLite Database File", section 2), so the pages are copied in under SQLite's locks.
            with self._connect() as old, closing(Connection(self.path, scratch)) as new:
                old.execute("PRAGMA synchronous=FULL")
                old.copy_from(new)

    @contextmanager
    def _filling(self, scratch: Path) -> Iterator[Transaction]:
        with closing(Connection(self.path, scratch)) as connection:
            # Nobody sees the scratch file, and it is flushed when it takes its place.
            connection.execute("PRAGMA journal_mode=OFF")
            connection.execute("PRAGMA synchronous=OFF")
            connection.execute(_ERASE_DELETED)
            connection.execute("BEGIN")
            connection.execute(f"PRAGMA application_id={APPLICATION_ID}")
            tx = Transaction(connection, new_kind=self.kind)
            yield tx
            _commit(connection, tx)

    def _connect(self) -> closing[Connection]:
        if not self.location.is_file():
            cause = "is not a file" if self.location.exists() else "does not exist"
            raise StoreError(f"{self.path} {cause}.")
        if self.location.stat().st_size == 0:
            raise StoreError(f"{self.path} is empty, so it is not an fpig file.")
        return closing(Connection(self.path, self.location))

    def _begin(self, connection: Connection, statement: str) -> Transaction:
        connection.execute(statement)
        if connection.select_one("PRAGMA application_id") != (APPLICATION_ID,):
            raise StoreError(f"{self.path} is not an fpig file.")
        if self.location.stat().st_size % connection.select_one("PRAGMA page_size")[0]:
            raise damaged(self.path, "it has been cut short")
        if connection.select("SELECT sql FROM sqlite_master") != _SCHEMA:
            raise damaged(self.path, "its table has been altered")
        tx = Transaction(connection)
        if self.kind not in (None, tx.kind):
            raise StoreError(f"{self.path} holds {_name(tx.kind)}, not {_name(self.kind)}.")
        return tx

    def _is_replacing(self, replace: bool) -> bool:
        """Say whether a new file would take the place of data; raise if it may not."""
        if not self.location.exists():
            return False
        if not replace:
            raise StoreError(
                f"{self.path} already exists. Choose another name, or ask to replace it "
                "(replace=True, or --replace)."
            )
        if self.location.is_file() and self.location.stat().st_size == 0:
            return False
        try:
            with self._read_as_stored():
                return True
        except StoreError as error:
            raise StoreError(f"Not replaced: {error}") from error


def file_kind(path: str | os.PathLike[str]) -> str:
    """Return what an fpig file holds: "model", "pairs", "vectors", "words" or "images"."""
    with Store(path, None)._read_as_stored() as tx:
        return tx.kind


def _migrate(tx: Transaction) -> None:
    # By name, since a migration needs the packages that are built on this one.
    resolve_name("fpig.migration:migrate")(tx)


def _commit(connection: Connection, tx: Transaction) -> None:
    generation = tx.seal()
    connection.execute("COMMIT")
    tx.generation = generation


def _name(kind: str | None) -> str:
    return _KIND_NAMES.get(str(kind), repr(kind))
