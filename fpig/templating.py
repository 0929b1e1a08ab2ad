"""HTML templates, in which users' text stays text."""

from collections.abc import Callable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def templates_of(package: str, finalize: Callable[[Any], Any] | None = None) -> Environment:
    """Return the templates in a package's `templates` folder. `finalize` shapes each value."""
    return Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=finalize,
    )
