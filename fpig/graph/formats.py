"""GraphML, GEXF, DOT and JSON text for a flat graph."""

import json
import warnings
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import networkx as nx

from fpig.errors import FpigWarning
from fpig.graph.style import UNWRITABLE


def graphml_text(flat: nx.DiGraph) -> str:
    for held in _attributes(flat):
        held.update(_red_green_blue(held["color"]))
    return _xml(nx.write_graphml_xml, flat)


def gexf_text(flat: nx.DiGraph) -> str:
    for held in _attributes(flat):
        look: dict[str, Any] = {"color": {**_red_green_blue(held["color"]), "a": 1.0}}
        if "x" in held:
            look["position"] = {"x": held.pop("x"), "y": held.pop("y"), "z": 0.0}
            look["size"] = held.pop("size")
        held["viz"] = look
    return _xml(nx.write_gexf, flat)


def json_text(flat: nx.DiGraph) -> str:
    for held in _attributes(flat):
        held["classes"] = json.loads(held["classes"])
    return json.dumps(nx.node_link_data(flat, edges="edges")) + "\n"


def dot_text(flat: nx.DiGraph) -> str:
    """Return DOT, written here because networkx's writers mangle colons and backslashes."""
    _replace_unwritable(flat)
    heaviest = max((weight for *_, weight in flat.edges(data="weight")), default=1)
    lines = ["digraph fpig {", "  rankdir=LR;", "  node [shape=box, style=rounded, penwidth=2];"]
    for node, held in flat.nodes(data=True):
        place = f"{held.pop('x')},{held.pop('y')}"
        del held["size"]
        lines.append(f"  {node} [{_dot_attributes({**held, 'pos': place})}];")
    for source, target, held in flat.edges(data=True):
        share = held["weight"] / heaviest
        # Graphviz sums weights in 32 bits, so they are scaled. `count` is exact.
        look = {"weight": round(1 + 99 * share), "penwidth": round(1 + 7 * share, 2)}
        lines.append(f"  {source} -> {target} [{_dot_attributes(held | look)}];")
    return "\n".join([*lines, "}\n"])


def _attributes(flat: nx.DiGraph) -> Iterator[dict[str, Any]]:
    yield from flat.nodes.values()
    yield from flat.edges.values()


def _red_green_blue(colour: str) -> dict[str, int]:
    return dict(zip("rgb", bytes.fromhex(colour[1:]), strict=True))


def _xml(write: Any, flat: nx.DiGraph) -> str:
    _replace_unwritable(flat)
    written = BytesIO()
    write(flat, written)
    # A parser would read a bare carriage return as a line feed.
    return written.getvalue().decode().replace("\r", "&#13;")


def _replace_unwritable(flat: nx.DiGraph) -> None:
    def mended(value: Any) -> Any:
        return UNWRITABLE.sub("\ufffd", value) if isinstance(value, str) else value

    changed = False
    for held in _attributes(flat):
        safe = {mended(name): mended(value) for name, value in held.items()}
        if safe != held:
            changed = True
            held.clear()
            held.update(safe)
    if changed:
        warnings.warn(
            "Some names hold control characters that this format cannot, so \ufffd stands for "
            "them. JSON keeps them.",
            FpigWarning,
            stacklevel=4,
        )


def _dot_attributes(held: dict[str, Any]) -> str:
    # Graphviz reads HTML entities in a label.
    shown = {"label": held["label"].replace("&", "&amp;")} if "label" in held else {}
    return ", ".join(f"{_quoted(name)}={_quoted(value)}" for name, value in (held | shown).items())


def _quoted(value: Any) -> str:
    if type(value) is int:
        return str(value)
    text = str(value).replace("\\", "\\\\").replace('"', '\\"')
    return '"' + text.replace("\n", "\\n").replace("\r", "\\r") + '"'
