"""Colour and gradient zoning: a picture as a vector, in which like pictures lie close."""

from pathlib import Path

import cv2
import numpy as np

from fpig.images.batch import reduced, to_jpeg
from fpig.images.gradients import directions, zone_weights
from fpig.images.networks import LEAST_SIDE, Network
from fpig.images.reading import ImageFile, Picture, as_picture

THUMBNAIL_SIDE = 160
_SIDE = 48
_EDGE_ZONES, _COLOUR_ZONES = 8, 6
_EDGE_WEIGHTS = zone_weights(_SIDE, _EDGE_ZONES, 0, _SIDE)
_COLOUR_WEIGHTS = zone_weights(_SIDE, _COLOUR_ZONES, 0, _SIDE)
# Lightness changes with the light, so it counts for half as much as hue.
_LAB_SCALES = np.array([0.7 / 255, 1.4 / 100, 1.4 / 100], np.float32)[:, None, None] / _COLOUR_ZONES
_FLAT = 0.5  # Keeps the grain of a plain picture from being scaled up into a pattern.


def describe(picture: np.ndarray) -> np.ndarray:
    """Return the features of an 8-bit RGB picture of any size: its edges, then its colours."""
    smooth = cv2.INTER_AREA if max(picture.shape[:2]) > _SIDE else cv2.INTER_LINEAR
    square = cv2.resize(picture, (_SIDE, _SIDE), interpolation=smooth)
    lab = cv2.cvtColor(square, cv2.COLOR_RGB2Lab).astype(np.float32).transpose(2, 0, 1)
    lab[1:] -= 128
    edges = np.sqrt(_EDGE_WEIGHTS @ directions(lab[0] / 255) @ _EDGE_WEIGHTS.T).ravel()
    colours = _COLOUR_WEIGHTS @ lab @ _COLOUR_WEIGHTS.T * _LAB_SCALES
    return np.concatenate([edges / np.sqrt(edges @ edges + _FLAT), colours.ravel()])


def describe_source(source: Picture, network: Network | None) -> tuple[np.ndarray, np.ndarray]:
    """Return a picture's features, plain or by a network, and a small copy of it."""
    picture = as_picture(source, "RGB", 2 * THUMBNAIL_SIDE)
    small = shrunk(picture)
    if network is None:
        return describe(small), small
    return network.describe(reduced(picture, LEAST_SIDE / min(picture.shape[:2]))), small


def read_small(path: Path | str) -> np.ndarray:
    """Return a file's first picture in RGB, no larger than a thumbnail."""
    return shrunk(ImageFile(path).read(1, "RGB", least=2 * THUMBNAIL_SIDE))


def shrunk(picture: np.ndarray) -> np.ndarray:
    return reduced(picture, THUMBNAIL_SIDE / max(picture.shape[:2]))


def thumbnail(small: np.ndarray) -> bytes:
    return to_jpeg(small, 80)
