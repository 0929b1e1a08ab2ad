"""Tables, notes and progress for a terminal. Users' text is never read as markup or escapes."""

import json
import math
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# Control characters, line separators and the overrides of text direction.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_UNLIMITED_WIDTH = 1_000_000
_LOG_SECONDS = 5


def printable(text: str) -> str:
    """Return text as one line, with anything that would steer a terminal spelled out."""
    return _UNPRINTABLE.sub(lambda found: repr(found[0])[1:-1], text)


def note(text: str) -> None:
    """Print a message on standard error."""
    print("\n".join(map(printable, text.split("\n"))), file=sys.stderr)


def print_frame(frame: "pd.DataFrame", *, stderr: bool = False) -> None:
    """Print a frame without its index. Long cells wrap in a terminal, and are never cut."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    stream = sys.stderr if stderr else sys.stdout
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for name, dtype in frame.dtypes.items():
        numeric = dtype.kind in "fiu"
        table.add_column(
            Text(printable(str(name))), justify="right" if numeric else "left", overflow="fold"
        )
    for row in frame.itertuples(index=False, name=None):
        table.add_row(*(Text(_cell(value)) for value in row))
    console = Console(file=stream, width=None if stream.isatty() else _UNLIMITED_WIDTH)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip(" ") for line in captured.get().splitlines()), file=stream)


def print_json(frames: "Iterable[pd.DataFrame]") -> None:
    """Print the rows of some frames as one JSON list of objects, a line each."""
    opening = "["
    for frame in frames:
        for record in frame.to_dict("records"):
            row = {name: _json_value(value) for name, value in record.items()}
            print(opening, json.dumps(row, default=str), sep="\n", end="")
            opening = ","
    print("[]" if opening == "[" else "\n]")


def _json_value(value: Any) -> Any:
    import pandas as pd

    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if isinstance(value, float) and math.isinf(value):
        return str(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return value.tolist() if hasattr(value, "tolist") else value


@contextmanager
def progress(description: str, total: float | None = None) -> Iterator[Callable[..., None]]:
    """Yield `advance(n=1)`, which moves a bar on standard error or, in a log, adds a line."""
    if not sys.stderr.isatty():
        yield _logged_progress(description, total)
        return
    from rich import progress as bars
    from rich.console import Console

    with bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.TaskProgressColumn(),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(printable(description), total=total)
        yield lambda n=1: bar.advance(task, n)


def _logged_progress(description: str, total: float | None) -> Callable[..., None]:
    done, last = 0.0, time.monotonic()

    def advance(n: float = 1) -> None:
        nonlocal done, last
        done += n
        if total and time.monotonic() - last > _LOG_SECONDS:
            last = time.monotonic()
            note(printable(f"{description}: {done / total:.0%}"))

    return advance


def _cell(value: Any) -> str:
    import numpy as np
    import pandas as pd

    from fpig.table.numbers import format_number

    if pd.api.types.is_scalar(value) and pd.isna(value):
        return ""
    if isinstance(value, float | np.floating):
        return format_number(float(value))
    return printable(str(value))
