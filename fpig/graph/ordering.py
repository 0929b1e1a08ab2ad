"""An order for each layer's nodes, and for the classes, in which few heavy strands cross."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import accumulate, pairwise
from typing import Any

import networkx as nx
import numpy as np

from fpig.graph.attributes import class_labels

Layers = list[list[Hashable]]


def order_classes(graph: nx.DiGraph, layers: Layers) -> dict[Any, int]:
    """Rank the classes so that those with like values lie side by side."""
    nodes = [graph.nodes[node] for layer in layers for node in layer]
    present = {label for attributes in nodes for label in attributes["classes"]}
    labels = [label for label in class_labels(graph) if label in present]
    coordinates = {label: point for point, label in enumerate(labels)}
    by_value: dict[tuple[str, str], np.ndarray] = defaultdict(lambda: np.zeros(len(labels)))
    for attributes in nodes:
        columns = [coordinates[label] for label in attributes["classes"]]
        for value in zip(attributes["columns"], attributes["values"], strict=True):
            by_value[value][columns] += list(attributes["classes"].values())
    # The first axis of a correspondence analysis. The added pinch joins classes that share nothing.
    table = np.array(list(by_value.values()))
    table = table / table.sum(axis=0) + 1e-3 / len(table)
    table /= np.sqrt(table.sum(axis=1, keepdims=True))
    axis = np.linalg.svd(table, full_matrices=False)[2][:2][-1].round(9)
    order = np.argsort(axis if axis[0] <= axis[-1] else -axis, kind="stable")
    return {labels[point]: rank for rank, point in enumerate(order)}


def order_nodes(graph: nx.DiGraph, layers: Layers, class_ranks: dict[Any, int]) -> Layers:
    """Sort each layer by its nodes' classes, and like nodes by where their edges lead."""
    nodes = [node for layer in layers for node in layer]
    numbers = {node: number for number, node in enumerate(nodes)}
    attributes = [graph.nodes[node] for node in nodes]
    counts = np.array([one["count"] for one in attributes], float)
    by_class = np.array([_mean_rank(one["classes"], class_ranks) for one in attributes])
    edges = [
        (numbers[source], numbers[target], rows)
        for source, target, rows in graph.out_edges(nodes, "count")
        if target in numbers
    ]
    sources, targets, rows = np.array(edges, np.int64).reshape(-1, 3).T
    # Each edge pulls at both its ends, and a node without edges stays where it is.
    everyone = np.arange(len(nodes))
    near, far = np.r_[sources, targets, everyone], np.r_[targets, sources, everyone]
    strength = np.r_[rows, rows, np.full(len(nodes), 1e-9)]
    by_node = np.argsort(near, kind="stable")
    far, strength = far[by_node], (strength / np.bincount(near, strength)[near])[by_node]
    firsts = np.searchsorted(near[by_node], np.arange(len(nodes) + 1))

    order, heights, pulls = everyone.copy(), np.empty(len(nodes)), np.zeros(len(nodes))

    def settle(start: int, stop: int) -> None:
        layer = order[start:stop]
        layer[:] = layer[np.argsort(by_class[layer] + pulls[layer], kind="stable")]
        sizes = counts[layer]
        ends = sizes.cumsum()
        heights[layer] = (ends - sizes / 2) / ends[-1]

    spans = list(pairwise(accumulate(map(len, layers), initial=0)))
    for start, stop in spans:
        settle(start, stop)
    for start, stop in (spans + spans[::-1]) * 2:
        links = slice(firsts[start], firsts[stop])
        drawn = heights[far[links]] * strength[links]
        pulls[start:stop] = np.add.reduceat(drawn, firsts[start:stop] - links.start)
        settle(start, stop)
    return [[nodes[number] for number in order[start:stop].tolist()] for start, stop in spans]


def _mean_rank(classes: dict[Any, int], ranks: dict[Any, int]) -> float:
    return sum(ranks[label] * rows for label, rows in classes.items()) / sum(classes.values())
