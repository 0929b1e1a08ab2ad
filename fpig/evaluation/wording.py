"""A comparison's figures and notes as text, for the terminal and the report alike."""

import math

import pandas as pd

from fpig.evaluation.comparison import DIRECTIONS, Comparison
from fpig.evaluation.values import RAW

HEADINGS = {
    "clusters": "k",
    "sse": "SSE",
    "sicd": "SICD",
    "mean": "Mean",
    "variance": "Var",
    "std": "SD",
    "ari": "ARI",
    "nmi": "NMI",
    "silhouette": "Silh",
    "seconds": "ms",
}


def headline(comparison: Comparison) -> str:
    problem = comparison.problem
    values = "the raw" if problem.scored_on == RAW else problem.scored_on
    columns = f"{problem.n_columns:,} column{'s' * (problem.n_columns > 1)}"
    return f"{len(problem.frame):,} rows, {columns}, k = {problem.k}. Scored on {values} values."


def figure_text(table: pd.DataFrame, measure: str, value: float) -> str:
    """Return a figure with as many decimals as suit its whole column."""
    if math.isnan(value):
        return "–"
    if measure == "clusters":
        return f"{round(value, 1):g}"
    if measure == "seconds":
        return f"{value * 1000:,.{int(value < 0.1)}f}"
    if DIRECTIONS.get(measure) == 1:
        return f"{value:.3f}"
    largest = table[measure].abs().max()
    if largest and not 1e-3 <= largest < 1e9:
        return f"{value:.3e}"
    digits = 5 if measure in DIRECTIONS else 4
    whole = max(1, math.floor(math.log10(largest or 1)) + 1) - 2 * (0 < largest < 0.1)
    return f"{value:,.{max(0, digits - whole)}f}"


def text_table(comparison: Comparison) -> pd.DataFrame:
    """Return the table as text. A random method has two more rows: its best and its worst."""
    table = comparison.table
    shown = {key: heading for key, heading in HEADINGS.items() if table[key].notna().any()}
    lines = []
    for row in table.to_dict("records"):
        name = row["method"] + "*" * row["uses_labels"]
        lines.append([name, *(figure_text(table, key, row[key]) for key in shown)])
        for end in ("best", "worst") if row["runs"] > 1 else ():
            cells = (
                figure_text(table, key, row[f"{key}_{end}"]) if key in DIRECTIONS else ""
                for key in shown
            )
            lines.append([f"  {end}", *cells])
    return pd.DataFrame(lines, columns=["Method", *shown.values()])


def footnotes(comparison: Comparison) -> list[str]:
    table = comparison.table
    notes = []
    if table["uses_labels"].any():
        notes.append("* Uses labels: it is told the true classes, which no other method sees.")
    if (runs := table["runs"].max()) > 1:
        notes.append(f"Random methods show the mean, best and worst of {runs} seeds.")
    if free := table["method"][~table["takes_k"] & ~table["uses_labels"]].tolist():
        notes.append(f"Not given k: {', '.join(free)}. More clusters make SSE and SICD lower.")
    notes.append("Lower is better for SSE and SICD; higher for ARI, NMI and silhouette.")
    return notes + skip_notes(comparison)


def skip_notes(comparison: Comparison) -> list[str]:
    return [f"{name} was not run: {reason}" for name, reason in comparison.skipped.items()]
