"""Every public method and command, on a small and a large input, beside its nearest peer.

python -m benchmarks.everything [GROUP...]
"""

import argparse
import tempfile
import warnings
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path

from benchmarks import files, startup
from benchmarks.everything_inputs import Race, Work
from benchmarks.timing import best_seconds, print_table
from fpig import FpigWarning

# Each group is the function of its name, in the module `everything_<home>`.
HOMES = {
    "clusterer": "models",
    "classifier": "models",
    "shapes": "models",
    "baselines": "models",
    "reports": "reports",
    "pairs": "indexes",
    "vectors": "indexes",
    "words": "pictures",
    "images": "pictures",
    "table_commands": "commands",
    "index_commands": "commands",
    "picture_commands": "commands",
}
GROUPS = [*HOMES, "files", "startup"]
_ENOUGH_SECONDS, _MOST_CALLS = 0.15, 20


def seconds(work: Work, once: bool, warm: bool) -> float:
    """Return the best time of as many calls as fit into a moment."""
    if not (once or warm):
        work()
    times = [best_seconds(work, 1)]
    while not once and sum(times) < _ENOUGH_SECONDS and len(times) < _MOST_CALLS:
        times.append(best_seconds(work, 1))
    return min(times)


def shown(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 else f"{number:#.2g}"


def measured(race: Race, size: str) -> dict[str, str]:
    """Time both sides. The small input comes first, so it loads the code for the large one."""
    ours = seconds(race.ours, race.once, warm=size == "large")
    theirs = seconds(race.theirs, race.once, warm=size == "large") if race.theirs else None
    return {
        f"{size}, ms": shown(1000 * ours),
        f"{size}, speed-up": shown(theirs / ours) if theirs else "",
    }


def rows(group: Callable[[bool, Path], Iterator[Race]]) -> Iterator[dict[str, str]]:
    table: dict[str, dict[str, str]] = {}
    sizes = ("small", "large")
    blank = {f"{size}, {what}": "" for size in sizes for what in ("ms", "speed-up")}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            for race in group(size == "large", Path(folder)):
                row = table.setdefault(race.task, {"task": race.task, "peer": race.peer} | blank)
                row |= measured(race, size)
    yield from table.values()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    given = parser.parse_args()
    if unknown := [name for name in given.groups if name not in GROUPS]:
        parser.error(f"There is no group {unknown[0]!r}. Choose from {', '.join(GROUPS)}.")
    warnings.simplefilter("ignore", FpigWarning)
    for name in given.groups or GROUPS:
        print(f"\n## {name}\n")
        if name == "startup":
            print_table(startup.rows(repeats=3, cold=True))
        elif name == "files":
            with tempfile.TemporaryDirectory() as folder:
                files.prepare(Path(folder), files.SIZES)
                print_table([*files.read(Path(folder)), *files.write(Path(folder))])
        else:
            home = import_module(f"benchmarks.everything_{HOMES[name]}")
            print_table(rows(getattr(home, name)))


if __name__ == "__main__":
    main()
