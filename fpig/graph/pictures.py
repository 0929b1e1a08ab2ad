"""Scenes painted by matplotlib, as SVG, PNG or PDF."""

import warnings
from pathlib import Path

import matplotlib as mpl
from matplotlib import path as mpath
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.patches import BoxStyle
from matplotlib.transforms import Affine2D
from matplotlib.typing import ColorType

from fpig.errors import FpigWarning
from fpig.graph.scene import Box, Scene

_POINTS_PER_INCH = 72  # One unit of a scene is one point.
_MOST_PIXELS = 40e6
_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}
_CUBIC = [mpath.Path.MOVETO, *[mpath.Path.CURVE4] * 3]
_RIBBON = [*_CUBIC, mpath.Path.LINETO, *_CUBIC[1:]]
# Matplotlib's own font has no Chinese, Japanese or Korean. These come with the usual systems.
_OTHER_FONTS = ("Noto Sans CJK JP", "Hiragino Sans", "Microsoft YaHei", "Arial Unicode MS")


def write_picture(scene: Scene, path: Path, kind: str) -> None:
    """Write the scene. The same scene gives the same bytes, whatever matplotlib's settings."""
    installed = {font.name for font in fontManager.ttflist}
    fonts = ["DejaVu Sans", *(name for name in _OTHER_FONTS if name in installed), "sans-serif"]
    zoom = min(2.0, (_MOST_PIXELS / scene.width / scene.height) ** 0.5)
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    with mpl.rc_context(), warnings.catch_warnings(record=True) as caught:
        mpl.rcdefaults()
        mpl.rc("font", family=fonts)
        mpl.rc("svg", fonttype="none", hashsalt="fpig")  # Text stays text, which can be searched.
        mpl.rc("pdf", fonttype=42)
        warnings.filterwarnings("always", "Glyph")
        _figure(scene).savefig(path, format=kind, dpi=zoom * _POINTS_PER_INCH, metadata=undated)
    if kind != "svg" and any("Glyph" in str(warning.message) for warning in caught):
        warnings.warn(
            "No installed font has some letters of the names. SVG and HTML use the viewer's fonts.",
            FpigWarning,
            stacklevel=3,
        )


def _figure(scene: Scene) -> Figure:
    figure = Figure((scene.width / _POINTS_PER_INCH, scene.height / _POINTS_PER_INCH))
    to_page = Affine2D().scale(1 / scene.width, -1 / scene.height).translate(0, 1)
    transform = to_page + figure.transFigure

    shapes: list[tuple[mpath.Path, ColorType, ColorType, float]] = []  # With fill and stroke.
    for curve in scene.curves:
        colour = (curve.colour, curve.opacity)
        if curve.width:
            shapes.append((mpath.Path(curve.points, _CUBIC), "none", colour, curve.width))
            shapes.append((mpath.Path(curve.arrow), colour, "none", 0))
        else:
            shapes.append((mpath.Path(curve.points, _RIBBON), colour, "none", 0))
    for mark in scene.marks:
        shapes += [(_outline(box), box.fill, "none", 0) for box in mark.boxes]
        for text in mark.texts:
            figure.text(
                text.x,
                text.y,
                text.text,
                transform=transform,
                parse_math=False,
                size=text.size,
                color=text.colour,
                weight="bold" if text.bold else "normal",
                ha=_ALIGNMENTS[text.anchor],
            )
    outlines, fills, strokes, widths = zip(*shapes, strict=True)
    figure.add_artist(
        PathCollection(
            outlines,
            facecolors=fills,
            edgecolors=strokes,
            linewidths=widths,
            capstyle="butt",
            transform=transform,
        )
    )
    return figure


def _outline(box: Box) -> mpath.Path:
    style = BoxStyle.Round(0, box.radius) if box.radius else BoxStyle.Square(0)
    return style(box.x, box.y, box.width, box.height, 1)
