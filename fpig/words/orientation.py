"""Pages that are inverted, on their side or upside down, and how to put them right."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from fpig.images.batch import reduced
from fpig.words.features import column_features
from fpig.words.ink import INKED, Ink, page_ink
from fpig.words.lines import BASELINE, X_LINE
from fpig.words.segment import Segments, segment
from fpig.words.typography import plain_fit

_SURVEY_SIDE = 900
_LEAST_LETTERS = 30
_PLAINLY_UPRIGHT = 1.5  # Times as much ink above the small letters as below them.
_JUDGED_COLUMNS = 6000
_CLEARLY_BETTER = 0.01


def read_page(grey: np.ndarray, aspect: float = 1.0) -> tuple[Ink | None, Segments]:
    """Segment a scan whichever way it lies. `aspect` is a pixel's height over its width.

    Boxes stay in the scan's own pixels.
    """
    image = 255 - grey if _is_inverted(grey) else grey
    to_scan = np.eye(3)
    if aspect != 1:
        size = np.maximum(np.round(np.array(grey.shape[::-1]) * [aspect**-0.5, aspect**0.5]), 1)
        image = cv2.resize(image, size.astype(int).tolist(), interpolation=cv2.INTER_LINEAR)
        to_scan = np.diag([*(grey.shape[::-1] / size), 1])

    def turned(quarters: int) -> tuple[Ink | None, Segments]:
        back, (rows, columns) = to_scan, image.shape
        for _ in range(quarters):
            back, rows, columns = back @ [[0, -1, columns], [1, 0, 0], [0, 0, 1]], columns, rows
        ink = page_ink(np.ascontiguousarray(np.rot90(image, quarters))) if quarters else upright
        if ink is not None:
            ink = replace(ink, to_scan=(back @ np.vstack([ink.to_scan, [0, 0, 1]]))[:2])
        return ink, segment(ink, grey.shape)

    upright = page_ink(image)
    quarters = int(upright is not None and _is_sideways(upright.letters))
    found = turned(quarters)
    return turned(quarters + 2) if _is_upside_down(found[1].strip) else found


def _is_inverted(grey: np.ndarray) -> bool:
    """Letters are the details that stand out from what surrounds them: usually, by being dark."""
    small = reduced(grey, _SURVEY_SIDE / max(grey.shape))
    details = small.astype(np.float32) - cv2.medianBlur(np.ascontiguousarray(small), 31)
    return bool(np.square(details.clip(0)).sum() > 2 * np.square(details.clip(None, 0)).sum())


def _is_sideways(letters: np.ndarray) -> bool:
    """A letter's nearest neighbour is, as a rule, the next in its word. Specks have no say."""
    if len(letters) < _LEAST_LETTERS:
        return False
    areas = np.sort(letters[:, 2])
    usual = areas[np.searchsorted(areas.cumsum(), areas.sum() / 2)]
    centres = letters[letters[:, 2] > usual / 2, :2]
    if len(centres) < _LEAST_LETTERS:
        return False
    steps = np.abs(centres[KDTree(centres).query(centres, [2])[1][:, 0]] - centres)
    return bool(np.mean(steps[:, 1] > steps[:, 0]) > 0.6)


def _is_upside_down(strip: np.ndarray) -> bool:
    """Ascenders outnumber descenders in most print. Where they do not, the letters' shapes tell."""
    inked = (strip > INKED).sum(axis=1)
    above, below = inked[X_LINE - 7 : X_LINE - 2].sum(), inked[BASELINE + 2 : BASELINE + 7].sum()
    if above > _PLAINLY_UPRIGHT * below or strip.shape[1] < 15 * _LEAST_LETTERS:
        return False
    some = strip[:, max(strip.shape[1] - _JUDGED_COLUMNS, 0) // 2 :][:, :_JUDGED_COLUMNS]
    flipped = np.roll(some[::-1, ::-1], X_LINE + BASELINE - len(some), axis=0)
    as_it_is, turned = (plain_fit(column_features(one)) for one in (some, flipped))
    return turned > as_it_is + _CLEARLY_BETTER
