"""One page that explains a fitted model's clusters or classes."""

import os
from typing import Any

import numpy as np
import pandas as pd

from fpig.errors import InputError
from fpig.models.base import PairModel
from fpig.models.outcomes import outcome_title, value_text
from fpig.reports.charts import Map, ScoreChart, cluster_map, rows_to_plot, score_curve
from fpig.reports.page import write_page
from fpig.reports.segment_graph import graph_figure
from fpig.reports.segments import Segments, brief
from fpig.table.frames import Table
from fpig.table.schema import as_frame

_MOST_COLUMNS, _MOST_EXAMPLES = 200, 20
_MAP_ROWS = 3000
_OUTCOME_NOTE = "shown by segment, and not used to form them"


def write_cluster_report(
    model: PairModel,
    frame: Table,
    path: str | os.PathLike[str],
    title: str | None = None,
    *,
    examples: int = 0,
) -> None:
    """Write a self-contained HTML page on a fitted model.

    It names the clusters, shows their outcomes and compares them in one table. Then come their
    profiles, a map, the graph, and how the columns were read. The page's size is bounded, and it
    says what it leaves out.

    Parameters
    ----------
    model : FPIG or FPIGClassifier
    frame : DataFrame or array
        The table, or a fair sample of it, for the medians, the map and the graph.
    path : str or path
    title : str, optional
    examples : int, default=0
        How many typical rows of each cluster to show, at most 20.
    """
    if examples not in range(_MOST_EXAMPLES + 1):
        raise InputError(f"examples must be a whole number from 0 to {_MOST_EXAMPLES}.")
    segments, schema = Segments(model, as_frame(frame)), model.schema_
    sizes = model.counts_.sizes
    noun = ("class", "classes") if segments.are_classes else ("segment", "segments")
    groups = f"{len(sizes):,} {noun[len(sizes) > 1]}"
    outcomes = _outcomes(model, segments)
    columns, columns_note = _columns(schema.summary(), {one["column"] for one in outcomes})
    write_page(
        path,
        "clusters.html",
        title=title or groups,
        groups=groups,
        noun=noun[0],
        rows=int(sizes.sum()),
        used=f"{len(schema.used):,} of {len(schema.columns):,}",
        verdict=getattr(model, "verdict_", ""),
        k=len(sizes),
        segments=segments,
        outcomes=outcomes,
        examples=segments.examples(examples) if examples else None,
        map=_map(segments),
        curve=_curve(getattr(model, "k_curve_", None)),
        graph=graph_figure(segments),
        columns=columns,
        columns_note=columns_note,
    )


def _outcomes(model: PairModel, segments: Segments) -> list[dict[str, Any]]:
    """Return each measure with a cell for each cluster. Places are percentages of a bar's width."""
    found = []
    frame = getattr(model, "outcomes_", pd.DataFrame())
    for start in range(0, len(frame), len(segments.all)):
        lines = frame.iloc[start : start + len(segments.all)].set_index("cluster")
        column, level, overall = lines.iloc[0][["outcome", "level", "overall"]]
        lines = lines.loc[[one.number for one in segments.shown]]
        if lines["value"].isna().all():
            continue
        is_share, ends = level is not None, lines[["value", "low", "high"]]
        least, most = min(ends.min(axis=None), 0), max(ends.max(axis=None), 1e-300)
        places = ((ends - least) / (most - least) * 100).round(1).fillna(0)
        texts = ends.map(value_text, is_share=is_share)
        lowest, highest = lines["value"].idxmin(), lines["value"].idxmax()
        found.append(
            {
                "column": column,
                "title": brief(outcome_title(column, level)),
                "is_share": is_share,
                "overall": value_text(overall, is_share),
                "overall_place": round((overall - least) / (most - least) * 100, 1),
                "texts": texts.to_dict("index"),
                "places": places.to_dict("index"),
                "lowest": segments.all[lowest],
                "highest": segments.all[highest],
                "differs": lines["low"][highest] > lines["high"][lowest],
            }
        )
    return found


def _map(segments: Segments) -> Map:
    rows = rows_to_plot(segments.labels, _MAP_ROWS)
    names = [one.name if segments.are_classes else str(one.number) for one in segments.all]
    return cluster_map(segments.model.embed(segments.rows.take(rows)), segments.labels[rows], names)


def _curve(k_curve: pd.DataFrame | None) -> ScoreChart | None:
    scored = None if k_curve is None else k_curve[np.isfinite(k_curve["score"].astype(float))]
    if scored is None or scored.empty:
        return None
    return score_curve(scored["k"].to_numpy(), scored["score"].to_numpy())


def _columns(summary: pd.DataFrame, outcomes: set[str]) -> tuple[list[tuple[str, str, str]], str]:
    """Return the readings to list. In a wide table, those that need a look come first."""
    surprise = 2 * (summary["kind"] == "ignored") + (summary["note"] != "")
    listed = summary.loc[surprise.nlargest(_MOST_COLUMNS).index].sort_index()
    rest = summary.drop(listed.index)["kind"].value_counts()
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in rest.items())
    rows = [
        (brief(name), "outcome", _OUTCOME_NOTE) if name in outcomes else (brief(name), kind, note)
        for name, kind, note in listed.itertuples(index=False)
    ]
    return rows, f"And {rest.sum():,} more columns: {kinds}." if kinds else ""
