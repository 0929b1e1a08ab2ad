"""A drawing as plain shapes, which matplotlib and the browser both paint. y grows downwards."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import networkx as nx

from fpig.graph.attributes import class_labels, class_name, is_layered, node_key, pair_lines
from fpig.graph.pruning import Strand
from fpig.graph.style import INK, class_colour, one_line, percent

Point = tuple[float, float]

MARGIN = 20.0
_TIP_CLASSES = 8


@dataclass(frozen=True)
class Text:
    x: float
    y: float  # The baseline.
    text: str
    size: float = 12
    anchor: Literal["start", "middle", "end"] = "middle"
    colour: str = INK
    bold: bool = False


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float
    fill: str = "none"
    radius: float = 0
    class_number: int | None = None


@dataclass(frozen=True)
class Curve:
    """A strand between the nodes numbered `ends`.

    It is a cubic Bézier line with an arrow or, if `width` is 0, the ribbon between two such lines.
    """

    points: Sequence[Point]
    width: float
    colour: str
    opacity: float
    class_number: int
    ends: tuple[int, int]
    tip: str
    arrow: Sequence[Point] = ()


@dataclass
class Mark:
    """A node, or with no `number` a heading or a legend."""

    boxes: list[Box] = field(default_factory=list)
    texts: list[Text] = field(default_factory=list)
    number: int | None = None
    tip: str = ""


@dataclass
class Scene:
    width: float
    height: float
    curves: list[Curve]
    marks: list[Mark]
    focus: float = 0  # Where a window too narrow for the scene should start.


class Key:
    """Gives a graph's classes their numbers and colours, and its parts their hover text."""

    def __init__(self, graph: nx.DiGraph) -> None:
        self.graph = graph
        self.class_numbers = {label: number for number, label in enumerate(class_labels(graph))}
        self.node_numbers = {node: number for number, node in enumerate(graph)}

    def colour(self, label: Hashable) -> str:
        return class_colour(self.class_numbers[label])

    def node(self, node: Hashable, boxes: list[Box], texts: list[Text]) -> Mark:
        tip = self._tip(pair_lines(self.graph, node), self.graph.nodes[node])
        if is_layered(self.graph):
            tip += f"\n\nNode {node_key(node)}"
        return Mark(boxes, texts, self.node_numbers[node], tip)

    def curve(
        self,
        strand: Strand,
        points: Sequence[Point],
        width: float,
        opacity: float,
        arrow: Sequence[Point] = (),
    ) -> Curve:
        source, target, label, _ = strand
        lines = pair_lines(self.graph, source) + pair_lines(self.graph, target)
        lines = [" → ".join(lines)] if arrow else list(dict.fromkeys(lines))
        tip = self._tip(lines, self.graph.edges[source, target])
        ends = (self.node_numbers[source], self.node_numbers[target])
        number = self.class_numbers[label]
        return Curve(points, width, self.colour(label), opacity, number, ends, tip, arrow)

    def _tip(self, lines: list[str], attributes: dict[str, Any]) -> str:
        total = attributes["count"]
        classes = sorted(attributes["classes"].items(), key=lambda item: -item[1])
        counts = [
            f"{class_name(self.graph, label)}: {rows:,} ({percent(rows / total)})"
            for label, rows in classes[:_TIP_CLASSES]
        ]
        if len(classes) > _TIP_CLASSES:
            counts.append(f"and {len(classes) - _TIP_CLASSES:,} more")
        return "\n".join(map(one_line, [*lines, "", f"Count: {total:,}", *counts]))
