import signal

import numpy as np
import pytest
from numba.extending import overload

from fpig.numerics.kernels import kernel
from fpig.numerics.lanes import exp, loader, log, store

load = loader(8)


@kernel
def _exp_and_log(values, powers, logs):
    for at in range(0, len(values), 8):
        store(powers, at, exp(load(values, at)))
        store(logs, at, log(load(powers, at)))


def test_lanes_compute_exp_and_log_to_six_digits():
    values = np.linspace(-19, 60, 800, dtype=np.float32)
    powers, logs = np.empty_like(values), np.empty_like(values)
    _exp_and_log(values, powers, logs)
    np.testing.assert_allclose(powers, np.exp(values, dtype=float), rtol=5e-6)
    np.testing.assert_allclose(logs, np.log(powers, dtype=float), rtol=1e-6, atol=1e-6)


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


def test_ctrl_c_while_compiling_leaves_a_working_kernel():
    def press():
        pass

    @overload(press)
    def _():
        signal.raise_signal(signal.SIGINT)
        return lambda: 7

    seven = kernel(lambda: press())
    seven._cache.load_overload = lambda signature, context: None
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            seven()
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert seven() == 7
