"""The `@kernel` decorator: numba, with a cache that can be trusted and a Ctrl-C that works."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher

from fpig.numerics.kernel_cache import discard_damaged, package_cache, seal

_PATIENCE_SECONDS = 3


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile a function with numba on first use: cached on disk, and free of the GIL."""
    if function is None:
        return lambda later: kernel(later, **options)
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
    with package_cache():
        compiled = numba.njit(cache=True, **options)(function)
    if isinstance(compiled, CPUDispatcher):  # Not under NUMBA_DISABLE_JIT.
        returns = str(function.__annotations__.get("return", Any))
        # Wrapping a call takes half a microsecond, which a single vector search would feel.
        may_return_array = "ndarray" in returns or "Any" in returns
        compiled.__class__ = _ArrayKernel if may_return_array else _Kernel
    return compiled


class _Kernel(CPUDispatcher):
    """A kernel whose compilation Ctrl-C stops cleanly, and no fault of the cache stops."""

    def compile(self, signature: Any) -> Any:
        arguments, folder = (
            tuple(getattr(signature, "args", signature)),
            Path(self.stats.cache_path),
        )
        with _ctrl_c_deferred(), global_compiler_lock:
            if arguments not in self.overloads and discard_damaged(folder):
                with suppress(OSError):  # Such as a full disk, once the code is compiled.
                    super().compile(signature)
                if self.stats.cache_misses:
                    seal(folder)
            if arguments not in self.overloads:
                uncached = CPUDispatcher(self.py_func, targetoptions=self.targetoptions)
                uncached.compile(signature)
                self.add_overload(uncached.overloads[arguments])
            return self.overloads[arguments].entry_point


class _ArrayKernel(_Kernel):
    """numba runs Python to wrap a returned array. A signal handler that was waiting for the
    kernel raises there, and numba would turn that into a `SystemError`.
    """

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        try:
            return CPUDispatcher.__call__(self, *arguments, **named)
        except SystemError as error:
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """Hold back the first Ctrl-C, which LLVM's calls into Python would swallow."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    pressed = False

    def remember(number: int, frame: Any) -> None:
        nonlocal pressed
        pressed = True
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, remember)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if pressed:
            raise KeyboardInterrupt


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
