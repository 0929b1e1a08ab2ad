"""Cutting numbers into bins."""

from typing import Any, NamedTuple

import numpy as np

from fpig.numerics.kernels import kernel
from fpig.pairs.grid import OFF_GRID, grid_cell, grid_scale

_CLIPPED_SHARE = 0.005
_USUAL_ODDNESS = 0.6
_MOST_RANK_SHARE = 0.3
_TAIL_SCALE = 0.25
_FENCE = 1.5
_OUTER_REACH = 0.7


class Cuts(NamedTuple):
    """The occupied bins of several columns. Arrays have a row for each column.

    `scaled` is a bin's mean value on a scale where the column's bulk lies between 0 and 1, and
    outliers lie beyond at the logarithm of their distance. If the column is skewed, up to 30% of
    that is its rank.
    """

    sizes: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    scaled: np.ndarray
    weights: np.ndarray


def cut_columns(columns: np.ndarray, max_bins: int, weights: np.ndarray | None = None) -> Cuts:
    """Cut each row of a (n_columns, n_rows) array into bins of even scaled width, without NaN.

    A column of at most `max_bins` distinct values gets a bin for each.
    """
    columns = np.array(columns, dtype=np.float64, order="C")
    if weights is None:
        columns.sort(axis=1)
    else:
        order = columns.argsort(axis=1)
        columns, weights = np.take_along_axis(columns, order, axis=1), weights[order]
    cuts = Cuts(np.zeros(len(columns), np.int64), *np.zeros((4, len(columns), max_bins)))
    for column, values in enumerate(columns):
        own = np.ones(len(values)) if weights is None else weights[column]
        cuts.sizes[column] = _cut(values, own, *(part[column] for part in cuts[1:]))
    return cuts


def edges_between(highs: np.ndarray, next_lows: np.ndarray) -> np.ndarray:
    """Return the midpoints of gaps between bins, each strictly above the lower bin."""
    middles = highs / 2 + next_lows / 2
    return np.where(middles > highs, middles, next_lows)


def cut_numbers(values: Any, max_bins: int = 32) -> np.ndarray:
    """Return one column's ascending inner edges: a bin is `searchsorted(edges, v, "right")`."""
    cuts = cut_columns(np.asarray(values)[None], max_bins)
    size = max(cuts.sizes[0], 1)
    return edges_between(cuts.highs[0, : size - 1], cuts.lows[0, 1:size])


@kernel
def _cut(
    values: np.ndarray,
    row_weights: np.ndarray,
    lows: np.ndarray,
    highs: np.ndarray,
    scaled: np.ndarray,
    weights: np.ndarray,
) -> int:
    distinct, upto = np.empty(len(values)), np.zeros(len(values) + 1)
    size, total = 0, 0.0
    for row in range(len(values)):
        if np.isnan(values[row]):
            break
        if size == 0 or values[row] > distinct[size - 1]:
            distinct[size] = values[row]
            size += 1
        total += row_weights[row]
        upto[size] = total
    if size == 0:
        return 0
    low, high = _bulk(distinct[:size], upto[1 : size + 1])
    first_rank, last_rank = upto[1] / 2, (upto[size - 1] + total) / 2
    outer, by_rank = len(lows) // 14, _rank_share(distinct[:size], upto, low, high)
    inner = len(lows) - 2 * outer
    origin, scale = grid_scale(distinct[0], distinct[size - 1])
    used, last_cell, due = 0, 0, -np.inf
    for at in range(size):
        value, weight = 0.0, upto[at + 1] - upto[at]
        if size > 1:
            rank = (upto[at] + weight / 2 - first_rank) / (last_rank - first_rank)
            value = (1 - by_rank) * _scaled(distinct[at], low, high) + by_rank * rank
        cell = at if size <= len(lows) else _cell(value, inner, outer)
        opens = used == 0 or cell != last_cell
        if opens and used and size > len(lows):
            # A cut waits a little for a line of the grid, where bins are found fastest.
            due = value + 1 / (4 * inner) if due < value - 1 / inner else due
            on_line = grid_cell(distinct[at], origin, scale) > grid_cell(
                distinct[at - 1], origin, scale
            )
            opens = on_line or value > due or weight * len(lows) > total
        if opens:
            due = -np.inf
            lows[used], last_cell = distinct[at], cell
            used += 1
        highs[used - 1] = distinct[at]
        scaled[used - 1] += value * weight
        weights[used - 1] += weight
    for at in range(used):
        scaled[at] /= weights[at]
    return used


@kernel
def _scaled(value: float, low: float, high: float) -> float:
    scaled = (value / 2 - low) / (high - low)
    beyond = max(scaled - 1, -scaled)
    if beyond <= 0:
        return scaled
    tail = _TAIL_SCALE * np.log1p(min(beyond / _TAIL_SCALE, 1e3))
    return 1 + tail if scaled > 1 else -tail


@kernel
def _rank_share(distinct: np.ndarray, upto: np.ndarray, low: float, high: float) -> float:
    """Return how far to move a column towards its ranks: not at all unless skewed or peaked."""
    if len(distinct) < 2:
        return 0.0
    first = second = third = fourth = 0.0
    for at in range(len(distinct)):
        value = _scaled(distinct[at], low, high)
        part = value * (upto[at + 1] - upto[at]) / upto[len(distinct)]
        first, second = first + part, second + part * value
        third, fourth = third + part * value**2, fourth + part * value**3
    variance = max(second - first**2, 1e-12)
    skew = (third - 3 * first * second + 2 * first**3) / variance**1.5
    kurtosis = (fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4) / variance**2
    oddness = max(abs(skew), (kurtosis - 3) / 2)
    return min(max((oddness - _USUAL_ODDNESS) / 2, 0.0), _MOST_RANK_SHARE)


@kernel
def _bulk(distinct: np.ndarray, upto: np.ndarray) -> tuple[float, float]:
    """Return half of each end of a column's bulk: halves, so that their distance is finite."""
    low, high = (
        _quantile(distinct, upto, _CLIPPED_SHARE),
        _quantile(distinct, upto, 1 - _CLIPPED_SHARE),
    )
    if low == high:
        return distinct[0] / 2, distinct[-1] / 2
    lower, upper = _quantile(distinct, upto, 0.1), _quantile(distinct, upto, 0.9)
    if lower == upper:
        return low, high
    reach = _FENCE * (upper - lower)
    return max(low, lower - reach), min(high, upper + reach)


@kernel
def _quantile(distinct: np.ndarray, upto: np.ndarray, share: float) -> float:
    at = 0
    while at < len(upto) - 1 and upto[at] < share * upto[-1]:
        at += 1
    return distinct[at] / 2


@kernel(inline="always")
def _cell(value: float, inner: int, outer: int) -> int:
    """Number even cells from 0 to 1, and `outer` wider ones on each side."""
    beyond = max(value - 1, -value)
    if beyond > 0.02 and outer:
        step = min(int(beyond / _OUTER_REACH * outer + OFF_GRID), outer - 1)
        return inner + step if value > 1 else -1 - step
    return min(max(int(value * inner + OFF_GRID), 0), inner - 1)
