"""Small jobs, where starting up is most of the time: python -m benchmarks.startup"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from sklearn.cluster import KMeans

from benchmarks.timing import best_seconds, print_table
from fpig import FPIG
from fpig.datasets import load_iris

FPIG_COMMAND = shutil.which("fpig", path=Path(sys.executable).parent) or "fpig"
IMPORTS = [sys.executable, "-c", "import pandas, sklearn.cluster"]
EVALUATE = [FPIG_COMMAND, "evaluate", "iris"]


def run(command: list[str], **environment: str) -> None:
    subprocess.run(command, check=True, capture_output=True, env=os.environ | environment)


def best_in_turn(works: dict[str, Callable[[], object]], repeats: int) -> dict[str, float]:
    """Time each in turn, so that a slow spell of the machine falls on all alike."""
    rounds = [{name: best_seconds(work, 1) for name, work in works.items()} for _ in range(repeats)]
    return {name: min(times[name] for times in rounds) for name in works}


def rows(repeats: int, cold: bool) -> Iterator[dict[str, object]]:
    frame, _ = load_iris()
    fits = {
        "`KMeans(3, n_init=10).fit`": partial(KMeans(3, n_init=10, random_state=0).fit, frame),
        "`FPIG(3).fit`": partial(FPIG(3).fit, frame),
        '`FPIG(3, objective="sse").fit`': partial(FPIG(3, objective="sse").fit, frame),
    }
    processes = {
        "Python that imports pandas and `sklearn.cluster`": partial(run, IMPORTS),
        "`fpig --help`": partial(run, [FPIG_COMMAND, "--help"]),
        "`fpig evaluate iris`": partial(run, EVALUATE),
    }
    groups = [best_in_turn(fits, 10 * repeats), best_in_turn(processes, repeats)]
    if cold:
        with tempfile.TemporaryDirectory() as empty:
            first = best_seconds(partial(run, EVALUATE, NUMBA_CACHE_DIR=empty), 1)
        groups[1]["`fpig evaluate iris`, first run"] = first
    for group in groups:
        peer = next(iter(group.values()))
        for name, seconds in group.items():
            yield {"job": name, "ms": f"{1000 * seconds:,.1f}", "× peer": f"{seconds / peer:.2f}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--cold", action="store_true", help="also time a run that must compile")
    arguments = parser.parse_args()
    print_table(rows(arguments.repeats, arguments.cold))


if __name__ == "__main__":
    main()
