"""Measures of a partition: the FPIG paper's, and three usual ones."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform
from sklearn import config_context
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score, silhouette_score

SILHOUETTE_ROWS = 2000


class PartitionMeasures:
    """Scores partitions of one matrix. `classes` are whole numbers, -1 where unknown."""

    def __init__(self, values: np.ndarray, classes: np.ndarray | None = None) -> None:
        self._values = values
        self._classes = classes
        size = min(len(values), SILHOUETTE_ROWS)
        self._sample = np.random.default_rng(0).choice(len(values), size, replace=False)
        self._distances = squareform(pdist(values[self._sample]))
        self._seen: dict[bytes, dict[str, float]] = {}

    def score(self, labels: np.ndarray) -> dict[str, float]:
        """Return every measure, NaN where one is not defined."""
        # Numbered by first row, so that seeds which find one partition are scored once.
        labels = pd.factorize(labels)[0].astype(np.int32)
        key = labels.tobytes()
        if key not in self._seen:
            with config_context(assume_finite=True, skip_parameter_validation=True):
                self._seen[key] = {
                    "clusters": int(labels.max()) + 1,
                    **spread(self._values, labels),
                    **self._agreement(labels),
                    "silhouette": self._silhouette(labels[self._sample]),
                }
        return self._seen[key]

    def _agreement(self, labels: np.ndarray) -> dict[str, float]:
        if self._classes is None:
            return {"ari": np.nan, "nmi": np.nan}
        known = self._classes >= 0
        both = (self._classes[known], labels[known])
        return {"ari": adjusted_rand_score(*both), "nmi": normalized_mutual_info_score(*both)}

    def _silhouette(self, labels: np.ndarray) -> float:
        if not 1 < len(np.unique(labels)) < len(labels):
            return np.nan
        return silhouette_score(self._distances, labels, metric="precomputed")


def spread(values: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Return the paper's measures of how far rows lie from their clusters' centroids.

    Mean, variance and deviation are taken for each column of each cluster, and then averaged.
    """
    sse = sicd = 0.0
    means, variances = [], []
    for rows in np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1]):
        errors = values[rows]
        means.append(errors.mean(axis=0))
        errors -= means[-1]
        errors *= errors
        sse += errors.sum()
        sicd += np.sqrt(errors.sum(axis=1)).sum()
        variances.append(errors.sum(axis=0) / max(len(rows) - 1, 1))
    return {
        "sse": float(sse),
        "sicd": float(sicd),
        "mean": float(np.mean(means)),
        "variance": float(np.mean(variances)),
        "std": float(np.mean(np.sqrt(variances))),
    }
