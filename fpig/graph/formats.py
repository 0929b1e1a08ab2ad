"""GraphML, GEXF, JSON and DOT files of a flat graph."""

import io
import json
import re
import warnings
from functools import cache
from typing import Any
from xml.etree import ElementTree

import networkx as nx

from fpig.errors import FpigWarning
from fpig.graph.style import UNWRITABLE


def as_json(flat: nx.DiGraph) -> bytes:
    data = nx.node_link_data(flat, edges="edges")
    for part in data["nodes"] + data["edges"]:
        part["classes"] = json.loads(part["classes"])
    return json.dumps(data).encode() + b"\n"


def as_graphml(flat: nx.DiGraph) -> bytes:
    for attributes in _writable_parts(flat):
        named = {_name_token(name): value for name, value in attributes.items()}
        attributes.clear()
        attributes.update(named | _red_green_blue(named["color"]))
    return _xml(nx.write_graphml_xml, flat)


def as_gexf(flat: nx.DiGraph) -> bytes:
    for attributes in _writable_parts(flat):
        look: dict[str, Any] = {"color": _red_green_blue(attributes["color"]) | {"a": 1.0}}
        if "size" in attributes:
            look["position"] = {"x": attributes.pop("x"), "y": attributes.pop("y"), "z": 0.0}
            look["size"] = attributes.pop("size")
        attributes["viz"] = look
    return _xml(nx.write_gexf, flat)


def as_dot(flat: nx.DiGraph) -> bytes:
    """networkx's own writers need pydot or pygraphviz, and mangle colons and backslashes."""
    _writable_parts(flat)
    heaviest = max((weight for *_, weight in flat.edges(data="weight")), default=1)
    lines = ["digraph fpig {", "  rankdir=LR;", "  node [shape=box, style=rounded, penwidth=2];"]
    for node, attributes in flat.nodes(data=True):
        del attributes["size"]
        attributes["pos"] = f"{attributes.pop('x')},{attributes.pop('y')}"
        attributes["label"] = attributes["label"].replace("&", "&amp;")  # Graphviz reads entities.
        lines.append(f"  {node} [{_dot_list(attributes)}];")
    for source, target, attributes in flat.edges(data=True):
        # Graphviz sums weights in 32 bits, so they are scaled. `count` is exact.
        share = attributes["weight"] / heaviest
        attributes.update(weight=round(1 + 99 * share), penwidth=round(1 + 7 * share, 2))
        lines.append(f"  {source} -> {target} [{_dot_list(attributes)}];")
    return "\n".join([*lines, "}\n"]).encode()


def _writable_parts(flat: nx.DiGraph) -> list[dict[str, Any]]:
    """Return the nodes' and edges' attributes, rid of the characters that XML cannot hold."""
    parts = [*flat.nodes.values(), *flat.edges.values()]
    texts = {text for part in parts for item in part.items() for text in item if type(text) is str}
    if clean := {text: UNWRITABLE.sub("\ufffd", text) for text in filter(UNWRITABLE.search, texts)}:
        warnings.warn(
            "Some names hold control characters that this format cannot, so \ufffd stands for "
            "them. JSON keeps them.",
            FpigWarning,
            stacklevel=4,
        )
        for part in parts:
            items = [(clean.get(name, name), clean.get(one, one)) for name, one in part.items()]
            part.clear()
            part.update(items)
    return parts


def _xml(write: Any, flat: nx.DiGraph) -> bytes:
    content = io.BytesIO()
    write(flat, content)
    return content.getvalue().replace(b"\r", b"&#13;")  # A parser would read it as a line feed.


@cache
def _name_token(name: str) -> str:
    """Return a name that GraphML's schema allows, with other characters as SQL/XML spells them."""

    def spelled(found: re.Match[str]) -> str:
        return found[0] if _is_name_letter(found[0]) else f"_x{ord(found[0]):04X}_"

    return re.sub(r"[^-.\w]|[^\x00-\x7f]|_(?=x[0-9A-F]{4})", spelled, name).replace(
        "_x0020_", "_", 1
    )


def _is_name_letter(character: str) -> bool:
    try:
        return not character.isascii() and ElementTree.fromstring(f"<a{character}/>") is not None
    except ElementTree.ParseError:
        return False


def _dot_list(attributes: dict[str, Any]) -> str:
    return " ".join(f"{_dot_text(name)}={_dot_text(value)}" for name, value in attributes.items())


def _dot_text(value: Any) -> str:
    if type(value) is int:
        return str(value)
    text = str(value).replace("\\", "\\\\").replace('"', '\\"')
    return '"' + text.replace("\n", "\\n").replace("\r", "\\r") + '"'


def _red_green_blue(colour: str) -> dict[str, int]:
    return dict(zip("rgb", bytes.fromhex(colour[1:]), strict=True))
