from types import SimpleNamespace

import numpy as np
import pytest

from fpig.graph.digraph import counts_graph

HOSTILE = [
    "<script>alert(1)</script>",
    '</svg><img src=x onerror="alert(1)">',
    "a \"b\" & c &amp; 'd'",
    r"$\frac{1}{$ \N \n back\\"[:-1],
    "one:two; {x} [bold]y[/] --> ]]>",
    " line\nfeed\r\ttab ",
    "größe 大小 🌸",
    "{{ 7 * 7 }} =1+1 %s",
]


def graph_of(bins, labels, columns=None, bin_names=None, classes=None):
    """Return the graph of rows that are already bins from 0 to 4, with labels from 0."""
    bins, labels = np.asarray(bins), np.asarray(labels)
    width, k = bins.shape[1], labels.max() + 1
    chain = np.tile(bins, 2) if width == 1 else bins
    nodes = np.zeros((chain.shape[1] - 1, 5, 5, k), int)
    edges = np.zeros((chain.shape[1] - 2, 5, 5, 5, k), int)
    for table, span in ((nodes, 2), (edges, 3)):
        for position in range(len(table)):
            np.add.at(table[position], (*chain[:, position : position + span].T, labels), 1)
    return counts_graph(
        SimpleNamespace(sizes=np.bincount(labels), nodes=nodes, edges=edges),
        columns or [f"column {number}" for number in range(width)],
        [bin_names or ["0–9", "10–19", "20–29", "30–39", "missing"]] * width,
        np.arange(k) if classes is None else classes,
    )


@pytest.fixture
def make_graph():
    return graph_of


@pytest.fixture
def small_graph():
    bins = [[0, 0, 0], [0, 0, 0], [0, 0, 1], [0, 0, 1], [2, 3, 4]]
    return graph_of(bins, [0, 0, 0, 1, 1], ["age", "height", "weight"], classes=["cat", "dog"])


@pytest.fixture
def hostile_names():
    return HOSTILE


@pytest.fixture
def hostile_graph():
    bins = np.arange(8)[:, None].repeat(4, axis=1) % 5
    return graph_of(bins, np.arange(8), HOSTILE[4:], HOSTILE[:5], HOSTILE)


@pytest.fixture
def random_graph():
    def make(seed):
        rng = np.random.default_rng(seed)
        rows, width, k = rng.choice([1, 7, 400]), rng.choice([1, 2, 3, 12]), rng.choice([1, 3, 40])
        labels = np.unique(rng.integers(k, size=rows), return_inverse=True)[1]
        return graph_of(rng.integers(5, size=(rows, width)), labels)

    return make
