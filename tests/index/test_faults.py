"""Crashes, rivals, full disks and damaged files, with real processes and files."""

import multiprocessing
import os
import shutil
import signal
import sqlite3
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fpig import FPIG, PairIndex, StoreError
from fpig.store import file

resource = pytest.importorskip("resource")
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*fork:DeprecationWarning", "ignore::fpig.FpigWarning"
)


def start(work):
    process = multiprocessing.get_context("fork").Process(target=work, daemon=True)
    process.start()
    return process


def finish(*processes):
    for process in processes:
        process.join(120)
        assert process.exitcode == 0


@pytest.fixture
def index(index, table):
    """An index whose every kernel is loaded, so that forks start at once."""
    index.add(table[:1], replace=True)
    index.search(table[:1])
    return index


def state(path, queries):
    index = PairIndex.open(path)
    index.check()
    return index.rows().index.tolist(), index.search(queries, 3).to_json()


@pytest.mark.parametrize("change", ["add", "remove", "compact"])
def test_kill_9_leaves_the_old_or_the_new_state(index, table, make_rows, tmp_path, change):
    more = make_rows(1000, seed=1, start=600)
    index.remove(range(100, 200))
    path, journal = tmp_path / "victim.fpig", tmp_path / "victim.fpig-journal"
    arguments = {"add": [more], "remove": [range(200, 500)], "compact": []}[change]

    def work():
        getattr(PairIndex.open(path), change)(*arguments)

    shutil.copy(index.path, path)
    old, began = state(path, table[:5]), time.monotonic()
    finish(start(work))
    seconds, new = time.monotonic() - began, state(path, table[:5])
    rng, killed_while_writing = np.random.default_rng(0), 0
    for attempt in range(50):
        journal.unlink(missing_ok=True)
        shutil.copy(index.path, path)
        untouched, process = path.stat().st_mtime_ns, start(work)
        if attempt % 2:
            time.sleep(rng.random() * seconds)
        else:  # A random moment rarely falls within the commit, so wait for that.
            while process.is_alive() and path.stat().st_mtime_ns == untouched:
                time.sleep(0.0001)
        process.kill()
        process.join()
        killed_while_writing += process.exitcode == -signal.SIGKILL and journal.exists()
        assert state(path, table[:5]) in (old, new)
    assert killed_while_writing


def test_two_writers_lose_nothing_and_a_reader_sees_whole_states(index, table):
    batches, size = 15, 7

    def write(first):
        for batch in range(batches):
            ids = first + batch * size + np.arange(size)
            index.add(table[:size].set_axis(ids))

    def read():
        seen = 0
        while seen < 2 * batches * size:
            hits = index.search(table[:2], 10_000, rows=bool(seen % 2))
            one, other = (set(ids) for _, ids in hits.groupby("query")["id"])
            assert one == other and len(one) - len(table) >= seen
            seen = len(one) - len(table)
            for first in (1000, 2000):
                added = sorted(id_ for id_ in one if first <= id_ < first + 1000)
                assert len(added) % size == 0 and added == list(range(first, first + len(added)))

    finish(start(read), start(lambda: write(1000)), start(lambda: write(2000)))
    assert len(index) == len(table) + 2 * batches * size
    index.check()


@pytest.mark.parametrize("change", ["add", "refit", "create"])
@pytest.mark.parametrize("share", [0.05, 0.6, 1.02])
def test_a_full_disk_is_an_error_and_the_old_state_stands(index, table, make_rows, change, share):
    more, old = make_rows(8000, start=600), state(index.path, table[:5])
    limit = int(index.path.stat().st_size * share)

    def work():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        with pytest.raises(StoreError, match="disk is full"):
            if change == "create":
                PairIndex.create(index.path, more, n_clusters=3, replace=True)
            index.add(more) if change == "add" else index.refit(40)

    finish(start(work))
    assert state(index.path, table[:5]) == old
    assert list(index.path.parent.iterdir()) == [index.path]


def foreign_database(path, sound):
    with closing(sqlite3.connect(path)) as other:
        other.execute("CREATE TABLE fpig (key TEXT PRIMARY KEY, value BLOB)")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path, sound: None, "does not exist"),
        (lambda path, sound: path.mkdir(), "not a file"),
        (lambda path, sound: path.write_bytes(b""), "is empty"),
        (lambda path, sound: path.write_text("a,b\n1,2\n" * 100), "not an fpig file"),
        (foreign_database, "not an fpig file"),
        (lambda path, sound: FPIG(2).fit(np.eye(4)).save(path), "holds a model, not a pair index"),
        (lambda path, sound: path.write_bytes(sound[:50]), "damaged|not an fpig file"),
        (lambda path, sound: path.write_bytes(sound[:-1]), "cut short"),
        (lambda path, sound: path.write_bytes(sound[:-100]), "cut short"),
        (lambda path, sound: path.write_bytes(sound[:-4096]), "cut short"),
        (lambda path, sound: path.write_bytes(sound[: len(sound) // 2]), "cut short"),
    ],
)
def test_a_wrong_file_is_named_and_left_as_it_is(index, tmp_path, spoil, cause):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.iterdir()}

    spoil(tmp_path / "wrong.fpig", index.path.read_bytes())
    before = contents()
    with pytest.raises(StoreError, match=f"wrong.fpig.*({cause})"):
        PairIndex.open(tmp_path / "wrong.fpig")
    assert contents() == before


def test_a_flipped_bit_is_an_error_or_harmless(index, table, tmp_path):
    index.compact()
    sound, path = index.path.read_bytes(), tmp_path / "flipped.fpig"

    def answers():
        opened = PairIndex.open(path)
        return opened.search(table[:3], rows=True).to_csv(), opened.lookup((1, "m7")).to_csv()

    path.write_bytes(sound)
    expected, rng, refused = answers(), np.random.default_rng(0), 0
    for at in rng.integers(len(sound), size=200):
        flipped = bytearray(sound)
        flipped[at] ^= 1 << rng.integers(8)
        path.write_bytes(flipped)
        try:
            assert answers() == expected
        except StoreError as error:
            assert "damaged" in str(error) or "not an fpig file" in str(error)
            refused += 1
            with pytest.raises(StoreError):
                PairIndex.open(path).check()
        assert path.read_bytes() == flipped
    assert refused > 10


def test_a_read_only_file_in_a_read_only_folder_can_be_searched(index, table):
    expected = index.search(table[:5], rows=True)
    index.check()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(shutil.copy(index.path, folder))
        path.chmod(0o444)
        path.parent.chmod(0o555)

        def work():
            if os.getuid() == 0:  # Permissions do not bind root.
                os.setuid(65534)
            opened = PairIndex.open(path)
            pd.testing.assert_frame_equal(opened.search(table[:5], rows=True), expected)
            opened.check()
            with pytest.raises(StoreError, match="read-only"):
                opened.remove(0)

        finish(start(work))
        assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["a b.fpig", "a?mode=ro", "a#b%20.fpig", "été.fpig", ":memory:"])
def test_any_file_name_works(tmp_path, table, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    index = PairIndex.create(name, table[:50], n_clusters=2)
    monkeypatch.chdir(tmp_path.parent)
    index.add(table[50:60])
    assert len(PairIndex.open(tmp_path / name)) == 60
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_a_handle_works_on_both_sides_of_a_fork(index, table, monkeypatch):
    monkeypatch.setattr(file, "_SETTLED_NS", 20_000_000)
    time.sleep(0.03)
    before = index.search(table[:300], 1)

    def work():
        assert index.search(table[:300], 1).equals(before)
        index.remove(5)

    finish(start(work))
    time.sleep(0.03)
    assert 5 not in set(index.search(table[:300], 1)["id"])


def test_threads_can_share_a_handle(index, table):
    def work(number):
        row = table[number : number + 1].assign(price=1e4 + number).set_axis([1000 + number])
        index.add(row)
        assert index.search(row, 1)["id"].tolist() == [1000 + number]
        index.remove(number)
        assert number not in set(index.search(table[number : number + 1])["id"])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(24)))
    assert len(index) == len(table)
    index.check()
