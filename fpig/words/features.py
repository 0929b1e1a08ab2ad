"""Zoning: a word's ink as a vector of fixed length."""

from typing import Literal

import cv2
import numpy as np

from fpig.images.gradients import DIRECTIONS, directions, zone_weights
from fpig.numerics.kernels import kernel
from fpig.words.ink import INKED
from fpig.words.lines import BASELINE, STRIP_HEIGHT, X_LINE

Features = Literal["gradient", "grey"]
ROWS = 6
GREY_ROWS, GREY_COLUMNS = 12, 57
_ROW_WEIGHTS = zone_weights(STRIP_HEIGHT, ROWS, X_LINE - 13, BASELINE + 11)
_CHUNK = 1024
_REACH = 1.6  # How many zones to either side a column counts in.
_LEAST_REACH = 3.0  # The same in columns, for short words.


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale vectors, along the last axis, to length one."""
    return vectors / (np.sqrt(np.einsum("...j,...j", vectors, vectors))[..., None] + 1e-9)


def zoned(columns: np.ndarray, spans: np.ndarray, count: int) -> np.ndarray:
    """Pool the columns of each span into `count` zones. Returns the roots, as unit vectors."""
    zones = np.zeros((len(spans), count, columns.shape[1]), np.float32)
    _pool(columns, column_ranges(spans).clip(0, len(columns)), zones)
    return unit(np.sqrt(zones, out=zones).reshape(len(spans), count * columns.shape[1]))


def column_ranges(spans: np.ndarray) -> np.ndarray:
    return np.column_stack([spans[name] for name in ("start", "pause", "resume", "stop")])


def windows(columns: np.ndarray, step: int, taps: int) -> np.ndarray:
    """Describe every `step`-th column by `taps` columns, as far apart, around it: unit vectors."""
    sampled = np.sqrt(cv2.blur(columns, (1, step))[step // 2 :: step].clip(0))
    padded = np.pad(sampled, ((taps // 2, taps // 2 + 1), (0, 0))).ravel()
    width = columns.shape[1]
    return unit(np.lib.stride_tricks.sliding_window_view(padded, taps * width)[::width])


def column_features(strip: np.ndarray) -> np.ndarray:
    """Return, for each column of a strip, the strength of each edge direction at each level."""
    columns = np.empty((strip.shape[1], ROWS, DIRECTIONS), np.float32)
    # In chunks that stay in the cache, and that overlap by the reach of the blur.
    for start in range(0, strip.shape[1], _CHUNK):
        lead = min(start, 4)
        ink = strip[:, start - lead : start + _CHUNK + 4].astype(np.float32)
        edges = _ROW_WEIGHTS @ directions(cv2.GaussianBlur(ink, (5, 5), 1.0))
        columns[start : start + _CHUNK] = edges[:, :, lead : lead + _CHUNK].T
    return columns.reshape(-1, ROWS * DIRECTIONS)


@kernel
def _pool(columns: np.ndarray, ranges: np.ndarray, zones: np.ndarray) -> None:
    """Spread each span's columns over its zones, with overlapping bell-shaped weights."""
    count = zones.shape[1]
    for span in range(len(ranges)):
        start, pause, resume, stop = ranges[span]
        width = pause - start + stop - resume
        for at in range(width):
            column = columns[start + at if at < pause - start else resume + at - (pause - start)]
            place = (at + 0.5) * count / width - 0.5
            reach = max(_REACH, _LEAST_REACH * count / width)
            for zone in range(max(0, int(place - reach + 1)), min(count, int(place + reach) + 1)):
                weight = np.float32((1 - ((zone - place) / reach) ** 2) ** 2)
                total = zones[span, zone]
                for channel in range(len(column)):
                    total[channel] += weight * column[channel]


def grey_zones(strip: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Marinai, Marino and Soda's features: the mean grey of each cell of a grid over the word."""
    zones = np.zeros((len(spans), GREY_ROWS * GREY_COLUMNS), np.float32)
    for row, (start, pause, resume, stop) in zip(zones, column_ranges(spans), strict=True):
        word = np.hstack([strip[:, start:pause], strip[:, resume:stop]])
        inked = np.flatnonzero((word > INKED).any(axis=1))
        if len(inked):
            word = word[inked[0] : inked[-1] + 1]
            row[:] = cv2.resize(
                word, (GREY_COLUMNS, GREY_ROWS), interpolation=cv2.INTER_AREA
            ).ravel()
    return unit(zones)
