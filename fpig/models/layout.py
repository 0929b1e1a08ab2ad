"""A flat map of rows that keeps their labels as far apart as two directions can."""

import numpy as np
import scipy.linalg

from fpig.models.features import principal_axes, straight_features
from fpig.models.kmeans import centres_of
from fpig.table.binning import Binning

_AXES = 30
_FITTING_ROWS = 5000
_RIDGE = 0.5


def map_coordinates(binning: Binning, bins: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return coordinates on the two axes that spread most overall, and least within labels."""
    values = straight_features(binning, np.ones(len(bins))).points(bins)
    values -= values.mean(axis=1, keepdims=True)
    some = values[:, :: len(labels) // _FITTING_ROWS + 1]
    axes, _ = principal_axes(some, np.ones(some.shape[1]), _AXES)
    points = (axes.T @ values).astype(np.float64)
    within = points - centres_of(points, np.ones(len(labels)), labels)[labels].T
    ridge = _RIDGE * len(labels) * np.eye(len(points))
    _, directions = scipy.linalg.eigh(points @ points.T, within @ within.T + ridge)
    flat = points.T @ directions[:, :-3:-1] * np.sqrt(len(labels))
    return np.pad(flat, ((0, 0), (0, 2 - flat.shape[1])))
