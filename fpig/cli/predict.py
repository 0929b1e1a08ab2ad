"""`fpig predict`: apply a saved model to new rows."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fpig.cli import fitting, options
from fpig.cli.console import progress
from fpig.cli.outputs import check_outputs
from fpig.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from fpig.table.layout.rows import Chunk
    from fpig.table.reading import TableFile

_REASONS = 3
_UNUSUAL = 5.0  # In nats: about 150 times rarer than usual.
_RESULT_CELLS = 2_000_000


@options.reads_tables
def predict(
    model: options.ModelPath,
    file: options.TablePath,
    reading: options.Reading,
    output: options.Output = None,
    probabilities: Annotated[
        bool, typer.Option("--probabilities", help="Add each cluster's or class's probability.")
    ] = False,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add the values that counted most for the answer.")
    ] = False,
    score: Annotated[
        bool, typer.Option("--score", help="Add a score that is lower for more unusual rows.")
    ] = False,
    unusual: Annotated[
        bool, typer.Option("--unusual", help="Add that score, and the values that are unusual.")
    ] = False,
    rename: options.Rename = None,
    allow_drift: Annotated[
        bool, typer.Option("--allow-drift", help="Go on if a column is unlike what it was at fit.")
    ] = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Label a table's rows with a saved model.

    It adds `cluster` and `cluster_name`, or `predicted`. Columns are matched by name. Without -o,
    the rows go to standard output as CSV. Nothing is written if a column that matters is now
    mostly empty, unseen levels or out of range.

    \b
    Examples:
      fpig predict sales.fpig new_sales.csv -o labelled.csv
      fpig predict loans.fpig applications.xlsx --probabilities --explain -o decisions.xlsx
    """
    output = output or Path("-")
    check_outputs([model, file], table=output)

    from fpig.cli.new_rows import Inspection, open_for
    from fpig.models.drift import DriftWarning
    from fpig.models.restoring import load_model
    from fpig.table.appending import write_appended

    answers = _Answers(load_model(model), probabilities, explain, score or unusual, unusual)
    if probabilities and not hasattr(answers.model, "predict_proba"):
        raise InputError(f"The model in {model} gives no probabilities. Drop --probabilities.")
    table = open_for(answers.model, file, rename or [], reading)
    inspection = Inspection(answers.model)
    warnings.simplefilter("ignore", DriftWarning)  # The whole file is judged, not each chunk.
    # A file appears only when it is whole, so the verdict can wait. What is printed cannot.
    checks_first = str(output) == "-" or bool(scheduler)

    def results(advance: Callable[[float], None]) -> Iterator[tuple["Chunk", "pd.DataFrame"]]:
        if scheduler:
            yield from _on_cluster(answers, table, scheduler, advance)
            return
        rows = _RESULT_CELLS // len(answers.model.counts_.sizes) if probabilities else None
        for chunk, frame in table.typed_chunks(rows, advance):
            yield chunk, answers(frame)
            if not checks_first:
                inspection.add_rows(frame)
        if not checks_first:
            inspection.judge(allow_drift)

    with progress("Predicting", 1 + checks_first) as advance:
        if checks_first:
            for frame in table.frames(advance=advance):
                inspection.add_rows(frame)
            inspection.judge(allow_drift)
        write_appended(table, inspection.counting(results(advance), answers.name), output)
    fitting.tell_reading(table)
    inspection.tell(table.title, answers.name)
    fitting.tell_new_name(table, answers.name)


@dataclass(frozen=True)
class _Answers:
    """The columns to add to some rows."""

    model: Any
    probabilities: bool
    explain: bool
    score: bool
    unusual: bool

    @property
    def name(self) -> str:
        return "predicted" if hasattr(self.model, "classes_") else "cluster"

    def __call__(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        import pandas as pd

        if frame.empty:
            blank = pd.DataFrame({column.name: [None] for column in self.model.schema_.used})
            return self(blank).iloc[:0]
        model = self.model
        columns = {self.name: model.predict(frame)}
        if self.name == "cluster":
            columns = fitting.cluster_columns(model, columns["cluster"])
        if self.probabilities:
            shares = model.predict_proba(frame).astype(float).round(6)
            labels = getattr(model, "classes_", range(shares.shape[1]))
            columns |= {f"probability_{label}": shares[:, at] for at, label in enumerate(labels)}
        if self.score:
            columns["score"] = model.score_samples(frame).astype(float).round(4)
        if self.unusual:
            columns["unusual"] = self._unusual_cells(frame)
        if self.explain:
            step = max(1, _RESULT_CELLS // (4 * frame.shape[1]))
            parts = (frame.iloc[at : at + step] for at in range(0, len(frame), step))
            columns["reasons"] = [reason for part in parts for reason in self._reasons(part)]
        return pd.DataFrame(columns)

    def _reasons(self, frame: "pd.DataFrame") -> list[str]:
        from fpig.models.explanation import BASELINE, OTHER_INTERACTIONS

        lines = self.model.explain(frame.reset_index(drop=True))
        lines = lines[~lines["columns"].isin([BASELINE, OTHER_INTERACTIONS]) & (lines["score"] > 0)]
        best = lines.groupby("row").head(_REASONS)[["row", "columns", "values", "score"]]
        reasons: list[list[str]] = [[] for _ in range(len(frame))]
        for row, columns, values, score in best.itertuples(index=False):
            reasons[row].append(f"{_equations(columns, values)} (+{score:.3g})")
        return ["; ".join(row) for row in reasons]

    def _unusual_cells(self, frame: "pd.DataFrame") -> list[str]:
        import numpy as np

        from fpig.table.cells import cell_text

        surprises, found = self.model.surprises(frame), [""] * len(frame)
        names, sizes = surprises.columns.tolist(), surprises.to_numpy()
        rows = np.flatnonzero((sizes > _UNUSUAL).any(axis=1))
        cells = self.model._align(frame)[names].take(rows).to_numpy(object)
        for row, own in zip(rows.tolist(), cells, strict=True):
            worst = np.argsort(-sizes[row], kind="stable")[:_REASONS]
            named = (
                f"{names[at]} = {cell_text(own[at])}" for at in worst if sizes[row, at] > _UNUSUAL
            )
            found[row] = "; ".join(named)
        return found


def _equations(columns: str, values: str) -> str:
    """Put each value beside its column, unless an ampersand in one hides the join."""
    names, cells = columns.split(" & "), values.split(" & ")
    if len(names) == len(cells):
        return " & ".join(f"{name} = {cell}" for name, cell in zip(names, cells, strict=True))
    return f"{columns} = {values}"


def _on_cluster(
    answers: _Answers, table: "TableFile", scheduler: str, advance: Callable[[float], None]
) -> Iterator[tuple["Chunk", "pd.DataFrame"]]:
    from fpig.table.appending import beside
    from fpig.table.partitions import connected, dask_frame

    with connected(scheduler):
        meta = answers(next(table.frames(rows=1))).iloc[:0]
        results = dask_frame(table).map_partitions(answers, meta=meta, enforce_metadata=False)
        return beside(table, results.compute(), advance)
