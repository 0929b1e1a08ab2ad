"""Whether some text spells numbers, durations or dates, and in which notation.

Both a file's first rows and a model's sample are judged here.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fpig.table.cells import matches
from fpig.table.column import Column
from fpig.table.lookalikes import are_choices, are_codes, are_versions
from fpig.table.numbers import (
    are_flags,
    common_unit,
    currencies,
    decimal_votes,
    parse_numbers,
    without_flags,
    without_unit,
)
from fpig.table.times import parse_dates, parse_durations


class Notation(NamedTuple):
    """A reading of some distinct texts, and the value of each: NaN if it is unparseable."""

    column: Column
    values: np.ndarray


def find_notation(
    name: str,
    texts: pa.Array,
    counts: np.ndarray,
    *,
    is_numeric: bool = False,
    decimal: str = "",
    n_numbers: int = 0,
) -> Notation | None:
    """Return a reading if nearly all of the texts parse, or if any does where `is_numeric`.

    The texts are distinct, trimmed and not missing, and `counts` are their cells. Beside them, a
    workbook may hold `n_numbers` numeric cells. Amounts in several currencies are left out.
    """

    def is_enough(read: np.ndarray, more: int = n_numbers) -> bool:
        if is_numeric:
            return bool(more or read.any())
        return nearly_all(np.append(read, np.ones(more, bool)), np.append(counts, np.ones(more)))

    if not is_enough(matches(texts, r"(?s).*\d.*")):
        return None
    is_settled = is_numeric or n_numbers
    if not is_settled and (are_codes(texts) or are_versions(texts)):
        return None
    if not (is_settled or decimal) and are_choices(texts):
        return None

    flagged = bool(n_numbers) or are_flags(texts)
    bare = without_flags(texts) if flagged else texts
    unit = common_unit(bare) if is_numeric or len(texts) >= 10 else ""
    bare = without_unit(bare, unit)
    if not decimal:
        point, comma = decimal_votes(bare)
        decimal = "," if comma > point else "."
    values = parse_numbers(bare, decimal)
    if is_enough(~np.isnan(values)):
        note = f"in {unit}" if unit else "decimal comma" if decimal == "," else "held as text"
        column = Column(name, "number", note, decimal=decimal, unit=unit, flagged=flagged)
        symbols = currencies(texts.filter(~np.isnan(values)))
        if len(symbols) > 1 and not is_numeric:
            column = Column(name, "ignored", f"amounts in several currencies: {' '.join(symbols)}")
        return Notation(replace(column, currency=symbols[0] if len(symbols) == 1 else ""), values)

    parsers: dict[str, Callable[[pa.Array], np.ndarray]] = {
        "duration": parse_durations,
        "date": lambda texts: np.fmax(parse_dates(texts, "dmy"), parse_dates(texts, "mdy")),
    }
    for style, parse in parsers.items():
        if is_enough(~np.isnan(values := parse(texts)), more=0):
            return Notation(Column(name, "time", style=style), values)
    return None


def nearly_all(read: np.ndarray, counts: np.ndarray) -> bool:
    """Say whether the texts that were not read are unparseable cells, rather than categories."""
    cells, others = counts[read].sum(), counts[~read].sum()
    # Beside a few numbers, a word such as "3+" is more likely one more level.
    share = 0.05 if read.sum() >= 10 else 0.01
    few_cells = others <= share * (cells + others) or (others == 1 and cells >= 3)
    few_words = read.sum() >= 20 and (~read).sum() <= 3 + 0.02 * read.sum()
    return bool(cells and (few_cells or few_words))
