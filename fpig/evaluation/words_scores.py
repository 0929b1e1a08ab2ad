"""Mean average precision of a word index, for typed and for example queries."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from fpig.errors import InputError
from fpig.evaluation.words_truth import TOP, Box, Occurrence, Place, average_precision, relevance
from fpig.progress import Progress, no_progress
from fpig.words import Hit, WordIndex

Truth = dict[str, list[Occurrence]]


def places_of(hits: Iterable[Hit]) -> list[tuple[str, Box]]:
    """Return the page's name and the first box of each hit."""
    return [(Path(hit.page.file).name, hit.boxes[0]) for hit in hits]


def precision_of(hits: Iterable[tuple[str, Box]], wanted: Sequence[Occurrence]) -> float:
    """Return the average precision of ranked places."""
    return average_precision([at >= 0 for at in relevance(hits, wanted)], len(wanted))


def typed_precision(index: WordIndex, word: str, wanted: Sequence[Occurrence]) -> float:
    """Score the search for a typed word. One that no font can draw scores nothing."""
    try:
        return precision_of(places_of(index.find(word, TOP)), wanted)
    except InputError:
        return 0.0


def example_precision(
    index: WordIndex, folder: Path, word: str, wanted: Sequence[Occurrence]
) -> float:
    """Score the search for a word's first unbroken occurrence, which is left out of the hits."""
    example = next((occurrence for occurrence in wanted if len(occurrence) == 1), wanted[0])
    place = example[0]
    try:
        box = _word_box(index, word, place) if place.is_line else place.box
        hits = index.find_like(folder / place.page, box, k=TOP + 1)
    except InputError:  # The index found no word there.
        return 0.0
    itself = Place(place.page, box, is_line=True)
    others = [hit for hit in places_of(hits) if not itself.holds(*hit)]
    return precision_of(others, [occurrence for occurrence in wanted if occurrence is not example])


def _word_box(index: WordIndex, word: str, line: Place) -> Box:
    """Stand in for a reader who draws a box: take the best hit for the word in its line."""
    for k in (TOP, 20 * TOP):
        for page, box in places_of(index.find(word, k, min_score=-1)):
            if line.holds(page, box):
                return box
    raise InputError(f"{word!r} was not found in its line.")


def score_index(
    index: WordIndex, folder: Path, truth: Truth, progress: Progress = no_progress
) -> dict[str, float]:
    """Return the mAP of every word typed, and of every repeated word by example."""
    typed, example = [], []
    with progress("Searching", len(truth)) as advance:
        for word, wanted in truth.items():
            typed.append(typed_precision(index, word, wanted))
            if len(wanted) > 1:
                example.append(example_precision(index, folder, word, wanted))
            advance()
    return {
        "typed_queries": len(typed),
        "typed_map": float(np.mean(typed)),
        "example_queries": len(example),
        "example_map": float(np.mean(example)) if example else float("nan"),
    }
