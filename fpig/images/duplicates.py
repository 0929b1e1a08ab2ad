"""Copies of one picture: resized, recompressed, mirrored, bordered or lightly cropped.

Coarse likeness proposes a few rivals for each picture. A pair counts only if, once one is laid
over the other, their fine detail and their colours agree everywhere.
"""

from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from fpig.errors import InputError
from fpig.images.batch import in_parallel, reduced
from fpig.images.intake import Intake
from fpig.images.reading import IMAGE_SUFFIXES, ImageFile, Paths, list_files
from fpig.progress import Progress, no_progress
from fpig.vectors.index import VectorIndex

THRESHOLD = 0.8
_SURVEY_SIDE, _SIDE, _SKETCH_SIDE = 400, 96, 6
_RIVALS = 8
_LEAST_SKETCH_LIKENESS = 0.45
_BORDER_NOISE = 14  # In grey levels, as JPEG leaves beside an edge.
_LEAST_OVERLAP = 0.55
_MOST_COLOUR_GAP = 10.0
_GRAIN = 2.0  # Detail weaker than this, in grey levels, is that of compression.


class _Picture(NamedTuple):
    square: np.ndarray
    aspect: float


def find_duplicates(
    images: Paths, threshold: float = THRESHOLD, *, progress: Progress = no_progress
) -> pd.DataFrame:
    """Find groups of image files that are copies of one picture.

    A copy may be resized, recompressed, mirrored, given a plain border, or cropped by up to about a
    tenth on each side.

    Parameters
    ----------
    images : path or list of paths
        A file that cannot be read is left out with a warning.
    threshold : float, default=0.8
        How well the detail of two pictures must agree in the part where it agrees least, at most 1.
    progress : callable, optional
        As for `PairIndex.create`.

    Returns
    -------
    DataFrame
        group, file and bytes, for the files that have a copy; a group's largest file first.
        `attrs["unreadable"]` says why each file was left out.
    """
    if not 0 < threshold <= 1:
        raise InputError(f"The threshold must be above 0 and at most 1, not {threshold}.")
    intake = Intake(progress)
    with intake.reading("Reading images", _read, list_files(images, IMAGE_SUFFIXES)) as results:
        read = dict(results)
    intake.warn()
    pictures = list(read.values())
    pairs = _rivals(pictures)

    def are_copies(pair: np.ndarray) -> bool:
        return likeness(pictures[pair[0]], pictures[pair[1]]) >= threshold

    kept = np.zeros(len(pairs), bool)
    with progress("Comparing", len(pairs)) as advance, in_parallel(are_copies, pairs) as verdicts:
        for at, verdict in enumerate(verdicts):
            kept[at] = verdict
            advance()
    links = coo_array((kept[kept], tuple(pairs[kept].T)), shape=(len(read), len(read)))
    frame = pd.DataFrame(
        {
            "group": connected_components(links, directed=False)[1],
            "file": pd.Series(map(str, read), dtype=object),
            "bytes": [path.stat().st_size for path in read],
        }
    )
    frame = frame[frame.duplicated("group", keep=False)]
    frame = frame.assign(group=pd.factorize(frame["group"])[0])
    frame = frame.sort_values(["group", "bytes"], ascending=[True, False], ignore_index=True)
    frame.attrs["unreadable"] = intake.unreadable
    return frame


def likeness(first: _Picture, second: _Picture) -> float:
    """Return the least local agreement of two pictures, in the way that they fit best."""
    if abs(np.log(first.aspect / second.aspect)) > -np.log(_LEAST_OVERLAP):
        return 0.0
    if np.array_equal(first.square, second.square):
        return 1.0
    best = 0.0
    for square in (second.square, np.ascontiguousarray(second.square[:, ::-1])):
        if (warp := _alignment(first.square, square)) is not None:
            best = max(best, _agreement(first.square, square, warp))
    return best


def _read(path: Path) -> _Picture:
    picture = ImageFile(path).read(1, "RGB", least=_SURVEY_SIDE)
    picture = _without_border(reduced(picture, _SURVEY_SIDE / max(picture.shape[:2])))
    square = cv2.resize(picture, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    return _Picture(square, picture.shape[1] / picture.shape[0])


def _without_border(picture: np.ndarray) -> np.ndarray:
    """Cut off the plain rows and columns at the edges, twice over for a frame around a margin."""
    for axis in (0, 1, 0, 1):
        busy = np.flatnonzero(np.ptp(picture, axis=1 - axis).max(axis=1) > _BORDER_NOISE)
        if len(busy) > 8:
            # The first line past a border is mixed with it.
            start, stop = busy[0] + (busy[0] > 0), busy[-1] + (busy[-1] == picture.shape[axis] - 1)
            picture = picture.take(range(start, stop), axis)
    return picture


def _rivals(pictures: list[_Picture]) -> np.ndarray:
    """Return the (n, 2) pairs whose coarse sketches are nearest, as they are or mirrored."""
    if len(pictures) < 2:
        return np.zeros((0, 2), int)
    size = (_SKETCH_SIDE, _SKETCH_SIDE)
    small = np.array(
        [cv2.resize(one.square, size, interpolation=cv2.INTER_AREA) for one in pictures], "f4"
    )
    # The mean colour counts a little, so that plain pictures have a sketch too.
    small -= 0.8 * small.mean(axis=(1, 2), keepdims=True) + 0.2 * 127.5
    small /= np.sqrt(np.square(small).sum(axis=(1, 2, 3), keepdims=True)) + 1e-6
    index, pairs = VectorIndex(recall=0.99).fit(small.reshape(len(small), -1)), []
    for sketches in (small, small[:, :, ::-1]):
        distances, found = index.search(
            sketches.reshape(len(small), -1), min(_RIVALS + 1, len(small))
        )
        askers, places = np.nonzero(1 - distances**2 / 2 >= _LEAST_SKETCH_LIKENESS)
        pairs.append(np.column_stack([askers, found[askers, places]]))
    distinct = np.unique(np.sort(np.vstack(pairs), axis=1), axis=0)
    return distinct[distinct[:, 0] != distinct[:, 1]]


def _alignment(first: np.ndarray, second: np.ndarray) -> np.ndarray | None:
    """Return the affine map that lays one square over another, found from coarse to fine."""
    warp, side = np.eye(2, 3, dtype=np.float32), _SIDE // 4
    greys = [cv2.cvtColor(one, cv2.COLOR_RGB2GRAY).astype(np.float32) for one in (first, second)]
    steps = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)
    while True:
        one, other = (
            cv2.resize(grey, (side, side), interpolation=cv2.INTER_AREA) for grey in greys
        )
        try:
            correlation, _ = cv2.findTransformECC(one, other, warp, cv2.MOTION_AFFINE, steps)
        except cv2.error:  # How OpenCV says that it did not converge.
            return None
        if correlation < 0.8 or np.abs(warp[[0, 1], [1, 0]]).max() > 0.1:
            return None
        if side == _SIDE:
            return warp
        warp[:, 2] *= 2
        side *= 2


def _agreement(first: np.ndarray, second: np.ndarray, warp: np.ndarray) -> float:
    """Compare two squares where they overlap: in colour, and in the detail of each sixteenth."""
    size, flags = (_SIDE, _SIDE), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    laid = cv2.warpAffine(second, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
    shared = cv2.warpAffine(np.full(size, 255, np.uint8), warp, size, flags=flags) == 255
    shared = cv2.erode(shared.view(np.uint8), np.ones((7, 7), np.uint8), borderValue=0) > 0
    overlap = shared.mean() * min(abs(np.linalg.det(warp[:, :2])), 1) / (1 - 6 / _SIDE) ** 2
    smooth = [cv2.GaussianBlur(one.astype(np.float32), (0, 0), 1.2) for one in (first, laid)]
    if overlap < _LEAST_OVERLAP or np.abs(smooth[0] - smooth[1])[shared].mean() > _MOST_COLOUR_GAP:
        return 0.0
    one, other = ((own - cv2.GaussianBlur(own, (0, 0), 3)).mean(axis=2) * shared for own in smooth)
    window = (_SIDE // 4, _SIDE // 4)
    gaps, strengths = (cv2.blur(own, window) for own in ((one - other) ** 2, one**2 + other**2))
    return float(1 - (gaps / (strengths + _GRAIN**2)).max())
