"""The `fpig` command: its sub-commands, and how faults reach the user."""

import atexit
import errno
import gc
import logging
import os
import signal
import sys
import warnings
from typing import Annotated, Any, NoReturn

import typer

from fpig import __version__
from fpig.cli import (
    classify,
    cluster,
    drift,
    evaluate,
    graph,
    images,
    index,
    predict,
    streams,
    words,
)
from fpig.cli.console import note, printable
from fpig.errors import FpigError, FpigWarning

app = typer.Typer(
    name="fpig",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command()(cluster.cluster)
app.command()(classify.classify)
app.command()(predict.predict)
app.command()(drift.drift)
app.command()(evaluate.evaluate)
app.command()(graph.graph)
app.add_typer(index.app, name="index")
app.add_typer(words.app, name="words")
app.add_typer(images.app, name="images")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"fpig {__version__}")
        raise typer.Exit


@app.callback()
def _overview(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Cluster, classify and search tables, images and scanned pages.

    \b
    Examples:
      fpig evaluate iris
      fpig cluster customers.csv -o segments.csv --report segments.html
    """


def main() -> None:
    """Run a command. A fault that the user can mend is one line and a non-zero exit."""
    streams.prepare()
    # Arrow's allocator would reserve 1 GB at once, which a cap on address space counts in full.
    os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "64MiB")
    # Full collections among the libraries' own objects, at import and exit, take 0.3 s.
    gc.set_threshold(*gc.get_threshold()[:2], 200)
    # PyTorch's bindings would report what is left uncollected as leaks.
    atexit.register(lambda: None if "torch" in sys.modules else gc.freeze())
    _unwind_on_signals()
    logging.getLogger("fpig").handlers = [logging.StreamHandler()]
    logging.getLogger("fpig").setLevel(logging.INFO)
    warnings.showwarning = _show_warning
    warnings.simplefilter("once", FpigWarning)
    # Pillow warns from half of our own limit on, and such scans are wanted.
    warnings.filterwarnings("ignore", "Image size .* could be decompression bomb")
    try:
        try:
            app(prog_name="fpig")
        finally:
            streams.flush_output()
    except BrokenPipeError:
        sys.exit(1)
    except KeyboardInterrupt:
        _fail("Interrupted.", 130)
    except SystemExit as leaving:
        if leaving.code == 130:  # How typer passes on Ctrl-C.
            _fail("Interrupted.", 130)
        raise
    except FpigError as error:
        _fail(f"Error: {error}")
    except OSError as error:
        if error.errno == errno.EBADF:
            _fail("Error: Standard input or output is closed.")
        place = f": {error.filename}" if error.filename else ""
        _fail(f"Error: {error.strerror or error}{place}")
    except MemoryError:
        _fail("Error: There is not enough memory for this input.")


def _unwind_on_signals() -> None:
    """Unwinding, unlike the default action, removes half-written files."""
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda number, frame: sys.exit(128 + number))


def _show_warning(message: Warning | str, *where: Any, **more: Any) -> None:
    note(printable(f"Warning: {message}"))


def _fail(message: str, status: int = 1) -> NoReturn:
    note(printable(message))
    sys.exit(status)
