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
_WIDEST = 16.0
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
    usual, islands = np.median(remote), []
    for _ in range(_SEEDS):
        if remote.max() < _MOAT**2 * usual or len(islands) == _MOST_ISLANDS:
            break
        members = remote.argmax(keepdims=True)
        for _ in range(2):  # Seen from its centre, an island's shore is clearer than from a row.
            distances = nearest_centres(points, points[:, members].mean(axis=1)[None])[1]
            count = min(int(most), len(rows) - 2) + 1
            near = np.argpartition(distances, count)[: count + 1]
            near = near[np.lexsort((near, distances[near]))]
            held, reach = rows.weights[near].cumsum()[:-1], distances[near]
            moats = (
                reach[1:] / np.maximum(reach[:-1], usual) * (held >= _LEAST_ROWS) * (held <= most)
            )
            is_island = moats.max() >= _MOAT**2
            members = near[: (moats.argmax() if is_island else (held >= _LEAST_ROWS).argmax()) + 1]
        if is_island:
            # The far end of a long tail is one wide bin, and no island.
            widths = Features(columns, highs - lows).points(rows.bins.take(members, axis=1))
            extent = (np.square(scales) @ np.square(widths / 2) + distances[members]).max()
            moat = np.sqrt(reach[len(members)] / max(extent, usual))
            # A few rows of a thinning tail often stand a little apart by chance.
            surprise = held[len(members) - 1] * np.log(moat) * min(len(points), 16) ** 0.5
            is_island = extent < _WIDEST * usual and moat >= _MOAT and surprise > _LEAST_SURPRISE
        if is_island and not any(np.isin(members, other).any() for other in islands):
            islands.append(members)
        remote = np.minimum(remote, distances)
        remote[members] = 0
    return islands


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
