"""From a query's vectors to ranked hits that do not overlap."""

from bisect import bisect
from collections.abc import Callable

import numpy as np

from fpig.words.queries import Query, Term
from fpig.words.shelf import DEPTHS, Shelf

Search = Callable[[np.ndarray, int], tuple[np.ndarray, np.ndarray]]  # As VectorIndex.search.
Match = tuple[float, tuple[int, ...]]  # A score, and a candidate for each word.

_BETWEEN_WORDS = 12  # Columns of strip, for a bracket or the like.
_SHARED_COLUMNS = 5  # Neighbouring words' spans may share this much.
_WEAK_WORD = 0.15  # How far a phrase may score above its worst word.
_GOOD_FIT, _FITS = 0.9, (0.82, 0.96)
_MISFIT_WEIGHT = 0.01
_RIVALS = 2.5  # Candidates to fetch for each hit, since some overlap.


def rank(
    shelf: Shelf, query: Query, k: int, min_score: float | None = None, search: Search | None = None
) -> list[Match]:
    """Return the k best matches: the good ones, or else all that reach `min_score`."""
    if shelf.vectors is None:
        return []
    search = search or shelf.vectors.search
    if min_score is not None:
        query = Query(query.readings, min_score, query.sure)
    least = query.floor - query.slack
    matches: list[Match] = []
    for terms in query.readings:
        if len(terms) == 1:
            scores, found = _nearest(shelf, search, terms[0], int(_RIVALS * k), least, query.spread)
            matches += zip(scores.tolist(), zip(found.tolist()), strict=True)
        else:
            matches += _phrases(shelf, search, terms, least)
    matches.sort(key=lambda match: -match[0])
    if not matches or matches[0][0] < query.floor:
        return []
    least = max(least, matches[0][0] - query.spread)
    return _apart(shelf, [match for match in matches if match[0] >= least], k)


def _nearest(
    shelf: Shelf, search: Search, term: Term, most: int, least: float, spread: float = 2.0
) -> tuple[np.ndarray, np.ndarray]:
    """Return the scores and numbers, best first, of up to `most` candidates that may reach `least`.

    Most renderings of a word match nothing, so only those that do are searched more deeply.
    """
    renderings, depth = np.arange(len(term.vectors)), DEPTHS[0]
    least /= term.scale * _GOOD_FIT / _FITS[0]
    all_scores, all_found = [], []
    while len(renderings):
        distances, found = search(term.vectors[renderings], depth)
        scores = 1 - distances**2 / 2 - term.handicaps[renderings, None]
        least = max(least, float(scores[:, 0].max()) - spread)
        good = scores >= least
        all_scores.append(scores[good])
        all_found.append(found[good])
        if depth >= most or found.shape[1] < depth:
            break
        renderings = renderings[good[:, -1]]
        depth = max(DEPTHS[1], 8 * depth)
    scores, found = np.concatenate(all_scores), np.concatenate(all_found)
    order = np.argsort(-scores, kind="stable")
    firsts = order[np.sort(np.unique(found[order], return_index=True)[1])[:most]]
    scores = _calibrated(shelf, term, scores[firsts], found[firsts])
    order = np.argsort(-scores, kind="stable")
    return scores[order], found[firsts][order]


def _calibrated(shelf: Shelf, term: Term, scores: np.ndarray, found: np.ndarray) -> np.ndarray:
    """Lower the scores of candidates that are spelt otherwise, and put all books on one scale.

    A true hit scores about as much as its book's font fits.
    """
    if term.admitted is None or shelf.spellings is None:
        return scores
    pages = shelf.page_of(found)
    misfits = shelf.spellings.misfits(found, pages, term.admitted) / np.sqrt(term.letters)
    scales = term.scale * _GOOD_FIT / np.clip(shelf.fits[pages], *_FITS)
    return np.clip((scores - _MISFIT_WEIGHT * misfits) * scales, 0, 1)


def _phrases(shelf: Shelf, search: Search, terms: list[Term], least: float) -> list[Match]:
    """Find the longest word, and from each place where it stands, read on in both directions."""
    anchor = int(np.argmax([term.letters for term in terms]))
    sought = max(least - _WEAK_WORD, 0.5)
    scores, found = _nearest(shelf, search, terms[anchor], len(shelf.extents), sought)
    runs, run_scores = found[:, None], scores[:, None]
    for at in [*range(anchor + 1, len(terms)), *range(anchor - 1, -1, -1)]:
        ahead = at > anchor
        owners, found, scores = _beside(shelf, runs[:, -1 if ahead else 0], terms[at], ahead)
        good = scores >= least - _WEAK_WORD
        order = slice(None, None, 1 if ahead else -1)
        runs = np.column_stack([runs[owners[good]], found[good]][order])
        run_scores = np.column_stack([run_scores[owners[good]], scores[good]][order])
    mean = np.average(run_scores, axis=1, weights=[term.letters for term in terms])
    totals = np.minimum(mean, run_scores.min(axis=1) + _WEAK_WORD)
    return list(zip(totals.tolist(), map(tuple, runs.tolist()), strict=True))


def _beside(
    shelf: Shelf, candidates: np.ndarray, term: Term, ahead: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For the candidates that have one, find the neighbour most like a term.

    Returns their places in `candidates`, the neighbours, and the neighbours' scores.
    """
    assert shelf.vectors is not None
    order, ends = shelf.sorted_ends[0 if ahead else 1]
    low = shelf.extents[candidates, 1] if ahead else shelf.extents[candidates, 0] - _BETWEEN_WORDS
    firsts = np.searchsorted(ends, low)
    counts = np.searchsorted(ends, low + _BETWEEN_WORDS, side="right") - firsts
    owners = np.repeat(np.arange(len(candidates)), counts)
    if not len(owners):
        return owners, owners, np.zeros(0, np.float32)
    found = order[np.arange(len(owners)) + (firsts - np.cumsum(counts) + counts)[owners]]
    rows = shelf.vectors.vectors(found)
    scores = (rows @ term.vectors.T - term.handicaps).max(axis=1) - rows[:, -1] ** 2 / 2
    best = np.lexsort((-scores, owners))[(np.cumsum(counts) - counts)[counts > 0]]
    return owners[best], found[best], _calibrated(shelf, term, scores[best], found[best])


def _apart(shelf: Shelf, matches: list[Match], k: int) -> list[Match]:
    """Keep the first k matches that share no ink with a better one."""
    starts = shelf.extents[[run[0] for _, run in matches], 0].tolist()
    stops = shelf.extents[[run[-1] for _, run in matches], 1].tolist()
    kept: list[Match] = []
    taken: list[float] = []  # The starts and stops of the kept, in turn.
    for match, start, stop in zip(matches, starts, stops, strict=True):
        inset = min(_SHARED_COLUMNS, (stop - start) / 3)
        at = bisect(taken, start + inset)
        if at % 2 == 0 and at == bisect(taken, stop - inset):
            taken[at:at] = start + inset, stop - inset
            kept.append(match)
            if len(kept) == k:
                break
    return kept
