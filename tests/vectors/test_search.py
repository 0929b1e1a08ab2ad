import copy

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.cluster import AgglomerativeClustering
from threadpoolctl import threadpool_limits

from fpig import FPIG, InputError, VectorIndex
from fpig.baselines import GHSOM, SOM, AutoSpectral


@pytest.fixture(scope="module")
def fitted(clustered):
    X = clustered(12_000, 160)
    return VectorIndex().fit(X), X, clustered(600, 160, seed=1)


def test_a_tiny_index_gives_known_distances_and_narrower_arrays():
    index = VectorIndex().fit([[0, 0], [3, 4], [0, 1]], ids=["a", "b", "c"])
    distances, ids = index.search([[0, 0]], k=10)
    assert distances.tolist() == [[0, 1, 5]]
    assert ids.tolist() == [["a", "c", "b"]]


def test_cosine_ignores_length():
    index = VectorIndex(metric="cosine").fit([[1e-200, 0], [0, 1e200], [-2, 0], [5, 5]])
    distances, ids = index.search([3, 0], k=4)
    assert ids.tolist() == [[0, 3, 1, 2]]
    np.testing.assert_allclose(distances, [[0, 1 - 0.5**0.5, 1, 2]], atol=1e-6)


def test_empty_indexes_and_empty_batches_give_empty_arrays():
    index = VectorIndex().fit(np.empty((0, 3)))
    assert index.search([[1, 2, 3]])[1].shape == (1, 0)
    index.add([[1, 2, 3]])
    assert index.search(np.empty((0, 3)))[0].shape == (0, 1)


@pytest.mark.parametrize(
    ("recall", "k"), [(0.8, 10), (0.95, 1), (0.95, 10), (0.99, 10), (0.95, 130)]
)
def test_new_queries_get_the_recall_that_was_asked(fitted, recall_of, recall, k):
    index, X, Q = copy.copy(fitted[0]), *fitted[1:]
    index.recall = recall
    assert recall_of(index, X, Q, k) >= recall - 0.01
    assert index.search_effort(Q, k)["reranked"] < len(X) / 10


def test_recall_one_is_exact(fitted, recall_of):
    index, X, Q = copy.copy(fitted[0]), *fitted[1:]
    index.recall = 1
    assert recall_of(index, X, Q[:50], 20) == 1


def test_every_vector_finds_itself_even_an_outlier(clustered):
    X = clustered(6_000, 200)
    X[:30] += np.random.default_rng(0).normal(size=(30, 200)) * np.geomspace(0.5, 500, 30)[:, None]
    distances, ids = VectorIndex().fit(X).search(X, k=1)
    assert np.array_equal(ids[:, 0], np.arange(len(X)))
    assert not distances.any()


def _far_tight_clusters(rng, X):
    return 3_000 * np.random.default_rng(0).normal(size=(5, X.shape[1]))[rng.choice(5, len(X))] + X


AWKWARD = {
    "one dimension": (1, lambda rng, X: X),
    "two dimensions": (2, lambda rng, X: X),
    "odd width": (37, lambda rng, X: X),
    "far from the origin": (20, lambda rng, X: X.astype(float) + 1e9),
    "far, in float32": (150, lambda rng, X: X + 1e4),
    "huge": (20, lambda rng, X: X.astype(float) * 1e60),
    "minute": (20, lambda rng, X: X * np.float32(1e-25)),
    "one column dominates": (150, lambda rng, X: X * np.r_[1e4, np.ones(149)]),
    "constant columns": (140, lambda rng, X: X * (np.arange(140) < 3)),
    "far tight clusters": (150, _far_tight_clusters),
    "heavy tails": (30, lambda rng, X: X * rng.lognormal(0, 2, (len(X), 1))),
    "no structure": (64, lambda rng, X: rng.normal(size=X.shape)),
    "binary": (48, lambda rng, X: X > 0),
    "bytes": (150, lambda rng, X: np.clip(X * 20 + 128, 0, 255).astype(np.uint8)),
    "bytes over 255": (40, lambda rng, X: np.clip(X * 20 + 128, 0, 255).round() / 255),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_data_gets_right_answers(clustered, recall_of, name):
    width, distort = AWKWARD[name]
    vectors = distort(np.random.default_rng(1), clustered(8_500, width))
    X, Q = vectors[500:], vectors[:500]
    assert recall_of(VectorIndex().fit(X), X, Q) >= 0.935


@pytest.mark.parametrize("distinct", [1, 30, 800])
def test_duplicates_do_not_make_calibration_think_search_easy(clustered, recall_of, distinct):
    X = np.random.default_rng(0).choice(clustered(distinct, 50), 12_000)
    index = VectorIndex().fit(X)
    assert recall_of(index, X, clustered(300, 50, seed=1)) >= 0.93
    assert index.search(X[:1], k=2)[1].tolist() == [np.flatnonzero((X[0] == X).all(1))[:2].tolist()]


def test_cosine_holds_for_vectors_in_a_narrow_cone(clustered, recall_of):
    X, Q = clustered(5_000, 30).astype(float) + 1e5, clustered(300, 30, seed=1).astype(float) + 1e5
    assert recall_of(VectorIndex(metric="cosine").fit(X), X, Q) >= 0.935


def test_calibrating_on_the_users_queries_serves_queries_unlike_the_data(fitted, recall_of):
    index, X = copy.copy(fitted[0]), fitted[1]
    Q = np.random.default_rng(0).normal(size=(1_000, X.shape[1])) * X.std()
    index.calibrate(k=30, queries=Q[:600])
    assert recall_of(index, X, Q[600:], 30) >= 0.94


@pytest.mark.parametrize(
    "partitioner",
    [
        SOM((6, 6)),
        GHSOM(max_depth=2),
        AutoSpectral(8, n_landmarks=200, random_state=0),
        FPIG(n_clusters=8),
        AgglomerativeClustering(20),
    ],
    ids=lambda partitioner: type(partitioner).__name__,
)
def test_any_partitioner_makes_the_cells(clustered, recall_of, partitioner):
    X = clustered(3_000, 24)
    index = VectorIndex(partitioner).fit(X)
    assert recall_of(index, X, clustered(400, 24, seed=1)) >= 0.935
    assert index.n_cells >= len(set(index.partitioner_.labels_)) > 1
    assert not hasattr(partitioner, "labels_")


def test_the_papers_k_and_q_are_obeyed_and_widened_only_for_k(fitted, recall_of):
    index, X, Q = copy.copy(fitted[0]), *fitted[1:]
    index.n_probe, index.shortlist = 3, 7
    effort = index.search_effort(Q)
    assert effort["cells"] == pytest.approx(3, abs=0.01)
    assert effort["reranked"] == pytest.approx(21, abs=0.5)
    index.n_probe = 1
    assert recall_of(index, X, Q[:20], k=2_000) > 0.3
    index.n_probe, index.shortlist = 10**9, 10**9
    assert recall_of(index, X, Q[:20]) == 1


def test_batches_threads_and_layouts_do_not_change_the_answer(fitted):
    index, _, Q = fitted
    with threadpool_limits(2):
        expected = index.search(Q)[1]
    frozen = Q.copy()
    frozen.flags.writeable = False
    for form in (frozen, np.asfortranarray(Q), Q.astype(">f8"), pd.DataFrame(Q), Q.tolist()):
        assert np.array_equal(index.search(form)[1], expected)
    assert np.array_equal([index.search(query)[1][0] for query in Q], expected)


def test_the_index_owns_its_vectors_and_a_copy_owns_its_cells(clustered):
    X = clustered(2_000, 8)
    Q, index = X[:50].copy(), VectorIndex().fit(X)
    X[:] = 0
    twin = copy.deepcopy(index)
    del index
    assert twin.search(Q, k=1)[1].ravel().tolist() == list(range(50))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(1, 1_600), st.integers(1, 40), st.integers(1, 2_000), st.booleans())
def test_any_shape_gives_a_full_valid_answer(recall_of, size, width, k, by_hand):
    X = np.random.default_rng(size).normal(size=(size + 5, width))
    index = VectorIndex(**({"n_probe": 1, "shortlist": 1} if by_hand else {})).fit(X[5:])
    assert recall_of(index, X[5:], X[:5], k) >= (0 if by_hand and size >= 1_000 > k else 0.5)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([[1, 2], [3, np.nan]], "1 holds NaN in dimension 1"),
        (np.array([[np.inf, 2]], np.float32), "0 holds infinity in dimension 0"),
        (np.array([[1e30, 2]], np.float32), "too large"),
        (np.ma.masked_equal([[1, 2]], 2), "NaN"),
        ([[1, 2, 3]], "has 2 dimensions, but these have 3"),
        ([[1, 2], [3]], "all of one length"),
        ([["a", "b"]], "real numbers"),
        ([[1j, 2]], "real numbers"),
        (np.zeros((1, 2, 2)), "one vector a row"),
        (sparse.eye(2), "Sparse"),
    ],
)
def test_bad_vectors_are_named_and_change_nothing(bad, message):
    index = VectorIndex().fit([[0.5, 1], [2, 3]])
    for use in (index.search, index.add):
        with pytest.raises(InputError, match=message):
            use(bad)
    assert index.ids.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: VectorIndex(metric="cosine").fit([[1, 2], [0, 0]]), "Vector 1 is all zeros"),
        (lambda: VectorIndex(metric="cosine").fit([[1, 2]]).search([0, 0]), "Query 0 is all zeros"),
        (lambda: VectorIndex(metric="dot"), "metric must be"),
        (lambda: VectorIndex(recall=95), "recall must be"),
        (lambda: VectorIndex(n_probe=0), "n_probe must be"),
        (lambda: VectorIndex("som"), "no fit_predict"),
        (lambda: VectorIndex().search([[1]]), "not fitted"),
        (lambda: VectorIndex().fit([[1]]).search([[1]], k=0), "k must be"),
        (lambda: VectorIndex().fit([[1]]).calibrate(queries=[[1]]), "at least 40 queries"),
        (lambda: VectorIndex().fit([1, 2]), "one vector a row"),
    ],
)
def test_misuse_gets_a_clear_error(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse()
