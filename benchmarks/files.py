"""Reading, writing and the table commands beside pandas, and the memory that streaming takes.

python -m benchmarks.files FOLDER {read,write,command,stream}

Tables are generated in FOLDER on first use; `--prepare` stops after that.
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from benchmarks.timing import best_seconds, print_table
from fpig import FPIG, read_table
from fpig.table.writing import write_table, write_tables

FPIG_COMMAND = [sys.executable, "-c", "from fpig.cli.main import main; main()"]
# What an analyst writes to do the job of `fpig cluster IN -k 8 -o OUT` on a complete table.
PEER_SCRIPT = """
import sys, pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler
table = pd.read_csv(sys.argv[1])
values = pd.get_dummies(table.assign(day=pd.to_datetime(table["day"]).astype("int64")))
table["cluster"] = KMeans(8, random_state=0).fit_predict(StandardScaler().fit_transform(values))
table.to_csv(sys.argv[2], index=False)
"""
SIZES = {
    "small.csv": 200,
    "mixed.csv": 1_000_000,
    "mixed.csv.gz": 1_000_000,
    "mixed.parquet": 1_000_000,
    "mixed.xlsx": 20_000,
    "wide.csv": 1000,
}
Result = dict[str, object]


def mixed_table(rows: int, seed: int = 0) -> pd.DataFrame:
    """Return eight clusters in six decimal columns, an integer, two categories and a date."""
    random = np.random.default_rng(seed)
    group = random.integers(0, 8, rows)
    centres = np.random.default_rng(0).normal(0, 3, (8, 6))
    frame = pd.DataFrame(random.normal(centres[group]).round(4)).add_prefix("v")
    days = np.datetime_as_string(np.datetime64("2020-01-01") + np.arange(1500))
    return frame.assign(
        count=random.poisson(5 + 3 * group),
        region=pd.Categorical.from_codes(group // 2, ["north", "east", "south", "west"]),
        shop=pd.Categorical.from_codes(random.integers(0, 12, rows), list("ABCDEFGHIJKL")),
        day=pd.Categorical.from_codes(random.integers(0, len(days), rows), days),
    ).astype({"region": "string", "shop": "string", "day": "string"})


def prepare(folder: Path, names: dict[str, int]) -> None:
    for name, rows in names.items():
        if (folder / name).exists():
            continue
        if name == "wide.csv":
            values = np.random.default_rng(0).normal(size=(rows, 5000)).round(4)
            write_table(pd.DataFrame(values).add_prefix("v"), folder / name)
            continue
        parts = (mixed_table(min(rows - at, 10**6), at) for at in range(0, rows, 10**6))
        write_tables(map(pa.Table.from_pandas, parts), folder / name)


def compared(task: str, ours: float, theirs: float) -> Result:
    return {"task": task, "fpig s": ours, "pandas s": theirs, "speed-up": round(theirs / ours, 2)}


def read(folder: Path) -> Iterator[Result]:
    read_csv = partial(pd.read_csv, parse_dates=["day"])
    peers = {
        "mixed.parquet": pd.read_parquet,
        "mixed.xlsx": partial(pd.read_excel, parse_dates=["day"]),
        "wide.csv": pd.read_csv,
    }
    for name in SIZES:
        readers = (read_table, peers.get(name, read_csv))
        yield compared(name, *(best_seconds(partial(one, folder / name), 2) for one in readers))
    path = folder / "mixed.csv"
    readers = (read_table, partial(read_csv, engine="pyarrow"))
    times = (best_seconds(partial(one, path), 2) for one in readers)
    yield compared('mixed.csv, engine="pyarrow"', *times)


def write(folder: Path) -> Iterator[Result]:
    for ending, rows in (("csv", 300_000), ("parquet", 1_000_000), ("xlsx", 10_000)):
        frame, path = mixed_table(rows), folder / f"out.{ending}"
        peer = partial(getattr(frame, f"to_{ending.replace('xlsx', 'excel')}"), path, index=False)
        ours = best_seconds(partial(write_table, frame, path), 2)
        yield compared(f"{rows:,} rows as .{ending}", ours, best_seconds(peer, 2))


def command(folder: Path) -> Iterator[Result]:
    for name in ("small.csv", "mixed.csv"):
        source, target = folder / name, folder / "out.csv"
        ours = [*FPIG_COMMAND, "cluster", source, "-k", "8", "-o", target]
        theirs = [sys.executable, "-c", PEER_SCRIPT, source, target]
        runs = (
            partial(subprocess.run, one, check=True, capture_output=True) for one in (ours, theirs)
        )
        yield compared(f"cluster {name}", *(best_seconds(run, 2) for run in runs))


def stream(folder: Path, name: str) -> Iterator[Result]:
    """Run each command with its address space capped at 2 GB, and compare with a fit in memory."""
    source, model = folder / name, folder / "long.fpig"
    outputs = [folder / f"{step}.{name}" for step in ("cluster", "predict")]
    commands = [["cluster", source, "-k", "8", "--save", model], ["predict", model, source]]
    measures = [_capped([*words, "-o", out]) for words, out in zip(commands, outputs, strict=True)]
    expected = FPIG(8).fit(read_table(source)).labels_
    for words, out, (seconds, peak) in zip(commands, outputs, measures, strict=True):
        if name.endswith(".csv"):
            labels = pd.read_csv(out, usecols=["cluster"], engine="pyarrow")["cluster"]
        else:
            labels = pd.read_parquet(out, columns=["cluster"])["cluster"]
        out.unlink()
        yield {
            "task": f"{words[0]} {name}",
            "file MB": source.stat().st_size // 10**6,
            "seconds": seconds,
            "peak MB": peak // 10**6,
            "labels as in memory": np.array_equal(labels, expected),
        }


def _capped(arguments: list) -> tuple[float, int]:
    cap = "import resource as r; r.setrlimit(r.RLIMIT_AS, (2 * 10**9,) * 2); "
    start = time.perf_counter()
    process = subprocess.Popen(
        [*FPIG_COMMAND[:2], cap + FPIG_COMMAND[2], *arguments], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"fpig {arguments[0]} failed under the cap.")
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("part", choices=["read", "write", "command", "stream"])
    parser.add_argument("--format", choices=["csv", "parquet"], default="csv", help="for stream")
    parser.add_argument("--prepare", action="store_true")
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    long = f"long.{given.format}"
    prepare(given.folder, {long: 20_000_000} if given.part == "stream" else SIZES)
    parts = {"read": read, "write": write, "command": command, "stream": partial(stream, name=long)}
    if not given.prepare:
        print_table(parts[given.part](given.folder))


if __name__ == "__main__":
    main()
