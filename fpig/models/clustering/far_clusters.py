"""Small clusters that lie far from all other rows.

Scaling pulls outliers in, and a search gains more by splitting a large cluster than by setting a
few rows apart. So such clusters are looked for on their own, on raw values in units of the
clusters' own scatter. A gap ratio is the distance to the nearest other row, over the radius.
"""

import numpy as np

from fpig.models.clustering import constants
from fpig.models.clustering.space import FeatureSpace
from fpig.models.features import Features
from fpig.numerics.kmeans import label_means, nearest_centres
from fpig.pairs.binning import Binning


def find_far_clusters(space: FeatureSpace, labels: np.ndarray) -> list[np.ndarray]:
    """Return the row numbers of each small cluster that lies far from the large ones."""
    rows, binning = space.rows, space.binning
    most = constants.FAR_GREATEST_SHARE * rows.weights.sum()
    if (
        most < 2 * constants.FAR_LEAST_ROWS
        or len(rows) < 10 * constants.FAR_LEAST_ROWS
        or not binning.ordered.any()
    ):
        return []
    # A far cluster may have a label already, and would then lie at its own centre.
    sizes = np.bincount(labels, rows.weights)
    if sizes[sizes <= most].sum() < sizes.max():
        labels = np.where(sizes[labels] <= most, sizes.argmax(), labels)
    columns = np.flatnonzero(binning.ordered)
    lows, highs = (
        _robustly_scaled(binning, ends)[columns] for ends in (binning.lows, binning.highs)
    )
    points = np.ascontiguousarray(Features(columns, (lows + highs) / 2).of(rows.bins))
    offsets = points - label_means(points, labels, rows.weights).take(labels, axis=0)
    proportions = (rows.weights / rows.weights.sum()).astype(np.float32)
    scales = 1 / np.maximum(proportions @ np.abs(offsets), constants.FAR_LEAST_SCATTER)
    points *= scales
    remote = np.square(offsets) @ np.square(scales)
    half_widths = Features(columns, (highs - lows) / 2 * scales[:, None])
    usual = float(np.median(remote))
    found: list[np.ndarray] = []
    misses = 0
    while misses < constants.FAR_MISSES and len(found) < constants.FAR_MOST_FOUND:
        if remote.max() < constants.FAR_GAP_RATIO**2 * usual:
            break
        members = remote.argmax(keepdims=True)
        for _ in range(2):  # Seen from its centre, a cluster's border is clearer than from a row.
            distances = nearest_centres(points, points[members].mean(axis=0)[None])[1]
            near = _nearest(distances, min(int(most), len(rows) - 2) + 2)
            # A tail's bins are wide, and the distance between their middles is no gap.
            slack = np.linalg.norm(half_widths.of(rows.bins.take(near, axis=1)), axis=1)
            size, is_far = _border(
                np.sqrt(distances[near]), slack, rows.weights[near], usual**0.5, most, len(columns)
            )
            members = near[:size]
        if is_far and not any(np.isin(members, other).any() for other in found):
            found.append(members)
        else:
            misses += 1
        remote = np.minimum(remote, distances)
        remote[members] = 0
    return found


def _nearest(distances: np.ndarray, count: int) -> np.ndarray:
    near = np.argpartition(distances, count - 1)[:count]
    return near[np.lexsort((near, distances[near]))]


def _border(
    reach: np.ndarray,
    slack: np.ndarray,
    weights: np.ndarray,
    usual: float,
    most: float,
    dimensions: int,
) -> tuple[int, bool]:
    """Return how many of the nearest rows form the likeliest far cluster, and if they are one."""
    sizes = weights.cumsum()[:-1]
    radii = np.maximum(np.maximum.accumulate(np.hypot(reach, slack))[:-1], max(usual, 1e-9))
    gap_ratios = np.minimum.accumulate((reach - slack)[::-1])[-2::-1] / radii
    # A few rows of a thinning tail often stand a little apart by chance.
    surprise = sizes * np.log(np.maximum(gap_ratios, 1)) * min(dimensions, 16) ** 0.5
    surprise *= (
        (sizes >= constants.FAR_LEAST_ROWS)
        & (sizes <= most)
        & (gap_ratios >= constants.FAR_GAP_RATIO)
        & (radii < constants.FAR_WIDEST * usual)
    )
    if surprise.max() > constants.FAR_SURPRISE:
        return int(surprise.argmax()) + 1, True
    return int((sizes >= constants.FAR_LEAST_ROWS).argmax()) + 1, False


def _robustly_scaled(binning: Binning, values: np.ndarray) -> np.ndarray:
    """Return a value of each bin on a scale whose 10–90% range matches a unit Gaussian's."""
    middles, upto = binning.lows / 4 + binning.highs / 4, binning.frequencies.cumsum(axis=1)
    low, high = (
        np.take_along_axis(middles, (upto >= q).argmax(axis=1)[:, None], 1) for q in (0.1, 0.9)
    )
    with np.errstate(all="ignore"):
        scaled = np.clip((values / 2 - low / 2 - high / 2) / (high - low) * 2.56, -1e4, 1e4)
    # A column that is mostly one value has no such range, and its other values are no found.
    scaled = np.where((high > low) & (binning.frequencies > 0), scaled, 0)
    return np.round(scaled, 3).astype(np.float32)
