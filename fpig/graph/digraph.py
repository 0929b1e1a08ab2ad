"""The feature pair index graph, as networkx holds it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import networkx as nx
import numpy as np

from fpig.errors import InputError

if TYPE_CHECKING:
    from fpig.pairs.counts import GraphCounts


class PairGraph(nx.DiGraph):
    """A `networkx.DiGraph` that a notebook shows as a picture.

    Each node and edge has `count`, the times that rows pass it, and `classes`, that count for
    each label.
    """

    def __repr__(self) -> str:
        return f"<{self}>"

    def _repr_svg_(self) -> str | None:
        # Imported here, so that building a graph does not wait for the drawing code.
        from fpig.graph.drawing import PICTURE_PAIRS, draw
        from fpig.graph.markup import still_svg

        try:
            return still_svg(draw(self, PICTURE_PAIRS))
        except InputError:  # Emptied, or edited by hand: the notebook shows the text instead.
            return None


def counts_graph(
    counts: "GraphCounts",
    columns: Sequence[str],
    bin_names: Sequence[Sequence[str]],
    classes: Sequence[Any],
    label_name: str = "class",
) -> PairGraph:
    """Return a model's graph, given its columns in chain order and the names of their bins.

    A node is `(position, bin, next bin)`. Besides `count` and `classes` it has `position`, and
    `columns` and `values`: the pair's two column names, and its two ranges or categories.
    `label_name` is what a drawing calls a numbered label, as in "cluster 2".
    """
    labels = [label.item() if isinstance(label, np.generic) else label for label in classes]
    sizes = dict(zip(labels, counts.sizes.tolist(), strict=True))
    graph = PairGraph(classes=sizes, label_name=label_name)
    for (position, first, second), by_label in _occupied(counts.nodes, labels).items():
        following = min(position + 1, len(columns) - 1)  # A single column is paired with itself.
        graph.add_node(
            (position, first, second),
            position=position,
            columns=(str(columns[position]), str(columns[following])),
            values=(bin_names[position][first], bin_names[following][second]),
            count=sum(by_label.values()),
            classes=by_label,
        )
    for (position, first, second, third), by_label in _occupied(counts.edges, labels).items():
        source, target = (position, first, second), (position + 1, second, third)
        graph.add_edge(source, target, count=sum(by_label.values()), classes=by_label)
    return graph


def _occupied(table: np.ndarray, labels: list[Any]) -> dict[tuple[int, ...], dict[Any, int]]:
    """Return the non-zero counts of a table whose last axis is the label."""
    cells: dict[tuple[int, ...], dict[Any, int]] = {}
    *axes, numbers = (axis.tolist() for axis in np.nonzero(table))
    occupied, counts = zip(*axes, strict=True), table[table != 0].tolist()
    for cell, number, count in zip(occupied, numbers, counts, strict=True):
        cells.setdefault(cell, {})[labels[number]] = count
    return cells
