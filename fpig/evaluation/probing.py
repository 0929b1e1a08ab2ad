"""The word-image paper's experiment: how much of an index must be probed for what precision."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fpig.baselines import GHSOM, SOM, AutoSpectral
from fpig.models.clusterer import FPIG
from fpig.vectors.index import VectorIndex

SCAN = "Sequential scan"


def five_partitioners(n_clusters: int = 180, random_state: int = 0) -> dict[str, Any]:
    """Return fpig's two partitioners and the paper's three, as `VectorIndex` takes them.

    k-means and the two maps size themselves. The other two would choose too few clusters to
    probe a small share of, so they get `n_clusters`: by default, the paper's spectral count.
    """
    return {
        "k-means": None,
        "FPIG": FPIG(n_clusters=n_clusters, random_state=random_state),
        "SOM": SOM(),
        "GHSOM": GHSOM(tau1=0.6, tau2=0.005, max_depth=2),
        "AutoSpectral": AutoSpectral(n_clusters, random_state=random_state),
    }


def probing_table(
    X: Any,
    queries: Any,
    is_relevant: Callable[[np.ndarray], np.ndarray],
    partitioners: Mapping[str, Any] | None = None,
    *,
    shares: Sequence[float] = (0.01, 0.05, 0.10, 0.15),
    shortlist: int = 20,
    metric: str = "euclidean",
) -> pd.DataFrame:
    """Search with each partitioner, probing each share of its clusters.

    Parameters
    ----------
    is_relevant : callable
        Given the row numbers found, shaped (len(queries), shortlist), says which are right.
    shortlist : int, default=20
        The paper's q, and the length of each list of results.

    Returns
    -------
    DataFrame
        A row for the sequential scan, and one a method and share: `method`, `clusters`, `probed`,
        `cluster_share`, `vector_share` (scanned), `precision` (interpolated, at 0% recall) and
        `recall` (the share of the scan's results found).
    """
    scan = VectorIndex(recall=1, metric=metric).fit(X)
    exact = scan.search(queries, shortlist)[1]

    def row(method: str, clusters: int, probed: int, scanned: float, found: np.ndarray) -> dict:
        return {
            "method": method,
            "clusters": clusters,
            "probed": probed,
            "cluster_share": probed / clusters,
            "vector_share": scanned / len(scan),
            "precision": precision_at_zero_recall(is_relevant(found)),
            "recall": (found[:, :, None] == exact[:, None, :]).any(axis=1).mean(),
        }

    rows = [row(SCAN, 1, 1, len(scan), exact)]
    for method, partitioner in (
        five_partitioners() if partitioners is None else partitioners
    ).items():
        index = VectorIndex(partitioner, metric=metric, n_probe=1, shortlist=shortlist).fit(X)
        for probed in sorted({max(1, round(share * index.n_cells)) for share in shares}):
            index.n_probe = probed
            scanned = index.search_effort(queries, shortlist)["scanned"]
            rows.append(
                row(method, index.n_cells, probed, scanned, index.search(queries, shortlist)[1])
            )
    return pd.DataFrame(rows)


def precision_at_zero_recall(is_right: np.ndarray) -> float:
    """Return the best precision at any depth of a ranked list, averaged over the lists (rows)."""
    precisions = np.cumsum(is_right, axis=1) / np.arange(1, is_right.shape[1] + 1)
    return float(precisions.max(axis=1).mean())
