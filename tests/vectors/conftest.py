import numpy as np
import pytest
from scipy.spatial.distance import cdist


@pytest.fixture(scope="session")
def clustered():
    """Make overlapping clusters whose variance falls off from axis to axis."""

    def make(size, width, seed=0, decay=0.7):
        shape = np.random.default_rng(width)
        mixing = shape.normal(size=(width, width)) * np.arange(1, width + 1)[:, None] ** -decay
        centres = shape.normal(size=(12, width))
        rng = np.random.default_rng(seed)
        return ((rng.choice(centres, size) + rng.normal(size=(size, width))) @ mixing).astype("f4")

    return make


@pytest.fixture(scope="session")
def recall_of():
    """Search, check the distances against a full scan's, and return the recall."""

    def measure(index, X, Q, k=10, ids=None):
        distances, found = index.search(Q, k)
        truth = cdist(np.asarray(Q, float), np.asarray(X, float), index.metric)
        rows = found if ids is None else np.searchsorted(ids, found)
        assert ids is None or np.array_equal(np.asarray(ids)[rows], found)
        actual = np.take_along_axis(truth, rows, axis=1)
        assert found.shape == (len(Q), min(k, len(X)))
        assert all(len(set(row)) == len(row) for row in found.tolist())
        assert (np.diff(distances) >= 0).all()
        np.testing.assert_allclose(distances, actual, rtol=1e-3, atol=1e-5 * np.median(truth))
        kth = np.sort(truth, axis=1)[:, [found.shape[1] - 1]]
        return np.mean(actual <= kth * (1 + 1e-5))

    return measure
