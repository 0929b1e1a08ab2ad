"""Compiled kernels, and the threads that run them."""

import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numba
import numpy as np  # noqa: F401  (loads the BLAS whose limits are read below)
from numba.core import event
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")
_PATIENCE_SECONDS = 3


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function with numba on first use: cached on disk, and free of the GIL."""
    if function is None:
        return lambda later: kernel(later, **options)
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # Neither the install nor the home folder is writable.
        return numba.njit(**options)(function)


class _CompileNotice(event.Listener):
    """Logs, once, why a first run takes so long."""

    def __init__(self) -> None:
        self._since: float | None = None

    def on_start(self, happening: Any) -> None:
        if (happening.data["dispatcher"].py_func.__module__ or "").startswith("fpig."):
            self._since = self._since or time.monotonic()
            if time.monotonic() - self._since > _PATIENCE_SECONDS:
                self._since = float("inf")
                logging.getLogger("fpig").info(
                    "Compiling for this processor, which is usually needed once."
                )

    def on_end(self, happening: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


def thread_count() -> int:
    """Return the threads to use, as OMP_NUM_THREADS, NUMBA_NUM_THREADS or threadpoolctl allow."""
    limits = [pool.num_threads for pool in _pools().lib_controllers]
    return max(1, min([numba.config.NUMBA_NUM_THREADS, *filter(None, limits)]))


@contextmanager
def serial_blas() -> Iterator[None]:
    """Run BLAS on one thread: small products are faster so, and round alike on any core count."""
    with _pools().limit(limits=1, user_api="blas"):
        yield


def map_ranges(work: Callable[[int, int], Result], size: int, least: int) -> list[Result]:
    """Call `work(start, stop)` on consecutive shares of `range(size)`, one for each thread.

    A share holds at least `least` items. Plain threads are used because, unlike numba's own
    pools, they are safe after a fork and under the caller's threads.
    """
    shares = 1 if size < 2 * least else min(thread_count(), size // least)
    if shares == 1:
        return [work(0, size)]
    cuts = [size * share // shares for share in range(shares + 1)]
    with ThreadPoolExecutor(shares) as pool:
        return list(pool.map(lambda span: work(*span), pairwise(cuts)))
