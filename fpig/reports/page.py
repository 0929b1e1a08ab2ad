"""Self-contained HTML pages, in which users' text stays text."""

import os
from typing import Any

from fpig.store.atomic import atomic_path
from fpig.templating import templates_of

_TEMPLATES = templates_of("fpig.reports")


def render_page(template_name: str, **context: Any) -> str:
    """Fill a template. Pages extend `base.html`, and fill its `title` and `content` blocks."""
    return _TEMPLATES.get_template(template_name).render(**context)


def write_page(path: str | os.PathLike[str], template_name: str, **context: Any) -> None:
    """Fill a template, and write the page atomically."""
    with atomic_path(path) as scratch:
        scratch.write_text(render_page(template_name, **context), "utf-8", "replace")
