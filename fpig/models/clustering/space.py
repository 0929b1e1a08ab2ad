"""A sample's rows as paths and as points, and a coreset that stands for them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fpig.models.clustering import constants
from fpig.models.clustering.em import GraphModel
from fpig.models.clustering.gaussian import GaussianModel
from fpig.models.features import leading_axes, linear_features
from fpig.models.sample import DistinctRows, priority_sample
from fpig.numerics.kmeans import nearest_centres
from fpig.pairs.binning import Binning


@dataclass(frozen=True)
class FeatureSpace:
    """Rows with their (n_rows, n_axes) principal components.

    `covariance_floor` is large along columns of many tied values, onto which a Gaussian would
    otherwise collapse.
    """

    binning: Binning
    feature_weights: np.ndarray
    rows: DistinctRows
    points: np.ndarray
    variances: np.ndarray
    covariance_floor: np.ndarray

    @classmethod
    def of(
        cls, binning: Binning, feature_weights: np.ndarray, rows: DistinctRows
    ) -> "FeatureSpace":
        features = linear_features(binning, feature_weights)
        chosen, weights = priority_sample(rows.weights, rows.keys, constants.AXES_ROWS)
        axes, variances = leading_axes(
            features.of(rows.bins.take(chosen, axis=1)), constants.AXES, weights
        )
        values = features.of(rows.bins)
        points = values @ axes
        if rows.bins.max() == binning.slots - 1:
            # Left at the mean, rows with gaps would gather into a cluster of their own.
            gaps = (rows.bins == binning.slots - 1)[features.columns]
            trust = (np.maximum(variances - 0.5, 0) / (variances + 0.1)).astype(np.float32)
            for _ in range(constants.IMPUTING_ROUNDS):
                np.copyto(values.T, (axes * trust) @ points.T, where=gaps)
                points = values @ axes
        ties = binning.ties[features.columns]
        floor = (axes.T * (constants.LEAST_FLOOR + constants.FLOOR_OF_TIES * ties)) @ axes
        return cls(binning, feature_weights, rows, points, variances, floor)

    def take(self, chosen: np.ndarray, weights: np.ndarray) -> "FeatureSpace":
        return replace(self, rows=self.rows.take(chosen, weights), points=self.points[chosen])

    @cached_property
    def whitened(self) -> np.ndarray:
        """The points, partly whitened so that one shared trend does not hide the rest."""
        return self.points / np.sqrt(self.variances + 1, dtype=np.float32)

    @cached_property
    def gaussian(self) -> GaussianModel:
        return GaussianModel(self.points, self.covariance_floor)

    @cached_property
    def graph(self) -> GraphModel:
        return GraphModel(self.binning, self.feature_weights, self.rows.bins)


def coreset(
    points: np.ndarray, weights: np.ndarray, keys: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Choose about `size` points, with weights, to stand for all.

    Those that random landmarks cover worst are always chosen, or a rare cluster would be missed.
    """
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    distances = _distances_from_landmarks(points, keys)
    last_covered = len(weights) - int(constants.POORLY_COVERED_SHARE * size)
    is_far = distances > np.partition(distances, last_covered)[last_covered]
    importance = 1 + distances / max(float(np.average(distances, weights=weights)), 1e-300)
    return priority_sample(weights, keys, size, np.where(is_far, 1e12, importance))


def _distances_from_landmarks(points: np.ndarray, keys: np.ndarray) -> np.ndarray:
    # The greatest keys serve, as the least are the ones that sampling chooses.
    landmarks = np.sort(
        np.argpartition(-keys, min(constants.LANDMARKS, len(keys) - 1))[: constants.LANDMARKS]
    )
    # A rare cluster may catch a landmark of one half, but hardly one of each.
    halves = np.array_split(points[landmarks], 2)
    return np.maximum(*(nearest_centres(points, half)[1] for half in halves))
