"""One page on how new rows differ from those that a model was fitted on."""

import os
from collections.abc import Iterator
from typing import Any

from fpig.models.base import PairModel
from fpig.models.shift import Shift, ShiftTally
from fpig.reports.page import write_page
from fpig.reports.segments import brief
from fpig.table.frames import Table

_MOST_DRAWN, _LEAST_DRAWN, _MOST_LISTED = 18, 5, 30
_MOST_GROUPS, _PAIR_CELLS = 14, 6


def write_drift_report(
    model: PairModel,
    X: Table | Iterator[Table],
    path: str | os.PathLike[str],
    title: str | None = None,
) -> None:
    """Write a self-contained HTML page that draws `model.drift(X)`.

    Parameters
    ----------
    model : FPIG or FPIGClassifier
    X : DataFrame or array, or an iterator of them
    path : str or path
    title : str, optional
    """
    tally = model._shift_tally(X)
    write_drift_page(tally, tally.shifts(), path, title)


def write_drift_page(
    tally: ShiftTally, shifts: list[Shift], path: str | os.PathLike[str], title: str | None
) -> None:
    """Write the page from `shifts` that are measured already."""
    changed = [one for one in shifts if one.changed][:_MOST_DRAWN]
    steady = {
        kind: [one for one in shifts if one.kind == kind and not one.changed]
        for kind in ("sizes", "column")
    }
    drawn = changed + steady["sizes"] + steady["column"][: max(_LEAST_DRAWN - len(changed), 0)]
    write_page(
        path,
        "drift.html",
        title=title or "New rows against the fit",
        verdict=tally.verdict(shifts),
        charts=[{"shift": one, "title": brief(one.column), "bars": _bars(one)} for one in drawn],
        lines=[(brief(one.column), brief(one.summary()), one) for one in shifts[:_MOST_LISTED]],
        more=max(len(shifts) - _MOST_LISTED, 0),
    )


def _bars(shift: Shift) -> list[dict[str, Any]]:
    groups = shift.by_change()[: _PAIR_CELLS if shift.kind == "pair" else _MOST_GROUPS].tolist()
    groups = [at for at in groups if shift.expected[at] > 1e-6 or shift.found[at]]
    longest = max(shift.expected[groups].max(), shift.found[groups].max())
    return [
        {
            "name": brief(shift.name_of(at)),
            "then": shift.expected[at],
            "now": shift.found[at],
            "scale": 1 / longest,
        }
        for at in (groups if shift.kind == "pair" else sorted(groups))
    ]
