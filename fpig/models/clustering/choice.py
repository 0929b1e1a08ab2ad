"""How many clusters there are."""

import numpy as np

from fpig.models.clustering.search import PartitionSearch
from fpig.models.clustering.structure import has_structure
from fpig.models.clustering.validity import neighbour_agreement, silhouette, whitened_silhouette
from fpig.models.sample import BinnedSample

MOST_FOUND = 120
_LADDERS = ((2, 3, 4, 5, 6, 7, 8, 10, 12), (14, 17, 20, 24, 29), (35, 42, 50, 60))
_ROWS_PER_CLUSTER = 3
_NATURAL_SIZES = 2
_QUICK_ROUNDS = 4
_STILL_CLIMBING = 0.85
_BALANCE_OFFSET = 0.2
_BALANCE_POWER = 0.85
_PARSIMONY = 0.25
_TOO_FEW_TO_TEST = 80
_PLAIN_SILHOUETTE = 0.7


def choose_k(search: PartitionSearch, sample: BinnedSample) -> tuple[int, dict[int, float]]:
    """Return the best number of clusters, and the score of each number tried.

    Quick fits climb a ladder of sizes while its top rungs are near the best. Ward's tree adds the
    sizes at which it breaks most cleanly, wherever they are.
    """
    space = search.space
    # Repeats count as rows: three distinct rows, each seen often, are three clusters.
    rows = np.minimum(space.rows.weights, _ROWS_PER_CLUSTER).sum()
    most = min(MOST_FOUND, len(space.rows), max(int(rows) // _ROWS_PER_CLUSTER, 2))
    trials: dict[int, tuple[float, bool]] = {}

    def attempt(labels: np.ndarray) -> None:
        refined = search.refine(labels, "gaussian", _QUICK_ROUNDS).labels
        used, labels = np.unique(refined, return_inverse=True)
        labels = labels.astype(np.int32)
        if len(used) > 1:
            trials[len(used)] = max(trials.get(len(used), (-1.0, False)), _score(search, labels))

    for ladder in _LADDERS:
        if not (sizes := [k for k in ladder if k <= most]):
            break
        spectrum = search.spectrum(sizes[-1])
        for k in sizes:
            attempt(search.spectral_labels(spectrum, k, 2))
        at_top = max((score for k, (score, _) in trials.items() if k >= ladder[-2]), default=-1)
        if at_top < _STILL_CLIMBING * max(trials.values(), default=(0, False))[0]:
            break
    for k in search.tree.natural_sizes(most)[:_NATURAL_SIZES] if most > 1 else []:
        attempt(search.tree.cut(k))
    curve = {k: score for k, (score, _) in trials.items()}
    best = max(curve, key=curve.__getitem__, default=1)
    is_plain = best > 1 and trials[best][1] and space.rows.weights.sum() <= _TOO_FEW_TO_TEST
    return best if is_plain or has_structure(sample) else 1, curve


def _score(search: PartitionSearch, labels: np.ndarray) -> tuple[float, bool]:
    """Return a partition's score, and whether its clusters are plain to see.

    The silhouettes and the neighbours' agreement alone favour two clusters. The entropy of the
    sizes rewards a partition for saying more, and each further cluster has a small price.
    """
    points, weights = search.space.points, search.space.rows.weights
    proportions = np.bincount(labels, weights) / weights.sum()
    entropy = -(proportions * np.log(proportions)).sum()
    width = silhouette(points, weights, labels)
    whitened = whitened_silhouette(points, weights, labels, search.space.covariance_floor)
    apart = np.sqrt(max(width, 0) * max(whitened, 0))
    balance = (entropy + _BALANCE_OFFSET) ** _BALANCE_POWER / len(proportions) ** _PARSIMONY
    score = apart * max(neighbour_agreement(search.neighbours, weights, labels), 0) * balance
    is_plain = (
        width >= _PLAIN_SILHOUETTE
        and proportions.min() >= 0.1
        and 2 * len(proportions) <= len(labels)
    )
    return float(score), bool(is_plain)
