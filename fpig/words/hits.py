"""Search results, as objects and as a table."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fpig.words.book import Book
from fpig.words.pages import Page
from fpig.words.ranking import Match

Box = tuple[int, int, int, int]
_COLUMNS = pd.Index(["file", "page", "x0", "y0", "x1", "y1", "score"])


@dataclass(frozen=True, slots=True)
class Hit:
    """A place where a query was found. It has a box, in the scan's pixels, for each line."""

    page: Page
    boxes: list[Box]
    score: float


def hits_of(book: Book, matches: Sequence[Match]) -> list[Hit]:
    candidates = np.array([candidate for _, run in matches for candidate in run], np.int64)
    places, parts = book.page_of(candidates).tolist(), book.boxes[candidates].tolist()
    hits, first = [], 0
    for score, run in matches:
        boxes: list[Box] = []
        for box in (box for pair in parts[first : first + len(run)] for box in pair if box[2]):
            if boxes and _follows(boxes[-1], box):
                last = boxes.pop()
                box = last[0], min(last[1], box[1]), box[2], max(last[3], box[3])
            boxes.append(tuple(box))
        hits.append(Hit(book.pages[places[first]], boxes, score))
        first += len(run)
    return hits


def _follows(last: Box, box: Sequence[int]) -> bool:
    """Say whether a box goes on along the same line."""
    shared = min(last[3], box[3]) - max(last[1], box[1])
    return box[0] > last[0] and 2 * shared > min(last[3] - last[1], box[3] - box[1])


def hits_frame(hits: Sequence[Hit]) -> pd.DataFrame:
    """Return one row a hit, with the box of its first line."""
    numbers = np.array([(hit.page.page, *hit.boxes[0]) for hit in hits], np.int64).reshape(-1, 5)
    files = pd.array([hit.page.file for hit in hits], dtype=pd.StringDtype("python"))
    columns = [files, *numbers.T, np.array([hit.score for hit in hits], float)]
    return pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True)), copy=False)
