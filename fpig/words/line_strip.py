"""A line strip: lines of text laid end to end, with the blanks and the punctuation squeezed out.

Pages and rendered words both go through it, so a word looks the same however it was spaced, and
one that is broken across lines is whole again.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from fpig.words.ink import FAINT, INKED, X_HEIGHT, find_blobs
from fpig.words.lines import BASELINE, X_LINE

_OVERHANG = 5  # How far the arm of a T or the hook of an f may reach from its stem.


@dataclass(frozen=True)
class LineStrip:
    """The squeezed image, and its pieces: runs of letters that no blank column divides."""

    image: np.ndarray
    source: np.ndarray  # For each column, the column of the lines that it came from.
    starts: np.ndarray  # For each piece, and once more for the end, its first column.
    left: np.ndarray  # Each piece's columns in the lines, at the height of the small letters.
    right: np.ndarray
    gaps: np.ndarray  # The space before each piece, and once more after the last.
    marked: np.ndarray  # Whether that space held punctuation.


def squeeze(lines: np.ndarray) -> LineStrip:
    """Squeeze joined lines whose first and last columns are blank."""
    lines, marks = _without_punctuation(lines)
    inked = lines > FAINT
    core = inked[X_LINE + 1 : BASELINE].any(axis=0)
    left, right = np.flatnonzero(np.diff(core, prepend=False)).reshape(-1, 2).T
    shown = inked.any(axis=0) & _cover(left - _OVERHANG, right + _OVERHANG, lines.shape[1])
    source = np.flatnonzero(shown | np.roll(shown, 1) | np.roll(shown, -1))

    opens, closes = np.append(0, right), np.append(left, lines.shape[1])
    blanks = np.append(0, np.cumsum(~shown))
    gaps = (closes - opens + blanks[closes] - blanks[opens]) / 2
    marked = np.searchsorted(marks, closes, side="right") > np.searchsorted(marks, opens - 1)
    starts = np.searchsorted(source, _cuts(opens, closes, shown))
    return LineStrip(lines.take(source, axis=1), source, starts, left, right, gaps, marked)


def _without_punctuation(lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Erase stops, commas, hyphens, apostrophes and specks. Also return the marks' columns."""
    labels, blobs = find_blobs(lines > FAINT)
    left, top, width, height, area = blobs.T
    bottom, middle = top + height, (left + (width - 1) // 2).clip(0, lines.shape[1] - 1)
    small = (height < 0.6 * X_HEIGHT) & (width < 0.7 * X_HEIGHT)
    dark = np.bincount(labels[lines > INKED], minlength=len(blobs))
    speck = ((area < 7) & (top > X_LINE + 2)) | (dark < 0.15 * area)
    low = (top >= X_LINE + X_HEIGHT / 2) & (width < 0.7 * X_HEIGHT) & (bottom >= BASELINE - 2)
    dash = (height < 0.6 * X_HEIGHT) & (top > X_LINE + 2) & (bottom < BASELINE - 2)
    letter = (bottom > X_LINE + X_HEIGHT / 2) & (top < X_LINE + X_HEIGHT / 2) & ~dash
    letter[0] = False
    on_letter = _cover(left[letter], (left + width)[letter], lines.shape[1])[middle]
    on_low = _cover(left[low], (left + width)[low], lines.shape[1])[middle]
    high = (top < X_LINE - 3) & (bottom > X_LINE - 3) & (bottom < X_LINE + 6) & (width < height)
    mark = (low | dash | high | (small & on_low)) & ~on_letter & ~speck
    mark |= _slashes(labels, letter & (height < 2.2 * X_HEIGHT), left)
    mark[0] = speck[0] = False
    erased = cv2.dilate((mark | speck).view(np.uint8).take(labels), np.ones((3, 3), np.uint8))
    return np.where(erased, 0, lines), np.sort(middle[mark])


def _slashes(labels: np.ndarray, letter: np.ndarray, left: np.ndarray) -> np.ndarray:
    """Mark the thin straight strokes that lean among upright letters: the comma of early print."""
    band = labels[X_LINE - 3 : BASELINE + 2]
    inked = np.flatnonzero(band.ravel() > 0)
    blob = band.ravel()[inked]
    y, x = np.divmod(inked, band.shape[1])
    x = x - left[blob]
    count = np.bincount(blob, minlength=len(letter)).clip(1)
    mx, my, xx, xy, yy = (
        np.bincount(blob, moment, len(letter)) / count for moment in (x, y, x * x, x * y, y * y)
    )
    lean = (mx * my - xy) / (yy - my**2 + 1e-6)
    thickness = xx - mx**2 - lean**2 * (yy - my**2)
    letters = np.flatnonzero(letter)[np.argsort(left[letter])]
    around = (
        np.convolve(lean[letters].clip(-0.1, 0.3), [1, 1, 0, 1, 1, 1, 1])[2:-4] / 6
        if len(letters)
        else 0
    )
    slash = np.zeros(len(letter), bool)
    slash[letters] = (lean[letters] > 0.2) & (thickness[letters] < 1.7) & (around < 0.08)
    return slash


def _cover(left: np.ndarray, right: np.ndarray, width: int) -> np.ndarray:
    """Mark the columns that lie in any of the ranges."""
    opened = np.bincount(left.clip(0, width), minlength=width + 1)
    closed = np.bincount(right.clip(0, width), minlength=width + 1)
    return np.cumsum(opened - closed)[:width] > 0


def _cuts(opens: np.ndarray, closes: np.ndarray, shown: np.ndarray) -> np.ndarray:
    """Return where to divide each gap: at the blank column nearest its middle, if it has one."""
    middles = (opens + closes) // 2
    blank = np.flatnonzero(~shown)
    after = np.searchsorted(blank, middles).clip(1, len(blank) - 1)
    nearer = middles - blank[after - 1] < blank[after] - middles
    nearest = np.where(nearer, blank[after - 1] + 1, blank[after])
    return np.where((nearest >= opens) & (nearest <= closes), nearest, middles)
