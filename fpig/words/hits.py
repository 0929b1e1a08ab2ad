"""Search results, as objects and as a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from fpig.words.pages import Page
from fpig.words.queries import Query
from fpig.words.ranking import Match
from fpig.words.shelf import Shelf

Box = tuple[int, int, int, int]
_COLUMNS = pd.Index(["file", "page", "x0", "y0", "x1", "y1", "score", "book", "sure"])
_NEAR_BEST = 0.13  # Further below its book's best, a hit is more often another word.


@dataclass(frozen=True, slots=True)
class Hit:
    """A place where a query was found. It has a box, in the scan's pixels, for each line."""

    page: Page
    boxes: list[Box]
    score: float
    book: str
    sure: bool


def hits_of(
    shelf: Shelf, matches: Sequence[Match], query: Query, books: Mapping[int, str]
) -> list[Hit]:
    """Return the hits of matches that come best first. `books` names each page key's book."""
    best: dict[str, float] = {}
    candidates = np.array([candidate for _, run in matches for candidate in run], np.int64)
    places, parts = shelf.page_of(candidates).tolist(), shelf.boxes[candidates].tolist()
    hits, first = [], 0
    for score, run in matches:
        boxes: list[Box] = []
        for box in (box for pair in parts[first : first + len(run)] for box in pair if box[2]):
            if boxes and _follows(boxes[-1], box):
                last = boxes.pop()
                box = last[0], min(last[1], box[1]), box[2], max(last[3], box[3])
            boxes.append(tuple(box))
        page = shelf.pages[places[first]]
        book = books.get(page.key, "")
        is_sure = score >= max(query.sure, best.setdefault(book, score) - _NEAR_BEST)
        hits.append(Hit(page, boxes, score, book, is_sure))
        first += len(run)
    return hits


def _follows(last: Box, box: Sequence[int]) -> bool:
    """Say whether a box goes on along the same line."""
    shared = min(last[3], box[3]) - max(last[1], box[1])
    return box[0] > last[0] and 2 * shared > min(last[3] - last[1], box[3] - box[1])


def hits_frame(hits: Sequence[Hit]) -> pd.DataFrame:
    """Return one row a hit, with the box of its first line."""
    numbers = np.array([(hit.page.page, *hit.boxes[0]) for hit in hits], np.int64).reshape(-1, 5)
    files, books = (
        pd.array(names, dtype=pd.StringDtype("python"))
        for names in ([hit.page.file for hit in hits], [hit.book for hit in hits])
    )
    scores = np.array([hit.score for hit in hits], float)
    columns = [files, *numbers.T, scores, books, np.array([hit.sure for hit in hits], bool)]
    return pd.DataFrame(dict(zip(_COLUMNS, columns, strict=True)), copy=False)
