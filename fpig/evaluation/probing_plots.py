"""The word-image paper's Figures 3 to 5, from a `probing_table`."""

import os
from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from fpig.evaluation.probing import SCAN
from fpig.store.atomic import atomic_path

_AXES = {
    "cluster_share": "Clusters probed",
    "vector_share": "Vectors scanned",
    "precision": "Precision at 0% recall",
    "recall": "The scan's results found",
}
_PANELS = [
    ("Figure 3: precision by clusters", "cluster_share", "precision"),
    ("Figure 4: precision by vectors", "vector_share", "precision"),
    ("Figure 5: vectors by clusters", "cluster_share", "vector_share"),
    ("Agreement with the scan, by vectors", "vector_share", "recall"),
]
_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"


def probing_figure(table: pd.DataFrame, title: str = "") -> Figure:
    """Draw the three figures, and a fourth panel that needs no labels."""
    figure = Figure(figsize=(9, 6.8), layout="constrained")
    is_scan = table["method"] == SCAN
    methods = table[~is_scan].groupby("method", sort=False)
    for ax, (name, x, y) in zip(figure.subplots(2, 2).flat, _PANELS, strict=True):
        for (method, own), colour, marker in zip(methods, cycle(_COLOURS), cycle("osD^v")):
            label = f"{method} ({own['clusters'].iloc[0]:,} clusters)"
            ax.plot(own[x], own[y], color=colour, marker=marker, markersize=4.5, label=label)
        if y != "vector_share":
            ax.axhline(table.loc[is_scan, y].iloc[0], color="0.3", linestyle="--", label=SCAN)
        ax.set(xlabel=_AXES[x], ylabel=_AXES[y], xlim=(0, None))
        ax.set_title(name, loc="left", fontsize=11)
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
        ax.xaxis.set_major_formatter(PercentFormatter(1))
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.grid(color="0.92")
        ax.spines[["top", "right"]].set_visible(False)
    keys = figure.axes[0].get_legend_handles_labels()
    for text in figure.legend(
        *keys, loc="outside lower center", ncols=3, frameon=False
    ).get_texts():
        text.set_parse_math(False)
    figure.suptitle(title, parse_math=False)
    return figure


def write_probing_figure(
    table: pd.DataFrame, path: str | os.PathLike[str], title: str = ""
) -> None:
    """Save `probing_figure` in the format that the name's ending asks for."""
    with atomic_path(path) as scratch:
        probing_figure(table, title).savefig(scratch, dpi=100)
