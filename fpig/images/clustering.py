"""Clusters of pictures, found by FPIG on the main axes of their features."""

import warnings

import numpy as np
import pandas as pd

from fpig.errors import FpigWarning, InputError
from fpig.images.features import describe_source
from fpig.images.intake import Intake
from fpig.images.networks import ModelName, load_network, model_key
from fpig.images.reading import IMAGE_SUFFIXES, Paths, list_files
from fpig.numerics.kmeans import label_means
from fpig.numerics.pca import principal_axes
from fpig.progress import Progress, no_progress

_MOST_AXES = 16
_LEAST_VARIANCE = 0.05  # Of the first axis's. FPIG weighs all columns alike, so noise must go.


def cluster_features(
    features: np.ndarray, n_clusters: int | str = "auto"
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return each picture's cluster, its distance from the mean, and if the clusters are real."""
    from fpig.models.clusterer import FPIG

    if len(features) < 2:
        raise InputError("Clustering needs at least two readable images.")
    if not np.ptp(features, axis=0).any():
        return np.zeros(len(features), int), np.zeros(len(features)), True
    centred = features - features.mean(axis=0)
    axes, variances = principal_axes(centred, min(_MOST_AXES, len(features) - 1))
    points = centred @ axes[:, variances >= _LEAST_VARIANCE * variances[0]]
    model = FPIG(n_clusters).fit(points)
    distances = np.linalg.norm(points - label_means(points, model.labels_)[model.labels_], axis=1)
    return model.labels_, distances, model.structure_ != "none"


def cluster_images(
    images: Paths,
    n_clusters: int | str = "auto",
    *,
    model: ModelName | None = None,
    progress: Progress = no_progress,
) -> pd.DataFrame:
    """Cluster image files, or the images in folders, by their colours and shapes, or subjects.

    Parameters
    ----------
    images : path or list of paths
        A file that cannot be read is left out with a warning.
    n_clusters : int or "auto", default="auto"
    model : str or path, optional
        A pretrained network, by its name on the Hugging Face hub or its folder. It tells
        subjects apart, and needs the `pretrained` extra.
    progress : callable, optional
        As for `PairIndex.create`.

    Returns
    -------
    DataFrame
        file, cluster, and distance from the cluster's mean. `attrs["unreadable"]` says why each
        file was left out.
    """
    files, intake = list_files(images, IMAGE_SUFFIXES), Intake(progress)
    network = None if model is None else load_network(model_key(model), True)
    with intake.reading(
        "Reading images", lambda file: describe_source(file, network)[0], files
    ) as results:
        features = {str(file): own for file, own in results}
    intake.warn()
    labels, distances, is_clear = cluster_features(np.array(list(features.values())), n_clusters)
    if model is None and not is_clear:
        warnings.warn(
            "These pictures show no groups by their colours and shapes. To group them by subject, "
            "name a pretrained model, such as --model facebook/dinov2-small (model= in Python).",
            FpigWarning,
            stacklevel=2,
        )
    names = pd.Series(list(features), dtype=object)  # Arrow refuses names that are not UTF-8.
    frame = pd.DataFrame({"file": names, "cluster": labels, "distance": distances})
    frame.attrs["unreadable"] = intake.unreadable
    return frame
