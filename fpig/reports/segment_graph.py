"""The graph of a report: its most telling columns, cut into the ranges that its cards show."""

import numpy as np
from markupsafe import Markup

from fpig.graph.digraph import counts_graph
from fpig.graph.drawing import draw
from fpig.graph.markup import interactive_figure
from fpig.pairs.counts import GraphCounts
from fpig.pairs.tokens import chain_windows
from fpig.reports.segments import Segments

_COLUMNS = 5  # So many fit a page's width.


def graph_figure(segments: Segments) -> Markup:
    """Return the interactive figure, counted on the rows that the report has."""
    binning, n_labels = segments.binning, len(segments.all)
    columns = sorted(segments.telling_columns[:_COLUMNS] or range(len(binning.names))[:_COLUMNS])
    groups = [segments.groups(column) for column in columns]
    bins = binning.bins(segments.rows)
    cells = np.array([own.of_bin[bins[own.column]] for own in groups])

    def counted(width: int) -> np.ndarray:
        windows = chain_windows(len(columns), width)
        counts = np.zeros((len(windows), *[max(map(len, groups))] * width, n_labels), np.int64)
        for table, window in zip(counts, windows, strict=True):
            np.add.at(table, (*cells[window], segments.labels), 1)
        return counts

    graph = counts_graph(
        GraphCounts(np.bincount(segments.labels, minlength=n_labels), counted(2), counted(3)),
        [binning.names[column] for column in columns],
        [[own.name(group) for group in range(len(own))] for own in groups],
        [one.title for one in segments.all],
    )
    return interactive_figure(draw(graph, _COLUMNS))
