import numpy as np
import pandas as pd
import pytest

from fpig import PairIndex


def mixed_rows(size, seed=0, start=0, drift=0.0):
    """Rows of every kind of column. With drift, values leave the ranges and categories are new."""
    rng = np.random.default_rng(seed)
    group = rng.integers(3, size=size)
    frame = pd.DataFrame(
        {
            "width": rng.normal(group * 4, 1 + 30 * drift),
            "colour": np.array(["red", "green", "blue", "new"])[
                np.where(rng.random(size) < drift, 3, group)
            ],
            "floors": rng.integers(1, 5 + int(20 * drift), size),
            "maker": [f"m{code}" for code in rng.integers(400 + int(400 * drift), size=size)],
            "constant": np.where(rng.random(size) < drift, rng.integers(8, 10, size), 7),
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=size), "D"),
            "price": rng.lognormal(group, 1).round(1),
            "used": rng.random(size) < 0.3,
        },
        index=range(start, start + size),
    )
    for name in ["width", "colour", "maker", "sold"]:
        frame[name] = frame[name].mask(rng.random(size) < 0.08)
    return frame


def as_cells(series):
    if series.dtype.kind == "M":
        return (series - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    if series.dtype.kind in "fiu":
        return series.to_numpy(float)
    return series.to_numpy(object, na_value=np.nan)


def full_scan(fitted, rows, queries, k, weights=None):
    """Gower's nearest rows in plain NumPy, with the ranges of the `fitted` rows."""
    total = np.zeros((len(queries), len(rows)))
    weights = {name: (weights or {}).get(name, 1) for name in fitted if name in queries}
    for name, weight in weights.items():
        ours, theirs = as_cells(rows[name])[None], as_cells(queries[name])[:, None]
        gap = 1.0
        if (known := as_cells(fitted[name])).dtype == float:
            with np.errstate(all="ignore"):
                gap = np.fmin(np.abs(ours - theirs) / np.ptp(known[np.isfinite(known)]), 1)
        total += np.where(ours == theirs, 0, gap) * weight
    distances = total / sum(weights.values())
    nearest = np.argsort(distances, axis=1, kind="stable")[:, :k]
    return pd.DataFrame(
        {
            "query": np.repeat(queries.index, nearest.shape[1]),
            "rank": np.tile(np.arange(1, nearest.shape[1] + 1), len(queries)),
            "id": rows.index[nearest.ravel()],
            "distance": np.take_along_axis(distances, nearest, axis=1).ravel(),
        }
    )


@pytest.fixture(scope="session")
def make_rows():
    return mixed_rows


@pytest.fixture(scope="session")
def assert_exact():
    def check(hits, fitted, rows, queries, k, weights=None):
        expected = full_scan(fitted, rows, queries, k, weights)
        pd.testing.assert_frame_equal(
            hits, expected, check_exact=True, check_dtype=False, check_column_type=False
        )

    return check


@pytest.fixture
def table():
    return mixed_rows(600)


@pytest.fixture
def index(tmp_path, table):
    return PairIndex.create(tmp_path / "t.fpig", table, n_clusters=3)


@pytest.fixture
def create(tmp_path):
    def build(rows, n_clusters=2, **options):
        path = tmp_path / "new.fpig"
        return PairIndex.create(path, rows, n_clusters=n_clusters, replace=True, **options)

    return build
