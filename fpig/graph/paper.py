"""The graph as the paper defines it: nodes are pairs of whole numbers, wherever they stand."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fpig.errors import InputError
from fpig.graph.digraph import PairGraph
from fpig.pairs.whole_numbers import PAPER_METHOD, Runs
from fpig.table.frames import Table
from fpig.table.matrix import complete_numbers
from fpig.table.schema import Schema, as_frame


def pair_graph(rows: Table, labels: ArrayLike) -> PairGraph:
    """Build the paper's Feature Pair Index Graph, on values cut to whole numbers.

    Parameters
    ----------
    rows : DataFrame or array
        Complete numeric columns.
    labels : array of shape (n_rows,)

    Returns
    -------
    networkx.DiGraph
        A node is a pair of adjacent values, such as `(6, 2)`, and an edge joins consecutive pairs.
        Each has `count`, and `classes`: its count for each label.

    Examples
    --------
    >>> graph = pair_graph([[6.1, 2.8, 4.7, 1.2]], ["versicolor"])
    >>> graph.edges[(6, 2), (2, 4)]["classes"]
    {'versicolor': 1}
    """
    frame = as_frame(rows)
    values = complete_numbers(Schema.infer(frame).used, frame, PAPER_METHOD)
    codes, classes = pd.factorize(pd.Series(labels), sort=True)
    if len(codes) != len(values):
        raise InputError(f"There are {len(values):,} rows but {len(codes):,} labels.")
    if codes.min() < 0:
        raise InputError(f"The label of row {codes.argmin() + 1} is missing.")
    nodes, edges = (Runs.count(values, width, codes, len(classes)) for width in (2, 3))
    return runs_graph(nodes, edges, classes.tolist(), np.bincount(codes))


def runs_graph(nodes: Runs, edges: Runs, classes: Sequence[Any], sizes: np.ndarray) -> PairGraph:
    """Return the graph of counted pairs and triples."""
    graph = PairGraph(classes=dict(zip(classes, sizes.tolist(), strict=True)), label_name="class")
    for runs in (nodes, edges):
        for values, counts in zip(runs.values.tolist(), runs.counts.tolist(), strict=True):
            run = tuple(map(int, values))
            by_label = {label: count for label, count in zip(classes, counts, strict=True) if count}
            if runs is nodes:
                graph.add_node(run, count=sum(counts), classes=by_label)
            else:
                graph.add_edge(run[:2], run[1:], count=sum(counts), classes=by_label)
    return graph
