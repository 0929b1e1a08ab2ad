"""The word-image paper's experiment: how much of an index must be probed for what precision."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fpig.baselines import GHSOM, SOM, AutoSpectral
from fpig.models.clusterer import FPIG
from fpig.vectors.index import VectorIndex

SCAN = "Sequential scan"
SCAN_EFFORT: dict[str, Any] = {"method": SCAN, "clusters": 1, "probed": 1} | dict.fromkeys(
    ["share", "cluster_share", "vector_share"], 1.0
)
SHARES = (0.01, 0.05, 0.10, 0.15)
SHORTLIST = 20  # The paper's q.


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
    X: ArrayLike,
    queries: ArrayLike,
    is_relevant: Callable[[np.ndarray], np.ndarray],
    partitioners: Mapping[str, Any] | None = None,
    *,
    shares: Sequence[float] = SHARES,
    shortlist: int = SHORTLIST,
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

    def row(effort: dict[str, Any], found: np.ndarray) -> dict[str, Any]:
        recall = (found[:, :, None] == exact[:, None, :]).any(axis=1).mean()
        return effort | {
            "precision": precision_at_zero_recall(is_relevant(found)),
            "recall": recall,
        }

    methods = five_partitioners() if partitioners is None else partitioners
    rows = [row(SCAN_EFFORT, exact)]
    for index, effort in probed_indexes(X, queries, methods, shares, shortlist, metric):
        rows.append(row(effort, index.search(queries, shortlist)[1]))
    table = pd.DataFrame(rows).drop(columns="share")
    return table.drop_duplicates(["method", "probed"], ignore_index=True)


def probed_indexes(
    X: ArrayLike,
    queries: ArrayLike,
    partitioners: Mapping[str, Any],
    shares: Sequence[float] = SHARES,
    shortlist: int = SHORTLIST,
    metric: str = "euclidean",
) -> Iterator[tuple[VectorIndex, dict[str, Any]]]:
    """Yield each partitioner's index, set to probe each share of its clusters, and its effort."""
    for method, partitioner in partitioners.items():
        index = VectorIndex(partitioner, metric=metric, n_probe=1, shortlist=shortlist).fit(X)
        for share in sorted(shares):
            index.n_probe = probed = max(1, round(share * index.n_cells))
            effort = {
                "method": method,
                "clusters": index.n_cells,
                "probed": probed,
                "share": share,
                "cluster_share": probed / index.n_cells,
                "vector_share": index.search_effort(queries, shortlist)["scanned"] / len(index),
            }
            yield index, effort


def precision_at_zero_recall(is_right: np.ndarray) -> float:
    """Return the best precision at any depth of a ranked list, averaged over the lists (rows)."""
    precisions = np.cumsum(is_right, axis=1) / np.arange(1, is_right.shape[1] + 1)
    return float(precisions.max(axis=1).mean())
