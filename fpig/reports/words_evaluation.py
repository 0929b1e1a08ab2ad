"""The page that `fpig words evaluate` writes: its tables, and the paper's figures."""

import base64
import io
import os
from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from fpig.evaluation.probing import SCAN
from fpig.evaluation.probing_plots import probing_figure
from fpig.evaluation.words import BookEvaluation
from fpig.reports.page import write_page

_COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00"


def write_evaluation_page(name: str, result: BookEvaluation, path: str | os.PathLike[str]) -> None:
    figures = {}
    if result.trials is not None:
        figures["Precision by recall"] = _png(_curves_figure(result.curves()))
        figures["Precision and work by share of the clusters"] = _png(probing_figure(result.trials))
    write_page(path, "words_evaluation.html", name=name, tables=result.tables(), figures=figures)


def _curves_figure(curves: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(9, 4), layout="constrained")
    ax = figure.subplots()
    methods = curves.drop(SCAN).iterrows()
    for (method, curve), colour, marker in zip(methods, cycle(_COLOURS), cycle("osD^v")):
        ax.plot(curve, color=colour, marker=marker, markersize=4.5, label=method)
    ax.plot(curves.loc[SCAN], color="0.3", linestyle="--", label=SCAN)
    ax.set(xlabel="Recall", ylabel="Precision, probing 5% of the clusters")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1))
    ax.grid(color="0.92")
    ax.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    return figure


def _png(figure: Figure) -> str:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=100)
    return "data:image/png;base64," + base64.b64encode(content.getvalue()).decode()
