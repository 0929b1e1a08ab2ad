"""HTML templates, in which users' text stays text."""

import re
from collections.abc import Callable
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup


def templates_of(package: str, finalize: Callable[[Any], Any] | None = None) -> Environment:
    """Return the templates in a package's `templates` folder. `finalize` shapes each value."""
    templates = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=finalize,
    )
    templates.filters["breakable"] = _breakable
    return templates


def _breakable(name: str) -> Markup:
    """Let a long name wrap after `_`, `.` or `/`, and between the words of camelCase."""
    return Markup("<wbr>").join(re.split(r"(?<=[_./])(?=[^\d_./])|(?<=[a-z])(?=[A-Z])", name))
