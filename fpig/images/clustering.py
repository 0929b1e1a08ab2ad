"""Clusters of pictures, found by FPIG on the main axes of their features."""

import numpy as np
import pandas as pd

from fpig.errors import InputError
from fpig.images.features import describe, read_small
from fpig.images.intake import Intake
from fpig.images.reading import IMAGE_SUFFIXES, Paths, list_files
from fpig.numerics.kmeans import label_means
from fpig.numerics.pca import principal_axes
from fpig.progress import Progress, no_progress

_MOST_AXES = 16
_LEAST_VARIANCE = 0.05  # Of the first axis's. FPIG weighs all columns alike, so noise must go.


def cluster_features(
    features: np.ndarray, n_clusters: int | str = "auto"
) -> tuple[np.ndarray, np.ndarray]:
    """Return each picture's cluster, and its distance from that cluster's mean."""
    from fpig.models.clusterer import FPIG

    if len(features) < 2:
        raise InputError("Clustering needs at least two readable images.")
    if not np.ptp(features, axis=0).any():
        return np.zeros(len(features), int), np.zeros(len(features))
    centred = features - features.mean(axis=0)
    axes, variances = principal_axes(centred, min(_MOST_AXES, len(features) - 1))
    points = centred @ axes[:, variances >= _LEAST_VARIANCE * variances[0]]
    labels = FPIG(n_clusters).fit_predict(points)
    return labels, np.linalg.norm(points - label_means(points, labels)[labels], axis=1)


def cluster_images(
    images: Paths, n_clusters: int | str = "auto", *, progress: Progress = no_progress
) -> pd.DataFrame:
    """Cluster image files, or the images in folders, by their colours and shapes.

    Parameters
    ----------
    images : path or list of paths
        A file that cannot be read is left out with a warning.
    n_clusters : int or "auto", default="auto"
    progress : callable, optional
        As for `PairIndex.create`.

    Returns
    -------
    DataFrame
        file, cluster, and distance from the cluster's mean. `attrs["unreadable"]` says why each
        file was left out.
    """
    files, intake = list_files(images, IMAGE_SUFFIXES), Intake(progress)
    with intake.reading(
        "Reading images", lambda file: describe(read_small(file)), files
    ) as results:
        features = {str(file): own for file, own in results}
    intake.warn()
    labels, distances = cluster_features(np.array(list(features.values())), n_clusters)
    names = pd.Series(list(features), dtype=object)  # Arrow refuses names that are not UTF-8.
    frame = pd.DataFrame({"file": names, "cluster": labels, "distance": distances})
    frame.attrs["unreadable"] = intake.unreadable
    return frame
