"""GraphML, GEXF, DOT and JSON lines for a flat graph.

They are written here, since networkx builds a whole XML tree first, at many times the cost, and
mangles colons and backslashes in DOT. Most attributes recur, so each is formatted once.
"""

import json
import warnings
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any
from xml.sax.saxutils import quoteattr

from fpig.errors import FpigWarning
from fpig.graph.flat import Attributes, Flat
from fpig.graph.style import UNWRITABLE

_XML_HEAD = '<?xml version="1.0" encoding="utf-8"?>\n'
_XML_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}
_GEXF_OWN = {"label", "weight", "x", "y", "size"}  # GEXF has places of its own for these.


def graphml_lines(flat: Flat) -> Iterator[str]:
    text = _Text()
    yield f'{_XML_HEAD}<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n'
    keys: dict[tuple[str, str], str] = {}
    for scope, parts in ("node", flat.nodes), ("edge", flat.edges):
        for name, kind in (_types(parts) | dict.fromkeys("rgb", "long")).items():
            key = keys[scope, name] = f"d{len(keys)}"
            named = f"attr.name={text.xml_attribute(name)}"
            yield f'<key id="{key}" for="{scope}" {named} attr.type="{kind}"/>\n'

    def data(scope: str, name: str, value: Any) -> str:
        own = f'<data key="{keys[scope, name]}">{text.xml_content(value)}</data>'
        shades = _red_green_blue(value).items() if name == "color" else ()
        return own + "".join([data(scope, *shade) for shade in shades])

    of_node = _joiner(lambda name, value: data("node", name, value))
    of_edge = _joiner(lambda name, value: data("edge", name, value))
    yield '<graph edgedefault="directed">\n'
    for node, held in flat.nodes:
        yield f'<node id="{node}">{of_node(held)}</node>\n'
    for source, target, held in flat.edges:
        yield f'<edge source="{source}" target="{target}">{of_edge(held)}</edge>\n'
    yield "</graph>\n</graphml>\n"
    text.warn()


def gexf_lines(flat: Flat) -> Iterator[str]:
    text, space = _Text(), "http://www.gexf.net/1.2draft"
    yield f'{_XML_HEAD}<gexf xmlns="{space}" xmlns:viz="{space}/viz" version="1.2">\n'
    yield '<graph defaultedgetype="directed" mode="static">\n'
    keys: dict[str, int] = {}
    for scope, parts in ("node", flat.nodes), ("edge", flat.edges):
        yield f'<attributes class="{scope}" mode="static">\n'
        for name, kind in _types(parts).items():
            if name not in _GEXF_OWN:
                key = keys.setdefault(name, len(keys))
                yield f'<attribute id="{key}" title={text.xml_attribute(name)} type="{kind}"/>\n'
        yield "</attributes>\n"

    @_joiner
    def values(name: str, value: Any) -> str:
        if name in _GEXF_OWN:
            return ""
        return f'<attvalue for="{keys[name]}" value={text.xml_attribute(value)}/>'

    @cache
    def colour(code: str) -> str:
        return '<viz:color r="{r}" g="{g}" b="{b}" a="1.0"/>'.format_map(_red_green_blue(code))

    yield "<nodes>\n"
    for node, held in flat.nodes:
        yield (
            f'<node id="{node}" label={text.xml_attribute(held["label"])}>'
            f"<attvalues>{values(held)}</attvalues>{colour(held['color'])}"
            f'<viz:position x="{held["x"]}" y="{held["y"]}" z="0.0"/>'
            f'<viz:size value="{held["size"]}"/></node>\n'
        )
    yield "</nodes>\n<edges>\n"
    for number, (source, target, held) in enumerate(flat.edges):
        yield (
            f'<edge id="{number}" source="{source}" target="{target}" weight="{held["weight"]}">'
            f"<attvalues>{values(held)}</attvalues>{colour(held['color'])}</edge>\n"
        )
    yield "</edges>\n</graph>\n</gexf>\n"
    text.warn()


def json_lines(flat: Flat) -> Iterator[str]:
    """Yield networkx's node-link form."""
    quoted = cache(json.dumps)

    @_joiner
    def members(name: str, value: Any) -> str:
        return f"{quoted(name)}: {value if name == 'classes' else json.dumps(value)}, "

    yield '{"directed": true, "multigraph": false, "graph": {}, "nodes": [\n'
    yield ",\n".join(f'{{{members(held)}"id": "{node}"}}' for node, held in flat.nodes)
    yield '\n], "edges": [\n'
    yield ",\n".join(
        f'{{{members(held)}"source": "{source}", "target": "{target}"}}'
        for source, target, held in flat.edges
    )
    yield "\n]}\n"


def dot_lines(flat: Flat) -> Iterator[str]:
    text = _Text()
    heaviest = max((held["weight"] for *_, held in flat.edges), default=1)

    @_joiner
    def listed(name: str, value: Any) -> str:
        if name in ("x", "y", "size"):
            return ""
        if name == "weight":
            # Graphviz sums weights in 32 bits, so they are scaled. `count` is exact.
            share = value / heaviest
            return f" weight={round(1 + 99 * share)} penwidth={1 + 7 * share:.2f}"
        # Graphviz reads HTML entities in a label.
        shown = value.replace("&", "&amp;") if name == "label" else value
        return f" {text.dot(name)}={text.dot(shown)}"

    yield "digraph fpig {\n  rankdir=LR;\n  node [shape=box, style=rounded, penwidth=2];\n"
    for node, held in flat.nodes:
        yield f'  {node} [{listed(held)} pos="{held["x"]},{held["y"]}" ];\n'
    for source, target, held in flat.edges:
        yield f"  {source} -> {target} [{listed(held)} ];\n"
    yield "}\n"
    text.warn()


class _Text:
    """Escapes values for one file, and notes whether it had to replace any characters."""

    def __init__(self) -> None:
        self._replaced = 0

    def xml_attribute(self, value: Any) -> str:
        return quoteattr(self._writable(value)) if type(value) is str else f'"{value}"'.lower()

    def xml_content(self, value: Any) -> str:
        # What is safe in an attribute is safe here, and keeps a carriage return from being lost.
        return self.xml_attribute(value)[1:-1]

    def dot(self, value: Any) -> str:
        if type(value) is int:
            return str(value)
        text = self._writable(str(value)).replace("\\", "\\\\").replace('"', '\\"')
        return '"' + text.replace("\n", "\\n").replace("\r", "\\r") + '"'

    def warn(self) -> None:
        if self._replaced:
            warnings.warn(
                "Some names hold control characters that this format cannot, so \ufffd stands for "
                "them. JSON keeps them.",
                FpigWarning,
                stacklevel=4,
            )

    def _writable(self, text: str) -> str:
        text, replaced = UNWRITABLE.subn("\ufffd", text)
        self._replaced += replaced
        return text


def _joiner(show: Callable[[str, Any], str]) -> Callable[[Attributes], str]:
    """Return a function that joins what `show` makes of each attribute, asking it only once."""
    shown = cache(show)
    return lambda held: "".join(map(shown, held, held.values()))


def _types(parts: Iterable[tuple[Any, ...]]) -> dict[str, str]:
    examples: Attributes = {}
    for part in parts:
        examples.update(part[-1])
    return {name: _XML_TYPES[type(value)] for name, value in examples.items()}


def _red_green_blue(colour: str) -> dict[str, int]:
    return dict(zip("rgb", bytes.fromhex(colour[1:]), strict=True))
