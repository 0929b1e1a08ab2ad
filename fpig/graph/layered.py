"""A model's graph in layers, left to right by column pair, with rows flowing through it."""

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from heapq import nlargest
from typing import Any

import networkx as nx

from fpig.graph.attributes import pair_values
from fpig.graph.ordering import order_classes, order_nodes
from fpig.graph.pruning import Excerpt, Strand
from fpig.graph.scene import MARGIN, Box, Curve, Key, Mark, Point, Scene, Text
from fpig.graph.style import INK, MUTED, RULE, shorten, text_width, tint, words, wrap

_FLOW = 330.0  # The height that all rows take up together.
_LEAST_HEIGHT, _NODE_GAP, _LAYER_GAP = 20.0, 7.0, 130.0
_CAP, _PADDING = 6.0, 7.0
_MOST_STRIPES = 12
_CELL_WIDTHS = (62.0, 165.0)
_SIZE, _HEADING_LINES, _LINE = 12.0, 3, 15.0

Span = tuple[float, float]  # The top, and the height.


def layered_scene(graph: nx.DiGraph, excerpt: Excerpt) -> Scene:
    """Draw a node as a box of two cells, as tall as its count and striped by class."""
    key = Key(graph)
    class_ranks = order_classes(graph, excerpt.layers)
    layers = order_nodes(graph, excerpt.layers, class_ranks)
    counts = [[graph.nodes[node]["count"] for node in layer] for layer in layers]
    scale = _FLOW / max(map(sum, counts))
    heights = [[max(_LEAST_HEIGHT, count * scale) for count in layer] for layer in counts]
    tallest = max(sum(layer) + _NODE_GAP * (len(layer) - 1) for layer in heights)
    cells = [_cells(graph, layer) for layer in layers]
    top = MARGIN + 10 + _LINE * max(len(lines) for layer in cells for _, lines in layer)

    marks: list[Mark] = []
    frames: dict[Hashable, Box] = {}
    stripes: dict[Hashable, dict[Any, Span]] = {}
    joined = {(end, strand.label) for strand in excerpt.strands for end in strand[:2]}
    x = MARGIN
    for layer, layer_heights, layer_cells in zip(layers, heights, cells, strict=True):
        widths = [width for width, _ in layer_cells]
        marks.append(_heading(x, top, layer_cells))
        spare = tallest - sum(layer_heights)
        gap = min(spare / max(len(layer) - 1, 1), 5 * _NODE_GAP)
        y = top + (spare - gap * (len(layer) - 1)) / 2
        for node, height in zip(layer, layer_heights, strict=True):
            frames[node] = Box(x, y, sum(widths) + 2 * _CAP, height)
            classes = graph.nodes[node]["classes"]
            stripes[node] = _stripes(frames[node], classes, class_ranks)
            # Of very many classes, the lesser ones that no strand shows are left grey.
            largest = nlargest(_MOST_STRIPES, classes, key=classes.get)
            shown = {
                x: span for x, span in stripes[node].items() if x in largest or (node, x) in joined
            }
            marks.append(_node(key, node, frames[node], shown, widths))
            y += height + gap
        x += sum(widths) + 2 * _CAP + _LAYER_GAP
    curves = _curves(key, excerpt.strands, frames, stripes, scale)
    # Part of the ribbons stays in view, as a sign that there is more to the left.
    focus = frames[layers[excerpt.focus][0]].x - _LAYER_GAP / 2
    return Scene(x - _LAYER_GAP + MARGIN, top + tallest + MARGIN, curves, marks, focus)


def _cells(graph: nx.DiGraph, layer: list[Hashable]) -> list[tuple[float, list[str]]]:
    """Return each column's cell width and heading. A column paired with itself gets one cell."""
    least, most = _CELL_WIDTHS
    cells = []
    for side, name in enumerate(dict.fromkeys(graph.nodes[layer[0]]["columns"])):
        values = [shorten(pair_values(graph, node)[side], most, _SIZE) for node in layer]
        width = max(least, *(text_width(value, _SIZE) for value in values))
        bold = _SIZE * 1.1
        longest = max(text_width(word, bold) for word in words(name))
        room = min(most, max(width, 104, longest, text_width(name, bold) / 2))
        lines = wrap(name, room, bold, _HEADING_LINES)
        width = max(width, *(text_width(line, bold) for line in lines))
        cells.append((width + 2 * _PADDING, lines))
    return cells


def _heading(x: float, top: float, cells: list[tuple[float, list[str]]]) -> Mark:
    heading = Mark()
    x += _CAP
    for width, lines in cells:
        heading.boxes.append(Box(x + 3, top - 8, width - 6, 1, RULE))
        for above, line in enumerate(reversed(lines)):
            heading.texts.append(Text(x + width / 2, top - 14 - above * _LINE, line, bold=True))
        x += width
    return heading


def _stripes(frame: Box, classes: dict[Any, int], ranks: dict[Any, int]) -> dict[Any, Span]:
    stripes, y, total = {}, frame.y, sum(classes.values())
    for label in sorted(classes, key=ranks.__getitem__):
        stripes[label] = (y, frame.height * classes[label] / total)
        y += stripes[label][1]
    return stripes


def _node(
    key: Key, node: Hashable, frame: Box, stripes: dict[Any, Span], widths: list[float]
) -> Mark:
    boxes = [replace(frame, fill=tint(RULE, 0.25))]
    texts: list[Text] = []
    for label, (y, height) in stripes.items():
        colour, number = key.colour(label), key.class_numbers[label]
        boxes.append(Box(frame.x, y, frame.width, height, tint(colour, 0.2), 0, number))
        for x in (frame.x, frame.x + frame.width - _CAP):
            boxes.append(Box(x, y, _CAP, height, colour, 0, number))
    x, baseline = frame.x + _CAP, frame.y + frame.height / 2 + 0.36 * _SIZE
    for width, value in zip(widths, pair_values(key.graph, node), strict=False):
        if texts:
            boxes.append(Box(x - 0.75, frame.y, 1.5, frame.height, "#ffffff"))
        colour = MUTED if value == "missing" else INK
        text = shorten(value, _CELL_WIDTHS[1], _SIZE)
        texts.append(Text(x + width / 2, baseline, text, colour=colour))
        x += width
    return key.node(node, boxes, texts)


def _curves(
    key: Key,
    strands: list[Strand],
    frames: dict[Hashable, Box],
    stripes: dict[Hashable, dict[Any, Span]],
    scale: float,
) -> list[Curve]:
    """Join stripes of one class. Strands leave a stripe in the order in which they arrive."""

    def heights(near: int, far: int) -> dict[Strand, float]:
        bundles = defaultdict(list)
        for strand in sorted(strands, key=lambda strand: frames[strand[far]].y):
            bundles[strand[near], strand.label].append(strand)
        middles = {}
        for (node, label), bundle in bundles.items():
            y, height = stripes[node][label]
            y += (height - scale * sum(strand.rows for strand in bundle)) / 2
            for strand in bundle:
                middles[strand] = y + scale * strand.rows / 2
                y += scale * strand.rows
        return middles

    starts, ends = heights(0, 1), heights(1, 0)
    curves = []
    for strand in sorted(strands, key=lambda strand: -strand.rows):
        left = frames[strand.source].x + frames[strand.source].width
        right = frames[strand.target].x
        width = max(1.0, scale * strand.rows)
        outline = _ribbon((left, starts[strand]), (right, ends[strand]), width)
        curves.append(key.curve(strand, outline, 0, 0.55))
    return curves


def _ribbon(start: Point, end: Point, width: float) -> list[Point]:
    """Return the upper side from left to right, then the lower side back."""
    (left, left_y), (right, right_y) = start, end
    # The two sides bend at different places, or a steep ribbon would be pinched in the middle.
    slope = math.atan2(2 * (right_y - left_y), right - left)
    lag = min(width / 1.5, (right - left) / 3) * math.tan(slope / 2)

    def side(sign: int) -> list[Point]:
        x, shift = (left + right) / 2 - sign * lag, sign * width / 2
        return [
            (left, left_y + shift),
            (x, left_y + shift),
            (x, right_y + shift),
            (right, right_y + shift),
        ]

    return side(-1) + side(1)[::-1]
