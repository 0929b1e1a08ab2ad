"""Clusters of pictures, found by FPIG on the main axes of their features."""

import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from fpig.errors import FpigWarning, InputError
from fpig.images.batch import Progress, in_parallel, no_progress
from fpig.images.features import describe, read_small
from fpig.images.reading import IMAGE_SUFFIXES, Paths, list_files

_MOST_AXES = 16
_LEAST_VARIANCE = 0.05  # Of the first axis's. FPIG weighs all columns alike, so noise must go.


def cluster_features(
    features: np.ndarray, n_clusters: int | str = "auto"
) -> tuple[np.ndarray, np.ndarray]:
    """Return each picture's cluster, and its distance from that cluster's mean."""
    from sklearn.decomposition import PCA

    from fpig.models.clusterer import FPIG

    if len(features) < 2:
        raise InputError("Clustering needs at least two readable images.")
    if not np.ptp(features, axis=0).any():
        return np.zeros(len(features), int), np.zeros(len(features))
    axes = PCA(min(_MOST_AXES, len(features) - 1), svd_solver="covariance_eigh").fit(features)
    strong = axes.explained_variance_ >= _LEAST_VARIANCE * axes.explained_variance_[0]
    points = axes.transform(features)[:, strong]
    labels = FPIG(n_clusters).fit_predict(points)
    means = pd.DataFrame(points).groupby(labels).transform("mean").to_numpy()
    return labels, np.linalg.norm(points - means, axis=1)


def cluster_images(
    images: Paths, n_clusters: int | str = "auto", *, progress: Progress = no_progress
) -> pd.DataFrame:
    """Cluster image files, or the images in folders, by their colours and shapes.

    Returns each file with its cluster and its distance from the cluster's mean. A file that cannot
    be read is left out with a warning, and `attrs["unreadable"]` lists the reasons.
    """
    files = list_files(images, IMAGE_SUFFIXES)
    names, rows, faults = [], [], []
    with (
        progress("Reading images", len(files)) as advance,
        in_parallel(_features, files) as results,
    ):
        for file, result in zip(files, results, strict=True):
            if isinstance(result, InputError):
                faults.append(str(result))
                warnings.warn(faults[-1], FpigWarning, stacklevel=2)
            else:
                names.append(str(file))
                rows.append(result)
            advance()
    labels, distances = cluster_features(np.array(rows), n_clusters)
    column = pd.Series(names, dtype=object)  # Arrow's strings refuse names that are not UTF-8.
    frame = pd.DataFrame({"file": column, "cluster": labels, "distance": distances})
    frame.attrs["unreadable"] = faults
    return frame


def _features(file: Path) -> np.ndarray | InputError:
    try:
        return describe(read_small(file))
    except InputError as error:
        return error
