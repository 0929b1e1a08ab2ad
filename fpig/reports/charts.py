"""Coordinates for the small SVG charts of `templates/charts.html`."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fpig.graph.style import class_colour

WIDTH, HEIGHT = 560, 400
_INSET = 14
# Sized for the small maps of a comparison, where names are largest.
_LINE, _LETTER = 30, 17
_LEAST_DOTS = 25


@dataclass(frozen=True)
class Cloud:
    """One cluster on a map. `dots` is an SVG path, and (x, y) the position of its name."""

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
class ScoreChart:
    """Points as (x, y, k, score), and ticks as (position, text)."""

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
    """Place points of shape (n, 2), coloured by `numbers`, which are positions in `names`."""
    x = _scaled(points[:, 0], _INSET, WIDTH - _INSET)
    y = _scaled(points[:, 1], HEIGHT - _INSET, _INSET)
    clouds: list[Cloud] = []
    # Large clusters first, so that they do not hide the small.
    sizes = np.bincount(numbers)
    for number in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)].tolist():
        across, down = x[numbers == number], y[numbers == number]
        positions = dict.fromkeys(zip(across.tolist(), down.tolist(), strict=True))
        dots = "".join(f"M{left} {top}h0" for left, top in positions)
        middle = _free_place(names[number], int(np.median(across)), int(np.median(down)), clouds)
        clouds.append(Cloud(names[number], class_colour(number), dots, *middle))
    return Map(clouds, float(np.clip(110 / len(points) ** 0.45, 4, 9).round(1)), len(points))


def _free_place(name: str, x: int, y: int, placed: list[Cloud]) -> tuple[int, int]:
    """Return the position nearest (x, y), a few lines up or down, where a name covers no other."""

    def is_free(line: int) -> bool:
        return _LINE <= line <= HEIGHT - _INSET and not any(
            abs(line - other.y) < _LINE
            and abs(x - other.x) < _LETTER * (len(name[:20]) + len(other.name[:20])) / 2 + _LETTER
            for other in placed
        )

    steps = sorted(range(-3 * _LINE, 3 * _LINE + 1), key=abs)
    return x, next(filter(is_free, (y + step for step in steps)), y)


def score_curve(ks: np.ndarray, scores: np.ndarray) -> ScoreChart:
    """Place the score of each k that was tried. A long search gets a logarithmic axis."""
    order = np.argsort(ks)
    ks, scores = ks[order], scores[order]
    x = _scaled(np.log(ks) if ks[-1] > 20 else ks, 80, WIDTH - 24)
    y = _scaled(scores, HEIGHT - 70, 30)
    x_ticks: list[tuple[int, str]] = []
    for position, k in zip(x.tolist(), ks.tolist(), strict=True):
        if not x_ticks or position - x_ticks[-1][0] >= 22:
            x_ticks.append((position, str(k)))
    levels = np.unique(np.linspace(scores.min(), scores.max(), 4))
    heights = _scaled(levels, HEIGHT - 70, 30).tolist()
    y_ticks = [(position, f"{level:.3g}") for position, level in zip(heights, levels, strict=True)]
    points = zip(x.tolist(), y.tolist(), ks.tolist(), scores.tolist(), strict=True)
    return ScoreChart(list(points), x_ticks, y_ticks)


def unit_points(across: np.ndarray, up: np.ndarray) -> list[tuple[float, float]]:
    """Place points between 0 and 1 on the `unit_square`."""
    x, y = (64 + 356 * across).round(1), (310 - 300 * up).round(1)
    return list(zip(x.tolist(), y.tolist(), strict=True))


def _scaled(values: np.ndarray, start: int, stop: int) -> np.ndarray:
    span = np.ptp(values)
    shares = (values - values.min()) / span if span else np.full(len(values), 0.5)
    return np.rint(start + shares * (stop - start)).astype(int)
