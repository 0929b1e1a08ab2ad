"""Generated book pages, with the box of every word. Needs the 'images' extra."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont

_COMMON = """the of and to in that was with for France which river market country between
government industry Europe produce harbour mountain village letter winter commerce window
machine garden question history silver evening journey library captain kingdom""".split()  # noqa: SIM905
_ONSETS = ["", *"bcdfghlmnprstvw", "br", "ch", "cl", "gr", "pl", "st", "th", "tr"]
_RHYMES = [*"aeiou", "al", "an", "ar", "en", "er", "es", "il", "in", "is", "on", "or", "ou", "um"]


@dataclass(frozen=True)
class Layout:
    """How a page is printed and scanned. Fonts are paths, or names of matplotlib's fonts."""

    width: int = 1100
    height: int = 1500
    font_size: int = 28
    columns: int = 1
    font: str = "STIXGeneral.ttf"
    italic_font: str = "STIXGeneralItalic.ttf"
    skew: float = 0.0  # Degrees, anticlockwise.
    noise: float = 6.0  # The deviation of the grey levels.


def make_text(count: int, seed: int = 0, vocabulary: int = 2000) -> list[str]:
    """Draw words, a few English and the rest made up, whose frequencies follow Zipf's law.

    Parameters
    ----------
    count : int
    seed : int, default=0
    vocabulary : int, default=2000

    Returns
    -------
    list of str
    """
    rng = np.random.default_rng(seed)
    words = dict.fromkeys(_COMMON)
    while len(words) < vocabulary:
        syllables = rng.integers([len(_ONSETS), len(_RHYMES)], size=(rng.integers(2, 5), 2))
        words["".join(_ONSETS[onset] + _RHYMES[rhyme] for onset, rhyme in syllables)] = None
    odds = 1 / np.arange(2, len(words) + 2)
    drawn = rng.choice(list(words), count, p=odds / odds.sum())
    marks = rng.choice(["", ",", "."], count, p=[0.88, 0.08, 0.04])
    return [str(word + mark) for word, mark in zip(drawn, marks, strict=True)]


def make_pages(
    words: Sequence[str], layout: Layout | None = None, seed: int = 0
) -> Iterator[tuple[Image.Image, pd.DataFrame]]:
    """Print words on as many pages as they need.

    Parameters
    ----------
    words : list of str
        `*word*` is set in italics, and `bro|ken` is broken across lines at the bar.
    layout : Layout, optional
    seed : int, default=0

    Returns
    -------
    iterator of (Pillow image, DataFrame)
        Each page, with its words' x0, y0, x1, y1 and text.
    """
    layout = layout or Layout()
    rng = np.random.default_rng(seed)
    waiting = list(chain.from_iterable(word.replace("|", "-\n|").split("|") for word in words))
    waiting.reverse()
    while waiting:
        page = Image.new("L", (layout.width, layout.height), 235)
        boxes = pd.DataFrame(_fill(page, waiting, layout), columns=["x0", "y0", "x1", "y1", "text"])
        if layout.skew:
            page = page.rotate(layout.skew, Image.Resampling.BICUBIC, fillcolor=235)
            boxes.iloc[:, :4] = _turned(boxes.iloc[:, :4].to_numpy(), layout)
        grain = layout.noise * rng.standard_normal((layout.height, layout.width), np.float32)
        yield Image.fromarray((np.asarray(page) + grain).clip(0, 255).astype(np.uint8)), boxes


def write_book(
    folder: str | os.PathLike[str],
    words: Sequence[str],
    layout: Layout | None = None,
    seed: int = 0,
) -> list[Path]:
    """Write p001.jpg and on, and the words.csv that `fpig words evaluate` reads.

    Parameters
    ----------
    folder : str or path
    words, layout, seed
        As for `make_pages`.

    Returns
    -------
    list of Path
        The pages' files.
    """
    Path(folder).mkdir(parents=True, exist_ok=True)
    paths, tables = [], []
    for number, (page, boxes) in enumerate(make_pages(words, layout, seed), start=1):
        paths.append(Path(folder, f"p{number:03d}.jpg"))
        page.save(paths[-1], quality=85)
        tables.append(boxes.assign(page=paths[-1].name, box="word"))
    columns = ["page", "x0", "y0", "x1", "y1", "text", "box"]
    pd.concat(tables)[columns].to_csv(Path(folder, "words.csv"), index=False)
    return paths


@cache
def _font(name: str, size: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", name), size)


def _fill(page: Image.Image, waiting: list[str], layout: Layout) -> list[tuple]:
    """Set words, taken from the end of `waiting`, until the page is full."""
    pen, size = ImageDraw.Draw(page), layout.font_size
    margin, gutter = layout.width // 10, size
    pitch = (layout.width - 2 * margin + gutter) // layout.columns
    placed = []
    for left in range(margin, margin + pitch * layout.columns, pitch):
        for baseline in range(margin + size, layout.height - margin, round(1.3 * size)):
            x = left
            while waiting:
                italic = waiting[-1].startswith("*")
                font = _font(layout.italic_font if italic else layout.font, size)
                text = waiting[-1].replace("*", "").strip()
                length = round(font.getlength(text))
                if x > left and x + length > left + pitch - gutter:
                    break
                pen.text((x, baseline), text, 30, font, anchor="ls")
                x0, y0, x1, y1 = font.getbbox(text, anchor="ls")
                placed.append((x + x0 - 2, baseline + y0 - 2, x + x1 + 2, baseline + y1 + 2, text))
                x += length + round(0.33 * size)
                if waiting.pop().endswith("\n"):
                    break
    if not placed:
        raise ValueError("The page is too small for a line of this type.")
    return placed


def _turned(boxes: np.ndarray, layout: Layout) -> np.ndarray:
    """Return the upright boxes around boxes that turn with the page."""
    centre = complex(layout.width, layout.height) / 2
    corners = boxes[:, [0, 2, 0, 2]] + 1j * boxes[:, [1, 1, 3, 3]]
    corners = (corners - centre) * np.exp(-1j * np.radians(layout.skew)) + centre
    x, y = corners.real, corners.imag
    return np.column_stack([x.min(1), y.min(1), x.max(1), y.max(1)]).round().astype(int)
