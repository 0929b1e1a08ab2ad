"""A sample's rows as paths and as points, and a small subset that stands for them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fpig.models.features import principal_axes, straight_features
from fpig.models.fitting.gaussian import GaussianModel
from fpig.models.fitting.relabel import GraphModel
from fpig.models.kmeans import nearest_centres
from fpig.models.scoring.paths import Paths
from fpig.models.training import Rows, thin

_AXES = 20
_AXES_ROWS = 4000
_IMPUTING_ROUNDS = 3
_LEAST_GRAIN = 0.01
_GRAIN_OF_TIES = 0.4
_LANDMARKS = 48
_POORLY_COVERED_SHARE = 0.08


@dataclass(frozen=True)
class Space:
    """Rows with their (n_axes, n_rows) principal coordinates.

    `grain` is the least covariance of a cluster. It is large along columns of many tied values,
    onto which a cluster would otherwise collapse.
    """

    paths: Paths
    emphasis: np.ndarray
    rows: Rows
    points: np.ndarray
    variances: np.ndarray
    grain: np.ndarray

    @classmethod
    def of(cls, paths: Paths, emphasis: np.ndarray, rows: Rows) -> "Space":
        features = straight_features(paths.binning, emphasis)
        values = features.points(rows.bins)
        chosen, weights = thin(rows.weights, rows.luck, _AXES_ROWS)
        axes, variances = principal_axes(values.take(chosen, axis=1), weights, _AXES)
        points = axes.T @ values
        if rows.bins.max() == paths.binning.slots - 1:
            # Left at the mean, rows with gaps would gather into a cluster of their own.
            gaps = (rows.bins == paths.binning.slots - 1)[features.columns]
            trust = (np.maximum(variances - 0.5, 0) / (variances + 0.1)).astype(np.float32)
            for _ in range(_IMPUTING_ROUNDS):
                np.copyto(values, (axes * trust) @ points, where=gaps)
                points = axes.T @ values
        ties = np.square(paths.binning.shares).sum(axis=1)[features.columns]
        grain = (axes.T * (_LEAST_GRAIN + _GRAIN_OF_TIES * ties)) @ axes
        return cls(paths, emphasis, rows, points, variances, grain)

    def take(self, chosen: np.ndarray, weights: np.ndarray) -> "Space":
        rows, points = self.rows.take(chosen, weights), self.points.take(chosen, axis=1)
        return replace(self, rows=rows, points=points)

    @cached_property
    def levelled(self) -> np.ndarray:
        """The points with long axes drawn in, so that one shared trend does not hide the rest."""
        return self.points / np.sqrt(self.variances + 1, dtype=np.float32)[:, None]

    @cached_property
    def gaussian(self) -> GaussianModel:
        return GaussianModel(self.points, self.grain)

    @cached_property
    def graph(self) -> GraphModel:
        return GraphModel(self.paths, self.emphasis, self.rows.bins)


def _remoteness(points: np.ndarray, luck: np.ndarray) -> np.ndarray:
    """Return each point's squared distance from random landmarks."""
    # The unluckiest points serve, as the luckiest are the ones that `thin` chooses.
    landmarks = np.sort(np.argpartition(-luck, min(_LANDMARKS, len(luck) - 1))[:_LANDMARKS])
    # A rare cluster may catch a landmark of one half, but hardly one of each.
    halves = (points[:, half].T for half in np.array_split(landmarks, 2))
    return np.maximum(*(nearest_centres(points, half)[1] for half in halves))


def summarise(
    points: np.ndarray, weights: np.ndarray, luck: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Choose about `size` points, with weights, to stand for all.

    Those that random landmarks cover worst are always chosen, or a rare cluster would be missed.
    """
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    distances = _remoteness(points, luck)
    far = (
        distances
        > np.partition(distances, at := len(weights) - int(_POORLY_COVERED_SHARE * size))[at]
    )
    importance = 1 + distances / max(float(np.average(distances, weights=weights)), 1e-300)
    return thin(weights, luck, size, np.where(far, 1e12, importance))
