"""Recall, digits, size and erasure, on data that is unkind to them."""

import numpy as np
import pytest

from fpig import VectorIndex


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(("copies", "noise"), [(3, 0.3), (12, 0.01), (12, 2), (60, 0.3)])
def test_recall_holds_for_new_and_known_items_among_near_copies(recall_of, metric, copies, noise):
    rng = np.random.default_rng(copies)
    items = rng.normal(size=(9_000 // copies + 200, 20)) @ rng.normal(size=(20, 64))
    X = items[200:].repeat(copies, axis=0) + rng.normal(size=(9_000, 64)) * noise
    index = VectorIndex(metric=metric).fit(X)
    for some in (items[:200], items[-100:]):
        assert recall_of(index, X, some + rng.normal(size=some.shape) * noise) > 0.93


@pytest.mark.parametrize(("near", "far"), [(1, 1500), (10, 1500), (1500, 20), (1500, 1500)])
@pytest.mark.parametrize("offset", [1e5, 1e9])
def test_far_groups_keep_their_digits_and_their_neighbours(tmp_path, recall_of, near, far, offset):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(near + far + 3, 8))
    X[near:] += offset
    index = VectorIndex.create(tmp_path / "a.fpig", X[:near])
    index.add(X[near:-3])
    index.add(X[-3:])
    for one in (index, VectorIndex.open(tmp_path / "a.fpig"), VectorIndex().fit(X)):
        np.testing.assert_allclose(one.vectors(one.ids), X, rtol=0, atol=1e-4)
        for shift in (0, offset):
            assert recall_of(one, X, rng.normal(size=(100, 8)) + shift) > 0.92


def test_a_tight_group_added_among_scattered_vectors_keeps_its_digits():
    rng = np.random.default_rng(0)
    index, tight = VectorIndex().fit(rng.normal(size=(5, 8)) * 1e8), rng.normal(size=(99, 8)) + 1e8
    np.testing.assert_allclose(index.vectors(index.add(tight)), tight, rtol=0, atol=1e-4)


def test_text_ids_take_only_their_own_room_and_come_back_exactly(tmp_path):
    ids = ["x" * 50_000, "end\0", "end", "é\udc80", *map(str, range(2000))]
    X = np.random.default_rng(0).normal(size=(len(ids), 2))
    VectorIndex.create(tmp_path / "a.fpig", X, ids)
    index = VectorIndex.open(tmp_path / "a.fpig")
    assert index.ids.tolist() == index.search(X, 1)[1].ravel().tolist() == ids
    assert (tmp_path / "a.fpig").stat().st_size + index.ids.nbytes < 500_000


@pytest.mark.parametrize("size", [300, 3000])
def test_a_saved_copy_answers_alike_and_holds_nothing_of_removed_vectors(tmp_path, clustered, size):
    X, ids = clustered(size, 24), [f"doc-{number:04}" for number in range(size)]
    index = VectorIndex().fit(X, ids)
    index.remove(ids[5::50])
    index.save(tmp_path / "a.fpig")
    written, copy = (tmp_path / "a.fpig").read_bytes(), VectorIndex.open(tmp_path / "a.fpig")
    for row in range(5, size, 50):
        assert X[row, :3].tobytes() not in written and ids[row].encode() not in written
    assert any(X[row, :3].tobytes() in written for row in range(3))
    for ours, theirs in zip(index.search(X[:200]), copy.search(X[:200]), strict=True):
        np.testing.assert_array_equal(ours, theirs)
    copy.add(X[5], [ids[5]])
    assert copy.search(X[5], 1)[1].item() == ids[5]


def test_training_again_erases_removed_vectors_from_the_file(tmp_path, clustered):
    X = clustered(3000, 24)
    VectorIndex.create(tmp_path / "a.fpig", X).remove(range(2000))
    written = (tmp_path / "a.fpig").read_bytes()
    assert not any(row[:3].tobytes() in written for row in X[:2000:20])
