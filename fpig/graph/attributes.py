"""What drawing and export read from a graph, whether a model's or the paper's."""

from collections import defaultdict
from collections.abc import Hashable
from itertools import chain
from typing import Any

import networkx as nx

from fpig.errors import InputError


def check_graph(graph: Any) -> None:
    """Refuse anything but a feature pair index graph, or a part of one."""
    if not isinstance(graph, nx.DiGraph) or graph.is_multigraph():
        raise InputError(
            f"Expected the graph from model.graph() or pair_graph(), not a {type(graph).__name__}."
        )
    if len(graph) == 0:
        raise InputError("The graph has no nodes.")
    for *name, attributes in chain(graph.nodes(data=True), graph.edges(data=True)):
        if "count" not in attributes or not attributes.get("classes"):
            raise InputError(
                f"{' → '.join(map(repr, name))} has no 'count' and 'classes', "
                "as every node and edge from model.graph() or pair_graph() does."
            )


def is_layered(graph: nx.DiGraph) -> bool:
    """Tell a model's graph, whose nodes know their columns, from the paper's."""
    return "position" in graph.nodes[next(iter(graph))]


def layers_of(graph: nx.DiGraph) -> list[list[Hashable]]:
    """Return the nodes of each position. Nodes without one make a single layer."""
    layers = defaultdict(list)
    for node, position in graph.nodes(data="position", default=0):
        layers[position].append(node)
    return [layers[position] for position in sorted(layers)]


def class_labels(graph: nx.DiGraph) -> list[Any]:
    """Return the labels in the order that gives them their colours."""
    listed = list(graph.graph.get("classes", ()))
    found = {label for _, classes in graph.nodes(data="classes") for label in classes}
    # Numbers sort by value, and apart from text.
    return listed + sorted(found.difference(listed), key=lambda x: (type(x).__name__, x))


def class_name(graph: nx.DiGraph, label: Hashable) -> str:
    """Return a label as a reader needs it: a bare number could be taken for a count."""
    if isinstance(label, str | bool) and not str(label).isdigit():
        return str(label)
    return f"{graph.graph.get('label_name', 'class')} {label}"


def pair_values(graph: nx.DiGraph, node: Any) -> list[str]:
    """Return a node's two ranges or values as text."""
    return [str(value) for value in graph.nodes[node].get("values", node)]


def pair_lines(graph: nx.DiGraph, node: Hashable) -> list[str]:
    """Return what a node stands for, a line for each column that it names."""
    values = pair_values(graph, node)
    if "columns" not in graph.nodes[node]:
        return [" ".join(values)]
    named = zip(graph.nodes[node]["columns"], values, strict=True)
    return list(dict.fromkeys(f"{column}: {value}" for column, value in named))


def node_label(graph: nx.DiGraph, node: Hashable) -> str:
    return ", ".join(pair_lines(graph, node))


def node_key(node: Any) -> str:
    """Return a node as the command line names it, such as 2,0,1."""
    return ",".join(map(str, node)) if isinstance(node, tuple) else str(node)


def top_class(attributes: dict[str, Any]) -> Any:
    """Return the label that a node or an edge holds most of."""
    return max(attributes["classes"], key=attributes["classes"].get)
