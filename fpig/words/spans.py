"""Word candidates: overlapping runs of a strip's pieces, each with a penalty for its gaps.

No single gap width tells words from letters in old print, so every plausible reading is kept, and
a search lets the best-looking one win.
"""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from fpig.words.ink import INKED, X_HEIGHT
from fpig.words.line_strip import LineStrip
from fpig.words.lines import BASELINE, X_LINE

# A candidate is the strip's columns start:pause and resume:stop. The second range is empty unless
# the word is broken across lines.
SPAN = np.dtype(
    [("start", "<i4"), ("pause", "<i4"), ("resume", "<i4"), ("stop", "<i4"), ("penalty", "<f4")]
)
_WIDEST = 26 * X_HEIGHT
_UNUSUAL = 0.1
_MOST_PENALTY = 0.5
_HYPHEN_WIDTH = 8
_LEAST_GAP = 0.6
_SLACK = 0.15

Run = tuple[int, int, float]  # The first piece, the piece after the last, and the penalty.


def whole_spans(starts: ArrayLike, stops: ArrayLike) -> np.ndarray:
    """Return unbroken spans, without penalty."""
    spans = np.zeros(np.shape(starts), SPAN)
    spans["start"] = starts
    spans["pause"] = spans["resume"] = spans["stop"] = stops
    return spans


def find_spans(strip: LineStrip, line_of_piece: np.ndarray, sign: np.ndarray) -> np.ndarray:
    """Return the candidates of a strip, as an array of SPAN."""
    firsts = np.flatnonzero(np.diff(line_of_piece, prepend=-1, append=-1)).tolist()
    gaps = strip.gaps.copy()
    gaps[firsts] = np.inf
    usual = _word_gap(gaps[np.isfinite(gaps)])
    starts = strip.starts.tolist()
    spans = []
    endings: list[tuple[int, int, float]] = []
    for first, end in pairwise(firsts):
        line = gaps[first : end + 1]
        threshold = _word_gap(line[1:-1], usual)
        # A word may stop short of a sign, or at punctuation, however narrow the gap.
        opens, closes = strip.marked[first : end + 1].copy(), strip.marked[first : end + 1].copy()
        opens[1:] |= sign[first:end] & (line[:-1] > threshold)
        closes[:-1] |= sign[first:end] & (line[1:] > threshold)
        line = line / threshold
        runs = _runs(
            line.tolist(),
            np.maximum(line, 0.95 * opens).tolist(),
            np.maximum(line, 0.95 * closes).tolist(),
            starts[first : end + 1],
        )
        for a, b, penalty in runs:
            start, stop = starts[first + a], starts[first + b]
            spans.append((start, stop, stop, stop, penalty))
            if a == 0:
                spans += [(x, y, start, stop, cost + penalty) for x, y, cost in endings]
        endings = _endings(strip, runs, first, end)
    found = np.array(spans, SPAN)
    return found[found["penalty"] <= _MOST_PENALTY]


def _word_gap(gaps: np.ndarray, usual: float | None = None) -> float:
    """Return the width that best divides the gaps in two, by Otsu's rule, held near the usual."""
    gaps = np.sort(np.sqrt(np.minimum(gaps, X_HEIGHT)))  # Wide gaps vary more than narrow ones.
    if len(gaps) < 8:
        return usual or X_HEIGHT / 2.5
    below = np.arange(1, len(gaps))
    excess = np.cumsum(gaps - gaps.mean())[:-1]
    at = int(np.argmax(excess**2 / (below * below[::-1])))
    middle = ((gaps[: at + 1].mean() + gaps[at + 1 :].mean()) / 2) ** 2
    return float(np.clip(middle, *((0.6 * usual, 1.5 * usual) if usual else (3.5, 11))))


def signs(strip: LineStrip) -> np.ndarray:
    """Mark the pieces that may be a bracket, ! or ? rather than a letter."""
    cuts = strip.starts[:-1].clip(0, strip.image.shape[1] - 1)
    inked = np.logical_or.reduceat(strip.image > INKED, cuts, axis=1)
    narrow = strip.right - strip.left <= 0.75 * X_HEIGHT
    solid = inked[X_LINE + 2 : BASELINE - 2].all(axis=0)
    return narrow & (~solid | (inked[X_LINE - 4] & inked[BASELINE + 2]))


def _runs(
    gaps: list[float], opens: list[float], closes: list[float], starts: list[int]
) -> list[Run]:
    """Return a line's plausible runs. Gaps are in units of the threshold between letter and word.

    `opens` and `closes` are the gaps as the start and as the end of a word.
    """
    runs = []
    for a in range(len(gaps) - 1):
        if opens[a] < _LEAST_GAP:
            continue
        inner = excess = 0.0
        for b in range(a + 1, len(gaps)):
            width = starts[b] - starts[a]
            apart = width < 1.45 * X_HEIGHT * (b - a)  # No piece is wider than one letter.
            if width > _WIDEST or inner > opens[a] + _SLACK or (excess > 0.5 and not apart):
                break
            outer = min(opens[a], closes[b])
            if outer >= _LEAST_GAP and inner <= outer + _SLACK and width >= 4:
                # A word that is  l e t t e r - s p a c e d.
                if b - a > 2 and apart and outer > 1.4 * inner > 1.4:
                    runs.append((a, b, min(excess, 0.1) + _UNUSUAL))
                else:
                    doubt = excess + max(0.0, 1 - opens[a]) + max(0.0, 1 - closes[b])
                    runs.append((a, b, doubt + _UNUSUAL if doubt else 0.0))
            inner = max(inner, gaps[b])
            excess += max(0.0, gaps[b] - 1)
    return [run for run in runs if run[2] <= _MOST_PENALTY]


def _endings(
    strip: LineStrip, runs: list[Run], first: int, end: int
) -> list[tuple[int, int, float]]:
    """Return the column ranges, with penalties, that may begin a word broken after this line."""
    last_start, last_stop = int(strip.starts[end - 1]), int(strip.starts[end])
    if strip.marked[end]:
        stops = [(last_stop, _UNUSUAL)]
    else:
        # The hyphen may be as tall as a letter, or touch one; early printers often left it out.
        apart = last_stop - last_start <= _HYPHEN_WIDTH + 5
        stops = [(last_start, _UNUSUAL) if apart else (last_stop - _HYPHEN_WIDTH, 0.3)]
        stops.append((last_stop, 0.5))
    return [
        (int(strip.starts[first + a]), stop, penalty + cost)
        for a, b, penalty in runs
        for stop, cost in stops
        if first + b == end and stop - strip.starts[first + a] > X_HEIGHT / 2
    ]
