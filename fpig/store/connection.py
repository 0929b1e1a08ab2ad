"""One SQLite connection for one transaction, and its failures in the user's words."""

import sqlite3
import time
from pathlib import Path
from typing import Any

from sqlitedict import SqliteDict, identity

from fpig.errors import StoreError

TABLE = "fpig"
WAIT_SECONDS = 300.0
# SQLite's own waiting is deaf to Ctrl-C, so it waits in short turns.
_TURN_SECONDS = 0.05


def damaged(path: Path, detail: str) -> StoreError:
    """Return the error for a file whose bytes are not those that were written."""
    return StoreError(f"{path} is damaged: {detail}. Restore it from a copy, or build it again.")


def _explain(path: Path, error: Exception) -> StoreError:
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT)
    causes = {
        sqlite3.SQLITE_BUSY: f"is in use: another process held it for {WAIT_SECONDS:g} seconds.",
        sqlite3.SQLITE_CANTOPEN: "cannot be opened: check its permissions and its folder's.",
        sqlite3.SQLITE_FULL: "was not changed: the disk is full.",
        sqlite3.SQLITE_IOERR: "cannot be read: the disk reported an error.",
        sqlite3.SQLITE_IOERR_WRITE: "was not changed: the disk is full or refused the write.",
        sqlite3.SQLITE_IOERR_FSYNC: "was not changed: the disk is full or refused the write.",
        sqlite3.SQLITE_NOTADB: "is not an fpig file, or its header is damaged.",
        sqlite3.SQLITE_READONLY: "cannot be changed: the file or its folder is read-only.",
        sqlite3.SQLITE_READONLY_DBMOVED: "was replaced by another process. Try again.",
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
        self.path = path
        # Unlike the default, `rw` never creates a file; unlike `ro`, it recovers from a crash.
        uri = f"{location.as_uri()}?mode=rw"
        try:
            self._sqlite = sqlite3.connect(
                uri, uri=True, timeout=_TURN_SECONDS, isolation_level=None
            )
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
                busy = getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
                if not busy or time.monotonic() > deadline:
                    raise _explain(self.path, error) from error

    execute = select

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
        self._connection = connection
        super().__init__("", tablename=TABLE, encode=identity, decode=identity)

    def _new_conn(self) -> Connection:
        return self._connection

    def close(self, do_log: bool = True, force: bool = False) -> None:
        """Leave the connection to the store, which opened it."""

    def keys_from(self, prefix: str) -> list[str]:
        """Return the keys that start with `prefix`, sorted."""
        statement = f"SELECT key FROM {TABLE} WHERE key >= ? AND key < ? ORDER BY key"
        return [key for (key,) in self._connection.select(statement, _span(prefix))]

    def delete_from(self, prefix: str) -> None:
        """Delete the keys that start with `prefix`."""
        self._connection.execute(f"DELETE FROM {TABLE} WHERE key >= ? AND key < ?", _span(prefix))


def _span(prefix: str) -> tuple[str, str]:
    return prefix, prefix[:-1] + chr(ord(prefix[-1]) + 1)
