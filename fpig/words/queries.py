"""Typed text, or a part of a page, as vectors to search for."""

import re
import unicodedata
import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fpig.errors import FpigWarning, InputError
from fpig.words.fonts import built_in_faces
from fpig.words.model import BookModel
from fpig.words.segment import Segments
from fpig.words.shelf import Shelf, with_penalty
from fpig.words.spans import whole_spans

MAX_LETTERS = 500
_LETTER_WIDTH = 15
# A word that is in a book scores about 0.88, and the nearest to one that is not, 0.45.
_SURE = 0.7
# The worse a type is fitted, the further a true hit may fall. It is then shown as doubtful.
_FITS, _FLOORS = (0.87, 0.91), (0.55, 0.62)
_GREEK_SCALE = 1.15  # Greek types differ more from our fonts, and their accents vary.
# Other numbers differ by a single digit, so they come much nearer.
_NUMBER_FLOOR, _NUMBER_SURE = 0.62, 0.83
_PHRASE_FLOOR = 0.68
_UNSPELLED_FLOOR, _SLACK = 0.7, 0.05  # Without the check of spelling, other words score more.
_EXAMPLE_SURE = 0.75
_EXAMPLE_FLOOR, _EXAMPLE_SLACK = 0.65, 0.17
_TYPED_SPREAD = 0.22


@dataclass(frozen=True)
class Term:
    """One word: a vector for each way that it may look, and what each way takes off a score."""

    vectors: np.ndarray
    handicaps: np.ndarray
    letters: float
    admitted: np.ndarray | None = None  # Its spelling, if that can be checked.
    scale: float = 1.0  # What its scores are then multiplied by.


@dataclass(frozen=True)
class Query:
    """Readings of what is sought, each a run of words, and what makes a match good."""

    readings: list[list[Term]]
    floor: float  # The least score of the best hit.
    sure: float  # The least score of a hit that is not in doubt.
    slack: float = 0.0  # How far below the floor the others may be,
    spread: float = 2.0  # and how far below the best.


def query_words(text: str) -> list[list[str]]:
    """Return the words between each two spaces of a text. Punctuation is not searched for."""
    if not isinstance(text, str):
        raise InputError(f"A query is text, not {text!r}.")
    if len(text) > MAX_LETTERS:
        raise InputError(f"The query has {len(text):,} characters; the limit is {MAX_LETTERS}.")
    if re.search(r"\w\*|\*\w|\w[?%]\w", text):
        raise InputError(f"The query {text!r} has a wildcard. Search for each whole word instead.")
    # NFKC spells out ligatures and the long s; the renderings bring both back.
    groups = [
        words
        for group in unicodedata.normalize("NFKC", text).replace("\xad", "").split()
        if (words := re.findall(r"[^\W_]+|&", group))
    ]
    if not groups:
        raise InputError(f"The query {text!r} has no letters or digits.")
    return groups


def typed_query(shelf: Shelf, text: str) -> Query:
    """Set a word or phrase in a shelf's type."""
    model, groups = shelf.model, query_words(text)
    assert model is not None
    # The parts of l'homme or peut-être may stand apart or touch.
    readings = dict.fromkeys(
        [tuple(word for words in groups for word in words), tuple(map("".join, groups))]
    )
    terms = {}
    for word in {word for reading in readings for word in reading}:
        vectors, handicaps = model.typed(word)
        admitted = None if shelf.spellings is None else model.admitted(word)
        scale = _GREEK_SCALE if re.search("[\u0370-\u03ff\u1f00-\u1fff]", word) else 1.0
        terms[word] = Term(with_penalty(vectors), handicaps, len(word), admitted, scale)
    runs = [[terms[word] for word in reading] for reading in readings]
    if shelf.spellings is None:
        # The better the fonts fit the type, the higher all scores are. Grey zones score lower.
        floor = _UNSPELLED_FLOOR + 0.5 * max(model.typography.fit - 0.87, -0.07)
        floor -= 0.0 if model.net else 0.25
        return Query(runs, floor, floor + _SLACK, _SLACK, _TYPED_SPREAD)
    if all(word.isdigit() for word in terms):
        return Query(runs, _NUMBER_FLOOR, _NUMBER_SURE, 0, _TYPED_SPREAD)
    floor = float(np.interp(model.typography.fit, _FITS, _FLOORS))
    return Query(runs, _PHRASE_FLOOR if len(groups) > 1 else floor, _SURE, _SLACK, _TYPED_SPREAD)


def check_letters(models: Sequence[BookModel], text: str) -> None:
    """Refuse letters that no font has, and warn of those that the font of every book lacks."""
    letters = "".join(word for words in query_words(text) for word in words)
    if not models:
        return
    lacking = min((model.typography.lacking(letters) for model in models), key=len)
    groups = [group for model in models for group in model.typography.font_groups]
    faces = [*built_in_faces(), *(group[0].face for group in groups)]
    if unknown := [x for x in lacking if not any(face.has(x) for face in faces)]:
        raise InputError(
            f"No font of this index has {', '.join(map(repr, unknown))}. "
            "Add a font that has (fonts=[...], or --font)."
        )
    if lacking:
        warnings.warn(
            f"The font that fits this book, {groups[0][0].face.name}, lacks "
            f"{', '.join(map(repr, lacking))}. Another font's shape is used, which may miss words.",
            FpigWarning,
            stacklevel=3,
        )


def example_query(shelf: Shelf, page: Segments, pieces: np.ndarray) -> Query:
    """Search for a run of a page's pieces, as one word and as the words that its gaps suggest."""
    model, stops = shelf.model, [pieces["stop"][-1]]
    assert model is not None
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
    return Query(readings, _EXAMPLE_FLOOR, _EXAMPLE_SURE, _EXAMPLE_SLACK)


def _scanned_term(model: BookModel, strip: np.ndarray, starts: list[int], stops: list[int]) -> Term:
    vectors = with_penalty(model.example(strip, whole_spans(starts, stops)))
    return Term(vectors, np.zeros(len(starts), np.float32), (stops[0] - starts[0]) / _LETTER_WIDTH)
