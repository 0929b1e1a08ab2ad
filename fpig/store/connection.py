"""One SQLite connection for one transaction, and its failures in the user's words."""

import re
import sqlite3
import time
from contextlib import closing
from pathlib import Path, PurePath
from typing import Any

from sqlitedict import SqliteDict, identity

from fpig.errors import StoreError

TABLE = "fpig"
WAIT_SECONDS = 300.0
# The waiting is done here: SQLite's own is deaf to Ctrl-C, and blind to the file being moved.
_TURN_SECONDS = 0.002
_PAGES_A_STEP = 4096
_REPLACED = "was replaced by another process. Try again."


def damaged(path: Path, detail: str) -> StoreError:
    """Return the error for a file whose bytes are not those that were written."""
    return StoreError(f"{path} is damaged: {detail}. Restore it from a copy, or build it again.")


def file_uri(location: PurePath) -> str:
    """Return a URI without a host, which SQLite refuses: a network share stays in the path."""
    return re.sub("^file://(?!/)", "file:////", location.as_uri())


def is_database(path: Path) -> bool:
    """Say whether a file is an SQLite database, sound or not, without opening it another way."""
    if not path.is_file() or not path.stat().st_size:
        return False
    try:
        with closing(sqlite3.connect(f"{file_uri(path)}?immutable=1", uri=True)) as connection:
            return connection.execute("PRAGMA page_count").fetchone() != (0,)
    except sqlite3.DatabaseError as error:
        return error.sqlite_errorcode not in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CANTOPEN)


def _identity(location: Path) -> tuple[int, int] | None:
    try:
        status = location.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


def _explain(path: Path, error: Exception) -> StoreError:
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
    causes = {
        sqlite3.SQLITE_CANTOPEN: "cannot be opened: check its permissions and its folder's.",
        sqlite3.SQLITE_FULL: "was not changed: the disk is full.",
        sqlite3.SQLITE_IOERR: "cannot be read: the disk reported an error.",
        sqlite3.SQLITE_IOERR_WRITE: "was not changed: the disk is full or refused the write.",
        sqlite3.SQLITE_IOERR_FSYNC: "was not changed: the disk is full or refused the write.",
        sqlite3.SQLITE_NOTADB: "is not an fpig file, or its header is damaged.",
        sqlite3.SQLITE_READONLY: "cannot be changed: the file or its folder is read-only.",
        sqlite3.SQLITE_READONLY_DBMOVED: _REPLACED,
        sqlite3.SQLITE_READONLY_ROLLBACK: (
            "holds an interrupted write. Open it once with permission to write, to undo that."
        ),
    }
    cause = causes.get(code) or causes.get(code & 0xFF)
    return (
        StoreError(f"{path} {cause}")
        if cause
        else damaged(path, "it has been cut short or altered")
    )


class Connection:
    """What sqlitedict asks of a connection, without its worker thread or its own commits.

    That thread hangs on a corrupt page or after a fork, and commits half a write on a full disk.
    """

    autocommit = False

    def __init__(self, path: Path, location: Path) -> None:
        self.path, self._location = path, location
        self._identity = _identity(location)
        # Unlike the default, `rw` never creates a file; unlike `ro`, it recovers from a crash.
        uri = f"{file_uri(location)}?mode=rw"
        try:
            self._sqlite = sqlite3.connect(uri, uri=True, timeout=0, isolation_level=None)
        except sqlite3.DatabaseError as error:
            raise _explain(path, error) from error

    def select(self, statement: str, arguments: tuple[Any, ...] = ()) -> list[Any]:
        """Run a statement, waiting for other processes' locks, and return its rows."""
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            try:
                return self._sqlite.execute(statement, arguments).fetchall()
            except sqlite3.ProgrammingError:  # Our own mistake, not the file's.
                raise
            except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
                code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
                if code != sqlite3.SQLITE_BUSY:
                    raise _explain(self.path, error) from error
            self._wait(deadline)

    execute = select

    def copy_from(self, source: "Connection") -> None:
        """Replace all of this file with the other's content, in one transaction."""
        deadline = time.monotonic() + WAIT_SECONDS

        def after_step(status: int, remaining: int, total: int) -> None:
            if status == sqlite3.SQLITE_BUSY:
                self._wait(deadline)

        try:
            source._sqlite.backup(self._sqlite, pages=_PAGES_A_STEP, progress=after_step, sleep=0)
        except sqlite3.DatabaseError as error:
            raise _explain(self.path, error) from error

    def _wait(self, deadline: float) -> None:
        if time.monotonic() > deadline:
            raise StoreError(
                f"{self.path} is in use: another process held it for {WAIT_SECONDS:g} seconds."
            )
        time.sleep(_TURN_SECONDS)
        # Journals are found by name. On its next try, this connection would take the journal of
        # the file that now has the name for a crashed one of its own, and delete it.
        if _identity(self._location) != self._identity:
            raise StoreError(f"{self.path} {_REPLACED}")

    def select_one(self, statement: str, arguments: tuple[Any, ...] = ()) -> Any:
        rows = self.select(statement, arguments)
        return rows[0] if rows else None

    def commit(self, blocking: bool = True) -> None:
        """Do nothing: the store alone ends a transaction."""

    def close(self, force: bool = False) -> None:
        """Close, undoing whatever was not committed."""
        self._sqlite.close()


class Entries(SqliteDict):
    """The file's one table, as a mapping from text to bytes. Nothing is pickled."""

    def __init__(self, connection: Connection) -> None:
        # The base class would open a connection of its own, and start a thread for it.
        self.conn = connection
        self.filename, self.tablename, self.flag = str(connection.path), TABLE, "c"
        self.autocommit = False
        self.encode = self.decode = self.encode_key = self.decode_key = identity
        connection.execute(
            f'CREATE TABLE IF NOT EXISTS "{TABLE}" (key TEXT PRIMARY KEY, value BLOB)'
        )

    def close(self, do_log: bool = True, force: bool = False) -> None:
        """Leave the connection to the store, which opened it."""

    def keys_from(self, prefix: str) -> list[str]:
        """Return the keys that start with `prefix`, sorted."""
        statement = f"SELECT key FROM {TABLE} WHERE key >= ? AND key < ? ORDER BY key"
        return [key for (key,) in self.conn.select(statement, _span(prefix))]

    def delete_from(self, prefix: str) -> None:
        """Delete the keys that start with `prefix`."""
        self.conn.execute(f"DELETE FROM {TABLE} WHERE key >= ? AND key < ?", _span(prefix))


def _span(prefix: str) -> tuple[str, str]:
    return prefix, prefix[:-1] + chr(ord(prefix[-1]) + 1)
