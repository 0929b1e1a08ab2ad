"""One page that explains a fitted model's clusters or classes."""

import os
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from markupsafe import Markup

from fpig.graph.drawing import PAGE_PAIRS, draw
from fpig.graph.markup import interactive_figure
from fpig.graph.pruning import telling_stretch
from fpig.graph.style import class_colour, percent, shorten
from fpig.models.base import PairModel
from fpig.reports.charts import Map, ScoreChart, cluster_map, rows_to_plot, score_curve
from fpig.reports.page import write_page
from fpig.table.frames import Table
from fpig.table.schema import as_frame

_MOST_CARDS, _MOST_TRAITS, _MOST_COLUMNS = 60, 5, 200
_MAP_ROWS = 3000
# Rows are drawn from a larger sample, in which small clusters can be found.
_SAMPLE_ROWS, _SAMPLE_CELLS = 50_000, 5_000_000


def write_cluster_report(
    model: PairModel, frame: Table, path: str | os.PathLike[str], title: str | None = None
) -> None:
    """Write a self-contained HTML page on a fitted model.

    It holds each cluster's profile, a map, the curve behind the choice of k, the graph, and how the
    columns were read. The page's size is bounded, and it says what it leaves out.

    Parameters
    ----------
    model : FPIG or FPIGClassifier
    frame : DataFrame or array
        Read only for the map, so it may be a sample of the table.
    path : str or path
    title : str, optional
    """
    cards = cluster_cards(model)
    sizes, schema = model.counts_.sizes, model.schema_
    noun = ("class", "classes") if hasattr(model, "classes_") else ("cluster", "clusters")
    groups = f"{len(sizes):,} {noun[len(sizes) > 1]}"
    columns, columns_note = _columns(schema.summary())
    write_page(
        path,
        "clusters.html",
        title=title or groups,
        headline=f"{sizes.sum():,} rows in {groups}, "
        f"from {len(schema.used):,} of {len(schema.columns):,} columns.",
        verdict=getattr(model, "verdict_", ""),
        k=len(sizes),
        cards=cards,
        map=_map(model, as_frame(frame)),
        curve=_curve(getattr(model, "k_curve_", None)),
        graph=graph_figure(model),
        columns=columns,
        columns_note=columns_note,
    )


def graph_figure(model: PairModel) -> Markup:
    """Return the interactive graph. Of a very wide table's, only the part shown is ever built."""
    counts, narrowed = model.counts_, copy(model)
    pairs = telling_stretch(counts.nodes, PAGE_PAIRS)
    steps = slice(pairs.start, pairs.stop - 1)
    nodes, edges = np.zeros(counts.nodes.shape, int), np.zeros(counts.edges.shape, int)
    nodes[pairs], edges[steps] = counts.nodes[pairs], counts.edges[steps]
    narrowed.counts_ = replace(counts, nodes=nodes, edges=edges)
    return interactive_figure(draw(narrowed.graph(), PAGE_PAIRS, n_pairs=len(nodes)))


def cluster_cards(model: PairModel) -> dict[str, Any]:
    """Return what `cards.html` shows: the largest clusters, and the ranges that set each apart."""
    found = model.describe(), model.profiles()
    described, profiles = (one.rename(columns={"class": "cluster"}) for one in found)
    largest = described.nlargest(_MOST_CARDS, "size").sort_index()
    profiles = profiles.assign(gap=profiles["share"] - profiles["rest_share"])
    telling = profiles.sort_values("gap", ascending=False, kind="stable").groupby("cluster")
    traits = telling.head(_MOST_TRAITS)
    numbers = {label: number for number, label in enumerate(_labels(model))}
    names = _names(model)
    shown = [
        {
            "name": names[numbers[row["cluster"]]],
            "colour": class_colour(numbers[row["cluster"]]),
            "rows": row["size"],
            "size": f"{row['size']:,} row{'s' * (row['size'] != 1)}, {percent(row['share'])}",
            "stability": None if pd.isna(row.get("stability")) else row["stability"],
            "summary": row["summary"][:1000],
            "traits": [
                _trait(trait)
                for trait in traits[traits["cluster"] == row["cluster"]].to_dict("records")
            ],
        }
        for row in largest.to_dict("records")
    ]
    others, other_rows = (
        len(described) - len(shown),
        described["size"].sum() - largest["size"].sum(),
    )
    note = f"The {others:,} smallest, with {other_rows:,} rows in all, are not shown."
    return {"shown": shown, "other_rows": other_rows, "note": note if others else ""}


def _trait(row: dict[str, Any]) -> dict[str, Any]:
    share, rest = row["share"], float(np.nan_to_num(row["rest_share"]))
    return {
        "column": _brief(row["column"]),
        "range": _brief(row["range"]),
        "share": share,
        "share_text": percent(share),
        "rest": rest,
        "rest_text": percent(rest),
    }


def _labels(model: PairModel) -> list[Any]:
    return model.classes_.tolist() if hasattr(model, "classes_") else [*range(model.n_clusters_)]


def _names(model: PairModel) -> list[str]:
    prefix = "" if hasattr(model, "classes_") else "Cluster "
    return [_brief(f"{prefix}{label}") for label in _labels(model)]


def _brief(text: object) -> str:
    return shorten(text, 90, 1)


def _map(model: PairModel, frame: pd.DataFrame) -> Map:
    size = min(len(frame), _SAMPLE_ROWS, max(500, _SAMPLE_CELLS // frame.shape[1]))
    sample = frame.take(np.sort(np.random.default_rng(0).choice(len(frame), size, replace=False)))
    numbers = pd.Index(_labels(model)).get_indexer(model.predict(sample))
    rows = rows_to_plot(numbers, _MAP_ROWS)
    names = [name.removeprefix("Cluster ") for name in _names(model)]
    return cluster_map(model.embed(sample.take(rows)), numbers[rows], names)


def _curve(k_curve: pd.DataFrame | None) -> ScoreChart | None:
    scored = None if k_curve is None else k_curve[np.isfinite(k_curve["score"].astype(float))]
    if scored is None or scored.empty:
        return None
    return score_curve(scored["k"].to_numpy(), scored["score"].to_numpy())


def _columns(summary: pd.DataFrame) -> tuple[list[tuple[str, str, str]], str]:
    """Return the readings to list. In a wide table, those that need a look come first."""
    surprise = 2 * (summary["kind"] == "ignored") + (summary["note"] != "")
    listed = summary.loc[surprise.nlargest(_MOST_COLUMNS).index].sort_index()
    rest = summary.drop(listed.index)["kind"].value_counts()
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in rest.items())
    rows = [(_brief(name), kind, note) for name, kind, note in listed.itertuples(index=False)]
    return rows, f"And {rest.sum():,} more columns: {kinds}." if kinds else ""
