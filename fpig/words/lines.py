"""Text lines: found as ridges of blurred ink, cut out as straight strips, put in reading order."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from fpig.words.ink import FAINT, INKED, X_HEIGHT, find_blobs

STRIP_HEIGHT = 48
X_LINE, BASELINE = 18, 18 + X_HEIGHT  # The rows of a strip that bound its small letters.
_CELL_WIDTH, _CELL_HEIGHT = 4, 2  # Ridges are traced on a grid this coarse.
_RIPPLE = 5 * X_HEIGHT + 1
_SCRAP = 9 * X_HEIGHT
_THICKEST = 6
_UNDERLINE = 2 * X_HEIGHT + 1  # Longer than any one letter's stroke.


@dataclass(frozen=True)
class Line:
    """The middle of a line's small letters, as a curve from `left` to `right`."""

    left: float
    right: float
    curve: np.ndarray  # y at each whole x from `left` on.
    zoom: float = 1.0  # Page pixels for one pixel of the strip.

    @property
    def level(self) -> float:
        return float(self.curve[len(self.curve) // 2])

    def y_at(self, x: np.ndarray | float) -> np.ndarray:
        return self.curve[np.clip(x - self.left, 0, len(self.curve) - 1).astype(int)]

    def to_page(self, column: np.ndarray, row: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map points of the line's strip to the page."""
        x = self.left + column * self.zoom
        return x, self.y_at(x) + (row - (X_LINE + BASELINE - 1) / 2) * self.zoom

    def cut(self, ink: np.ndarray) -> np.ndarray:
        """Return the line, straightened and at the standard size."""
        fine = max(1, round(self.zoom))  # Large type is sampled finely, then averaged.
        width = int(np.clip((self.right - self.left) / self.zoom, 1, 32_000 // fine))
        columns = np.arange(width * fine, dtype=np.float32) / fine
        rows = np.arange(STRIP_HEIGHT * fine, dtype=np.float32)[:, None] / fine
        x, y = self.to_page(columns, rows)
        x = np.broadcast_to(x, y.shape)
        strip = cv2.remap(ink, x.astype("f4", "C"), y.astype("f4", "C"), cv2.INTER_LINEAR)
        return cv2.resize(strip, (width, STRIP_HEIGHT), interpolation=cv2.INTER_AREA)


def find_lines(ink: np.ndarray) -> list[tuple[Line, np.ndarray]]:
    """Return each line of a page with its strip, in reading order."""
    if min(ink.shape) < X_HEIGHT or max(ink.shape) > 32_000:
        return []
    ink, letters = _without_pictures(_without_underlines(ink))
    lines = [sized for line in _ridges(ink) if (sized := _sized(line, letters))]
    lines = _distinct(_prolonged(_distinct(_fit_bands(lines, ink, letters)), letters))
    lines = [_steadied(line, ink) for line in lines]
    strips = ((line, own_ink(line.cut(ink))) for line in _in_reading_order(lines))
    return [(line, strip) for line, strip in strips if not _is_grain(strip)]


def _without_underlines(ink: np.ndarray) -> np.ndarray:
    """Erase level strokes that have paper above and below, unlike a row of serifs."""
    inked = (ink > INKED).view(np.uint8)
    cover = cv2.boxFilter(inked, -1, (_UNDERLINE, 1), normalize=False)
    reach = np.ones((_THICKEST + 1, 1), np.uint8)
    above, below = (cv2.erode(cover, reach, anchor=(0, at)) for at in (_THICKEST, 0))
    is_line = (cover > 0.85 * _UNDERLINE) & (above < 0.3 * _UNDERLINE) & (below < 0.15 * _UNDERLINE)
    if not is_line.any():
        return ink
    near = cv2.dilate(is_line.view(np.uint8), np.ones((5, _UNDERLINE + 8), np.uint8))
    stems = cv2.morphologyEx(inked, cv2.MORPH_OPEN, np.ones((_THICKEST + 3, 1), np.uint8))
    return np.where(near > stems, 0, ink)


def _is_grain(strip: np.ndarray) -> bool:
    """Say whether a line is only the specks of a binding or a backing."""
    heights = find_blobs(strip > INKED)[1][1:, 3]
    return bool(len(heights) > 12 and np.mean(heights <= 3) > 0.6 and np.mean(heights > 10) < 0.12)


def _without_pictures(ink: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Erase pictures, frames and rules. Also return each letter's centre and height."""
    labels, blobs = find_blobs(ink > INKED)
    x, y, width, height, _ = blobs.T
    rule = ((width > 6 * X_HEIGHT) & (height < X_HEIGHT / 2)) | (width > 30 * height)
    rule |= (height > 4 * X_HEIGHT) & (height > 8 * width)
    unwanted = rule | (height > 9 * X_HEIGHT)
    unwanted[0] = False
    ink = ink.copy()
    for blob in np.flatnonzero(unwanted):
        box = np.s_[y[blob] : y[blob] + height[blob], x[blob] : x[blob] + width[blob]]
        ink[box][labels[box] == blob] = 0
    letter = ~unwanted & (height >= X_HEIGHT / 2)
    letter[0] = False
    return ink, np.column_stack([x + width / 2, y + (height - 1) / 2, height])[letter]


def _ridges(ink: np.ndarray) -> list[Line]:
    rows, columns = ink.shape[0] // _CELL_HEIGHT, ink.shape[1] // _CELL_WIDTH
    whole = ink[: rows * _CELL_HEIGHT, : columns * _CELL_WIDTH]
    cells = cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)
    along = cv2.blur(cv2.blur(cells, (17, 1)), (17, 1)).astype(np.float32)
    density = cv2.GaussianBlur(along, (1, 0), sigmaX=0, sigmaY=3.0)
    peak = np.zeros(cells.shape, bool)
    above, middle, below = density[:-2], density[1:-1], density[2:]
    peak[1:-1] = (middle > above) & (middle >= below) & (2 * middle - above - below > 0.5)
    gutters = _gutters(cells, peak & (density > 15), along > 15)
    peak &= ~gutters
    joined = cv2.dilate(peak.view(np.uint8), np.ones((3, 9), np.uint8)) & ~gutters
    labels, boxes = find_blobs(joined > 0)
    lines = []
    for label, (left, top, width, height, _) in enumerate(boxes[1:], start=1):
        box = np.s_[top : top + height, left : left + width]
        y, x = np.nonzero(peak[box] & (labels[box] == label))
        if len(x) < 6 or np.ptp(x) < 5:
            continue
        weights = density[box][y, x]
        curve = _smooth_curve((x + 0.5) * _CELL_WIDTH, y + top + 0.25, weights, width * _CELL_WIDTH)
        lines.append(Line(left * _CELL_WIDTH, (left + width) * _CELL_WIDTH, curve * _CELL_HEIGHT))
    return lines


def _gutters(cells: np.ndarray, peak: np.ndarray, near_text: np.ndarray) -> np.ndarray:
    """Mark the white bands that five or more lines in a row stop short of."""
    tall = 22 * X_HEIGHT // _CELL_HEIGHT | 1
    inked = (cells > 50).view(np.uint8)
    crossings = cv2.boxFilter(inked, cv2.CV_16U, (3, tall), normalize=False)
    ridges = cv2.boxFilter(peak.view(np.uint8), cv2.CV_16U, (1, tall), normalize=False)
    beside = cv2.boxFilter(near_text.view(np.uint8), cv2.CV_16U, (1, tall), normalize=False)
    band = ((crossings <= 2) & (ridges >= 5) & (beside > 0.27 * tall)).view(np.uint8)
    return (cv2.dilate(band, np.ones((tall, 1), np.uint8)) > 0) & (inked == 0)


def _smooth_curve(x: np.ndarray, y: np.ndarray, weights: np.ndarray, width: int) -> np.ndarray:
    """Fit a polynomial whose degree grows with the line's length, and hold it level beyond x."""
    degree = int(np.searchsorted([12, 30, 45, 80], np.ptp(x) / X_HEIGHT))
    powers = np.vander(2 * x / width - 1, degree + 1)
    terms = np.linalg.lstsq(powers * weights[:, None], y * weights)[0]
    return np.polyval(terms, 2 * np.clip(np.arange(width), x.min(), x.max()) / width - 1)


def _sized(line: Line, letters: np.ndarray) -> Line | None:
    """Drop a ridge that crosses no letter, and redraw one in large type through its letters."""
    x, y, height = letters[(letters[:, 0] >= line.left) & (letters[:, 0] < line.right)].T
    crossed = np.abs(y - line.y_at(x)) < height / 2
    if not crossed.any():
        return None
    x, y, height = x[crossed], y[crossed], height[crossed]
    pick = np.argsort(height)[len(height) // 4]
    small = height[pick]
    if small < 1.35 * X_HEIGHT:
        return line
    # Large letters raise ridges in scraps, so the line is followed from one letter to the next.
    row = (np.abs(letters[:, 1] - y[pick]) < 0.45 * small) & (letters[:, 2] > 0.8 * small)
    row = letters[row & (letters[:, 2] < 2 * small)]
    row = row[np.argsort(row[:, 0])]
    run = np.cumsum(np.diff(row[:, 0], prepend=row[0, 0]) > 3 * small)
    x, y, height = row[run == run[np.searchsorted(row[:, 0], x[pick])]].T
    if len(x) < 2:
        return line
    left, right = int(max(0, x[0] - small)), int(x[-1] + small)
    plain = height < 1.15 * small
    curve = np.full(right - left, np.median(y[plain]))
    return Line(left, right, curve, small / X_HEIGHT)


def letter_band(profile: np.ndarray, heights: np.ndarray) -> tuple[float, float, float]:
    """Find the rows of the small letters in a strip's ink profile.

    Returns their middle, their height (one of `heights`) and how sharply they stand out.
    """
    rows = np.arange(len(profile))
    tops = np.arange(1, len(profile) - heights.min(), 0.25)[:, None]

    def rise(at: np.ndarray) -> np.ndarray:
        inside, outside = np.interp(at + 1.0, rows, profile), np.interp(at - 1.0, rows, profile)
        return inside - outside

    sharpness = rise(tops) - rise(tops + heights)
    top, height = np.unravel_index(np.argmax(sharpness), sharpness.shape)
    middle = tops[top, 0] + heights[height] / 2
    return float(middle), float(heights[height]), float(sharpness[top, height] / 2)


def _fit_bands(lines: list[Line], ink: np.ndarray, letters: np.ndarray) -> list[Line]:
    """Centre each line on its small letters, and scale it so that they have the standard height."""
    rows = np.arange(STRIP_HEIGHT)
    centre = (X_LINE + BASELINE - 1) / 2
    # The neighbouring lines reach into the strip's top and bottom.
    window = np.clip((20 - np.abs(rows - centre)) / 6, 0, 1)
    profiles = [line.cut(ink).sum(axis=1) * window for line in lines]
    bands = [letter_band(profile, np.arange(10, 24.1, 0.25)) for profile in profiles]
    if not lines:
        return []
    heights = np.array([line.zoom * band[1] for line, band in zip(lines, bands, strict=True)])
    order = np.argsort(heights)
    evidence = np.cumsum(np.array([band[2] for band in bands])[order])
    usual = heights[order[np.searchsorted(evidence, evidence[-1] / 2)]]
    fitted = []
    for line, profile, (middle, _, sharpness), height in zip(
        lines, profiles, bands, heights, strict=True
    ):
        if sharpness < 0.15 * profile.max():  # Hatching or a halftone, not letters.
            continue
        short = profile.max() < 255 * 5 * X_HEIGHT and line.zoom == 1
        if abs(np.log(height / usual)) < (0.3 if short else 0.1):
            height = usual
            middle = letter_band(profile, np.array([min(24, height / line.zoom)]))[0]
        elif usual < height < 1.7 * usual and _has_small_letters(line, letters, usual):
            # Figures or capitals have set the band, and share only its foot.
            middle, height = middle + (height - usual) / 2 / line.zoom, usual
        curve = line.curve + (middle - centre) * line.zoom
        fitted.append(replace(line, curve=curve, zoom=height / X_HEIGHT))
    return fitted


def _has_small_letters(line: Line, letters: np.ndarray, usual: float) -> bool:
    x, y, height = letters[(letters[:, 0] >= line.left) & (letters[:, 0] < line.right)].T
    height = height[np.abs(y - line.y_at(x)) < usual / 2]
    return (np.abs(height / usual - 1) < 0.15).sum() >= max(2, len(height) / 6)


def _prolonged(lines: list[Line], letters: np.ndarray) -> list[Line]:
    """Follow lines through the letters just past their ends: figures raise hardly any ridge."""
    x, y, height = letters[np.argsort(letters[:, 0])].T
    # Each letter belongs to the longest line through it, unless that is a mere scrap.
    lengths, on_line = np.zeros(len(x)), []
    for line in lines:
        on_line.append(
            (np.abs(y - line.y_at(x)) < X_HEIGHT * line.zoom / 2)
            & (height < 2.2 * X_HEIGHT * line.zoom)
        )
        within = on_line[-1] & (x >= line.left) & (x < line.right)
        lengths[within] = np.maximum(lengths[within], line.right - line.left)
    prolonged = []
    for line, level in zip(lines, on_line, strict=True):
        size, left, right = X_HEIGHT * line.zoom, line.left, line.right
        free = x[level & (lengths < min(right - left, _SCRAP))]
        for at in free[free > right - size]:
            right = max(right, at + size) if at < right + 1.2 * size else right
        for at in free[free < left + size][::-1]:
            left = min(left, max(at - size, 0)) if at > left - 1.2 * size else left
        before, after = int(line.left - left), int(right - line.right)
        curve = np.pad(line.curve, (before, after), "edge")
        prolonged.append(
            replace(line, left=line.left - before, right=line.right + after, curve=curve)
        )
    return prolonged


def _steadied(line: Line, ink: np.ndarray) -> Line:
    """Follow the tops and feet of the small letters where a page ripples or type has slipped."""
    strip = line.cut(ink).astype(np.float32)
    rise = strip[1:] - strip[:-1]
    shifts = np.arange(-4, 5)
    edges = rise[X_LINE - 1 + shifts] - rise[BASELINE - 1 + shifts]
    edges = cv2.GaussianBlur(cv2.blur(edges, (_RIPPLE, 1)), (1, 5), 0, sigmaY=1.0)
    votes = cv2.blur(edges, (_RIPPLE, 1)).clip(0) ** 4
    shift = cv2.blur((shifts @ votes / (votes.sum(axis=0) + 10))[None], (31, 1))[0]
    columns = np.arange(len(line.curve)) / line.zoom
    return replace(
        line, curve=line.curve + np.interp(columns, np.arange(len(shift)), shift) * line.zoom
    )


def _distinct(lines: list[Line]) -> list[Line]:
    """Drop lines that lie on a longer one: large letters raise several ridges."""
    kept: list[Line] = []
    spans = np.zeros((len(lines), 3))
    for line in sorted(lines, key=lambda line: line.left - line.right):
        x = (line.left + line.right) / 2
        left, right, level = spans[: len(kept)].T
        near = (left < x) & (x < right) & (np.abs(level - line.level) < 6 * X_HEIGHT)
        if all(
            abs(kept[at].y_at(x) - line.level) > 0.7 * X_HEIGHT * min(line.zoom, kept[at].zoom)
            for at in np.flatnonzero(near)
        ):
            spans[len(kept)] = line.left, line.right, line.level
            kept.append(line)
    return kept


def _in_reading_order(lines: list[Line]) -> list[Line]:
    """Follow each column down from its top, taking the columns from the left."""
    left, right, level = np.array([(at.left, at.right, at.level) for at in lines]).reshape(-1, 3).T
    waiting = np.ones(len(lines), bool)
    order: list[int] = []
    while waiting.any():
        following = np.zeros(len(lines), bool)
        if order:
            last = order[-1]
            drop = (level - level[last]) / (X_HEIGHT * lines[last].zoom)
            shared = np.minimum(right, right[last]) - np.maximum(left, left[last])
            following = waiting & (shared > 0) & (drop > 0) & (drop < 8)
        rank = level + 0.02 * left if following.any() else level + 0.5 * left
        order.append(
            int(np.argmin(np.where(following if following.any() else waiting, rank, np.inf)))
        )
        waiting[order[-1]] = False
    return [lines[at] for at in order]


def own_ink(strip: np.ndarray) -> np.ndarray:
    """Erase what hangs into a strip from the lines above and below."""
    labels, blobs = find_blobs(strip > FAINT)
    top, bottom = blobs[:, 1], blobs[:, 1] + blobs[:, 3]
    foreign = ((top == 0) & (bottom < X_LINE)) | (bottom < X_LINE - 11) | (top > BASELINE + 3)
    foreign[0] = True
    return strip * (~foreign).view(np.uint8).take(labels)
