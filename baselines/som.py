"""Kohonen's self-organising map."""

import math
from numbers import Integral, Real
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from fpig.errors import InputError, checked_count
from fpig.numerics.kmeans import (
    label_means,
    nearest_centres,
    squared_norms,
)
from fpig.numerics.pca import principal_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FLOATS = [np.float64, np.float32]
FINAL_WIDTH = 0.2
_ORDERING_AXES = 48
_CHUNK_CELLS = 1 << 17


class SOM(ClusterMixin, BaseEstimator):
    """Cluster with a rectangular grid of units, in which neighbours learn similar rows.

    The grid starts on the plane of the first two principal axes. Its Gaussian neighbourhood
    then narrows from a quarter of the longer side to `final_width`. An epoch takes
    O(n_samples * units * n_features) time; no n_samples × units matrix is ever held.

    Parameters
    ----------
    shape : (int, int), optional
        Rows and columns. By default the SOM Toolbox's rule gives about 5 √n_samples units,
        with sides in the ratio of the deviations along the first two principal axes.
    n_clusters : int, optional
        In place of `shape`: exactly this many units, in the grid nearest to that ratio.
    rule : {"batch", "incremental"}, default="batch"
        Move all units once an epoch, or the units near the winner after each row.
    n_epochs : int, optional
        Passes over the rows: by default 16 for the batch rule, and for the incremental rule
        enough for 30 steps a unit (at least 2,000 steps).
    final_width : float, default=0.2
        The last neighbourhood's deviation, in grid steps. Near 0 the units end as k-means
        centres; near 1 the map is smoother, and fits the rows less closely.
    random_state : int, RandomState or None, default=None
        Orders the rows for the incremental rule. The batch rule is deterministic.

    Attributes
    ----------
    shape_ : (int, int)
    cluster_centers_ : ndarray of shape (units, n_features)
        The units, row by row. One that wins no row still has a place on the map.
    labels_ : ndarray of shape (n_samples,)
    quantization_error_ : float
        The mean distance from a row to its best unit.
    topographic_error_ : float
        The share of rows whose two best units do not touch, even at a corner.
    """

    def __init__(
        self,
        shape: tuple[int, int] | None = None,
        *,
        n_clusters: int | None = None,
        rule: str = "batch",
        n_epochs: int | None = None,
        final_width: float = FINAL_WIDTH,
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.shape = shape
        self.n_clusters = n_clusters
        self.rule = rule
        self.n_epochs = n_epochs
        self.final_width = final_width
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Train the map.

        Parameters
        ----------
        X : array of shape (n_rows, n_features)
        y : ignored

        Returns
        -------
        self : SOM
        """
        if self.n_clusters is not None:
            checked_count("n_clusters", self.n_clusters)
        if self.n_epochs is not None:
            checked_count("n_epochs", self.n_epochs)
        check_scalar(self.final_width, "final_width", Real, min_val=0, include_boundaries="neither")
        if self.rule not in ("batch", "incremental"):
            raise InputError(f"rule must be 'batch' or 'incremental', not {self.rule!r}.")
        values = validate_data(self, X, dtype=FLOATS)
        self._mean = values.mean(axis=0, dtype=np.float64).astype(values.dtype)
        rows = values - self._mean
        axes, variances = principal_axes(rows[:: 1 + len(rows) // 2_500], _ORDERING_AXES)
        shape = self._choose_shape(len(rows), variances)
        units = plane_start(shape, axes, variances)
        if self.rule == "batch":
            widths = narrowing(max(shape) / 4, self.final_width, self.n_epochs or 16)
            units = _train_batch_on_axes(rows, units, widths, axes)
        else:
            steps = len(rows) * (
                self.n_epochs or math.ceil(max(2_000, 30 * units[..., 0].size) / len(rows))
            )
            widths = narrowing(max(shape) / 4, self.final_width, steps)
            _train_incremental(rows, units, widths, check_random_state(self.random_state))

        self._units = units.reshape(-1, rows.shape[1])
        best = nearest_centres(rows, self._units)[0]
        second = _runners_up(rows, self._units, best)
        steps_apart = np.abs(np.subtract(divmod(best, shape[1]), divmod(second, shape[1])))
        self.shape_ = shape
        self.cluster_centers_ = self._units + self._mean
        self.labels_ = best
        self.quantization_error_ = float(unit_distances(rows, self._units, best).mean())
        self.topographic_error_ = float(np.mean(steps_apart.max(axis=0) > 1))
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Find each row's best unit. `divmod(unit, shape_[1])` is its place on the grid.

        Parameters
        ----------
        X : array of shape (n_rows, n_features)

        Returns
        -------
        array of shape (n_rows,)
        """
        check_is_fitted(self)
        values = validate_data(self, X, dtype=FLOATS, reset=False)
        return nearest_centres(values - self._mean, self._units)[0]

    def u_matrix(self) -> np.ndarray:
        """Measure each unit's mean distance to the units beside, above and below it.

        Returns
        -------
        array of shape `shape_`
        """
        check_is_fitted(self)
        units = self._units.reshape(*self.shape_, -1)
        total, count = np.zeros(self.shape_), np.zeros(self.shape_)
        for axis in (0, 1):
            gaps = np.linalg.norm(np.diff(units, axis=axis), axis=2).swapaxes(0, axis)
            for side in (slice(1, None), slice(-1)):
                total.swapaxes(0, axis)[side] += gaps
                count.swapaxes(0, axis)[side] += 1
        return total / np.maximum(count, 1)

    def plot_u_matrix(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the U-matrix, in which dark ridges part the clusters.

        Parameters
        ----------
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib Axes
        """
        from fpig.baselines.map_plots import draw_u_matrix

        return draw_u_matrix(self.u_matrix(), ax)

    def plot_prototypes(self, image_shape: tuple[int, int], ax: "Axes | None" = None) -> "Axes":
        """Draw each unit as an image, in its place on the grid.

        Parameters
        ----------
        image_shape : (height, width)
        ax : matplotlib Axes, optional

        Returns
        -------
        matplotlib Axes
        """
        from fpig.baselines.map_plots import draw_prototypes

        check_is_fitted(self)
        return draw_prototypes(self.cluster_centers_.reshape(*self.shape_, -1), image_shape, ax)

    def _choose_shape(self, n_samples: int, variances: np.ndarray) -> tuple[int, int]:
        if self.shape is not None:
            if len(self.shape) != 2 or not all(
                isinstance(n, Integral) and n > 0 for n in self.shape
            ):
                raise InputError(f"shape must be two positive whole numbers, not {self.shape!r}.")
            if self.n_clusters not in (None, math.prod(self.shape)):
                raise InputError("shape and n_clusters disagree. Give only one of them.")
            return int(self.shape[0]), int(self.shape[1])
        size = self.n_clusters or usual_units(n_samples)
        flatness = variances[1] / variances[0] if len(variances) > 1 and variances[0] else 0
        height = max(1.0, math.sqrt(size * math.sqrt(flatness)))
        if self.n_clusters is None:
            return round(height), round(size / round(height))
        divisors = [side for side in range(1, math.isqrt(size) + 1) if size % side == 0]
        side = min(divisors, key=lambda side: abs(math.log(side / height)))
        return side, size // side


def usual_units(n_samples: int) -> int:
    """Return the SOM Toolbox's number of units for this many rows."""
    return min(n_samples, math.ceil(5 * math.sqrt(n_samples)))


def narrowing(first: float, last: float, steps: int) -> np.ndarray:
    """Return neighbourhood widths that fall evenly on a log scale, ending at `last`."""
    return np.geomspace(last, max(first, last), steps)[::-1]


def plane_start(shape: tuple[int, int], axes: np.ndarray, variances: np.ndarray) -> np.ndarray:
    """Return units shaped (rows, columns, features), the longer side along the first axis."""
    units = np.zeros((*shape, len(axes)), axes.dtype)
    longer_first = (1, 0) if shape[1] >= shape[0] else (0, 1)
    for side, axis, variance in zip(longer_first, axes.T, variances, strict=False):
        if shape[side] > 1:
            places = np.linspace(-1, 1, shape[side]) * math.sqrt(variance)
            units += np.expand_dims(np.outer(places, axis), 1 - side)
    return units


def train_batch(rows: np.ndarray, units: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Return the units after one epoch of the batch rule for each neighbourhood width."""
    for width in widths:
        winners = nearest_centres(rows, units.reshape(-1, rows.shape[1]))[0]
        units = _weighted_means(rows, winners, units, width)
    return units


def unit_distances(rows: np.ndarray, units: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the distance from each row to its own unit."""
    step = max(1, _CHUNK_CELLS // rows.shape[1])
    chunks = (slice(start, start + step) for start in range(0, len(rows), step))
    return np.sqrt(np.concatenate([squared_norms(rows[at] - units[labels[at]]) for at in chunks]))


def _runners_up(rows: np.ndarray, units: np.ndarray, winners: np.ndarray) -> np.ndarray:
    """Return each row's second nearest unit."""
    step, halves, found = max(1, _CHUNK_CELLS // len(units)), squared_norms(units) / 2, []
    for start in range(0, len(rows), step):
        closeness = rows[start : start + step] @ units.T - halves
        closeness[np.arange(len(closeness)), winners[start : start + step]] = -np.inf
        found.append(closeness.argmax(axis=1))
    return np.concatenate(found)


def _train_batch_on_axes(
    rows: np.ndarray, units: np.ndarray, widths: np.ndarray, axes: np.ndarray
) -> np.ndarray:
    """Train wide rows mostly on their leading axes, which settle nearly every winner."""
    if rows.shape[1] < 2 * axes.shape[1] or len(widths) < 3:
        return train_batch(rows, units, widths)
    projected = rows @ axes
    ordered = train_batch(projected, units @ axes, widths[:-2])
    winners = nearest_centres(projected, ordered.reshape(-1, axes.shape[1]))[0]
    units = _weighted_means(rows, winners, ordered @ axes.T, widths[-2])
    return train_batch(rows, units, widths[-1:])


def _weighted_means(
    rows: np.ndarray, winners: np.ndarray, units: np.ndarray, width: float
) -> np.ndarray:
    """Apply the batch rule. A unit with no row in reach stays where it is."""
    height, length, _ = units.shape
    counts = np.bincount(winners, minlength=height * length)
    sums = np.zeros((len(counts), rows.shape[1]), rows.dtype)
    sums[: winners.max() + 1] = label_means(rows, winners) * counts[: winners.max() + 1, None]
    # A Gaussian on a grid is one pass down and one across, so no units × units matrix is needed.
    down, across = (_bell(side, width).astype(rows.dtype) for side in (height, length))
    sums = across @ (down @ sums.reshape(height, -1)).reshape(units.shape)
    weights = (down @ counts.reshape(height, length) @ across).astype(rows.dtype)[..., None]
    return np.divide(sums, weights, out=units.copy(), where=weights > 0)


def _bell(side: int, width: float) -> np.ndarray:
    steps = np.subtract.outer(np.arange(side), np.arange(side))
    bell = np.exp(-0.5 * (steps / width) ** 2)
    return bell * (bell > 1e-9)  # Denormal numbers would slow BLAS many times over.


def _train_incremental(
    rows: np.ndarray, units: np.ndarray, widths: np.ndarray, rng: np.random.RandomState
) -> None:
    height, length, n_features = units.shape
    flat = units.reshape(-1, n_features)
    half_norms = 0.5 * squared_norms(flat).reshape(height, length)
    order = np.concatenate([rng.permutation(len(rows)) for _ in range(len(widths) // len(rows))])
    for at, width, rate in zip(order, widths, np.linspace(0.5, 0.02, len(widths)), strict=True):
        top, left = divmod(int(np.argmax(flat @ rows[at] - half_norms.ravel())), length)
        reach = int(3 * width)  # Beyond it the pull is about a hundredth or less.
        down = np.arange(max(top - reach, 0), min(top + reach + 1, height))
        across = np.arange(max(left - reach, 0), min(left + reach + 1, length))
        pull = rate * np.exp(
            np.add.outer((down - top) ** 2, (across - left) ** 2) / (-2 * width**2)
        )
        window = np.s_[down[0] : down[-1] + 1, across[0] : across[-1] + 1]
        near = units[window]
        near += pull.astype(rows.dtype)[..., None] * (rows[at] - near)
        half_norms[window] = 0.5 * np.einsum("ijk,ijk->ij", near, near)
