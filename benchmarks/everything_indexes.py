"""The methods of `PairIndex` and `VectorIndex`."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from pathlib import Path

import faiss
import numpy as np
import pandas as pd

from benchmarks.everything_inputs import K, Race, embeddings, orders
from benchmarks.gower_scan import Scan
from fpig import PairIndex, VectorIndex


def pairs(large: bool, folder: Path) -> Iterator[Race]:
    frame, queries, path = orders(large)[0], orders(False, seed=1)[0], folder / "pairs.fpig"
    with closing(sqlite3.connect(folder / "peer.sqlite")) as database:

        def select(condition: str) -> pd.DataFrame:
            return pd.read_sql(f"SELECT * FROM rows WHERE {condition}", database)

        def delete(ids: range) -> None:
            with database:
                database.executemany("DELETE FROM rows WHERE rowid = ?", zip(ids))

        create = partial(PairIndex.create, path, frame, n_clusters=K, replace=True)
        to_sql = partial(frame.to_sql, "rows", database, index=False, if_exists="replace")
        yield Race("`create`", create, "`to_sql`", to_sql)
        yield Race("`open` and first `search`", lambda: PairIndex.open(path).search(queries[:1]))
        index = PairIndex.open(path)
        scan = Scan(frame, index.model.schema_)
        index.search(queries[:1])
        for task, rows in {"`search`, 500 rows": queries, "`search`, 1 row": queries[:1]}.items():
            ours, theirs = partial(index.search, rows), partial(scan.search, rows, 10)
            yield Race(task, ours, "full scan", theirs)
        where = {"paid": "paid 1", "price": (10, 30)}
        yield Race("`search`, 1 row, `where`", partial(index.search, queries[:1], where=where))
        details = partial(index.search, queries[:1], rows=True, shared_pairs=True)
        yield Race("`search`, 1 row, with rows and pairs", details)
        pair = {"channel": "channel 1", "country": "country 3"}
        query = "SELECT rowid FROM rows WHERE channel = :channel AND country = :country"
        theirs = partial(pd.read_sql, query, database, params=pair)
        yield Race("`lookup`", partial(index.lookup, pair), "SQLite", theirs)
        yield Race("`rows`, all", index.rows, "SQLite", partial(select, "1"))
        yield Race("`rows`, 1 id", partial(index.rows, [7]), "SQLite", partial(select, "rowid = 7"))
        for method in ("clusters", "columns", "info", "graph"):
            yield Race(f"`{method}`", getattr(index, method))
        checked = partial(pd.read_sql, "PRAGMA integrity_check", database)
        yield Race("`check`", index.check, "SQLite", checked)
        add = partial(index.add, queries[:100], number=True)
        append = partial(queries[:100].to_sql, "rows", database, index=False, if_exists="append")
        yield Race("`add`, 100 rows", add, "`to_sql`", append)
        ids = range(1, len(frame), len(frame) // 100)
        remove = partial(index.remove, ids)
        yield Race("`remove`, 100 rows", remove, "SQLite", partial(delete, ids), once=True)
        vacuum = partial(database.execute, "VACUUM")
        yield Race("`compact`", index.compact, "SQLite", vacuum, once=True)
        yield Race("`refit`", index.refit)


def vectors(large: bool, folder: Path) -> Iterator[Race]:
    queries, values = np.split(embeddings(101_000 if large else 3000), [1000])
    width, path, name = values.shape[1], folder / "vectors.fpig", "faiss IVF"
    index, built = VectorIndex(), []

    def build_peer() -> None:
        built.append(faiss.index_factory(width, f"IVF{int(len(values) ** 0.5)},Flat"))
        built[-1].train(values)
        built[-1].add(values)

    yield Race("`fit`", partial(index.fit, values), name, build_peer)
    yield Race("`calibrate`, k = 50", partial(index.calibrate, 50), once=True)

    # The peer probes as few cells as give it fpig's recall.
    peer, truth = built[-1], faiss.knn(queries, values, 10)[1]

    def recall(found: np.ndarray) -> float:
        return (found[:, :, None] == truth[:, None]).any(axis=2).mean()

    ours = recall(index.search(queries, 10)[1])
    while peer.nprobe < peer.nlist and recall(peer.search(queries, 10)[1]) < ours:
        peer.nprobe += 1
    for task, rows in {"`search`, 1,000 rows": queries, "`search`, 1 row": queries[:1]}.items():
        yield Race(task, partial(index.search, rows, 10), name, partial(peer.search, rows, 10))
    yield Race("`search_effort`", partial(index.search_effort, queries))
    yield Race("`vectors`, 100 ids", partial(index.vectors, np.arange(100)))
    other = str(folder / "peer")
    yield Race("`save`", partial(index.save, path), name, partial(faiss.write_index, peer, other))
    yield Race("`open`", partial(VectorIndex.open, path), name, partial(faiss.read_index, other))
    more, ids = queries[:100], np.arange(0, 1000, 10)
    yield Race("`add`, 100 rows", partial(index.add, more), name, partial(peer.add, more))
    removals = partial(index.remove, ids), partial(peer.remove_ids, ids)
    yield Race("`remove`, 100 rows", removals[0], name, removals[1], once=True)
    yield Race("`add` to a file, 100 rows", partial(VectorIndex.open(path).add, more))
    yield Race("`create`", partial(VectorIndex.create, path, values, replace=True))
