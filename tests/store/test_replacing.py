import os
import shutil
import stat
import threading
from contextlib import closing
from pathlib import Path, PurePosixPath, PureWindowsPath

import pandas as pd
import pytest

from fpig import FPIG, StoreError, write_cluster_report, write_graph
from fpig.store import connection
from fpig.store.atomic import atomic_path
from fpig.store.connection import Connection, file_uri
from fpig.store.file import Store
from fpig.table.writing import write_table


def create(path, value, replace=False):
    with Store.create(path, "model", replace) as tx:
        tx.put_json("value", value)
    return Store.open(path, "model")


def value(store):
    with store.read() as tx:
        return tx.get_json("value")


def test_a_connection_from_before_a_replacement_obeys_the_new_writers_lock(tmp_path, monkeypatch):
    store = create(tmp_path / "a.fpig", "old")
    monkeypatch.setattr(connection, "WAIT_SECONDS", 0.05)
    with closing(Connection(store.path, store.location)) as waiting:
        create(store.path, "new", replace=True)
        with store.write() as tx:
            tx.put_json("value", "newer")
            with pytest.raises(StoreError, match="in use"):
                waiting.execute("BEGIN IMMEDIATE")
            assert Path(f"{store.path}-journal").exists()
    assert value(store) == "newer"


@pytest.mark.skipif(os.name != "posix", reason="an open file cannot be replaced")
def test_a_waiting_writer_gives_up_if_another_program_moves_a_file_in(tmp_path, monkeypatch):
    store, other = create(tmp_path / "a.fpig", "old"), create(tmp_path / "b.fpig", "new")
    with closing(Connection(store.path, store.location)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        monkeypatch.setattr(connection.time, "sleep", lambda _: other.path.replace(store.path))
        with pytest.raises(StoreError, match="was replaced"), store.write():
            pass
    assert value(store) == "new"


def test_a_replacement_waits_for_a_writer_and_keeps_none_of_the_old_bytes(tmp_path):
    store = create(tmp_path / "a.fpig", "secret " * 50_000)
    replacing = threading.Thread(target=create, args=(store.path, "new", True))
    with store.write() as tx:
        tx.put_json("more", "secret")
        replacing.start()
        replacing.join(0.1)
        assert replacing.is_alive()
    replacing.join()
    store.check()
    assert value(store) == "new" and b"secret" not in store.path.read_bytes()


def test_ctrl_c_while_the_pages_are_copied_leaves_the_old_file(tmp_path, monkeypatch):
    def press(seconds):
        raise KeyboardInterrupt

    store = create(tmp_path / "a.fpig", "old")
    monkeypatch.setattr(connection.time, "sleep", press)
    with store.read(), pytest.raises(KeyboardInterrupt):
        create(store.path, "new", replace=True)
    assert value(store) == "old" and list(tmp_path.iterdir()) == [store.path]


@pytest.mark.skipif(os.name != "posix", reason="folders cannot be synced")
def test_the_folder_is_synced_after_the_rename(tmp_path, monkeypatch):
    target, synced = tmp_path / "a.csv", []

    def record(descriptor):
        synced.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), target.exists()))

    monkeypatch.setattr(os, "fsync", record)
    with atomic_path(target) as scratch:
        scratch.write_text("a")
    assert synced == [(False, False), (True, True)]


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (PureWindowsPath(r"\\server\share\a b.fpig"), "file:////server/share/a%20b.fpig"),
        (PureWindowsPath(r"C:\data\a.fpig"), "file:///C:/data/a.fpig"),
        (PurePosixPath("/data/a?#.fpig"), "file:///data/a%3F%23.fpig"),
    ],
)
def test_a_uri_never_names_a_host(path, uri):
    assert file_uri(path) == uri


def test_no_page_picture_or_table_replaces_a_database_of_any_name(tmp_path):
    table = pd.DataFrame({"a": [1, 2, 8, 9], "b": [1, 1, 5, 6]})
    model, store = FPIG(2).fit(table), create(tmp_path / "a.fpig", "kept")
    for name, write in {
        "b.html": lambda path: write_cluster_report(model, table, path),
        "b.json": lambda path: write_graph(model.graph(), path),
        "b.csv": lambda path: write_table(table, path),
    }.items():
        path = shutil.copy(store.path, tmp_path / name)
        with pytest.raises(StoreError, match="it is a database"):
            write(path)
        assert path.read_bytes() == store.path.read_bytes()
        path.write_text("an earlier result")
        write(path)
        assert path.read_text("utf-8") != "an earlier result"
