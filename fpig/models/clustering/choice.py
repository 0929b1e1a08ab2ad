"""How many clusters there are."""

import numpy as np

from fpig.models.clustering import constants
from fpig.models.clustering.search import Partition, PartitionSearch
from fpig.models.clustering.validity import (
    neighbour_agreement,
    silhouette,
    whitened_silhouette,
)

Curve = dict[int, float]
"""The score of each number of clusters that was tried."""


def choose_partition(search: PartitionSearch, sizes: range) -> tuple[Partition | None, Curve]:
    """Return the partition of the best score among those of the given sizes, from 2.

    The search climbs a ladder of sizes while its top rungs are near the best. Ward's tree adds the
    sizes at which it breaks most cleanly, wherever they are.
    """
    rows = search.space.rows
    # Repeats count as rows: three distinct rows, each seen often, are three clusters.
    supported = np.minimum(rows.weights / constants.ROWS_PER_CLUSTER, 1).sum()
    least = max(sizes.start, 2)
    most = min(sizes[-1], len(rows), max(int(supported), least))
    curve: Curve = {}
    found: dict[int, Partition] = {}

    def attempt(partition: Partition) -> None:
        used, labels = np.unique(partition.labels, return_inverse=True)
        if (k := len(used)) >= least:
            score = partition_score(search, labels.astype(np.int32))
            if score > curve.get(k, -1):
                curve[k], found[k] = score, partition

    for ladder in _ladders(least, most):
        spectrum = search.spectrum(ladder[-1])
        for k in ladder:
            if k <= constants.FULLY_SEARCHED:
                for partition in search.candidates(k, spectrum):
                    attempt(partition)
            else:
                attempt(search.refine(search.spectral_labels(spectrum, k), "gaussian"))
        at_top = max((curve[k] for k in curve if k >= ladder[-2:][0]), default=0)
        if at_top < constants.ABOUT_AS_GOOD * max(curve.values(), default=0):
            break
    natural = [k for k in search.tree.natural_sizes(most) if k >= least] if most > 1 else []
    for k in natural[: constants.NATURAL_SIZES]:
        attempt(search.refine(search.tree.cut(k), "gaussian"))
    if not found:
        return None, curve
    best = max(curve, key=curve.__getitem__)
    # The score thinks little of small clusters, but those that touch no other are beyond doubt.
    finer = [k for k in found if k > best and _are_isolated(search, found[k].labels)]
    return found[max(finer, default=best)], curve


def partition_score(search: PartitionSearch, labels: np.ndarray) -> float:
    """Multiply how well the clusters stand apart by how much they say.

    The silhouettes and the neighbours' agreement alone favour two clusters. The entropy of the
    sizes rewards a partition for saying more, at the price of the root of k.
    """
    space = search.space
    points, weights = space.points, space.rows.weights
    apart = (
        silhouette(points, weights, labels),
        whitened_silhouette(points, weights, labels, space.covariance_floor),
        neighbour_agreement(search.neighbours, weights, labels),
    )
    proportions = np.bincount(labels, weights) / weights.sum()
    entropy = -(proportions * np.log(proportions)).sum()
    return float(np.maximum(apart, 0).prod() * entropy / np.sqrt(len(proportions)))


def _are_isolated(search: PartitionSearch, labels: np.ndarray) -> bool:
    space = search.space
    counted = space.feature_weights >= space.feature_weights.mean()
    if (space.binning.ties[counted] > constants.FEW_TIES).any():
        return False
    leaving = np.bincount(labels, (labels[search.neighbours] != labels).mean(axis=0))
    return bool((leaving <= constants.ISOLATED * np.bincount(labels)).all())


def _ladders(least: int, most: int) -> list[list[int]]:
    """Return the sizes to try, in groups. A short range is tried whole."""
    if most - least < len(constants.LADDERS[0]):
        ladders = [list(range(least, most + 1))]
    else:
        ladders = [[k for k in ladder if least <= k <= most] for ladder in constants.LADDERS]
    return [ladder for ladder in ladders if ladder] or [[least]] * (least <= most)
