"""The whole graph with plain ids and single values, as other programs need it."""

import json
from collections.abc import Hashable
from typing import Any

import networkx as nx
import numpy as np

from fpig.graph.attributes import (
    class_labels,
    is_layered,
    layers_of,
    pair_lines,
    pair_values,
    top_class,
)
from fpig.graph.network import spread_out
from fpig.graph.ordering import order_nodes
from fpig.graph.style import class_colour

_MOST_SPRUNG_NODES = 150
_LAYER_GAP, _NODE_GAP = 420.0, 90.0


def flat_graph(graph: nx.DiGraph) -> nx.DiGraph:
    """Return a copy whose attributes are numbers and text, with a place and a colour for each part.

    `classes` becomes JSON text, a list of [label, count], which keeps each label's type. Each
    count also gets an attribute of its own, `count <label>`, to filter and sort by.
    """
    labels = class_labels(graph)
    colours = {label: class_colour(number) for number, label in enumerate(labels)}
    plain = {label: _plain(label) for label in labels}
    # A column of a graph file has one type, and whole numbers are at most 64 bits.
    alike = len({type(value) for value in plain.values()}) == 1 and not any(
        isinstance(value, int) and abs(value) >= 2**63 for value in plain.values()
    )
    show = str if len({str(value) for value in plain.values()}) == len(labels) else repr

    def counts(held: dict[str, Any]) -> dict[str, Any]:
        top, classes = top_class(held), [[plain[x], int(n)] for x, n in held["classes"].items()]
        return {
            "count": int(held["count"]),
            "class": plain[top] if alike else show(plain[top]),
            "classes": json.dumps(classes),
            **{f"count {show(label)}": rows for label, rows in classes},
            "color": colours[top],
        }

    ids = {node: f"n{number}" for number, node in enumerate(graph)}
    places = _places(graph)
    largest = max(count for _, count in graph.nodes(data="count"))
    flat = nx.DiGraph()
    for node, held in graph.nodes(data=True):
        flat.add_node(
            ids[node],
            label=", ".join(pair_lines(graph, node)),
            **_pair(graph, node),
            **counts(held),
            x=round(places[node].real, 1),
            y=round(-places[node].imag, 1) + 0.0,  # Upwards in Gephi and Graphviz.
            size=round(8 + 27 * float(held["count"] / largest) ** 0.5, 1),
        )
    for source, target, held in graph.edges(data=True):
        flat.add_edge(ids[source], ids[target], **counts(held), weight=float(held["count"]))
    return flat


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def _pair(graph: nx.DiGraph, node: Any) -> dict[str, Any]:
    held = graph.nodes[node]
    if "position" not in held:
        whole = all(type(_plain(value)) is int and abs(value) < 2**63 for value in node)
        first, second = map(int, node) if whole else pair_values(graph, node)
        return {"first_value": first, "second_value": second}
    return {
        "position": int(held["position"]),
        "first_column": held["columns"][0],
        "first_value": held["values"][0],
        "second_column": held["columns"][1],
        "second_value": held["values"][1],
    }


def _places(graph: nx.DiGraph) -> dict[Hashable, complex]:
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
