"""Small groups of rows that lie far from all others.

Places draw outliers in, and a search gains more by splitting a large cluster than by setting a
few rows apart. So such groups are looked for on their own, on plain values scaled by the
clusters' own scatter.
"""

import numpy as np

from fpig.models.features import Features
from fpig.models.fitting.space import Space
from fpig.models.kmeans import centres_of, nearest_centres
from fpig.table.binning import Binning

_LEAST_ROWS = 6
_GREATEST_SHARE = 0.01
_MOAT = 1.5
_LEAST_SCATTER = 0.02
_LEAST_SURPRISE = 15.0
_WIDEST = 6.0
_SEEDS = 8
_MOST_ISLANDS = 3


def find_islands(space: Space, labels: np.ndarray) -> list[np.ndarray]:
    """Return the row numbers of each island that lies far from its label's other rows."""
    rows, binning = space.rows, space.paths.binning
    most = _GREATEST_SHARE * rows.weights.sum()
    if most < 2 * _LEAST_ROWS or len(rows) < 10 * _LEAST_ROWS or not binning.ordered.any():
        return []
    columns = np.flatnonzero(binning.ordered)
    lows, highs = (_plain_places(binning, ends)[columns] for ends in (binning.lows, binning.highs))
    points = Features(columns, (lows + highs) / 2).points(rows.bins)
    offsets = points - centres_of(points, rows.weights, labels).T.take(labels, axis=1)
    portions = (rows.weights / rows.weights.sum()).astype(np.float32)
    scales = 1 / np.maximum(np.abs(offsets) @ portions, _LEAST_SCATTER)
    points *= scales[:, None]
    remote = np.square(scales) @ np.square(offsets)
    half_widths = Features(columns, (highs - lows) / 2 * scales[:, None])
    usual = float(np.median(remote))
    islands: list[np.ndarray] = []
    for _ in range(_SEEDS):
        if remote.max() < _MOAT**2 * usual or len(islands) == _MOST_ISLANDS:
            break
        members = remote.argmax(keepdims=True)
        for _ in range(2):  # Seen from its centre, an island's shore is clearer than from a row.
            distances = nearest_centres(points, points[:, members].mean(axis=1)[None])[1]
            near = _nearest(distances, min(int(most), len(rows) - 2) + 2)
            # A tail's bins are wide, and the distance between their middles is no moat.
            slack = np.linalg.norm(half_widths.points(rows.bins.take(near, axis=1)), axis=0)
            size, is_island = _shore(
                np.sqrt(distances[near]), slack, rows.weights[near], usual**0.5, most, len(points)
            )
            members = near[:size]
        if is_island and not any(np.isin(members, other).any() for other in islands):
            islands.append(members)
        remote = np.minimum(remote, distances)
        remote[members] = 0
    return islands


def _nearest(distances: np.ndarray, count: int) -> np.ndarray:
    near = np.argpartition(distances, count - 1)[:count]
    return near[np.lexsort((near, distances[near]))]


def _shore(
    reach: np.ndarray,
    slack: np.ndarray,
    weights: np.ndarray,
    usual: float,
    most: float,
    dimensions: int,
) -> tuple[int, bool]:
    """Return how many of the nearest rows form the likeliest island, and whether they are one."""
    held = weights.cumsum()[:-1]
    radii = np.maximum(np.maximum.accumulate(np.hypot(reach, slack))[:-1], max(usual, 1e-9))
    moats = np.minimum.accumulate((reach - slack)[::-1])[-2::-1] / radii
    # A few rows of a thinning tail often stand a little apart by chance.
    surprise = held * np.log(np.maximum(moats, 1)) * min(dimensions, 16) ** 0.5
    surprise *= (
        (held >= _LEAST_ROWS) & (held <= most) & (moats >= _MOAT) & (radii < _WIDEST * usual)
    )
    if surprise.max() > _LEAST_SURPRISE:
        return int(surprise.argmax()) + 1, True
    return int((held >= _LEAST_ROWS).argmax()) + 1, False


def _plain_places(binning: Binning, values: np.ndarray) -> np.ndarray:
    """Return a value of each bin on a scale whose 10–90% range matches a unit Gaussian's."""
    middles, upto = binning.lows / 4 + binning.highs / 4, binning.shares.cumsum(axis=1)
    low, high = (
        np.take_along_axis(middles, (upto >= q).argmax(axis=1)[:, None], 1) for q in (0.1, 0.9)
    )
    with np.errstate(all="ignore"):
        places = np.clip((values / 2 - low / 2 - high / 2) / (high - low) * 2.56, -1e4, 1e4)
    # A column that is mostly one value has no such range, and its other values are no islands.
    places = np.where((high > low) & (binning.shares > 0), places, 0)
    return np.round(places, 3).astype(np.float32)
