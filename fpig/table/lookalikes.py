"""Text that would parse as numbers or dates, but that the rest of its column shows to be neither.

Each test takes a column's distinct, trimmed texts, without the missing ones.
"""

import re

import pyarrow as pa
import pyarrow.compute as pc

from fpig.table.cells import matches

_FEWEST_DAYS = 8


def are_codes(texts: pa.Array) -> bool:
    """Say whether the texts are digits, some with leading zeros, as in 007."""
    return bool(matches(texts, r"0\d+").any() and matches(texts, r"\d+").all())


def are_versions(texts: pa.Array) -> bool:
    """Tell 3.11.10 and 2023.1.2 from 03.11.10: dates pad their parts, or show many days."""
    dotted = texts.filter(matches(texts, r"(\d\d?|\d{4})\.\d\d?\.\d\d?"))
    if 2 * len(dotted) <= len(texts) or not matches(dotted, r"(.*\.)?\d(\..*)?").any():
        return False
    parts = [text.split(".") for text in dotted.to_pylist()]
    days = {last if len(first) == 4 else first for first, _, last in parts}
    return len(days) < _FEWEST_DAYS


def are_choices(texts: pa.Array) -> bool:
    """Tell ticked choices such as 1,2 from decimals: no choice is ticked twice, and most of
    them are also ticked alone.
    """
    if not pc.any(pc.match_substring(texts, ",")).as_py():
        return False
    if not matches(texts, r"[1-9]?\d(, ?[1-9]?\d)*").all():
        return False
    ticks = [list(map(int, re.split(", ?", text))) for text in texts.to_pylist()]
    if any(len(cell) > 2 for cell in ticks):
        return True
    pairs = [cell for cell in ticks if len(cell) == 2]
    are_halves = all(second == 5 for _, second in pairs)
    if are_halves or any(second in (first, 0) for first, second in pairs):
        return False
    alone = {cell[0] for cell in ticks if len(cell) == 1}
    choices = {choice for pair in pairs for choice in pair}
    # Decimals that start with three different digits would not all ascend.
    ascend = all(a < b for a, b in pairs) and len({a for a, _ in pairs}) >= 3 and len(pairs) >= 6
    return 2 * len(choices & alone) > len(choices) or (ascend and max(choices) < 2 * len(pairs))
