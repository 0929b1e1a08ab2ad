"""The pair index against exhaustive scans and `DataFrame.to_sql`, on one thread.

python -m benchmarks.pair_index search|build|add|trickle [TABLE...]
"""

import argparse
import sqlite3
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.neighbors import KDTree
from threadpoolctl import threadpool_limits

from benchmarks.gower_scan import Scan, faiss_scan
from benchmarks.tables import diamonds, flights
from benchmarks.timing import best_seconds, print_table
from fpig import FPIG, FpigWarning, PairIndex

K = 10
QUERIES = 500
CLUSTERS = 8
Row = dict[str, object]


def generated(size: int = 3_000_000) -> pd.DataFrame:
    """Eight overlapping groups in five floats, two integers and three categories, 2% missing."""
    rng = np.random.default_rng(0)
    centres, group = rng.normal(0, 2, (8, 7)), rng.integers(8, size=size)
    frame = pd.DataFrame({f"n{at}": rng.normal(centres[group, at]) for at in range(7)})
    frame[["n5", "n6"]] = (frame[["n5", "n6"]] * 10).astype(int)
    frame["n0"] = frame["n0"].mask(rng.random(size) < 0.02)
    for levels in (4, 12, 50):
        codes = np.where(rng.random(size) < 0.5, group % levels, rng.integers(levels, size=size))
        frame[f"c{levels}"] = pd.array([f"level {at}" for at in range(levels)], "str").take(codes)
    return frame


TABLES: dict[str, Callable[[], pd.DataFrame]] = {
    "flights": flights,
    "diamonds": diamonds,
    "generated": generated,
    # No bound can prune here.
    "uniform": lambda: pd.DataFrame(np.random.default_rng(0).random((200_000, 40))),
}


def microseconds_each(call: Callable[[object], object], items: list, repeats: int = 3) -> float:
    return 1e6 * best_seconds(lambda: [call(item) for item in items], repeats) / len(items)


def search(name: str, folder: Path) -> Iterator[Row]:
    """Microseconds a query, for rows that were held out of the index."""
    frame = TABLES[name]()
    queries = frame.sample(QUERIES, random_state=0)
    frame = frame.drop(queries.index).rename(columns=str)
    queries = queries.rename(columns=str)
    index = PairIndex.create(folder / f"{name}.fpig", frame, n_clusters=CLUSTERS)
    created = time.monotonic()
    hits = index.search(queries, K)
    scan = Scan(frame, index.model.schema_)
    np.testing.assert_allclose(hits["distance"], scan.search(queries, K)["distance"], atol=1e-5)
    flat, coded = faiss_scan(scan)
    numeric = np.nan_to_num(coded[:, ~scan.scales.categorical])
    tree = KDTree(numeric, metric="manhattan") if name != "uniform" else None
    ones = [queries[at : at + 1] for at in range(100)]
    points = list(scan.encode(queries)[:100, None])
    time.sleep(max(0, created + 2.2 - time.monotonic()))  # A file just written is checked harder.

    batch = microseconds_each(lambda rows: index.search(rows, K), [queries]) / QUERIES
    scan_batch = microseconds_each(lambda rows: scan.search(rows, K), [queries], 2) / QUERIES
    single = microseconds_each(lambda row: index.search(row, K), ones)
    scan_single = microseconds_each(lambda row: scan.search(row, K), ones, 2)
    sample = np.random.default_rng(0).choice(len(frame), 100)
    yield {
        "table": name,
        "batch": batch,
        "scan, batch": scan_batch,
        "batch ×": scan_batch / batch,
        "single": single,
        "scan, single": scan_single,
        "single ×": scan_single / single,
        "scan, arrays": microseconds_each(lambda point: scan.nearest(point, K), points, 1),
        "faiss": microseconds_each(lambda rows: flat.search(rows, K), [coded[sample[:5]]], 1) / 5,
        "KD-tree": microseconds_each(lambda rows: tree.query(rows, K), [numeric[sample]], 1) / 100
        if tree
        else "",
    }


def build(name: str, folder: Path) -> Iterator[Row]:
    """Seconds and megabytes. `to_sql` writes no ids and no index."""
    frame, ours, theirs = TABLES[name](), folder / "built.fpig", folder / "built.sqlite"
    repeats = 1 if len(frame) > 1e6 else 2 if len(frame) > 1e5 else 5

    def to_sql() -> None:
        theirs.unlink(missing_ok=True)
        with closing(sqlite3.connect(theirs)) as connection:
            frame.to_sql("rows", connection, index=False)

    peer = best_seconds(to_sql, repeats)
    for k in (CLUSTERS, "auto"):
        seconds = best_seconds(
            lambda k=k: PairIndex.create(ours, frame, n_clusters=k, replace=True), repeats
        )
        yield {
            "table": name,
            "clusters": k,
            "build": seconds,
            "of which fit": best_seconds(lambda k=k: FPIG(k).fit(frame), repeats),
            "to_sql": peer,
            "time ratio": seconds / peer,
            "MB": ours.stat().st_size / 1e6,
            "to_sql MB": theirs.stat().st_size / 1e6,
            "size ratio": ours.stat().st_size / theirs.stat().st_size,
        }


def add(name: str, folder: Path) -> Iterator[Row]:
    """Median milliseconds to open an index and add 100 rows, at a tenth and at full size."""
    frame = TABLES[name]()
    shuffled = np.random.default_rng(0).permutation(len(frame))
    for ids, rows in {"consecutive": frame, "shuffled": frame.set_axis(shuffled)}.items():
        sizes, times = {"a tenth": len(rows) // 10, "all": len(rows) - 2000}, {}
        for label, size in sizes.items():
            PairIndex.create(folder / label, rows[:size], n_clusters=CLUSTERS, replace=True)
        for start in range(len(rows) - 2000, len(rows), 100):
            for label in sizes:
                began = time.perf_counter()
                PairIndex.open(folder / label).add(rows[start : start + 100])
                times.setdefault(label, []).append(1e3 * (time.perf_counter() - began))
        small, large = (float(np.median(times[label])) for label in sizes)
        yield {"table": name, "ids": ids, "a tenth": small, "all": large, "ratio": large / small}


def trickle(name: str, folder: Path) -> Iterator[Row]:
    """Microseconds a query in a batch, before and after 2,000 adds of one row, and an add."""
    frame = TABLES[name]().sample(frac=1, random_state=0)
    queries, more = frame[:QUERIES], frame[QUERIES : QUERIES + 2000]
    index = PairIndex.create(folder / name, frame[QUERIES + 2000 :], n_clusters=CLUSTERS)
    index.search(queries)
    before = microseconds_each(index.search, [queries]) / QUERIES
    adding = microseconds_each(index.add, [more[at : at + 1] for at in range(len(more))], 1)
    after = microseconds_each(index.search, [queries]) / QUERIES
    segments = index.info()["segments"]
    yield {"table": name, "before": before, "after": after, "segments": segments, "add": adding}


def main() -> None:
    jobs = {job.__name__: job for job in (search, build, add, trickle)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("tables", nargs="*", default=list(TABLES), help=", ".join(TABLES))
    given = parser.parse_args()
    warnings.simplefilter("ignore", FpigWarning)
    pa.set_cpu_count(1)
    with tempfile.TemporaryDirectory() as name, threadpool_limits(1):
        folder, small = Path(name), generated(20_000)
        PairIndex.create(folder / "warm-up", small[1:]).add(small[:1])
        print_table(row for table in given.tables for row in jobs[given.job](table, folder))


if __name__ == "__main__":
    main()
