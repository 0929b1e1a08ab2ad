"""Compiled kernels on disk, valid for one state of the whole package.

numba's own cache watches only the file that defines a kernel, though the compiled code holds the
kernels that it calls. It also ignores a folder that it cannot write to, and raises if the disk is
full or a file is damaged. numba has no public way to change any of that, so this module alone
reaches into its classes. `tests/numerics/test_kernel_cache.py` fails if they change.
"""

import hashlib
import inspect
import os
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import caching
from numba.core.compiler import CompileResult


def _package_digest() -> str:
    digest = hashlib.sha256(f"{numba.__version__} {np.__version__}".encode())
    for folder, folders, names in os.walk(Path(__file__).parents[1]):
        folders[:] = sorted(set(folders) - {"__pycache__"})
        for name in sorted(name for name in names if name.endswith(".py")):
            with suppress(OSError):  # Such as an editor's dangling lock file.
                digest.update(Path(folder, name).read_bytes())
    return digest.hexdigest()


# Taken at import, so that it describes the code that is running even after an upgrade.
_PACKAGE_DIGEST = _package_digest()


def use_package_cache(dispatcher: Any) -> None:
    """Make a numba function load and save its compiled code here."""
    dispatcher._cache = _KernelCache(dispatcher.py_func)


class _KernelCache(caching.NullCache):
    """One file for each signature and processor, which holds the key that it is valid for."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        with suppress(OSError):
            name, key = self._name_and_key(signature, context.codegen())
            for folder in self._folders():
                with suppress(Exception):  # Whatever is wrong with a file, compiling mends it.
                    stored_key, payload = _CheckedFiles(folder, name, None)._load_data(name)
                    if stored_key == key:
                        return CompileResult._rebuild(context, *payload)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # Addresses, which hold in this process only.
            return
        for folder in self._folders():
            with suppress(OSError):
                name, key = self._name_and_key(signature, result.codegen)
                Path(folder).mkdir(parents=True, exist_ok=True)
                _CheckedFiles(folder, name, None)._save_data(name, (key, result._reduce()))
                return

    def _name_and_key(self, signature: Any, codegen: Any) -> tuple[str, tuple[Any, ...]]:
        source = Path(inspect.getfile(self._function))
        variant = repr((signature, codegen.magic_tuple(), sys.implementation.cache_tag))
        name = f"{source.stem}.{self._function.__name__}-{zlib.crc32(variant.encode()):08x}.nbc"
        # The kernel's own file too, which may lie outside the package.
        return name, (_PACKAGE_DIGEST, zlib.crc32(source.read_bytes()), variant)

    def _folders(self) -> Iterator[str]:
        """Yield NUMBA_CACHE_DIR if it is set; otherwise `__pycache__`, then the user's cache."""
        locators = [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
        if numba.config.CACHE_DIR:
            locators = [caching.UserProvidedCacheLocator]
        for locator in locators:
            yield locator(self._function, inspect.getfile(self._function)).get_cache_path()


class _CheckedFiles(caching.IndexDataCacheFile):
    """numba's data files with a checksum at the end, since damaged machine code would crash."""

    def _dump(self, value: Any) -> bytes:
        content = super()._dump(value)
        return content + _checksum(content)

    def _load_data(self, name: str) -> Any:
        content = Path(self._data_path(name)).read_bytes()
        if _checksum(content[:-4]) != content[-4:]:
            raise OSError(f"{name} is damaged.")
        return super()._load_data(name)


def _checksum(content: bytes) -> bytes:
    return zlib.crc32(content).to_bytes(4, "little")
