"""Coordinates for the small SVG charts of `templates/charts.html`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fpig.graph.style import class_colour

WIDTH, HEIGHT = 560, 400
_INSET = 14
_LEAST_DOTS = 25


@dataclass(frozen=True)
class Cloud:
    """One cluster on a map. `dots` is an SVG path, and (x, y) its middle."""

    name: str
    colour: str
    dots: str
    x: int
    y: int


@dataclass(frozen=True)
class Map:
    clouds: list[Cloud]
    dot_size: float
    rows: int


@dataclass(frozen=True)
class Curve:
    """Points as (x, y, k, score), and ticks as (place, text)."""

    points: list[tuple[int, int, int, float]]
    x_ticks: list[tuple[int, str]]
    y_ticks: list[tuple[int, str]]


def rows_to_plot(numbers: np.ndarray, most: int) -> np.ndarray:
    """Return about `most` row numbers at random, with some of every cluster however small."""
    shuffled = np.random.default_rng(0).permutation(len(numbers))
    by_cluster = shuffled[np.argsort(numbers[shuffled], kind="stable")]
    sizes = np.bincount(numbers)
    least = max(1, min(_LEAST_DOTS, most // len(sizes)))
    quotas = np.maximum(least, np.ceil(sizes * most / len(numbers)))
    ranks = np.arange(len(numbers)) - np.repeat(sizes.cumsum() - sizes, sizes)
    return np.sort(by_cluster[ranks < np.repeat(quotas, sizes)])


def cluster_map(points: np.ndarray, numbers: np.ndarray, names: Sequence[str]) -> Map:
    """Place points of shape (n, 2), coloured by `numbers`, which are places in `names`."""
    x = _scaled(points[:, 0], _INSET, WIDTH - _INSET)
    y = _scaled(points[:, 1], HEIGHT - _INSET, _INSET)
    clouds = []
    # Large clusters first, so that they do not hide the small.
    sizes = np.bincount(numbers)
    for number in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist():
        across, down = x[numbers == number], y[numbers == number]
        places = dict.fromkeys(zip(across.tolist(), down.tolist(), strict=True))
        dots = "".join(f"M{left} {top}h0" for left, top in places)
        middle = int(np.median(across)), int(np.median(down))
        clouds.append(Cloud(names[number], class_colour(number), dots, *middle))
    return Map(clouds, float(np.clip(110 / len(points) ** 0.45, 4, 9).round(1)), len(points))


def score_curve(ks: np.ndarray, scores: np.ndarray) -> Curve:
    """Place the score of each k that was tried. A long search gets a logarithmic axis."""
    order = np.argsort(ks)
    ks, scores = ks[order], scores[order]
    x = _scaled(np.log(ks) if ks[-1] > 20 else ks, 80, WIDTH - 24)
    y = _scaled(scores, HEIGHT - 70, 30)
    x_ticks: list[tuple[int, str]] = []
    for place, k in zip(x.tolist(), ks.tolist(), strict=True):
        if not x_ticks or place - x_ticks[-1][0] >= 22:
            x_ticks.append((place, str(k)))
    levels = np.unique(np.linspace(scores.min(), scores.max(), 4))
    heights = _scaled(levels, HEIGHT - 70, 30).tolist()
    y_ticks = [(place, f"{level:.3g}") for place, level in zip(heights, levels, strict=True)]
    points = zip(x.tolist(), y.tolist(), ks.tolist(), scores.tolist(), strict=True)
    return Curve(list(points), x_ticks, y_ticks)


def _scaled(values: np.ndarray, start: int, stop: int) -> np.ndarray:
    span = np.ptp(values)
    shares = (values - values.min()) / span if span else np.full(len(values), 0.5)
    return np.rint(start + shares * (stop - start)).astype(int)
