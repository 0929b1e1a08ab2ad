"""Where numba keeps compiled kernels: in a folder for each state of the whole package.

By itself numba watches only the file that defines a kernel, though the compiled code holds the
kernels that it calls. It also ignores a folder that it cannot write to, and runs a damaged file.
"""

import hashlib
import os
import shutil
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core.caching import UserWideCacheLocator

_PACKAGE = Path(__file__).parents[1]
_CONFIGURING = threading.Lock()


def _package_digest() -> str:
    digest = hashlib.sha256()
    for folder, folders, names in os.walk(_PACKAGE):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for name in sorted(name for name in names if name.endswith(".py")):
            with suppress(OSError):  # Such as an editor's dangling lock file.
                digest.update(Path(folder, name).read_bytes())
    return digest.hexdigest()[:16]


# Taken at import, so that it describes the code that is running even after an upgrade.
_PACKAGE_DIGEST = _package_digest()


@contextmanager
def package_cache() -> Iterator[None]:
    """Make the functions that numba decorates meanwhile use `Locator`."""
    with _CONFIGURING:
        usual, numba.config.CACHE_LOCATOR_CLASSES = (
            numba.config.CACHE_LOCATOR_CLASSES,
            f"{__name__}.Locator",
        )
        try:
            yield
        finally:
            numba.config.CACHE_LOCATOR_CLASSES = usual


class Locator:
    """A cache locator, as numba's NUMBA_CACHE_LOCATOR_CLASSES takes, with a folder a kernel."""

    def __init__(self, function: Callable[..., Any], source: str) -> None:
        self._source, name = source, f"{Path(source).stem}.{function.__name__.strip('<>')}"
        folders = [root / _PACKAGE_DIGEST / name for root in _roots(numba.config.CACHE_DIR)]
        usable = (one for one in folders if os.access(one, os.R_OK) or _can_create(one))
        self._folder = next(usable, folders[0])

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> "Locator":
        return cls(function, source)

    def get_cache_path(self) -> str:
        return str(self._folder)

    def ensure_cache_path(self) -> None:
        present = self._folder.parent
        if not present.exists():
            for earlier in present.parent.glob("?" * len(present.name)):
                if earlier != present:
                    shutil.rmtree(earlier, ignore_errors=True)
        self._folder.mkdir(parents=True, exist_ok=True)

    def get_source_stamp(self) -> int:
        """Return what must be unchanged besides the package: the kernel's file may lie outside."""
        with suppress(OSError):
            if not self._source.startswith(str(_PACKAGE)):
                return zlib.crc32(Path(self._source).read_bytes())
        return 0

    def get_disambiguator(self) -> str:
        return "code"


def seal(folder: Path) -> None:
    """End each new file with its checksum, which numba reads past."""
    with suppress(OSError):
        for file in _unsealed(folder):
            with file.open("ab") as stream:
                stream.write(_checksum(file.read_bytes()))


def discard_damaged(folder: Path) -> bool:
    """Delete the files that fail their checksum, and say whether none of them is left."""
    try:
        for file in _unsealed(folder):
            file.unlink(missing_ok=True)
    except OSError:
        return False
    return True


def _unsealed(folder: Path) -> list[Path]:
    contents = {file: file.read_bytes() for file in folder.glob("*.nb[ci]")}
    return [file for file, content in contents.items() if _checksum(content[:-4]) != content[-4:]]


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4, "little")


@cache
def _roots(chosen: str) -> list[Path]:
    """Return NUMBA_CACHE_DIR if it is set; otherwise `__pycache__`, then the user's cache."""
    libraries = f"numba-{numba.__version__}-numpy-{np.__version__}"
    if chosen:
        return [Path(chosen, f"fpig-{zlib.crc32(os.fsencode(_PACKAGE)):08x}", libraries)]
    of_user = UserWideCacheLocator(_package_digest, __file__).get_cache_path()
    return [_PACKAGE / "__pycache__" / libraries, Path(of_user, libraries)]


def _can_create(folder: Path) -> bool:
    nearest = next((one for one in folder.parents if os.access(one, os.F_OK)), folder)
    return os.access(nearest, os.W_OK)
