import numpy as np
from threadpoolctl import threadpool_limits

from fpig.compute import kernel, map_ranges, serial_blas, thread_count
from fpig.lanes import exp, loader, log, store

load = loader(8)


def test_ranges_cover_every_item_once_in_order():
    spans = map_ranges(range, 1001, 10)
    assert [item for span in spans for item in span] == list(range(1001))


def test_threadpoolctl_limits_the_threads():
    with threadpool_limits(1):
        assert map_ranges(range, 1000, 10) == [range(1000)]


def test_serial_blas_leaves_the_limit_as_it_was():
    before = thread_count()
    with serial_blas():
        assert thread_count() == 1
    assert thread_count() == before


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
