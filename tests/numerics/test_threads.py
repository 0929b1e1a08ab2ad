import threading

from threadpoolctl import threadpool_limits

from fpig.numerics.threads import map_ranges, serial_blas, thread_count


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


def test_overlapping_threads_leave_the_limit_as_it_was():
    before, entered, may_leave = thread_count(), threading.Event(), threading.Event()

    def second():
        with serial_blas():
            entered.set()
            may_leave.wait()

    thread = threading.Thread(target=second)
    with serial_blas():
        thread.start()
        entered.wait()
    may_leave.set()
    thread.join()
    assert thread_count() == before
