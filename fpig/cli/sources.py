"""A table with its classes, from a file or by the name of a bundled one."""

from pathlib import Path
from typing import TYPE_CHECKING

from fpig.cli import fitting, options
from fpig.cli.console import progress
from fpig.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


def labelled_table(
    source: Path, label: str | None, categorical: list[str] | None, reading: options.Reading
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
        from fpig.table.reading import TableFile

        text = [*([] if label is None else [label]), *(categorical or ())]
        table = TableFile(source, text=text, **reading)
        with progress("Reading", 1) as advance:
            frame = table.read(advance)
        fitting.tell_reading(table)
    return frame, None if label is None else frame.pop(find_column(frame.columns.tolist(), label))
