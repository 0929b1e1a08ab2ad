"""From a scan to its ink: evenly lit, level, and with letters of a standard size."""

from dataclasses import dataclass

import cv2
import numpy as np

X_HEIGHT = 16
INKED = 110  # Ink runs from 0 (paper) to 255; from here up, a pixel is part of a letter.
FAINT = 60  # From here up, it may be a hairline.
_LEAST_CONTRAST = 22
_SURVEY_PIXELS = 3_000_000
_MOST_PIXELS = 60_000_000  # A broadsheet of small print takes 40 million.
_SKEWS = np.radians(np.arange(-15, 15.1, 0.25))


@dataclass(frozen=True)
class Ink:
    """A page's ink, and the affine map (2 × 3) from its pixels back to the scan's."""

    image: np.ndarray
    to_scan: np.ndarray
    x_height: float  # In the scan's pixels.
    letters: np.ndarray  # (n, 3): x, y and area of each blob that may be a letter, to one scale.


def page_ink(grey: np.ndarray) -> Ink | None:
    """Return the ink of a page, or None if it shows no letters."""
    step = int(np.ceil(np.sqrt(grey.size / _SURVEY_PIXELS)))
    while True:
        ink = lift_ink(_shrink(grey, step))
        letters = _letter_blobs(ink)
        x_height = _x_height(letters)
        # Small print on a large sheet needs a closer look.
        if step == 1 or x_height is None or x_height >= 12:
            break
        step = max(1, int(step * x_height / 14))
    if x_height is None:
        return None
    blobs = np.column_stack([letters[:, :2] + letters[:, 2:4] / 2, letters[:, 4]])
    letters = letters[np.abs(letters[:, 3] / x_height - 1) < 0.2]
    skew = _skew(letters[:, 0] + letters[:, 2] / 2, letters[:, 1] + letters[:, 3], x_height)
    image, to_scan = _standard_ink(ink, x_height, skew)
    return Ink(image, to_scan * step, x_height * step, blobs)


def _standard_ink(ink: np.ndarray, x_height: float, skew: float) -> tuple[np.ndarray, np.ndarray]:
    """Scale ink to the standard x-height, and turn it level. Also return the map back."""
    scale = min(X_HEIGHT / x_height, np.sqrt(_MOST_PIXELS / ink.size))
    size = np.maximum(1, np.round(np.array(ink.shape[::-1]) * scale)).astype(int)
    to_scan = np.eye(2, 3) * (np.array(ink.shape[::-1]) / size)[:, None]
    smooth = cv2.INTER_AREA if scale < 0.6 else cv2.INTER_LINEAR
    ink = cv2.resize(ink, size.tolist(), interpolation=smooth)
    if abs(skew) > np.radians(0.6):
        turn = np.array([[np.cos(skew), -np.sin(skew)], [np.sin(skew), np.cos(skew)]])
        turned = np.ceil(np.abs(turn) @ size).astype(int)
        back = np.column_stack([turn, (size - turn @ turned) / 2])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        ink = cv2.warpAffine(ink, back, turned.tolist(), flags=flags)
        to_scan = to_scan[:, :2] @ back
    return ink, to_scan


def lift_ink(grey: np.ndarray) -> np.ndarray:
    """Return how much darker than the paper around it each pixel is, with show-through removed."""
    coarse = _shrink(grey, 4)
    reach = max(15, max(coarse.shape) // 50) | 1
    paper = cv2.morphologyEx(coarse, cv2.MORPH_CLOSE, np.ones((reach, reach), np.uint8))
    paper = cv2.blur(paper, (5, 5))
    # A dark border is its own background; the floor keeps its noise from being magnified.
    floor = max(1, int(0.7 * np.percentile(paper[::4, ::4], 80)))
    paper = cv2.resize(paper, grey.shape[::-1], interpolation=cv2.INTER_LINEAR)
    dark = cv2.divide(cv2.subtract(paper, grey), np.maximum(paper, floor), scale=255)
    sample = np.ascontiguousarray(dark[::2, ::2])
    cut = max(_LEAST_CONTRAST, cv2.threshold(sample, 0, 255, cv2.THRESH_OTSU)[0])
    inked = sample[sample > cut]
    if not inked.size:
        return np.zeros_like(grey)
    full = float(np.percentile(inked, 75))
    cut = max(cut, 0.45 * full)  # On a bilevel page, any cut is as good to Otsu.
    ramp = np.interp(np.arange(256), [0.3 * cut, cut, max(full, cut + 1)], [0, INKED, 255])
    return cv2.LUT(dark, ramp.astype(np.uint8))


def find_blobs(inked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Label the connected blobs. Also return x, y, width, height and area of each; 0 is paper."""
    # With these measures, Grana's algorithm takes less than half the time of OpenCV's default.
    found = cv2.connectedComponentsWithStatsWithAlgorithm(
        inked.view(np.uint8), 8, cv2.CV_32S, cv2.CCL_GRANA
    )
    return found[1], found[2]


def _shrink(image: np.ndarray, step: int) -> np.ndarray:
    rows, columns = image.shape[0] // step, image.shape[1] // step
    if step == 1 or not rows or not columns:
        return image
    whole = image[: rows * step, : columns * step]
    return cv2.resize(whole, (columns, rows), interpolation=cv2.INTER_AREA)


def _letter_blobs(ink: np.ndarray) -> np.ndarray:
    """Return x, y, width, height and area of the blobs that could be letters."""
    blobs = find_blobs(ink > INKED)[1][1:]
    width, height, area = blobs[:, 2:].T
    plausible = (height >= 5) & (width < 6 * height) & (height < 3 * width)
    # Halftone dots and specks are solid; letters are not.
    return blobs[plausible & (area < 0.72 * width * height) & (height < max(ink.shape) / 6)]


def _x_height(letters: np.ndarray) -> float | None:
    """Return the commonest height of the letters that have no ascender or descender."""
    if len(letters) < 3:
        return None
    heights, counts = np.unique(letters[:, 3], return_counts=True)
    alike = np.exp(-0.5 * (np.log(heights[:, None] / heights) / 0.06) ** 2)
    # Weighting by size finds the text among specks, but may land on its tall letters.
    body = heights[np.argmax(alike @ (counts * heights))]
    mode = np.argmax((alike @ counts) * ((heights >= 0.55 * body) & (heights <= 1.1 * body)))
    return float(np.average(heights, weights=alike[mode] * counts))


def _skew(x: np.ndarray, y: np.ndarray, x_height: float) -> float:
    """Return the angle at which the letters' feet line up best."""
    if len(x) < 30:
        return 0.0
    levels = (np.outer(np.cos(_SKEWS), y) - np.outer(np.sin(_SKEWS), x)) * 4 / x_height
    sharpness = []
    for level in (levels - levels.min()).astype(np.int64):
        counts = np.bincount(level, minlength=2)
        sharpness.append(np.square(counts[1:] + counts[:-1]).sum())
    return float(_SKEWS[np.argmax(sharpness)])
