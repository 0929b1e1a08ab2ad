"""From a scanned page to its strip, its word candidates and their boxes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fpig.words.ink import INKED, Ink
from fpig.words.line_strip import LineStrip, squeeze
from fpig.words.lines import STRIP_HEIGHT, Line, find_lines
from fpig.words.spans import SPAN, find_spans, signs

# A run of touching letters: its columns on the strip, its line, its middle in the scan, and whether
# it may be a bracket or the like.
PIECE = np.dtype(
    [("start", "<i4"), ("stop", "<i4"), ("line", "<i4"), ("x", "<f4"), ("y", "<f4"), ("sign", "?")]
)
_MARGIN = np.zeros((STRIP_HEIGHT, 12), np.uint8)
_PADDING = 2


@dataclass(frozen=True)
class Segments:
    """The words that a page may hold."""

    strip: np.ndarray  # (STRIP_HEIGHT, columns) of ink.
    pieces: np.ndarray  # Of PIECE.
    spans: np.ndarray  # (n,) of SPAN.
    boxes: np.ndarray  # (n, 2, 4): each part's x0, y0, x1, y1 in the scan; zeros if it has none.

    def inside(self, box: Sequence[float]) -> np.ndarray:
        """Return the pieces in a box: those of the line that has the most there."""
        x0, y0, x1, y1 = box
        x, y = self.pieces["x"], self.pieces["y"]
        chosen = self.pieces[(x >= x0) & (x <= x1) & (y >= y0) & (y <= y1)]
        if not len(chosen):
            return chosen
        # Of lines that the box holds alike, the one through its middle is meant.
        centrality = 1 - np.abs(2 * chosen["y"] - y0 - y1) / (y1 - y0 + 1)
        ink = np.bincount(chosen["line"], (chosen["stop"] - chosen["start"]) * centrality)
        return chosen[chosen["line"] == ink.argmax()]


def segment(ink: Ink | None, shape: tuple[int, ...]) -> Segments:
    """Find the word candidates in the ink of a scan of this shape."""
    if ink is None:
        return segment_lines([], np.eye(2, 3), shape)
    return segment_lines(find_lines(ink.image), ink.to_scan, shape)


def segment_lines(
    found: list[tuple[Line, np.ndarray]], to_scan: np.ndarray, shape: tuple[int, ...]
) -> Segments:
    """Find the word candidates in lines, each given with its image."""
    images = [_MARGIN] + [part for _, image in found for part in (image, _MARGIN)]
    strip = squeeze(np.hstack(images))
    pieces = np.zeros(len(strip.left), PIECE)
    if not len(pieces):
        return Segments(strip.image, pieces, np.zeros(0, SPAN), np.zeros((0, 2, 4), np.int32))
    origins = np.cumsum([image.shape[1] for image in images])[::2]
    pieces["start"], pieces["stop"] = strip.starts[:-1], strip.starts[1:]
    pieces["line"] = np.searchsorted(origins, strip.left, side="right") - 1
    pieces["sign"] = signs(strip)
    corners = _column_corners(strip, [line for line, _ in found], origins, to_scan)
    extents = _boxes(corners, pieces["start"], pieces["stop"], shape)
    pieces["x"], pieces["y"] = (extents[:, :2] + extents[:, 2:]).T / 2

    spans = find_spans(strip, pieces["line"], pieces["sign"])
    boxes = np.zeros((len(spans), 2, 4), np.int32)
    boxes[:, 0] = _boxes(corners, spans["start"], spans["pause"], shape)
    broken = spans["stop"] > spans["resume"]
    boxes[broken, 1] = _boxes(corners, spans["resume"][broken], spans["stop"][broken], shape)
    return Segments(strip.image, pieces, spans, boxes)


def _column_corners(
    strip: LineStrip, lines: list[Line], origins: np.ndarray, to_scan: np.ndarray
) -> np.ndarray:
    """Return the box in the scan, (columns, 4), of the ink in each column of the strip."""
    inked = strip.image > INKED
    inked[STRIP_HEIGHT // 2] = True
    top, bottom = inked.argmax(axis=0), STRIP_HEIGHT - inked[::-1].argmax(axis=0)
    rows = np.stack([top - _PADDING, bottom + _PADDING])
    points = np.zeros((2, *rows.shape))
    cuts = np.searchsorted(strip.source, origins - _MARGIN.shape[1] // 2)
    for line, origin, start, stop in zip(lines, origins, cuts, cuts[1:], strict=False):
        columns = strip.source[start:stop] - origin + np.array([[-1], [_PADDING]])
        points[:, :, start:stop] = line.to_page(columns, rows[:, start:stop])
    points = np.einsum("ij,jkl->kli", to_scan[:, :2], points) + to_scan[:, 2]
    return np.hstack([points.min(axis=0), points.max(axis=0)])


def _boxes(
    corners: np.ndarray, starts: np.ndarray, stops: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    if not len(starts):
        return np.zeros((0, 4))
    ranges = np.column_stack([starts, stops]).ravel()
    corners = np.vstack([corners, corners[-1:]])
    low = np.minimum.reduceat(corners[:, :2], ranges)[::2]
    high = np.maximum.reduceat(corners[:, 2:], ranges)[::2]
    return np.hstack([low, high]).round().clip(0, [shape[1], shape[0]] * 2)
