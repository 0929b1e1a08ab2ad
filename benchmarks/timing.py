"""Timing and printing, shared by the benchmarks."""

import time
from collections.abc import Callable, Iterable, Mapping


def best_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """Return the shortest wall time of `repeats` calls."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def print_table(rows: Iterable[Mapping[str, object]]) -> None:
    """Print rows as a Markdown table, each as soon as it is measured."""
    for number, row in enumerate(rows):
        if number == 0:
            print("| " + " | ".join(row) + " |\n|" + "---|" * len(row))
        cells = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in row.values())
        print("| " + " | ".join(cells) + " |", flush=True)
