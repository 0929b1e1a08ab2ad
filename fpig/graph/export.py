"""A graph written to a file, in the format that the name's ending asks for."""

import os
from pathlib import Path

import networkx as nx

from fpig.errors import InputError
from fpig.graph.attributes import check_graph
from fpig.graph.drawing import PAGE_PAIRS, PICTURE_PAIRS, captioned, draw
from fpig.graph.flat import flat_graph
from fpig.graph.formats import as_dot, as_gexf, as_graphml, as_json
from fpig.graph.markup import interactive_page
from fpig.store.atomic import atomic_path

_PICTURES = ("svg", "png", "pdf")
_DATA = {"graphml": as_graphml, "gexf": as_gexf, "dot": as_dot, "json": as_json}
FORMATS = (*_PICTURES, "html", *_DATA)


def graph_format(path: str | os.PathLike[str]) -> str:
    """Return the format that a file name asks for."""
    ending = Path(path).suffix.lower().removeprefix(".")
    if ending not in FORMATS:
        endings = ", ".join(f".{name}" for name in FORMATS)
        raise InputError(f"Cannot write a graph to {path}. The name must end in one of {endings}.")
    return ending


def write_graph(
    graph: nx.DiGraph,
    path: str | os.PathLike[str],
    *,
    max_pairs: int | None = None,
    max_nodes: int | None = None,
    title: str = "Feature pair index graph",
) -> str:
    """Write a graph as a picture, a page or a data file.

    SVG, PNG, PDF and HTML draw the most telling part of a big graph, and say so beneath it.
    GraphML, GEXF, DOT and JSON always hold it all.

    Parameters
    ----------
    graph : networkx.DiGraph
        From `model.graph()`, `index.graph()` or `pair_graph()`, or a part of one.
    path : str or path
        Its ending picks the format.
    max_pairs : int, optional
        Most column pairs to draw: by default 5 in a picture and 16 in HTML.
    max_nodes : int, optional
        Most nodes to draw: by default 14 for each column pair, and 30 in the paper's graph.
    title : str
        Heading of the HTML page.

    Returns
    -------
    str
        What the drawing left out, or "" if all is shown.
    """
    kind = graph_format(path)
    with atomic_path(path) as scratch:
        if kind in _DATA:
            check_graph(graph)
            scratch.write_bytes(_DATA[kind](flat_graph(graph)))
            return ""
        usual_pairs = PAGE_PAIRS if kind == "html" else PICTURE_PAIRS
        drawing = draw(graph, usual_pairs if max_pairs is None else max_pairs, max_nodes)
        if kind == "html":
            scratch.write_text(interactive_page(drawing, title), "utf-8", "replace")
        else:
            from fpig.graph.pictures import write_picture  # Matplotlib is slow to import.

            write_picture(captioned(drawing), scratch, kind)
        return drawing.note
