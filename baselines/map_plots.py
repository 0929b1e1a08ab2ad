"""Pictures of self-organising maps, and of hierarchies of them."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import PatchCollection
from matplotlib.patches import Patch, Rectangle

from fpig.errors import InputError

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fpig.baselines.ghsom import GrownMap


def draw_u_matrix(heights: np.ndarray, ax: "Axes | None" = None) -> "Axes":
    """Shade each unit by its distance to its neighbours."""
    ax = _bare_axes(ax, "U-matrix")
    image = ax.imshow(heights, cmap="bone_r")
    ax.figure.colorbar(image, ax=ax, shrink=0.7, label="Mean distance to neighbouring units")
    return ax


def draw_prototypes(
    units: np.ndarray, image_shape: tuple[int, int], ax: "Axes | None" = None
) -> "Axes":
    """Tile units shaped (rows, columns, features) as grey images."""
    rows, columns, n_features = units.shape
    if len(image_shape) != 2 or math.prod(image_shape) != n_features:
        raise InputError(
            f"image_shape must be (height, width) with {n_features} pixels, not {image_shape}."
        )
    tiles = units.reshape(rows, columns, *image_shape)
    tiles = np.pad(tiles, [(0, 0), (0, 0), (0, 1), (0, 1)], constant_values=np.nan)
    ax = _bare_axes(ax, "Prototypes")
    ax.imshow(np.hstack(list(np.hstack(list(tiles)))), cmap="gray_r")
    return ax


def draw_hierarchy(maps: "list[GrownMap]", ax: "Axes | None" = None) -> "Axes":
    """Draw each map inside its parent unit, and colour the clusters by layer."""
    ax = _bare_axes(ax, "Hierarchy of maps")
    height, width = maps[0].units.shape[:2]
    layers = maps[-1].depth
    colours = colormaps["YlGnBu"](np.linspace(0.15, 0.8, layers))
    boxes: dict[int, tuple[float, ...]] = {0: (0, 0, width, height)}
    patches = []
    for place, grown in enumerate(maps):
        left, top, box_width, box_height = boxes[place]
        rows, columns = grown.units.shape[:2]
        across, down = box_width / columns, box_height / rows
        margin = 0.04 * min(across, down)
        for unit in range(rows * columns):
            x = left + unit % columns * across + margin
            y = top + unit // columns * down + margin
            size = across - 2 * margin, down - 2 * margin
            if unit in grown.children:
                boxes[grown.children[unit]] = (x, y, *size)
            fill = colours[grown.depth - 1] if unit in grown.clusters else "none"
            patches.append(Rectangle((x, y), *size, fc=fill, ec="0.3", lw=0.9 / grown.depth**2))
    ax.add_collection(PatchCollection(patches, match_original=True))
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal")
    keys = [Patch(fc=fill, label=f"Layer {at}") for at, fill in enumerate(colours, start=1)]
    keys.append(Patch(fc="white", ec="0.3", label="No rows"))
    ax.legend(
        handles=keys, title="Clusters", loc="upper left", bbox_to_anchor=(1, 1), frameon=False
    )
    return ax


def _bare_axes(ax: Any, title: str) -> Any:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    ax.set_title(title)
    ax.set_axis_off()
    return ax
