"""Typed text, or a part of a page, as vectors to search for."""

import re
import unicodedata
import warnings
from dataclasses import dataclass

import numpy as np

from fpig.errors import FpigWarning, InputError
from fpig.words.book import with_penalty
from fpig.words.fonts import built_in_faces
from fpig.words.model import BookModel
from fpig.words.segment import Segments
from fpig.words.spans import whole_spans

MAX_LETTERS = 500
_LETTER_WIDTH = 15
# Scores for a word that is in the book are about 0.9, and for the nearest to one that is not, 0.55.
_TYPED_FLOOR, _TYPED_SLACK = 0.7, 0.05
_EXAMPLE_FLOOR, _EXAMPLE_SLACK = 0.65, 0.17
_TYPED_SPREAD = 0.22


@dataclass(frozen=True)
class Term:
    """One word: a vector for each way that it may look, and what each way takes off a score."""

    vectors: np.ndarray
    handicaps: np.ndarray
    letters: float


@dataclass(frozen=True)
class Query:
    """Readings of what is sought, each a run of words, and what makes a match good."""

    readings: list[list[Term]]
    floor: float  # The least score of the best hit.
    slack: float = 0.0  # How far below the floor the others may be,
    spread: float = 2.0  # and how far below the best.


def typed_query(model: BookModel, text: str) -> Query:
    """Set a word or phrase in the book's type. Punctuation is not searched for."""
    if not isinstance(text, str):
        raise InputError(f"A query is text, not {text!r}.")
    if len(text) > MAX_LETTERS:
        raise InputError(f"The query has {len(text):,} characters; the limit is {MAX_LETTERS}.")
    # NFKC spells out ligatures and the long s; the renderings bring both back.
    groups = [
        words
        for group in unicodedata.normalize("NFKC", text).replace("\xad", "").split()
        if (words := re.findall(r"[^\W_]+|&", group))
    ]
    if not groups:
        raise InputError(f"The query {text!r} has no letters or digits.")
    _check_letters(model, "".join(word for words in groups for word in words))
    # The parts of l'homme or peut-être may stand apart or touch.
    readings = dict.fromkeys(
        [tuple(word for words in groups for word in words), tuple(map("".join, groups))]
    )
    terms = {}
    for word in {word for reading in readings for word in reading}:
        vectors, handicaps = model.typed(word)
        terms[word] = Term(with_penalty(vectors), handicaps, len(word))
    # The better the fonts fit the type, the higher all scores are.
    floor = _TYPED_FLOOR + 0.5 * max(model.typography.fit - 0.87, -0.07)
    lowered = 0.0 if model.net else 0.25  # Grey zones score lower.
    runs = [[terms[word] for word in reading] for reading in readings]
    return Query(runs, floor - lowered, _TYPED_SLACK, _TYPED_SPREAD)


def _check_letters(model: BookModel, letters: str) -> None:
    lacking = model.typography.lacking(letters)
    faces = [*built_in_faces(), *(group[0].face for group in model.typography.font_groups)]
    if unknown := [x for x in lacking if not any(face.has(x) for face in faces)]:
        raise InputError(
            f"No font of this index has {', '.join(map(repr, unknown))}. "
            "Add a font that has (fonts=[...], or --font)."
        )
    if lacking:
        warnings.warn(
            f"The font that fits this book, {model.typography.font_groups[0][0].face.name}, lacks "
            f"{', '.join(map(repr, lacking))}. Another font's shape is used, which may miss words.",
            FpigWarning,
            stacklevel=2,
        )


def example_query(model: BookModel, page: Segments, pieces: np.ndarray) -> Query:
    """Search for a run of a page's pieces, as one word and as the words that its gaps suggest."""
    stops = [pieces["stop"][-1]]
    if len(pieces) > 1 and pieces["sign"][-1]:
        stops.append(pieces["stop"][-2])
    start = pieces["start"][0]
    readings = [[_scanned_term(model, page.strip, [start] * len(stops), stops)]]
    words = page.spans[page.spans["penalty"] == 0]
    words = words[(words["start"] >= start) & (words["stop"] <= stops[0])]
    if len(words) > 1 and (words["stop"] - words["start"]).sum() > 0.9 * (stops[0] - start):
        readings.append(
            [_scanned_term(model, page.strip, [at["start"]], [at["stop"]]) for at in words]
        )
    return Query(readings, _EXAMPLE_FLOOR, _EXAMPLE_SLACK)


def _scanned_term(model: BookModel, strip: np.ndarray, starts: list[int], stops: list[int]) -> Term:
    vectors = with_penalty(model.example(strip, whole_spans(starts, stops)))
    return Term(vectors, np.zeros(len(starts), np.float32), (stops[0] - starts[0]) / _LETTER_WIDTH)
