"""What a group of `benchmarks.everything` yields, and the generated tables that groups share."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

K = 6
Work = Callable[[], object]


class Race(NamedTuple):
    """Races run in order, so a later one may use what an earlier one leaves."""

    task: str
    ours: Work
    peer: str = ""
    theirs: Work | None = None
    once: bool = False  # It changes what it works on, or is a whole process.


def orders(large: bool, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """Return 500 or 300,000 rows and their groups: 8 numbers, some skewed, and 4 categories."""
    size = 300_000 if large else 500
    plan, rng = np.random.default_rng(7), np.random.default_rng(seed)
    group = rng.choice(K, size, p=plan.dirichlet(np.full(K, 4)))
    hidden = rng.normal(plan.normal(0, 1.5, (K, 8))[group])
    frame = pd.DataFrame(hidden[:, :4].round(3), columns=["x", "y", "z", "score"]).assign(
        price=np.exp(3 + hidden[:, 4] / 2).round(2),
        weight=np.where(rng.random(size) < 0.05, np.nan, np.exp(hidden[:, 5] / 3).round(3)),
        items=rng.poisson(np.exp(1 + hidden[:, 6] / 4)),
        age=(45 + 6 * hidden[:, 7]).astype(int),
    )
    for name, levels in {"paid": 2, "channel": 5, "country": 15, "product": 40}.items():
        codes = (rng.geometric(min(4 / levels, 0.8), size) + group * 3) % levels
        frame[name] = pd.array([f"{name} {at}" for at in range(levels)], "str").take(codes)
    return frame, group


def tickets(large: bool) -> pd.DataFrame:
    """Return 500 or 100,000 rows of Python strings: ids, prose, categories, dates and prices."""
    size, rng = 100_000 if large else 500, np.random.default_rng(0)
    group = rng.integers(K, size=size)
    words = np.array([f"word{at}" for at in range(5000)])
    opened = np.datetime64("2021-01-01T00:00:00") + rng.integers(10**8, size=size)
    columns = {
        "id": [f"T-{at:07d}" for at in rng.permutation(size)],
        "message": [" ".join(row) for row in words[rng.integers(5000, size=(size, 12))].tolist()],
        "opened": np.datetime_as_string(opened),
        "refund": [f"${value:,.2f}" for value in rng.lognormal(5 + group / 2)],
    }
    for levels in (3, 8, 30, 200, 2000):
        codes = (rng.zipf(1.5, size) + group * (levels // K + 1)) % levels
        columns[f"topic of {levels}"] = words[codes]
    return pd.DataFrame(columns).astype(object)


def wide(large: bool) -> np.ndarray:
    """Return 200 × 100 or 10,000 × 784 numbers, whose groups overlap in each column."""
    (size, width), rng = (10_000, 784) if large else (200, 100), np.random.default_rng(0)
    centres = rng.normal(0, 0.5, (K, width))
    return rng.normal(centres[rng.integers(K, size=size)]).astype(np.float32)


def embeddings(size: int, width: int = 96) -> np.ndarray:
    """Return vectors near a curved surface of 12 dimensions."""
    rng = np.random.default_rng(0)
    hidden = rng.normal(rng.normal(0, 1, (40, 12))[rng.integers(40, size=size)], 0.6)
    surface = np.tanh(hidden @ rng.normal(0, 0.3, (12, width)))
    return rng.normal(surface, 0.05).astype(np.float32)
