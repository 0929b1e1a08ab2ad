"""The whole graph with plain ids and single values, as other programs need it."""

import json
from collections.abc import Callable, Hashable
from typing import Any

import networkx as nx
import numpy as np

from fpig.graph.attributes import (
    class_labels,
    is_layered,
    layers_of,
    node_label,
    pair_values,
    top_class,
)
from fpig.graph.network import spread_out
from fpig.graph.ordering import order_nodes
from fpig.graph.style import class_colour

_MOST_SPRUNG_NODES = 150
_LAYER_GAP, _NODE_GAP = 420.0, 90.0

Attributes = dict[str, Any]


def flat_graph(graph: nx.DiGraph) -> nx.DiGraph:
    """Return the nodes and edges under plain ids, with coordinates and a colour for each.

    Attributes hold numbers and text, and each name has one type among nodes, or edges.
    `classes` becomes JSON text, a list of [label, count], which keeps each label's type. Each
    count also gets an attribute of its own, `count <label>`, to filter and sort by.
    """
    counts = _counter(class_labels(graph))
    ids = {node: f"n{number}" for number, node in enumerate(graph)}
    coordinates = _coordinates(graph)
    largest = max(count for _, count in graph.nodes(data="count"))
    whole = not is_layered(graph) and _are_one_type([_plain(x) for node in graph for x in node])
    nodes = [
        (
            ids[node],
            {
                "label": node_label(graph, node),
                **_pair(attributes, list(map(_plain, node)) if whole else pair_values(graph, node)),
                **counts(attributes),
                "x": round(coordinates[node].real, 1),
                "y": round(-coordinates[node].imag, 1) + 0.0,  # Upwards in Gephi and Graphviz.
                "size": round(8 + 27 * float(attributes["count"] / largest) ** 0.5, 1),
            },
        )
        for node, attributes in graph.nodes(data=True)
    ]
    edges = [
        (ids[source], ids[target], counts(attributes) | {"weight": float(attributes["count"])})
        for source, target, attributes in graph.edges(data=True)
    ]
    flat = nx.DiGraph()
    flat.update(edges, nodes)
    return flat


def _counter(labels: list[Any]) -> Callable[[Attributes], Attributes]:
    """Return a function from a node's or an edge's attributes to the flat ones on its counts."""
    colours = {label: class_colour(number) for number, label in enumerate(labels)}
    plain = {label: _plain(label) for label in labels}
    show = str if len({str(value) for value in plain.values()}) == len(labels) else repr
    shown = {label: show(value) for label, value in plain.items()}
    tops = plain if _are_one_type(list(plain.values())) else shown
    names = {label: f"count {text}" for label, text in shown.items()}
    quoted = {label: json.dumps(value) for label, value in plain.items()}

    def counts(attributes: Attributes) -> Attributes:
        top, listed = top_class(attributes), []
        flat = {"count": int(attributes["count"]), "class": tops[top], "classes": ""}
        for label, rows in attributes["classes"].items():
            flat[names[label]] = rows = int(rows)
            listed.append(f"[{quoted[label]}, {rows}]")
        flat["classes"], flat["color"] = f"[{', '.join(listed)}]", colours[top]
        return flat

    return counts


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if type(value) in (str, int, float, bool) else str(value)


def _are_one_type(values: list[Any]) -> bool:
    """Tell whether a column of a graph file can hold them: finite, and whole in 64 bits."""
    kinds = set(map(type, values))
    return len(kinds) == 1 and (kinds == {str} or all(abs(value) < 2**63 for value in values))


def _pair(attributes: Attributes, values: list[Any]) -> Attributes:
    if "position" not in attributes:
        return {"first_value": values[0], "second_value": values[1]}
    return {
        "position": int(attributes["position"]),
        "first_column": str(attributes["columns"][0]),
        "first_value": values[0],
        "second_column": str(attributes["columns"][1]),
        "second_value": values[1],
    }


def _coordinates(graph: nx.DiGraph) -> dict[Hashable, complex]:
    if is_layered(graph):
        layers = layers_of(graph)
        layers = order_nodes(
            graph, layers, {label: rank for rank, label in enumerate(class_labels(graph))}
        )
        return {
            node: complex(across * _LAYER_GAP, (down - (len(layer) - 1) / 2) * _NODE_GAP)
            for across, layer in enumerate(layers)
            for down, node in enumerate(layer)
        }
    if len(graph) <= _MOST_SPRUNG_NODES:
        return spread_out(graph, width=60)
    # Springs cost the square of the nodes, so a large graph is wound out from its busiest node.
    busiest = sorted(graph, key=lambda node: -graph.nodes[node]["count"])
    turns = np.arange(len(busiest))
    spiral = 0.6 * _NODE_GAP * np.sqrt(turns + 0.5) * np.exp(1j * turns * np.pi * (3 - 5**0.5))
    return dict(zip(busiest, spiral.tolist(), strict=True))
