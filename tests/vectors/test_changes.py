import copy
import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from fpig import InputError, StoreError, VectorIndex, load
from fpig.baselines import SOM
from fpig.store.file import Store, Transaction


@pytest.fixture
def on_disk(tmp_path, clustered):
    X = clustered(4_000, 24)
    return VectorIndex.create(tmp_path / "v.fpig", X), X, tmp_path / "v.fpig"


@pytest.mark.parametrize("first", [3, 2_500])
def test_a_history_of_changes_equals_its_outcome(tmp_path, clustered, recall_of, first):
    rng, pool = np.random.default_rng(first), clustered(9_000, 20)
    index = VectorIndex.create(tmp_path / "v.fpig", pool[:first])
    watcher = VectorIndex.open(tmp_path / "v.fpig")
    live = set(range(first))
    for size in rng.choice([1, 5, 60, 700], 24):
        if rng.random() < 0.6:
            ids = rng.choice(sorted(set(range(len(pool))) - live), size, replace=False)
            index.add(pool[ids], ids)
        else:
            ids = rng.permutation(sorted(live))[:size]
            index.remove(ids)
        live ^= set(ids.tolist())
        assert set(watcher.ids.tolist()) == live
    ids, Q = np.array(sorted(live)), clustered(400, 20, seed=1)
    assert recall_of(index, pool[ids], Q, ids=ids) >= 0.93
    assert np.array_equal(index.vectors(ids), pool[ids])
    for other in (watcher, load(tmp_path / "v.fpig")):
        assert np.array_equal(other.search(Q), index.search(Q))


@pytest.mark.parametrize("count", [1, 200, 1_500])
def test_added_vectors_unlike_the_others_are_found(clustered, recall_of, count):
    X = clustered(5_000, 200, decay=1.2)
    rng = np.random.default_rng(0)
    novel = 3 * rng.normal(size=200) + rng.normal(size=(count + 200, 200))
    index = VectorIndex().fit(X)
    ids = index.add(novel[:count])
    assert np.array_equal(index.search(novel[:count], k=1)[1][:, 0], ids)
    assert recall_of(index, np.vstack([X, novel[:count]]), novel[count:], min(count, 10)) >= 0.85


def test_fractions_and_longer_ids_can_join_an_index_of_bytes(tmp_path):
    X = np.random.default_rng(0).integers(0, 256, (1_500, 5))
    index = VectorIndex.create(tmp_path / "v.fpig", X, [str(n) for n in range(len(X))])
    index.add([-0.5, 300, 0, 0, 0.25], "a much longer name")
    distances, ids = load(tmp_path / "v.fpig").search([[-0.5, 300, 0, 0, 0.25], X[7]], k=1)
    assert ids.tolist() == [["a much longer name"], ["7"]]
    assert not distances.any()


def test_copies_of_an_index_go_their_own_ways():
    index = VectorIndex().fit(np.arange(40.0)[:, None])
    index.add([[50]])
    twin = copy.copy(index)
    index.add([[60]])
    twin.add([[70]])
    assert [own.vectors([41]).item() for own in (index, twin)] == [60, 70]


def test_a_trickle_leaves_few_parts_and_a_restored_file_is_followed(on_disk):
    index, X, path = on_disk
    watcher = VectorIndex.open(path)
    for turn in range(60):
        index.add(X[turn] + 1, [-1 - turn % 50])
        assert np.array_equal(watcher.vectors([-1 - turn % 50])[0], X[turn] + 1)
        if turn < 10:
            index.remove([-1 - turn])
        if turn == 20:
            earlier = path.read_bytes()
    with Store.open(path, "vectors").read() as tx:
        assert len(tx.keys("parts/vectors/")) <= 7
    path.write_bytes(earlier)
    index.add(X[:50] + 2, range(9_000, 9_050))
    assert len(watcher) == len(X) + 11 + 50
    assert np.array_equal(watcher.vectors(range(9_000, 9_050)), X[:50] + 2)


def test_automatic_ids_are_never_reused():
    index = VectorIndex().fit([[1], [2], [3]])
    index.remove([0, 1, 2])
    assert index.add([[4]]).tolist() == [3]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda index, X: index.add(X[:2], [9_000, 5]), "already has id 5"),
        (lambda index, X: index.add(X[:2], [9_000, 9_000]), "several have id 9000"),
        (lambda index, X: index.add(X[:2], [9_000]), "1 ids for 2 vectors"),
        (lambda index, X: index.add(X[:2], [9_000, "a"]), "'a' is not one"),
        (lambda index, X: index.add(X[:1], ["a"]), "ids are 64-bit integers"),
        (lambda index, X: index.add(X[:1], [2**70]), "ids are 64-bit integers"),
        (lambda index, X: index.remove([1, 9_000]), "has no id 9000"),
        (lambda index, X: index.fit(X), "would discard"),
    ],
)
def test_a_refused_change_changes_nothing(on_disk, change, message):
    index, X, path = on_disk
    before = path.read_bytes()
    with pytest.raises(InputError, match=message):
        change(index, X)
    assert len(index) == len(X)
    assert path.read_bytes() == before


def test_a_failed_write_leaves_memory_and_file_as_they_were(on_disk, monkeypatch):
    index, X, path = on_disk

    def fail(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Transaction, "put_json", fail)
        index.add(X[:3] + 1, [-1, -2, -3])
    assert len(index) == len(load(path)) == len(X)
    index.add(X[:1] + 2, [-3])
    assert load(path).search(X[:1] + 2, k=1)[1].tolist() == [[-3]]


def test_a_small_change_writes_and_reads_little(on_disk, monkeypatch):
    index, X, path = on_disk
    watcher, moved = VectorIndex.open(path), []
    put, get = Transaction.put_array, Transaction.get_array
    monkeypatch.setattr(
        Transaction, "put_array", lambda tx, key, array: (moved.append(array), put(tx, key, array))
    )
    monkeypatch.setattr(
        Transaction, "get_array", lambda tx, key: moved.append(get(tx, key)) or moved[-1]
    )
    index.add(X[:1] + 1)
    index.remove(7)
    assert len(watcher) == len(X)
    assert 0 < sum(array.nbytes for array in moved) < path.stat().st_size / 10


def test_options_calibration_and_custom_cells_survive_a_file(tmp_path, clustered):
    X = clustered(4_000, 24)
    index = VectorIndex(SOM((3, 4)), 0.9, "cosine").fit(X[:2_000]).calibrate(k=70)
    index.save(tmp_path / "v.fpig")
    opened = load(tmp_path / "v.fpig")
    assert (opened.recall, opened.metric) == (0.9, "cosine")
    assert np.array_equal(opened.search(X[-99:], 70), index.search(X[-99:], 70))
    opened.add(X[2_000:])
    assert (len(opened), opened.n_cells, len(index)) == (4_000, 12, 2_000)


def test_two_indexes_share_another_kind_of_file(tmp_path):
    with Store.create(tmp_path / "w.fpig", "words") as tx:
        VectorIndex().fit([[1], [2]]).write(tx, "a/")
        VectorIndex().fit([[3]]).write(tx, "b/")
    with Store.open(tmp_path / "w.fpig", "words").read() as tx:
        assert [len(VectorIndex.read(tx, prefix)) for prefix in ("a/", "b/")] == [2, 1]


def test_other_files_are_not_replaced_and_damage_is_reported(on_disk, tmp_path):
    index, X, path = on_disk
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(StoreError, match="Not replaced"):
        index.save(tmp_path / "notes.txt")
    with pytest.raises(StoreError, match="already exists"):
        VectorIndex.create(path, X)
    content = bytearray(path.read_bytes())
    content[len(content) // 2 + 99] ^= 1
    path.write_bytes(content)
    with pytest.raises(StoreError, match="damaged"):
        VectorIndex.open(path)


def test_a_file_whose_cells_point_outside_its_rows_is_refused(on_disk):
    path = on_disk[2]
    with Store.open(path, "vectors").write() as tx:
        key = tx.keys("parts/cell/")[0]
        tx.put_array(key, np.append(tx.get_array(key), np.array([10**6], np.int32).view(np.uint8)))
    with pytest.raises(StoreError, match="do not fit together"):
        VectorIndex.open(path)


def test_searches_see_whole_states_while_threads_write(clustered):
    X = clustered(2_000, 16)
    index = VectorIndex().fit(X)

    def work(thread):
        for turn in range(25):
            far = np.full((20, 16), 100.0 * thread + turn) + np.arange(20)[:, None] / 99
            ids = index.add(far)
            assert index.search(far[0], k=1)[1][0, 0] == ids[0]
            assert index.search(X[:70], k=1)[1].ravel().tolist() == list(range(70))
            index.remove(ids[1:])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(1, 5)))
    assert len(set(index.ids.tolist())) == 2_100


def test_processes_lose_none_of_each_others_additions(on_disk):
    index, X, _ = on_disk
    children = [
        multiprocessing.get_context("fork").Process(
            target=lambda: [index.add(row) for row in X[:15]]
        )
        for _ in range(2)
    ]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert index.ids.tolist() == list(range(len(X) + 30))
