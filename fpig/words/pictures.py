"""A picture of a word as a query.

One word is too little to measure the height of its small letters by. So many heights are tried,
and the one is kept at which the picture is most like some word of the shelf.
"""

from collections.abc import Iterator

import numpy as np

from fpig.errors import InputError
from fpig.images.batch import reduced
from fpig.words.ink import INKED, X_HEIGHT, lift_ink, page_ink
from fpig.words.lines import Line, find_lines, letter_band, own_ink
from fpig.words.queries import Query, Term, example_query
from fpig.words.segment import Segments, segment_lines
from fpig.words.shelf import Shelf

_TALLEST = 120
_LONGEST = 60  # In heights.
# The ink may span the small letters alone, or ascenders, descenders and other lines' scraps too.
_SHARES = np.geomspace(0.22, 1.0, 17)


def picture_query(shelf: Shelf, grey: np.ndarray) -> Query:
    """Search for the word or short phrase in a picture of one line."""
    assert shelf.vectors is not None
    if grey.shape[1] > _LONGEST * grey.shape[0]:
        raise InputError("The picture is too long for its height to be a word or a short phrase.")
    ink = page_ink(grey) if grey.shape[0] > _TALLEST else None
    if ink and len(find_lines(ink.image)) > 5:
        raise InputError("The picture holds many lines. Give a word's box (search_like, or --box).")
    pages = [
        page for page in _readings(reduced(grey, _TALLEST / grey.shape[0])) if len(page.pieces)
    ]
    if not pages:
        raise InputError("No printed word can be made out in the picture.")
    queries = [example_query(shelf, page, page.pieces) for page in pages]
    search = shelf.vectors.search

    def unlikeness(terms: list[Term]) -> float:
        nearest = [search(term.vectors, 1)[0].min() for term in terms]
        return float(np.average(nearest, weights=[term.letters for term in terms]))

    # A scrap of the word may match a single letter well, so a whole word is preferred.
    return min(
        queries,
        key=lambda query: min(
            unlikeness(terms) + 0.1 * (len(terms) > 1) for terms in query.readings
        ),
    )


def _readings(grey: np.ndarray) -> Iterator[Segments]:
    """Segment the picture for each likely height of its small letters."""
    margin = grey.shape[0] // 2 + 4
    ink = lift_ink(np.pad(grey, margin, constant_values=np.percentile(grey, 85)))
    rows = np.flatnonzero((ink > INKED).any(axis=1))
    if len(rows) < 5:
        return
    profile = ink.sum(axis=1).astype(float)
    for height in _SHARES * (rows[-1] + 1 - rows[0]):
        if height >= 4:
            middle = letter_band(profile, np.array([height]))[0]
            line = Line(0, ink.shape[1], np.full(ink.shape[1], middle), height / X_HEIGHT)
            yield segment_lines([(line, own_ink(line.cut(ink)))], np.eye(2, 3), ink.shape)
