"""Files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fpig.errors import StoreError
from fpig.store.connection import is_database


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same ending, which replaces `path` if the block succeeds."""
    check_not_database(path)
    with scratch_beside(path) as scratch:
        yield scratch
        move_into_place(scratch, Path(path).resolve())


def check_not_database(path: str | os.PathLike[str]) -> None:
    """Refuse to put a table, a picture or a page in the place of a model or an index."""
    if is_database(Path(path).resolve()):
        raise StoreError(
            f"Cannot write {path}: it is a database, such as an fpig model or index. "
            "Choose another name."
        )


def check_writable(path: str | os.PathLike[str]) -> None:
    """Name what would keep a new file from appearing at `path`."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise StoreError(f"Cannot write {path}: it is a folder or a device, not a file.")
    if not target.parent.is_dir():
        raise StoreError(f"Cannot write {path}: its folder does not exist.")
    if not os.access(target.parent, os.W_OK):
        raise StoreError(f"Cannot write {path}: its folder is read-only.")
    if target.exists() and not os.access(target, os.W_OK):
        raise StoreError(f"Cannot write {path}: it is read-only.")


@contextmanager
def scratch_beside(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty hidden file in the folder of `path`, and delete it afterwards."""
    check_writable(path)
    target = Path(path).resolve()
    # The end of the name alone, as the whole may already be as long as a name can be.
    scratch = target.with_name(f".{secrets.token_hex(4)}.{target.name[-50:]}")
    try:
        # A private file's successor is private from its first byte.
        scratch.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        yield scratch
    finally:
        scratch.unlink(missing_ok=True)


def move_into_place(scratch: Path, target: Path) -> None:
    """Rename a file, so that both its content and its name outlast a power cut."""
    with scratch.open("rb+") as written:
        os.fsync(written.fileno())
    if target.exists():
        shutil.copymode(target, scratch)
    scratch.replace(target)
    with suppress(OSError):  # Windows, and some network file systems, cannot sync a folder.
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
