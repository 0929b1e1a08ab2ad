"""A book's transcription, and how a ranked list of boxes is scored against it."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from fpig.errors import InputError

Box = tuple[float, float, float, float]
TOP = 100
_COLUMNS = ["page", "x0", "y0", "x1", "y1", "text", "box"]
_HYPHENS = ("-", "¬", "⸗")
_LEAST_LETTERS = 4


@dataclass(frozen=True)
class Place:
    """Where a word is printed: its own box, or that of its whole line."""

    page: str
    box: Box
    is_line: bool

    def holds(self, page: str, box: Box) -> bool:
        """Say whether a hit is on this word: centred in its line, or IoU ≥ 0.5 with its box."""
        if page != self.page:
            return False
        x0, y0, x1, y1 = self.box
        if self.is_line:
            return x0 <= (box[0] + box[2]) / 2 <= x1 and y0 <= (box[1] + box[3]) / 2 <= y1
        shared = max(0, min(x1, box[2]) - max(x0, box[0])) * max(
            0, min(y1, box[3]) - max(y0, box[1])
        )
        return 3 * shared >= (x1 - x0) * (y1 - y0) + (box[2] - box[0]) * (box[3] - box[1])


Occurrence = tuple[Place, ...]  # Two places if the word is broken across lines.


def words_in(text: str) -> list[str]:
    """Return a text's words, in lower case and with ſ as s. A hyphen joins; an apostrophe parts."""
    text = re.sub("[¬⸗]", "-", unicodedata.normalize("NFC", text).lower().replace("ſ", "s"))
    return re.findall(r"[^\W\d_]+(?:-[^\W\d_]+)*", text)


def read_truth(folder: str | os.PathLike[str]) -> dict[str, list[Occurrence]]:
    """Return the occurrences of each word of four or more letters in a folder's words.csv."""
    path = Path(folder) / "words.csv"
    try:
        rows = pd.read_csv(path, dtype=str, keep_default_na=False, usecols=_COLUMNS)[_COLUMNS]
        rows = rows.astype(dict.fromkeys(_COLUMNS[1:5], float))
    except ValueError as error:
        raise InputError(f"{path} needs the columns {', '.join(_COLUMNS)}: {error}") from error
    return occurrences(
        (
            (row.text, Place(row.page, row[1:5], row.box == "line"))
            for row in rows.itertuples(False)
        ),
    )


def occurrences(printed: Iterable[tuple[str, Place]]) -> dict[str, list[Occurrence]]:
    """Group printed words, given in reading order, by their letters. Broken words are joined."""
    found: list[tuple[str, Occurrence]] = []
    broken = False
    for text, place in printed:
        words = words_in(text)
        if broken and words and _continues(found[-1][1][-1], place):
            start, places = found.pop()
            found.append((start + words.pop(0), (*places, place)))
        found += [(word, (place,)) for word in words]
        broken = text.endswith(_HYPHENS) and bool(words_in(text))
    grouped = defaultdict(list)
    for word, occurrence in found:
        if len(word.replace("-", "")) >= _LEAST_LETTERS:
            grouped[word].append(occurrence)
    return dict(grouped)


def _continues(first: Place, second: Place) -> bool:
    return first.page == second.page and first.box != second.box


def relevance(hits: Iterable[tuple[str, Box]], wanted: Sequence[Occurrence]) -> list[int]:
    """Return the occurrence that each hit finds, or -1. Each occurrence is found once."""
    waiting = defaultdict(list)
    for number, occurrence in enumerate(wanted):
        waiting[occurrence[0].page].append(number)
    found = []
    for page, box in hits:
        numbers = waiting[page]
        number = next((at for at in numbers if any(p.holds(page, box) for p in wanted[at])), -1)
        if number >= 0:
            numbers.remove(number)
        found.append(number)
    return found


def average_precision(right: Sequence[bool], occurrence_count: int) -> float:
    """Return the mean precision at the ranks where the occurrences are found, in the top 100."""
    ranks = np.flatnonzero(right[:TOP]) + 1
    return float((np.arange(1, len(ranks) + 1) / ranks).sum() / min(occurrence_count, TOP))
