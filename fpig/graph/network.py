"""The paper's graph, which has cycles and no columns, as boxes joined by arrows."""

from collections import defaultdict
from collections.abc import Hashable

import networkx as nx
import numpy as np

from fpig.graph.attributes import pair_values
from fpig.graph.pruning import Excerpt, Strand
from fpig.graph.scene import MARGIN, Box, Curve, Key, Mark, Scene, Text
from fpig.graph.style import shorten, text_width, tint

_HEIGHT, _SIZE, _LONGEST_NAME = 30.0, 13.0, 150.0
_EDGE_LENGTH, _ROOM = 105.0, 55.0
_BENDS = (0.1, 0.2, -0.12, 0.3, -0.24)
_STEPS = np.linspace(0, 1, 61)

# Points are complex numbers here, so that a quarter turn is a product with 1j.
Places = dict[Hashable, complex]


def network_scene(graph: nx.DiGraph, excerpt: Excerpt) -> Scene:
    """Draw linked nodes near each other, with arrows that mostly point to the right."""
    key, nodes = Key(graph), excerpt.layers[0]
    names = {
        node: shorten(", ".join(pair_values(graph, node)), _LONGEST_NAME, _SIZE) for node in nodes
    }
    width = max(text_width(name, _SIZE * 1.1) for name in names.values()) + 22
    links = nx.DiGraph()
    links.add_nodes_from(nodes)
    links.add_edges_from((strand.source, strand.target) for strand in excerpt.strands)
    coordinates = spread_out(links, width)

    marks = [_node(key, node, names[node], coordinates[node], width) for node in nodes]
    bundles = defaultdict(list)
    for strand in excerpt.strands:
        bundles[strand.source, strand.target].append(strand)
    heaviest = max((strand.rows for strand in excerpt.strands), default=1)
    curves = [
        curve
        for bundle in bundles.values()
        for curve in _arrows(key, bundle, coordinates, width, max(heaviest, 10))
    ]
    right = max(point.real for point in coordinates.values()) + width / 2 + MARGIN + _ROOM / 2
    bottom = max(point.imag for point in coordinates.values()) + MARGIN + _ROOM
    return Scene(right, bottom, sorted(curves, key=lambda curve: -curve.width), marks)


def spread_out(links: nx.DiGraph, width: float) -> Places:
    """Place boxes of this width by Kamada and Kawai's springs, then push overlapping ones apart."""
    hops = nx.floyd_warshall_numpy(links.to_undirected(), weight=None)
    hops[np.isinf(hops)] = hops[np.isfinite(hops)].max() * 0.7 + 1.5
    numbered = nx.empty_graph(len(links))
    centred = hops**2 - (hops**2).mean(axis=0)
    start = np.linalg.svd(centred - centred.mean(axis=1, keepdims=True))[0][:, [0, -len(links) + 1]]
    start = start * hops.max() + np.random.default_rng(0).normal(0, 0.05, start.shape)
    distances = {row: dict(enumerate(hops[row])) for row in numbered}
    layout = nx.kamada_kawai_layout(numbered, distances, dict(enumerate(start)))
    points = np.array([complex(*layout[row]) for row in numbered])

    points *= np.exp(-0.5j * np.angle((points**2).sum()))  # The long axis lies across the page.
    apart = np.abs(points[:, None] - points)
    if apart.any():
        points *= _EDGE_LENGTH * (hops * apart).sum() / (apart**2).sum()
    rows = dict(zip(links, points, strict=True))
    if sum((rows[target] - rows[source]).real for source, target in links.edges) < 0:
        points = -points.conj()
    for _ in range(60):
        offsets = points[:, None] - points
        apart = np.abs(offsets) + 1e-9
        crowding = np.maximum(0, _EDGE_LENGTH * 0.85 - apart)
        points += (offsets / apart * crowding).sum(axis=1) / 4
    stretch = max(1.15, (width + 45) / (_EDGE_LENGTH * 0.7))
    x = (points.real - points.real.min()) * stretch + MARGIN + width / 2 + _ROOM / 2
    y = (points.imag - points.imag.min()) * 0.9 + MARGIN + _ROOM
    return dict(zip(links, (x + 1j * y).tolist(), strict=True))


def _node(key: Key, node: Hashable, name: str, point: complex, width: float) -> Mark:
    classes = key.graph.nodes[node]["classes"]
    x, y, total = point.real - width / 2, point.imag - _HEIGHT / 2, sum(classes.values())
    boxes = []
    for label in sorted(classes, key=key.class_numbers.__getitem__):
        share = width * classes[label] / total
        colour, number = key.colour(label), key.class_numbers[label]
        boxes.append(Box(x, y, share, _HEIGHT, tint(colour, 0.2), class_number=number))
        boxes.append(Box(x, y + _HEIGHT - 5, share, 5, colour, class_number=number))
        x += share
    return key.node(node, boxes, [Text(point.real, point.imag + 2.5, name, _SIZE, bold=True)])


def _arrows(
    key: Key, bundle: list[Strand], coordinates: Places, node_width: float, heaviest: int
) -> list[Curve]:
    """Draw the classes of one edge side by side."""
    source, target = coordinates[bundle[0].source], coordinates[bundle[0].target]
    others = np.array([point for point in coordinates.values() if point not in (source, target)])

    def reach(offsets: np.ndarray) -> np.ndarray:
        """Return how far offsets from a box's middle go: beyond 1, they are clear of it."""
        across, down = np.abs(offsets.real), np.abs(offsets.imag)
        return np.maximum(across / (node_width / 2 + 3), down / (_HEIGHT / 2 + 3))

    def controls(bend: float, shift: float) -> np.ndarray:
        if source == target:
            return source + np.array([-8, -55 - 75j, 55 - 75j, 8]) * (1 + shift / 40)
        line = target - source
        aside = np.array([0, bend, bend, 0]) + shift / abs(line)
        return source + line * (np.linspace(0, 1, 4) - 1j * aside)

    def collisions(bend: float) -> int:
        return int((reach(_along(controls(bend, 0), _STEPS)[:, None] - others) < 1.25).sum())

    bend = min(_BENDS, key=collisions)
    widths = np.array([1.2 + 6 * (strand.rows / heaviest) ** 0.7 for strand in bundle])
    slots = widths + 3
    shifts = (slots.cumsum() - slots / 2 - slots.sum() / 2) * min(1, 24 / slots.sum())
    curves = []
    for strand, width, shift in zip(bundle, widths.tolist(), shifts, strict=True):
        points = controls(bend, shift)
        track = _along(points, _STEPS)
        clear = np.flatnonzero((reach(track - source) > 1) & (reach(track - target) > 1))
        first, last = (clear[0], clear[-1]) if len(clear) else (0, len(track) - 1)
        length = 7 + 1.3 * width
        neck = first + int(np.abs(np.abs(track[:last] - track[last]) - length)[first:].argmin())
        heading = (track[last] - track[neck]) / abs(track[last] - track[neck])
        wing = 1j * heading * (2.8 + 0.85 * width)
        arrow = np.array([track[last], track[neck] + wing, track[neck] - wing])
        shaft = _part(points, _STEPS[first], _STEPS[neck])
        curves.append(key.curve(strand, _pairs(shaft), width, 0.85, _pairs(arrow)))
    return curves


def _along(points: np.ndarray, steps: np.ndarray) -> np.ndarray:
    rest = 1 - steps
    return points @ np.array([rest**3, 3 * rest**2 * steps, 3 * rest * steps**2, steps**3])


def _part(points: np.ndarray, start: float, stop: float) -> np.ndarray:
    """Return the control points of a piece of a cubic curve: the one through four of its points."""
    basis = _along(np.eye(4), np.linspace(0, 1, 4))
    return np.linalg.solve(basis.T, _along(points, np.linspace(start, stop, 4)))


def _pairs(points: np.ndarray) -> list[tuple[float, float]]:
    return [(point.real, point.imag) for point in points.tolist()]
