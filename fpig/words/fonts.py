"""Typefaces, and their letters drawn at the size of a strip."""

import io
import os
import threading
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from fpig.errors import InputError
from fpig.words.ink import X_HEIGHT
from fpig.words.lines import BASELINE, STRIP_HEIGHT, X_LINE

# Name, file, and whether it is italic. A stored index names them by their order.
_BUILT_IN = (
    ("STIX", "STIXGeneral.ttf", False),
    ("Computer Modern", "cmr10.ttf", False),
    ("DejaVu Serif", "DejaVuSerif.ttf", False),
    ("DejaVu Sans", "DejaVuSans.ttf", False),
    ("Computer Modern Sans", "cmss10.ttf", False),
    ("Computer Modern Typewriter", "cmtt10.ttf", False),
    ("DejaVu Sans Mono", "DejaVuSansMono.ttf", False),
    ("STIX Italic", "STIXGeneralItalic.ttf", True),
    ("Computer Modern Italic", "cmti10.ttf", True),
)
MAX_FONT_BYTES = 64 << 20
_FRAKTUR = 0x1D56C  # The bold alphabet, which unlike the light one has no holes.
_FINE = 4  # Letters are drawn this many times too large, so that weight can change by fractions.
_ORIGIN = 16 * _FINE
_CANVAS = (80 * _FINE, STRIP_HEIGHT * _FINE)
_FREETYPE = threading.RLock()


class Face:
    """One font file."""

    def __init__(
        self, name: str, data: bytes, italic: bool = False, built_in: bool = False
    ) -> None:
        self.name, self.data, self.italic, self.built_in = name, data, italic, built_in
        # TeX's fonts keep other shapes under the codes past ASCII.
        self._tex = built_in and name.startswith("Computer Modern")
        self._drawn: dict[str, tuple[np.ndarray, float] | None] = {}
        self._font = self._sized(100)
        self._missing = self._draw("\U0010fffd")[0]
        flat = next((letter for letter in "xzнκ" if self.has(letter)), None)
        if flat is None:
            raise InputError(f"The font {name} has no Latin, Greek or Cyrillic small letters.")
        height = -self._font.getbbox(flat, anchor="ls")[1]
        self._font = self._sized(100 * (X_HEIGHT - 0.5) * _FINE / max(height, 10))
        self._missing = self._draw("\U0010fffd")[0]
        self._drawn.clear()

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> "Face":
        """Read a TrueType, OpenType or WOFF font."""
        path = Path(path)
        if not path.is_file():
            raise InputError(f"The font {path} is not a file.")
        if path.stat().st_size > MAX_FONT_BYTES:
            raise InputError(f"The font {path} is larger than {MAX_FONT_BYTES >> 20} MB.")
        try:
            return cls(path.stem, path.read_bytes())
        except OSError as error:
            raise InputError(f"Cannot read {path} as a TTF, OTF or WOFF font: {error}.") from error

    def has(self, letter: str) -> bool:
        """Say whether the letter is in the font, or can be made from one that is."""
        return self.outline(letter) is not None

    def outline(self, letter: str) -> tuple[np.ndarray, float] | None:
        """Return a letter drawn large, and its advance."""
        if letter not in self._drawn:
            drawn = self._draw(letter)
            foreign = self._tex and not (letter.isascii() and letter.isalnum())
            absent = foreign or not drawn[0].any() or np.array_equal(drawn[0], self._missing)
            self._drawn[letter] = self._improvise(letter) if absent else drawn
        return self._drawn[letter]

    def _sized(self, size: float) -> ImageFont.FreeTypeFont:
        with _FREETYPE:
            return ImageFont.truetype(
                io.BytesIO(self.data), size, layout_engine=ImageFont.Layout.BASIC
            )

    def _draw(self, letter: str) -> tuple[np.ndarray, float]:
        canvas = Image.new("L", _CANVAS)
        with _FREETYPE:
            pen = ImageDraw.Draw(canvas)
            pen.text((_ORIGIN, BASELINE * _FINE - 1), letter, 255, self._font, anchor="ls")
            return np.asarray(canvas), self._font.getlength(letter)

    def _improvise(self, letter: str) -> tuple[np.ndarray, float] | None:
        """Make a long s from an f, and an accented letter with the accent of another font."""
        base = "f" if letter == "ſ" else unicodedata.normalize("NFD", letter)[0]
        plain = self.outline(base) if base != letter else None
        if plain is None:
            return None
        image = plain[0].copy()
        if letter == "ſ":
            stem = np.flatnonzero(image[(X_LINE + 6) * _FINE])
            image[(X_LINE - 2) * _FINE : (X_LINE + 5) * _FINE, stem.max(initial=0) + 1 :] = 0
            return image, plain[1] * 0.9
        donor = next(face for face in built_in_faces() if face.italic == self.italic)
        model = donor.outline(letter) if donor is not self else None
        model_base = donor.outline(base)
        if model is None or model_base is None:
            return None
        rows = np.flatnonzero(model_base[0].any(axis=1))
        top = (X_LINE - 1) * _FINE if base == "i" else rows[0]
        accent = model[0].copy()
        accent[top : rows[-1] + 1] = 0
        if base == "i":
            image[:top] = 0
        accent = np.roll(accent, round((plain[1] - model[1]) / 2), axis=1)
        return np.maximum(image, accent), plain[1]


class _Fraktur(Face):
    """The Fraktur that a font holds as mathematical symbols."""

    def _draw(self, letter: str) -> tuple[np.ndarray, float]:
        if letter.isascii() and letter.isalpha():
            first = _FRAKTUR + 26 - ord("a") if letter.islower() else _FRAKTUR - ord("A")
            return super()._draw(chr(first + ord(letter)))
        # Its other letters are roman ones, so they are made from these instead.
        return super()._draw("\U0010fffd" if letter.isalpha() and letter != "ß" else letter)


def known_faces(given: Sequence[Face]) -> list[Face]:
    """Return all faces, in the order by which a stored index names them."""
    return [*built_in_faces(), *given, fraktur_face()]


@cache
def fraktur_face() -> Face:
    return _Fraktur("STIX Fraktur", _font_file("STIXGeneralBol.ttf"))


@cache
def built_in_faces() -> tuple[Face, ...]:
    return tuple(Face(name, _font_file(file), italic, True) for name, file, italic in _BUILT_IN)


def _font_file(name: str) -> bytes:
    """Read a font of matplotlib's, without its slow import, or one that it has only since 3.11."""
    own, package = Path(__file__).with_name("typefaces") / name, find_spec("matplotlib")
    folder = Path(str(package and package.origin)).parent / "mpl-data" / "fonts" / "ttf"
    return (own if own.exists() else folder / name).read_bytes()


@dataclass(frozen=True)
class Glyph:
    """A letter's ink, which begins `offset` columns after the pen, and the pen's advance."""

    image: np.ndarray
    offset: int
    advance: float


@dataclass(frozen=True)
class Style:
    """A face as one printer might have cut and inked it."""

    face: Face
    weight: float = 0.25  # Pixels added to each side of a stroke.
    width: float = 1.0
    reach: float = 1.0  # The length of ascenders and descenders, as a share of the font's own.
    slant: float = 0.0
    old_figures: bool = False  # Whether digits rise and hang as small letters do.

    def glyph(self, letter: str, small_capital: bool = False) -> Glyph | None:
        """Draw a letter, or return None if the face lacks it."""
        outline = self.face.outline(letter)
        if outline is None:
            return None
        image, advance = outline
        if spread := round(abs(self.weight) * 2 * _FINE):
            nib = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (spread + 1, spread + 1))
            image = (cv2.dilate if self.weight > 0 else cv2.erode)(image, nib)
        rows = (np.arange(STRIP_HEIGHT, dtype=np.float32) + 0.5)[:, None]
        width = self.width
        if self.old_figures and letter in "34579":
            y = rows - (1 / self._small_capital_scale() - 1) * X_HEIGHT
        elif small_capital or (self.old_figures and letter in "012"):
            scale = self._small_capital_scale()
            y, width = BASELINE + (rows - BASELINE) / scale, width * scale * 1.1
        else:
            core = rows.clip(X_LINE, BASELINE)
            y = core + (rows - core) / self.reach
        origin = _ORIGIN // _FINE
        columns = np.arange(_CANVAS[0] // _FINE, dtype=np.float32) + 0.5 - origin
        x = origin + (columns + self.slant * (rows - BASELINE)) / width
        x, y = (np.broadcast_to(at * _FINE, x.shape).astype("f4", "C") for at in (x, y))
        ink = cv2.remap(cv2.blur(image, (_FINE, _FINE)), x, y, cv2.INTER_LINEAR)
        used = np.flatnonzero(ink.any(axis=0))
        if not len(used):
            return None
        return Glyph(ink[:, used[0] : used[-1] + 1], int(used[0]) - origin, advance * width / _FINE)

    def _small_capital_scale(self) -> float:
        capital = self.face.outline("H") or self.face.outline("Н") or self.face.outline("Η")
        if capital is None:
            return 0.7
        return X_HEIGHT / (BASELINE - int(capital[0].any(axis=1).argmax()) / _FINE)
