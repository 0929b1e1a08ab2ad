"""From a graph to a scene, with its legend and a note on what is not shown."""

from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx

from fpig.errors import InputError
from fpig.graph.attributes import check_graph, class_labels, class_name, is_layered
from fpig.graph.layered import layered_scene
from fpig.graph.network import network_scene
from fpig.graph.pruning import prune
from fpig.graph.scene import MARGIN, Box, Mark, Scene, Text
from fpig.graph.style import MUTED, class_colour, shorten, text_width, wrap

PICTURE_PAIRS, PAGE_PAIRS = 5, 16
_LAYER_NODES, _NETWORK_NODES = 14, 30
_MOST_PAIRS, _MOST_NODES = 100, 200
_LEGEND_ENTRIES, _LEAST_WIDTH = 40, 480.0
_LAYERED_GUIDE = "A box is a pair of values, and each row of the table a path through the boxes."
_NETWORK_GUIDE = "A box is a pair of adjacent values. Arrows lead to the next pair in a row."


class Entry(NamedTuple):
    """A class in the legend."""

    name: str
    colour: str
    size: str


@dataclass(frozen=True)
class Drawing:
    scene: Scene
    legend: list[Entry]
    guide: str
    note: str


def draw(
    graph: nx.DiGraph, max_pairs: int, max_nodes: int | None = None, n_pairs: int = 0
) -> Drawing:
    """Lay out as much of a graph as the limits allow. `n_pairs` is as for `prune`."""
    check_graph(graph)
    layered = is_layered(graph)
    if max_nodes is None:
        max_nodes = _LAYER_NODES if layered else _NETWORK_NODES
    if not (1 <= max_pairs <= _MOST_PAIRS and 1 <= max_nodes <= _MOST_NODES):
        raise InputError(
            f"A drawing holds 1 to {_MOST_PAIRS} column pairs of 1 to {_MOST_NODES} nodes, not "
            f"{max_pairs} of {max_nodes}. GraphML, GEXF, DOT and JSON hold the whole graph."
        )
    excerpt = prune(graph, max_pairs, max_nodes, n_pairs if layered else 0)
    sizes = graph.graph.get("classes", {})
    legend = [
        Entry(
            shorten(class_name(graph, label), 260, 13),
            class_colour(number),
            f"{sizes[label]:,} row{'s' * (sizes[label] != 1)}" if label in sizes else "",
        )
        for number, label in enumerate(class_labels(graph))
    ]
    scene = layered_scene(graph, excerpt) if layered else network_scene(graph, excerpt)
    guide = _LAYERED_GUIDE if layered else _NETWORK_GUIDE
    return Drawing(scene, legend, f"{guide} Thicker means more rows.", excerpt.note)


def captioned(drawing: Drawing) -> Scene:
    """Return the scene with the legend and the notes beneath it, for a still picture."""
    scene, caption = drawing.scene, Mark()
    width = max(scene.width, _LEAST_WIDTH)
    x, y = MARGIN, scene.height + 14
    entries = drawing.legend[:_LEGEND_ENTRIES]
    if more := len(drawing.legend) - len(entries):
        entries.append(Entry(f"and {more:,} more", "none", ""))
    for name, colour, size in entries:
        name_width = text_width(name, 13 * 1.1)
        length = 19 + name_width + 6 + text_width(size, 12)
        if x > MARGIN and x + length > width - MARGIN:
            x, y = MARGIN, y + 22
        caption.boxes.append(Box(x, y - 11, 13, 13, colour, radius=3))
        caption.texts.append(Text(x + 19, y, name, 13, "start", bold=True))
        caption.texts.append(Text(x + 25 + name_width, y, size, 12, "start", MUTED))
        x += length + 22
    y += 6
    for sentence in filter(None, [drawing.guide, drawing.note]):
        for line in wrap(sentence, width - 2 * MARGIN, 11.5, 6):
            y += 17
            caption.texts.append(Text(MARGIN, y, line, 11.5, "start", MUTED))
    return Scene(width, y + MARGIN, scene.curves, [*scene.marks, caption])
