import shutil
import sqlite3
import stat
import time
from contextlib import closing

import numpy as np
import pytest

from fpig import StoreError, load
from fpig.store import connection, file, transaction
from fpig.store.atomic import atomic_path
from fpig.store.file import Store, file_kind

LONG = np.arange(60_000, dtype=np.int32).reshape(-1, 3)


@pytest.fixture
def store(tmp_path):
    with Store.create(tmp_path / "a.fpig", "model") as tx:
        tx.put_array("long", LONG)
        tx.put_json("note", {"é": [1, None]})
    return Store.open(tmp_path / "a.fpig", "model")


@pytest.mark.parametrize(
    "array",
    [
        LONG.T,
        LONG[::7, 1],
        np.arange(5, dtype=">i4"),
        np.array(2.5),
        np.zeros((0, 3), np.float16),
        np.array([True, False]),
        np.array(["é", "long"]),
        np.array(["2024-01-01", "NaT"], "datetime64[s]"),
        np.zeros(transaction.BLOCK_BYTES, np.uint8),
        np.ones(transaction.BLOCK_BYTES + 1, np.uint8),
    ],
)
def test_arrays_read_back_with_their_shape_and_type(store, array):
    with store.write() as tx:
        tx.put_array("x", array)
    with store.read() as tx:
        found = tx.get_array("x")
    np.testing.assert_array_equal(found, array.astype(array.dtype.newbyteorder("=")), strict=True)
    assert found.flags.writeable


@pytest.mark.parametrize("block_bytes", [1000, transaction.BLOCK_BYTES])
def test_any_run_of_rows_can_be_read_alone(store, block_bytes):
    with store.write() as tx:
        tx.put_array("long", LONG, block_bytes)
        for spans in np.random.default_rng(0).integers(0, 21_000, (40, 3, 2)):
            expected = np.concatenate([LONG[start:stop] for start, stop in spans])
            np.testing.assert_array_equal(tx.get_array("long", spans), expected)


def test_objects_are_refused_rather_than_pickled(store):
    with pytest.raises(TypeError, match="plain"), store.write() as tx:
        tx.put_array("x", np.array([{}]))


def test_prefixes_are_literal_and_deletion_leaves_no_block(store):
    with store.write() as tx:
        for key in ["a%/1", "a%/2", "ab/1", "A%/1"]:
            tx.put_bytes(key, b"x")
        assert tx.keys("a%") == ["a%/1", "a%/2"]
        tx.delete_prefix("a%")
        tx.put_array("long", LONG[:1])
        assert tx.keys() == ["A%/1", "ab/1", "long", "note"]
    store.check()
    before = store.path.stat().st_size
    store.vacuum()
    assert store.path.stat().st_size < before / 10


def test_a_failed_write_changes_nothing(store):
    before = store.path.read_bytes()
    with pytest.raises(KeyboardInterrupt), store.write() as tx:
        tx.delete("long")
        raise KeyboardInterrupt
    assert store.path.read_bytes() == before


def test_a_reader_cannot_write(store):
    with pytest.raises(StoreError), store.read() as tx:
        tx.put_json("x", 1)


def test_each_state_has_its_own_generation(store):
    with store.write() as first:
        first.delete("absent")
    with store.write() as written:
        assert written.generation == first.generation
        written.put_json("x", 1)
    with store.read() as second:
        assert second.generation == written.generation != first.generation
    with Store.create(store.path, "model", replace=True) as rebuilt:
        pass
    assert rebuilt.generation not in (first.generation, second.generation)


def test_a_stamp_is_given_only_once_it_can_be_trusted(store, monkeypatch):
    assert store.stamp() is None
    monkeypatch.setattr(file, "_SETTLED_NS", 20_000_000)
    time.sleep(0.03)
    stamp = store.stamp()
    assert stamp is not None and store.stamp() == stamp
    with store.write() as tx:
        tx.put_json("x", 1)
    assert store.stamp() != stamp


def test_only_the_same_kind_is_replaced_and_only_on_request(store, tmp_path):
    (tmp_path / "notes.txt").write_text("my only copy")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for path, kind, replace, cause in [
        (store.path, "model", False, "already exists"),
        (store.path, "pairs", True, "holds a model, not a pair index"),
        (tmp_path / "notes.txt", "model", True, "not an fpig file"),
        (tmp_path / "no" / "a.fpig", "model", True, "folder does not exist"),
    ]:
        with pytest.raises(StoreError, match=cause), Store.create(path, kind, replace):
            pass
    with pytest.raises(ZeroDivisionError), Store.create(store.path, "model", replace=True) as tx:
        tx.put_json("x", 1 / 0)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("old_file_deleted", [False, True])
def test_the_journal_of_a_crash_never_reaches_a_new_file(store, tmp_path, old_file_deleted):
    crashed = tmp_path / "crashed.fpig"
    with closing(sqlite3.connect(store.path, isolation_level=None)) as writer:
        writer.executescript("PRAGMA cache_size=1; BEGIN; UPDATE fpig SET value = zeroblob(99999)")
        shutil.copy(f"{store.path}-journal", f"{crashed}-journal")
        if not old_file_deleted:
            shutil.copy(store.path, crashed)
    with Store.create(crashed, "model", replace=True) as tx:
        tx.put_json("new", 1)
    with Store.open(crashed, "model").read() as tx:
        assert tx.keys() == ["new"]


def test_a_newer_version_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr(transaction, "FORMAT_VERSION", 99)
        with Store.create(tmp_path / "a.fpig", "model"):
            pass
    with pytest.raises(StoreError, match=r"version 99.*Upgrade fpig"):
        load(tmp_path / "a.fpig")


def test_an_unknown_kind_is_refused(tmp_path):
    with Store.create(tmp_path / "a.fpig", "sounds"):
        pass
    assert file_kind(tmp_path / "a.fpig") == "sounds"
    with pytest.raises(StoreError, match="sounds"):
        load(tmp_path / "a.fpig")


def test_a_lock_that_is_never_released_ends_in_an_error(store, monkeypatch):
    monkeypatch.setattr(connection, "WAIT_SECONDS", 0.1)
    with store.write(), pytest.raises(StoreError, match="in use"), store.write():
        pass


def test_no_flipped_bit_gives_a_wrong_value(tmp_path):
    path = tmp_path / "a.fpig"
    values = {f"key{number}": number for number in range(150)}
    with Store.create(path, "model") as tx:
        for key, value in values.items():
            tx.put_json(key, value)
    sound = path.read_bytes()
    rng = np.random.default_rng(0)
    page_heads = [page + at for page in range(0, len(sound), 4096) for at in range(12)]
    refused = 0
    for at in [*range(108), *page_heads, *rng.integers(0, len(sound), 400)]:
        flipped = bytearray(sound)
        flipped[at] ^= 1 << rng.integers(8)
        path.write_bytes(flipped)
        try:
            with Store.open(path, "model").read() as tx:
                assert {key: tx.get_json(key) for key in values if key in tx} == values
        except StoreError:
            refused += 1
        assert path.read_bytes() == flipped
    assert refused > 100


def test_a_replaced_file_keeps_its_permissions_and_its_links(tmp_path):
    target, link = tmp_path / ("long" * 62 + ".csv"), tmp_path / "link.csv"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target)
    with atomic_path(link) as scratch:
        assert scratch.suffix == ".csv"
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600
        scratch.write_text("new")
    assert link.is_symlink() and target.read_text() == "new"
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
