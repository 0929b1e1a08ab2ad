"""The growing hierarchical self-organising map."""

from dataclasses import dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from fpig.baselines.som import (
    FINAL_WIDTH,
    FLOATS,
    narrowing,
    plane_start,
    train_batch,
    unit_distances,
    usual_units,
)
from fpig.errors import checked_count
from fpig.numerics.kmeans import (
    label_groups,
    nearest_centres,
)
from fpig.numerics.pca import principal_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# A 2 × 2 map on fewer rows would only copy them.
_FEWEST_ROWS = 8


@dataclass
class GrownMap:
    """One map of the hierarchy. Arrays other than `units` have a value a unit, row by row."""

    depth: int
    origin: np.ndarray  # The mean of the map's rows.
    units: np.ndarray  # Shaped (rows, columns, features), and relative to `origin`.
    counts: np.ndarray
    errors: np.ndarray  # Each unit's mean quantisation error.
    clusters: dict[int, int] = field(default_factory=dict)  # Unit -> label, if not expanded.
    children: dict[int, int] = field(default_factory=dict)  # Unit -> place in `maps_`.

    @property
    def mean_error(self) -> float:
        return float(self.errors[self.counts > 0].mean())

    def winners(self, rows: np.ndarray) -> np.ndarray:
        """Return each row's nearest unit, of those that won a row in training."""
        used = np.flatnonzero(self.counts)
        units = self.units.reshape(len(self.counts), -1)[used]
        return used[nearest_centres(rows - self.origin, units)[0]]


class GHSOM(ClusterMixin, BaseEstimator):
    """Cluster with a tree of maps that grow in width and in depth until they fit the rows.

    A unit's error is the mean distance to its rows, and a map's is the mean over the units
    that have rows. Each map starts as 2 × 2. While its error is at least `tau1` times its parent
    map's, a row or column is put between its worst unit and that unit's least similar
    neighbour. Then each unit whose error exceeds `tau2` times that of the whole data around
    its mean gets a map of its own. The units that have rows and no map are the clusters.

    Growth always ends: a map of n rows stops on reaching 5 √n units, and a unit is expanded
    only if it has at least 8 rows that a map can part.

    Parameters
    ----------
    tau1 : float, default=0.6
        Smaller values give wider maps.
    tau2 : float, default=0.4
        Smaller values give a deeper tree.
    max_depth : int, optional
        The most layers of maps.
    n_epochs : int, default=5
        Batch epochs between two insertions (λ).

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
    n_clusters_ : int
    depth_ : int
    maps_ : list of GrownMap
        Layer by layer, the root first.
    """

    def __init__(
        self,
        tau1: float = 0.6,
        tau2: float = 0.4,
        *,
        max_depth: int | None = None,
        n_epochs: int = 5,
    ) -> None:
        self.tau1 = tau1
        self.tau2 = tau2
        self.max_depth = max_depth
        self.n_epochs = n_epochs

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Grow the hierarchy of maps.

        Parameters
        ----------
        X : array of shape (n_rows, n_features)
        y : ignored

        Returns
        -------
        self : GHSOM
        """
        check_scalar(self.tau1, "tau1", Real, min_val=0, max_val=1)
        check_scalar(self.tau2, "tau2", Real, min_val=0)
        if self.max_depth is not None:
            checked_count("max_depth", self.max_depth)
        checked_count("n_epochs", self.n_epochs)
        values = validate_data(self, X, dtype=FLOATS)
        whole_error = float(
            unit_distances(values, _mean(values)[None], np.zeros(len(values), int)).mean()
        )
        maps = [self._grow(values, whole_error, depth=1)]
        members = {0: np.arange(len(values))}
        centres: list[np.ndarray] = []
        for place, grown in enumerate(maps):  # The list grows as it is walked.
            own = members.pop(place)
            groups = label_groups(grown.winners(values[own]), len(grown.counts))
            may_deepen = grown.depth != self.max_depth and np.count_nonzero(grown.counts) > 1
            for unit in np.flatnonzero(grown.counts).tolist():
                rows = own[groups[unit]]
                is_coarse = grown.errors[unit] > self.tau2 * whole_error
                if may_deepen and is_coarse and _can_part(values[rows]) and len(rows) < len(own):
                    grown.children[unit] = len(maps)
                    members[len(maps)] = rows
                    maps.append(self._grow(values[rows], grown.mean_error, grown.depth + 1))
                else:
                    grown.clusters[unit] = len(centres)
                    centres.append(grown.units.reshape(-1, values.shape[1])[unit] + grown.origin)
        self.maps_ = maps
        self.depth_ = maps[-1].depth
        self.n_clusters_ = len(centres)
        self.cluster_centers_ = np.array(centres)
        self.labels_ = self._descend(values)
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Follow each row's best unit down the tree, to a cluster.

        Parameters
        ----------
        X : array of shape (n_rows, n_features)

        Returns
        -------
        array of shape (n_rows,)
        """
        check_is_fitted(self)
        return self._descend(validate_data(self, X, dtype=FLOATS, reset=False))

    def plot_hierarchy(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each map inside the unit that it expands.

        Parameters
        ----------
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib Axes
        """
        from fpig.baselines.map_plots import draw_hierarchy

        check_is_fitted(self)
        return draw_hierarchy(self.maps_, ax)

    def _descend(self, X: np.ndarray) -> np.ndarray:
        labels = np.empty(len(X), np.intp)
        waiting = [(self.maps_[0], np.arange(len(X)))]
        while waiting:
            grown, own = waiting.pop()
            for unit, group in enumerate(label_groups(grown.winners(X[own]), len(grown.counts))):
                if unit in grown.clusters:
                    labels[own[group]] = grown.clusters[unit]
                elif len(group):
                    waiting.append((self.maps_[grown.children[unit]], own[group]))
        return labels

    def _grow(self, X: np.ndarray, parent_error: float, depth: int) -> GrownMap:
        origin = _mean(X)
        rows = X - origin
        units = plane_start((2, 2), *principal_axes(rows, 2))
        while True:
            units = train_batch(rows, units, narrowing(0.7, FINAL_WIDTH, self.n_epochs))
            flat = units.reshape(-1, rows.shape[1])
            winners = nearest_centres(rows, flat)[0]
            counts = np.bincount(winners, minlength=len(flat))
            totals = np.bincount(winners, unit_distances(rows, flat, winners), len(flat))
            grown = GrownMap(depth, origin, units, counts, totals / np.maximum(counts, 1))
            if grown.mean_error < self.tau1 * parent_error or grown.mean_error == 0:
                return grown
            if len(flat) >= usual_units(len(rows)):
                return grown
            units = _widen(units, int(grown.errors.argmax()))


def _mean(rows: np.ndarray) -> np.ndarray:
    return rows.mean(axis=0, dtype=np.float64).astype(rows.dtype)


def _can_part(rows: np.ndarray) -> bool:
    return len(rows) >= _FEWEST_ROWS and bool((rows != rows[0]).any())


def _widen(units: np.ndarray, worst: int) -> np.ndarray:
    """Insert a row or column of means between a unit and its least similar neighbour."""
    place = divmod(worst, units.shape[1])
    seams = []
    for axis in (0, 1):
        line = units.take(place[1 - axis], axis=1 - axis)
        for after in (place[axis], place[axis] + 1):
            if 0 < after < len(line):
                seams.append((np.linalg.norm(line[after] - line[after - 1]), axis, after))
    _, axis, after = max(seams)
    return np.insert(units, after, units.take([after - 1, after], axis).mean(axis), axis)
