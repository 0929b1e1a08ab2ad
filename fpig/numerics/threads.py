"""How many threads to use, and sharing work among them."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np  # noqa: F401  (loads the BLAS whose limits are read below)
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
_LIMITING = threading.Lock()
if hasattr(os, "register_at_fork"):  # A child must not inherit it locked.
    os.register_at_fork(
        before=_LIMITING.acquire,
        after_in_parent=_LIMITING.release,
        after_in_child=_LIMITING.release,
    )


@cache
def _pools() -> ThreadpoolController:
    return ThreadpoolController()


def thread_count() -> int:
    """Return the threads to use, as OMP_NUM_THREADS, NUMBA_NUM_THREADS or threadpoolctl allow."""
    own = int(os.environ.get("NUMBA_NUM_THREADS") or os.cpu_count() or 1)
    limits = [pool.num_threads for pool in _pools().lib_controllers]
    return max(1, min([own, *filter(None, limits)]))


@contextmanager
def serial_blas() -> Iterator[None]:
    """Run BLAS on one thread: small products are faster so, and round alike on any core count.

    Most BLAS libraries have one limit for the whole process. A limit that is 1 already may be
    another thread's doing, so it is left alone: to restore it later would make it last for good.
    """
    with ExitStack() as restore:
        with _LIMITING:
            blas = _pools().select(user_api="blas")
            parallel = [pool.filepath for pool in blas.lib_controllers if pool.num_threads != 1]
            restore.enter_context(blas.select(filepath=parallel).limit(limits=1))
        yield


def map_ranges(work: Callable[[int, int], Result], size: int, least: int) -> list[Result]:
    """Call `work(start, stop)` on consecutive parts of `range(size)`, one for each thread.

    A part holds at least `least` items. Plain threads are used because, unlike numba's own
    pools, they are safe after a fork and under the caller's threads.
    """
    parts = 1 if size < 2 * least else min(thread_count(), size // least)
    if parts == 1:
        return [work(0, size)]
    cuts = [size * part // parts for part in range(parts + 1)]
    with ThreadPoolExecutor(parts) as pool:
        return list(pool.map(lambda span: work(*span), pairwise(cuts)))


def map_ahead(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int, ahead: int
) -> Generator[Result, None, None]:
    """Yield `work(item)` in order. Unlike `Executor.map`, it takes only a few items `ahead`."""
    if threads == 1:
        yield from map(work, items)
        return
    pending: deque[Future[Result]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
