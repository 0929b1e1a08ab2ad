"""The part of a graph that is worth drawing, and a sentence on what was left out."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from scipy.special import entr

from fpig.graph.attributes import class_labels, layers_of
from fpig.graph.style import percent

_FIRST_VIEW = 3  # Layers.


class Strand(NamedTuple):
    """One class's part of an edge."""

    source: Hashable
    target: Hashable
    label: Hashable
    rows: int


@dataclass(frozen=True)
class Excerpt:
    """Nodes to draw, layer by layer (one layer if they have no position), and their strands."""

    layers: list[list[Hashable]]
    strands: list[Strand]
    note: str
    focus: int  # The layer to look at first.


def prune(graph: nx.DiGraph, max_pairs: int, max_nodes: int, n_pairs: int = 0) -> Excerpt:
    """Keep the run of column pairs that best tells the classes apart, and its busiest parts.

    A part is busy if it holds much of any one class, so that small classes stay in the picture.
    `max_nodes` is for each layer. `n_pairs` is the model's, if the graph holds only a stretch.
    """
    every_layer = layers_of(graph)
    n_pairs = max(n_pairs, len(every_layer))
    tables = (_table(graph, layer) for layer in every_layer)
    window = every_layer[telling_stretch(tables, max_pairs)]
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
    if len(window) < n_pairs:
        sentences.append(
            f"Showing {len(window)} of {n_pairs:,} column pairs: "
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
    focus = telling_stretch((_table(graph, layer) for layer in window), _FIRST_VIEW).start
    return Excerpt(layers, strands, " ".join(sentences), focus)


def telling_stretch(tables: Iterable[np.ndarray], size: int) -> slice:
    """Return the consecutive layers that leave the least doubt (entropy) about a row's class.

    Each table holds one layer's counts, with the class on its last axis.
    """
    doubts = [entr(table).sum() - entr(table.sum(axis=-1)).sum() for table in tables]
    start = int(np.convolve(doubts, np.ones(size), "valid").argmin()) if len(doubts) > size else 0
    return slice(start, start + size)


def _table(graph: nx.DiGraph, layer: list[Hashable]) -> np.ndarray:
    """Return a row of counts for each node. Entropy does not care which class has which column."""
    counts = (graph.nodes[node]["classes"].values() for node in layer)
    return np.array(list(zip_longest(*counts, fillvalue=0))).T


def _busiest_nodes(graph: nx.DiGraph, layer: list[Hashable], most: int) -> list[Hashable]:
    totals = _totals(item for node in layer for item in graph.nodes[node]["classes"].items())
    shares: dict[Hashable, float] = defaultdict(float)
    for node in layer:
        for label, rows in graph.nodes[node]["classes"].items():
            shares[node] = max(shares[node], rows / totals[label])
    return sorted(layer, key=lambda node: -shares[node])[:most]


def _busiest_strands(strands: list[Strand], nodes: set[Hashable], most: int) -> list[Strand]:
    totals = _totals((strand.label, strand.rows) for strand in strands)
    shares = {
        strand: strand.rows / totals[strand.label]
        for strand in strands
        if strand.source in nodes and strand.target in nodes
    }
    return sorted(shares, key=lambda strand: -shares[strand])[:most]


def _totals(counts: Iterable[tuple[Any, int]]) -> Counter[Any]:
    totals: Counter[Any] = Counter()
    for label, rows in counts:
        totals[label] += rows
    return totals
