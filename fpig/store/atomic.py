"""Files that appear whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fpig.errors import StoreError


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch path with the same ending, which replaces `path` if the block succeeds."""
    target = Path(path).resolve()
    if target.is_dir():
        raise StoreError(f"Cannot write {path}: it is a folder.")
    if not target.parent.is_dir():
        raise StoreError(f"Cannot write {path}: its folder does not exist.")
    if not os.access(target.parent, os.W_OK):
        raise StoreError(f"Cannot write {path}: its folder is read-only.")
    if target.exists() and not target.is_file():
        raise StoreError(f"Cannot write {path}: it is not a regular file.")
    if target.exists() and not os.access(target, os.W_OK):
        raise StoreError(f"Cannot write {path}: it is read-only.")
    # The end of the name alone, as the whole may already be as long as a name can be.
    scratch = target.with_name(f".{secrets.token_hex(4)}.{target.name[-50:]}")
    try:
        # A private file's successor is private from its first byte.
        scratch.touch(0o600 if target.exists() else 0o666, exist_ok=False)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        if target.exists():
            shutil.copymode(target, scratch)
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
