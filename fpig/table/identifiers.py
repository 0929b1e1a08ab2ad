"""Telling a column of numbers that names rows from one that measures them.

Values alone cannot tell: years, ranks and wavelengths are distinct and evenly spaced too. So the
name must say so, and the values must agree, whatever their order and units.
"""

import re
from functools import lru_cache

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
