"""Edge directions and soft zones, from which both word and picture features are made."""

import cv2
import numpy as np

DIRECTIONS = 8


def directions(image: np.ndarray) -> np.ndarray:
    """Split a float32 image's gradient between the nearest two of 8 directions, on a new axis."""
    dx = cv2.Sobel(image, cv2.CV_32F, 1, 0, ksize=1)
    dy = cv2.Sobel(image, cv2.CV_32F, 0, 1, ksize=1)
    edges = np.empty((DIRECTIONS, *image.shape), np.float32)
    for turn in range(0, DIRECTIONS, 2):
        np.subtract(dx, np.abs(dy), out=edges[turn])
        np.minimum(dx, dy, out=edges[turn + 1])
        dx, dy = dy, -dx
    edges[1::2] *= np.sqrt(np.float32(2))
    return np.maximum(edges, 0, out=edges)


def zone_weights(size: int, zones: int, start: float, stop: float) -> np.ndarray:
    """Return (zones, size) Gaussian weights that share start:stop evenly, each summing to one."""
    pitch = (stop - start) / zones
    centres = start + pitch * (np.arange(zones) + 0.5)
    weights = np.exp(-0.5 * ((np.arange(size) + 0.5 - centres[:, None]) / (0.5 * pitch)) ** 2)
    weights[weights < 1e-4] = 0  # Products with tiny numbers are slow.
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
