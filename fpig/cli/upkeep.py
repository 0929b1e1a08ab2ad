"""`info`, `check` and `compact`, which are the same for every kind of index."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from fpig.cli.console import note, print_frame
from fpig.cli.options import AsJson, IndexPath

if TYPE_CHECKING:
    import pandas as pd

    from fpig.store.index import Index


def add_upkeep(
    app: typer.Typer,
    example: str,
    open_index: Callable[[Path], "Index[Any]"],
    details: Callable[[Any], "pd.DataFrame"] | None = None,
) -> None:
    """Add the three commands. `example` is a command line with {} for the command's name."""

    def command(summary: str) -> Callable[[Callable[..., None]], None]:
        def register(run: Callable[..., None]) -> None:
            app.command(help=f"{summary}\n\n\b\nExample:\n  {example.format(run.__name__)}")(run)

        return register

    @command("Show what an index holds.")
    def info(index: IndexPath, as_json: AsJson = False) -> None:
        import pandas as pd

        opened = open_index(index)
        facts = opened.info()
        if as_json:
            print(json.dumps(facts))
            return
        print_frame(pd.DataFrame([{name: _shown(fact) for name, fact in facts.items()}]))
        if details:
            print()
            print_frame(details(opened))

    @command("Read all of an index, and fail if any of it is damaged.")
    def check(index: IndexPath) -> None:
        opened = open_index(index)
        opened.check()
        items, count = next(iter(opened.info().items()))
        print(f"OK: {count:,} {items.removesuffix('s' * (count == 1))}, and all parts agree.")

    @command("Erase what was removed, and give its space back.")
    def compact(index: IndexPath) -> None:
        opened = open_index(index)
        before = index.stat().st_size
        opened.compact()
        note(f"{index} went from {before:,} to {index.stat().st_size:,} bytes.")


def _shown(fact: object) -> object:
    if isinstance(fact, list):
        return ", ".join(fact)
    return f"{fact:,}" if isinstance(fact, int) else fact
