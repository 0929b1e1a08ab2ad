"""How many rows of each label pass each node and edge of the graph."""

from dataclasses import dataclass

import numpy as np

from fpig.pairs.binning import COARSE_SLOTS
from fpig.pairs.incidence import count_labels
from fpig.pairs.tokens import tiles, token_count, tokenise


@dataclass(frozen=True)
class GraphCounts:
    """Whole-number counts on coarse bins, the last of which is "missing".

    Counts of separate rows add up, which is what lets a fit stream and distribute.

    Attributes
    ----------
    sizes : array of shape (n_labels,)
    nodes : array indexed by position, bin, next bin and label
    edges : array indexed by position, three consecutive bins and label
    """

    sizes: np.ndarray
    nodes: np.ndarray
    edges: np.ndarray

    @classmethod
    def of(cls, coarse_bins: np.ndarray, labels: np.ndarray, n_labels: int) -> "GraphCounts":
        counter = GraphCounter(len(coarse_bins), n_labels)
        counter.add(coarse_bins, labels)
        return counter.counts()

    def __add__(self, other: "GraphCounts") -> "GraphCounts":
        return GraphCounts(
            self.sizes + other.sizes, self.nodes + other.nodes, self.edges + other.edges
        )

    def __sub__(self, other: "GraphCounts") -> "GraphCounts":
        return self + GraphCounts(-other.sizes, -other.nodes, -other.edges)


class GraphCounter:
    """Gathers `GraphCounts` from blocks of rows."""

    def __init__(self, n_columns: int, n_labels: int) -> None:
        # Where there are edges, the nodes' counts follow from theirs.
        self._width = 3 if n_columns > 2 else 2
        n_tokens = token_count(n_columns, COARSE_SLOTS, self._width)
        self._counts = np.zeros((n_tokens, n_labels), dtype=np.int64)

    def add(self, coarse_bins: np.ndarray, labels: np.ndarray) -> None:
        for tile in tiles(len(labels)):
            tokens = tokenise(coarse_bins[:, tile], COARSE_SLOTS, self._width)
            count_labels(self._counts, tokens, labels[tile])

    def counts(self) -> GraphCounts:
        n_labels = self._counts.shape[1]
        counted = self._counts.reshape(-1, *[COARSE_SLOTS] * self._width, n_labels)
        if self._width == 3:
            nodes, edges = np.concatenate([counted.sum(axis=3), counted[-1:].sum(axis=1)]), counted
        else:
            nodes, edges = counted, np.zeros((0, *[COARSE_SLOTS] * 3, n_labels), dtype=np.int64)
        return GraphCounts(nodes[0].sum(axis=(0, 1)), nodes, edges)
