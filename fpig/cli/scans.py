"""What the commands for pages and for pictures share."""

from pathlib import Path
from typing import TYPE_CHECKING

import typer

from fpig.cli.console import note

if TYPE_CHECKING:
    import pandas as pd


def write_files_table(frame: "pd.DataFrame", path: Path) -> None:
    """Write a table whose `file` column may hold names that are not valid Unicode."""
    from fpig.table.writing import write_table

    write_table(frame.assign(file=[printable_name(file) for file in frame["file"]]), path)


def printable_name(file: str) -> str:
    """Spell out the bytes of a file's name that are not UTF-8."""
    return file.encode(errors="backslashreplace").decode()


def exit_if_left_out(faults: list[str]) -> None:
    """Fail after the work is done, so that a script notices what was left out."""
    if faults:
        note(f"Left out, because they could not be read: {len(faults):,}.")
        raise typer.Exit(1)
