"""How many clusters there are."""

from fpig.models.fitting.search import Search
from fpig.models.training import Training


def choose_k(search: Search, training: Training) -> tuple[int, dict[int, float]]:
    """Return the best number of clusters, and the score of each number tried."""
    most = min(12, len(search.space.rows) // 2)
    curve = {
        k: search.silhouette(search.refine(search.tree.cut(k), "gaussian", 5).labels)
        for k in range(2, most + 1)
    }
    return max(curve, key=curve.__getitem__, default=1), curve
