"""One page that compares all methods on a table."""

import os
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from sklearn.metrics.cluster import contingency_matrix
from sklearn.utils.extmath import randomized_svd

from fpig.evaluation.comparison import Comparison
from fpig.evaluation.wording import figure_text, footnotes, headline, text_table
from fpig.reports.charts import Map, cluster_map, rows_to_plot
from fpig.reports.page import write_page
from fpig.reports.segment_graph import graph_figure
from fpig.reports.segments import Segments
from fpig.table.frames import as_frame

_MAP_ROWS = 1000
_CHARTS = {
    "sse": ("Sum of squared errors", "Lower is better."),
    "sicd": ("Sum of intracluster distances", "Lower is better."),
    "ari": ("Adjusted Rand index", "Higher is better: 1 is the true classes."),
    "seconds": ("Milliseconds for one fit", "Without imports and compilation."),
}


def write_comparison_report(
    comparison: Comparison, path: str | os.PathLike[str], title: str = "Methods compared"
) -> None:
    """Write a self-contained HTML page: the table, bar charts, the clusters and the graph.

    Parameters
    ----------
    comparison : Comparison
        From `compare_methods`.
    path : str or path
    title : str, default="Methods compared"
    """
    table, model = comparison.table, comparison.model
    segments = None if model is None else Segments(model, as_frame(comparison.problem.frame))
    write_page(
        path,
        "comparison.html",
        title=title,
        headline=headline(comparison),
        table=text_table(comparison),
        footnotes=footnotes(comparison),
        charts=[
            {"name": name, "hint": hint, "bars": _bars(table, measure)}
            for measure, (name, hint) in _CHARTS.items()
            if table[measure].notna().any()
        ],
        maps=_maps(comparison),
        segments=segments,
        graph=segments and graph_figure(segments),
    )


def _bars(table: pd.DataFrame, measure: str) -> list[dict[str, Any]]:
    """Return each method's bar, and the span from its best to its worst, in percent."""
    ends = table.filter(regex=f"^{measure}(_best|_worst)?$").clip(lower=0)
    ends = 100 * ends / (ends.max(axis=None) or 1)
    return [
        {
            "name": row["method"]
            + "*" * row["uses_labels"]
            + f", k = {row['clusters']:.0f}" * (round(row["clusters"]) != row["k"]),
            "ours": row["method"].startswith("FPIG"),
            "uses_labels": row["uses_labels"],
            "text": figure_text(table, measure, row[measure]),
            "length": round(ends[measure][at], 1),
            "span": (round(ends.loc[at].min(), 1), round(ends.loc[at].max(), 1)),
        }
        for at, row in table.iterrows()
    ]


def _maps(comparison: Comparison) -> dict[str, Map]:
    """Return the same rows on their first two principal components, coloured by each method."""
    problem, partitions = comparison.problem, comparison.labels
    reference = partitions.get("FPIG", next(iter(partitions.values())))
    rows = rows_to_plot(reference, _MAP_ROWS)
    centred = problem.values[rows] - problem.values[rows].mean(axis=0)
    points = randomized_svd(centred, 2, random_state=0)[0]
    if points.shape[1] < 2:
        points = np.column_stack([points, np.random.default_rng(0).random(len(rows))])
    maps = {}
    if problem.classes is not None:
        classes, names = problem.classes[rows], [*problem.class_names, "no label"]
        numbers = _matched(classes, reference[rows])
        by_number = dict(zip(numbers.tolist(), classes.tolist(), strict=True))
        shown = [names[by_number.get(number, -1)] for number in range(numbers.max() + 1)]
        maps["True classes"] = cluster_map(points, numbers, shown)
    for method, labels in partitions.items():
        numbers = _matched(labels[rows], reference[rows])
        maps[method] = cluster_map(points, numbers, [""] * (numbers.max() + 1))
    return maps


def _matched(labels: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Renumber groups so that each gets the colour of the reference cluster it overlaps most."""
    labels = np.unique(labels, return_inverse=True)[1]
    clusters, classes = linear_sum_assignment(contingency_matrix(labels, reference), maximize=True)
    numbers = np.full(labels.max() + 1, -1)
    numbers[clusters] = np.unique(reference)[classes]
    numbers[numbers < 0] = reference.max() + 1 + np.arange((numbers < 0).sum())
    return numbers[labels]
