"""An order for each layer's nodes, and for the classes, in which few heavy strands cross."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

import networkx as nx
import numpy as np

from fpig.graph.attributes import class_labels

Layers = list[list[Hashable]]


def order_classes(graph: nx.DiGraph, layers: Layers) -> dict[Any, int]:
    """Rank the classes so that those with like values lie side by side."""
    nodes = [graph.nodes[node] for layer in layers for node in layer]
    present = {label for held in nodes for label in held["classes"]}
    labels = [label for label in class_labels(graph) if label in present]
    places = {label: place for place, label in enumerate(labels)}
    by_value: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros(len(labels)))
    for held in nodes:
        columns = [places[label] for label in held["classes"]]
        for value in zip(held["columns"], held["values"], strict=True):
            by_value[value][columns] += list(held["classes"].values())
    # The first axis of a correspondence analysis. The added pinch joins classes that share nothing.
    table = np.array(list(by_value.values()))
    table = table / table.sum(axis=0) + 1e-3 / len(table)
    table /= np.sqrt(table.sum(axis=1, keepdims=True))
    axis = np.linalg.svd(table, full_matrices=False)[2][:2][-1].round(9)
    order = np.argsort(axis if axis[0] <= axis[-1] else -axis, kind="stable")
    return {labels[place]: rank for rank, place in enumerate(order)}


def order_nodes(graph: nx.DiGraph, layers: Layers, class_ranks: dict[Any, int]) -> Layers:
    """Sort each layer by its nodes' classes, and like nodes by where their edges lead."""
    by_class = {
        node: _mean((class_ranks[label], rows) for label, rows in classes.items())
        for layer in layers
        for node in layer
        for classes in [graph.nodes[node]["classes"]]
    }
    links = defaultdict(list)
    for source, target, rows in graph.out_edges(by_class, "count"):
        if target in by_class:
            links[source].append((target, rows))
            links[target].append((source, rows))

    heights: dict[Hashable, float] = {}

    def settle(layer: list[Hashable], pulls: dict[Hashable, float]) -> None:
        layer.sort(key=lambda node: by_class[node] + pulls.get(node, 0))
        counts = np.array([graph.nodes[node]["count"] for node in layer])
        heights.update(zip(layer, (counts.cumsum() - counts / 2) / counts.sum(), strict=True))

    layers = [list(layer) for layer in layers]
    for layer in layers:
        settle(layer, {})
    for layer in (layers + layers[::-1]) * 2:
        pulls = {
            node: _mean([(heights[node], 1e-9), *((heights[end], n) for end, n in links[node])])
            for node in layer
        }
        settle(layer, pulls)
    return layers


def _mean(weighted: Iterable[tuple[float, float]]) -> float:
    pairs = list(weighted)
    return sum(value * weight for value, weight in pairs) / sum(weight for _, weight in pairs)
