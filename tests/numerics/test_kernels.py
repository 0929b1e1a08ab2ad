import signal

import numba
import numpy as np
import pytest
from numba.extending import overload

from fpig.numerics.kernels import kernel


@kernel
def _slow_pair(steps):
    total = 0.0
    for step in range(steps):
        total += np.sin(step)
    return np.full(2, total), total


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
@pytest.mark.parametrize("raised", [KeyboardInterrupt, SystemExit])
def test_a_signal_during_a_kernel_raises_what_its_handler_raises(raised):
    def handler(number, frame):
        raise raised

    _slow_pair(1)
    before = signal.signal(signal.SIGALRM, handler)
    try:
        with pytest.raises(raised):
            signal.setitimer(signal.ITIMER_REAL, 0.02)
            while True:
                _slow_pair(3_000_000)
    finally:
        signal.signal(signal.SIGALRM, before)


def test_ctrl_c_while_compiling_leaves_a_working_kernel(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def press():
        pass

    @overload(press)
    def _():
        signal.raise_signal(signal.SIGINT)
        return lambda: 7

    seven = kernel(lambda: press())
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            seven()
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert seven() == 7
