"""Scenes for the browser: a still SVG for notebooks, and the interactive figure."""

from markupsafe import Markup

from fpig.graph.drawing import Drawing, captioned
from fpig.templating import templates_of

_TEMPLATES = templates_of(
    "fpig.graph",
    lambda value: f"{value:.2f}".rstrip("0").rstrip(".") if isinstance(value, float) else value,
)


def still_svg(drawing: Drawing) -> str:
    """Return an SVG image with the legend, and no script."""
    return _TEMPLATES.get_template("scene.html").render(scene=captioned(drawing), interactive=False)


def interactive_figure(drawing: Drawing) -> Markup:
    """Return a `<figure>` with its own style and script, to set in a page."""
    return Markup(_TEMPLATES.get_template("figure.html").render(drawing=drawing))


def interactive_page(drawing: Drawing, title: str) -> str:
    """Return a whole page that the figure fills."""
    return _TEMPLATES.get_template("page.html").render(drawing=drawing, title=title)
