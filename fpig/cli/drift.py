"""`fpig drift`: say whether new rows are still like those that a model was fitted on."""

from pathlib import Path
from typing import Annotated

import typer

from fpig.cli import fitting, options
from fpig.cli.console import print_frame, print_json, printable, progress
from fpig.cli.outputs import check_outputs

CHANGED = 3  # 1 is an error, and 2 a wrong use.
_LEAST_LINES, _MOST_LINES = 10, 40


@options.reads_tables
def drift(
    model: options.ModelPath,
    file: options.TablePath,
    reading: options.Reading,
    report: Annotated[
        Path | None, typer.Option(metavar="PAGE", help="Write an HTML page that draws the changes.")
    ] = None,
    rename: options.Rename = None,
    as_json: options.AsJson = False,
) -> None:
    """Compare a table with the one that a model was fitted on.

    It measures each column, pairs of columns and the clusters' sizes. The exit status is 0 if
    nothing has changed, and 3 if something has.

    \b
    Example:
      fpig drift segments.fpig february.csv --report drift.html
    """
    check_outputs([model, file], page=report)

    from fpig.cli.new_rows import open_for
    from fpig.models.restoring import load_model
    from fpig.models.shift import shift_frame

    fitted = load_model(model)
    table = open_for(fitted, file, rename or [], reading)
    with progress("Comparing", 1) as advance:
        tally = fitted._shift_tally(table.frames(advance=advance))
    shifts = tally.shifts()
    n_changed = sum(one.changed for one in shifts)
    fitting.tell_reading(table)
    if report:
        from fpig.reports.drift import write_drift_page

        write_drift_page(tally, shifts, report, f"{Path(table.title).name} against {model.name}")
    if as_json:
        print_json([shift_frame(shifts)])
    else:
        print(printable(tally.verdict(shifts)), end="\n\n")
        lines = shift_frame(shifts[: min(max(n_changed, _LEAST_LINES), _MOST_LINES)])
        changed = lines["changed"].map({True: "yes", False: "no"})
        print_frame(
            lines.drop(columns="p_value").assign(
                psi=lines["psi"].map("{:.2f}".format), changed=changed
            )
        )
    raise typer.Exit(CHANGED if n_changed else 0)
