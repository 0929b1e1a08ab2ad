"""The part of a graph that is worth drawing, and a sentence on what was left out."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import networkx as nx

from fpig.graph.attributes import class_labels, layers_of
from fpig.graph.style import percent

_LEAST_SHARE = 0.004  # Of its own class. A thinner strand would only add haze.


class Strand(NamedTuple):
    """One class's part of an edge."""

    source: Hashable
    target: Hashable
    label: Any
    rows: int


@dataclass(frozen=True)
class Excerpt:
    """Nodes to draw, layer by layer (one layer if they have no position), and their strands."""

    layers: list[list[Hashable]]
    strands: list[Strand]
    note: str


def prune(graph: nx.DiGraph, max_pairs: int, max_nodes: int) -> Excerpt:
    """Keep the run of column pairs that best tells the classes apart, and its busiest parts.

    A part is busy if it holds much of any one class, so that small classes stay in the picture.
    `max_nodes` is for each layer.
    """
    every_layer = layers_of(graph)
    window = _most_telling(graph, every_layer, max_pairs)
    most_strands = max(3 * max_nodes, 6 * min(len(class_labels(graph)), 2 * max_nodes))
    layers = [_busiest_nodes(graph, layer, max_nodes) for layer in window]
    kept = {node for layer in layers for node in layer}
    shown = {node for layer in window for node in layer}
    strands, steps = [], 0
    for layer in window:
        leaving = [
            Strand(source, target, label, rows)
            for source, target, classes in graph.out_edges(layer, "classes")
            if target in shown
            for label, rows in classes.items()
        ]
        steps += sum(strand.rows for strand in leaving)
        strands += _busiest_strands(leaving, kept, most_strands)

    lost_steps = steps - sum(strand.rows for strand in strands)
    if lost_steps:  # A node that has lost all of its edges would look like a fault.
        linked = {node for strand in strands for node in (strand.source, strand.target)}
        layers = [[node for node in layer if node in linked] or layer for layer in layers]
        kept = {node for layer in layers for node in layer}

    sentences = []
    if len(window) < len(every_layer):
        sentences.append(
            f"Showing {len(window)} of {len(every_layer):,} column pairs: "
            "the stretch that best tells the colours apart."
        )
    if lost_steps or kept != shown:
        n_edges = sum(target in shown for _, target in graph.out_edges(shown))
        lost_edges = n_edges - len({(strand.source, strand.target) for strand in strands})
        lost = [
            f"{len(shown - kept):,} of {len(shown):,} nodes" if kept != shown else "",
            f"{lost_edges:,} of {n_edges:,} edges" if lost_edges else "",
            f"{percent(lost_steps / steps)} of the flow" if lost_steps else "",
        ]
        where = " here" if sentences else ""
        sentences.append(f"Left out{where} as rare: {', '.join(filter(None, lost))}.")
    return Excerpt(layers, strands, " ".join(sentences))


def _most_telling(
    graph: nx.DiGraph, layers: list[list[Hashable]], size: int
) -> list[list[Hashable]]:
    """Return the consecutive layers that leave the least doubt about a row's class."""
    if len(layers) <= size:
        return layers
    doubts = [sum(_entropy(graph.nodes[node]["classes"]) for node in layer) for layer in layers]
    start = min(range(len(layers) - size + 1), key=lambda at: sum(doubts[at : at + size]))
    return layers[start : start + size]


def _entropy(classes: dict[Any, int]) -> float:
    total = sum(classes.values())
    return sum(rows * math.log(total / rows) for rows in classes.values() if rows)


def _busiest_nodes(graph: nx.DiGraph, layer: list[Hashable], most: int) -> list[Hashable]:
    totals = _totals(item for node in layer for item in graph.nodes[node]["classes"].items())
    shares: dict[Hashable, float] = defaultdict(float)
    for node in layer:
        for label, rows in graph.nodes[node]["classes"].items():
            shares[node] = max(shares[node], rows / totals[label])
    busiest = sorted(layer, key=lambda node: -shares[node])[:most]
    return [node for node in busiest if shares[node] >= min(_LEAST_SHARE, shares[busiest[0]])]


def _busiest_strands(strands: list[Strand], nodes: set[Hashable], most: int) -> list[Strand]:
    totals = _totals((strand.label, strand.rows) for strand in strands)
    shares = {
        strand: strand.rows / totals[strand.label]
        for strand in strands
        if strand.source in nodes and strand.target in nodes
    }
    least = min(_LEAST_SHARE, max(shares.values(), default=0) / 20)
    busiest = sorted(shares, key=lambda strand: -shares[strand])[:most]
    return [strand for strand in busiest if shares[strand] >= least]


def _totals(counts: Iterable[tuple[Any, int]]) -> Counter[Any]:
    totals: Counter[Any] = Counter()
    for label, rows in counts:
        totals[label] += rows
    return totals
