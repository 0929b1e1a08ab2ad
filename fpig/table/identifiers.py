"""Telling a column of numbers that names rows from one that measures them.

Values alone can tell only of a counter from 0 or 1: years and wavelengths are distinct and evenly
spaced too. Otherwise the name must say so, and the values must agree, in any order and units.
"""

import re
from functools import lru_cache
from typing import Any

import numpy as np

_THINGS = (
    "account|acct|case|client|cust|customer|employee|emp|invoice|item|member|obs|observation|order"
    "|participant|passenger|patient|person|phone|policy|product|record|ref|respondent|row|sample"
    "|serial|student|subject|ticket|transaction|user"
)
_NUMBER = "no|nr|num|number|code|key"
_SURE = re.compile(
    rf"(.* )?(id|uid|uuid|guid|identifier|ssn)|id .*|(.* )?({_THINGS}) ?(id|{_NUMBER})"
    r"|row ?names?|unnamed 0"
)
_POSSIBLE = re.compile(rf"(.* )?({_NUMBER})|{_THINGS}|index|idx|seq|pk|#|")


_SHORTEST_COUNTER = 32  # The days of a month are a measurement.


@lru_cache(maxsize=4096)
def naming(name: str) -> str:
    """Return "sure" for a name like customer_id, "possible" for one like index, or ""."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[-100:])
    words = " ".join(re.findall(r"[^\W_]+|#", spaced.lower()))
    return "sure" if _SURE.fullmatch(words) else "possible" if _POSSIBLE.fullmatch(words) else ""


def numeric_role(name: str, values: np.ndarray) -> str:
    """Return "identifier", "code" (an identifier that repeats) or "measurement"."""
    values = values[np.isfinite(values)].astype(np.float64)
    distinct = np.unique(values)
    if len(distinct) < 3:
        return "measurement"
    steps = (distinct - distinct[0]) / np.diff(distinct).min()
    stepped = steps[-1] < 1e9 and np.abs(steps - steps.round()).max() < 0.01
    # ID alone also stands for inner diameter.
    if name.upper() == "ID" and not (stepped or np.array_equal(distinct, distinct.round())):
        return "measurement"
    if naming(name) == "sure":
        return "identifier" if 2 * len(distinct) > len(values) else "code"
    # Of n measurements over s steps, about n² / 2s pairs would be equal by chance.
    too_distinct = len(distinct) == len(values) and len(values) ** 2 > 10 * round(steps[-1])
    return "identifier" if stepped and too_distinct else "measurement"


def is_counter(values: np.ndarray, n_rows: int) -> bool:
    """Say whether a sample of a column counts the table's `n_rows` rows, in any order."""
    if not could_count(values.min(), values.max(), len(values), n_rows):
        return False
    return bool((values == np.floor(values)).all()) and len(np.unique(values)) == len(values)


def could_count(low: Any, high: Any, n_sampled: int, n_rows: int) -> Any:
    """Say of some columns whether their samples' extremes are those of a counter."""
    unseen = 20 * (n_rows - n_sampled) / n_sampled  # How far a sample may miss each end.
    starts = (low >= 0) & (low <= 1 + unseen) & (low == np.floor(low))
    ends = (high <= n_rows) & (high >= n_rows - 1 - unseen)
    return starts & ends & (high < low + n_rows) & (n_rows >= _SHORTEST_COUNTER)
