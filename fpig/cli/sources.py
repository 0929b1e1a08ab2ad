"""A table with its classes, from a file or by the name of a bundled one."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from fpig.cli import fitting, options
from fpig.cli.console import progress
from fpig.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def labelled_table(
    source: Path, label: str | None, columns: dict[str, Any], reading: options.Reading
) -> tuple["pd.DataFrame", "pd.Series | None"]:
    """Return the table without its label column, and that column. A file wins over a name."""
    from fpig.datasets import LOADERS
    from fpig.table.schema import find_column

    if str(source) in LOADERS and not source.is_file():
        frame, classes = LOADERS[str(source)]()
        if label is None:
            return frame, classes
        frame = frame.join(classes)
    elif str(source) != "-" and not source.exists():
        raise InputError(f"There is no file {source}. The bundled tables are {', '.join(LOADERS)}.")
    else:
        table = fitting.open_table(source, reading, columns, label)
        with progress("Reading", 1) as advance:
            frame = table.read(advance)
        fitting.tell_reading(table)
    return frame, None if label is None else frame.pop(find_column(frame.columns.tolist(), label))


def labelled_rows(
    frame: "pd.DataFrame", classes: "pd.Series", columns: dict[str, Any]
) -> "pd.DataFrame":
    """Return the rows that have a class. A row counter, which that leaves with gaps, is ignored."""
    from fpig.table.frames import match_name
    from fpig.table.identifiers import is_counter

    stated = {
        match_name(frame.columns, name) for name in columns["numeric"] + columns["categorical"]
    }
    for name, cells in frame.select_dtypes("integer").items():
        if (
            name not in stated
            and frame.shape[1] > 1
            and is_counter(cells.to_numpy(float), len(frame))
        ):
            columns["ignore"].append(name)
    return frame.loc[classes.index]
