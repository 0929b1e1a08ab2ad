"""A real cluster of worker processes on loopback."""

import os
import signal

import numpy as np
import pandas as pd
import pytest

from fpig import FPIG, InputError
from fpig.datasets.generated import make_blobs, make_customers

distributed = pytest.importorskip("distributed")
da, dd = pytest.importorskip("dask.array"), pytest.importorskip("dask.dataframe")


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        yield client


@pytest.fixture(scope="module")
def table():
    frame = make_customers(50_000)[0]
    return frame, FPIG(3).fit(frame)


def assert_same(model, expected, rows):
    np.testing.assert_array_equal(model.counts_.edges, expected.counts_.edges)
    np.testing.assert_array_equal(model.labels_.compute(), expected.labels_)
    np.testing.assert_array_equal(model.score_samples(rows), expected.score_samples(rows))


@pytest.mark.parametrize("partitions", [1, 11])
def test_any_partitioning_of_a_frame_gives_the_model_of_one_process(client, table, partitions):
    frame, expected = table
    spread = dd.from_pandas(frame, npartitions=partitions)
    model = FPIG(3).fit(spread)
    assert_same(model, expected, frame[:100])
    pd.testing.assert_index_equal(model.predict(spread).compute().index, frame.index)
    np.testing.assert_array_equal(
        model.predict_proba(spread).compute(), expected.predict_proba(frame)
    )


@pytest.mark.parametrize("objective", ["likelihood", "sse"])
def test_an_array_with_uneven_and_empty_blocks(client, objective):
    values = make_blobs(40_000, 4, 3)[0]
    spread = da.from_array(values, chunks=((5, 0, 29_995, 10_000), (1, 3)))
    model = FPIG(3, objective=objective).fit(spread)
    assert_same(model, FPIG(3, objective=objective).fit(values), values[:100])


def test_weights_come_from_a_column(client, table):
    frame = table[0].assign(weight=np.arange(len(table[0])) % 3)
    spread = dd.from_pandas(frame, npartitions=4)
    expected = FPIG(3).fit(frame, sample_weight="weight")
    assert_same(FPIG(3).fit(spread, sample_weight="weight"), expected, frame[:100])
    with pytest.raises(InputError, match="name of a column"):
        FPIG(3).fit(spread, sample_weight=np.ones(len(frame)))


def test_a_worker_killed_while_counting_changes_nothing(client, table, tmp_path):
    frame, expected = table
    visits = tmp_path / "visits"

    def read(start):
        if start == 20_000:
            with visits.open("a") as log:
                log.write("x")
            if visits.read_text() == "xxx":  # The third pass is the one that counts.
                os.kill(os.getpid(), signal.SIGKILL)
        return make_customers(50_000)[0][start : start + 10_000]

    model = FPIG(3).fit(dd.from_map(read, range(0, 50_000, 10_000), meta=frame[:0]))
    assert len(visits.read_text()) > 3
    assert_same(model, expected, frame[:100])
