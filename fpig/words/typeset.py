"""Setting words in type, to be described as a page's words are."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from fpig.words.fonts import Glyph, Style, built_in_faces
from fpig.words.ink import X_HEIGHT
from fpig.words.line_strip import squeeze
from fpig.words.lines import STRIP_HEIGHT
from fpig.words.spans import whole_spans

_MARGIN = 20
_ITALIC_SLANT = 0.2
_LIGATURES = (("ffi", "ﬃ"), ("ffl", "ﬄ"), ("ff", "ﬀ"), ("fi", "ﬁ"), ("fl", "ﬂ"))


@dataclass(frozen=True)
class Setting:
    """A word as it might be printed. With `small_capitals`, its small letters become those."""

    text: str
    style: Style
    small_capitals: bool = False
    tracking: float = 0.0  # Pixels added between letters.
    ligatures: bool = True


def with_long_s(word: str) -> str:
    """Spell a word as printers did until about 1800: a round s only at its end."""
    return word[:-1].replace("s", "ſ") + word[-1:]


@dataclass(frozen=True)
class Galley:
    """Words set side by side in one image."""

    image: np.ndarray
    bounds: np.ndarray  # The columns that divide the words.
    letters: np.ndarray  # For each column, the code point of the letter there.

    def squeezed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the strip, the words' spans on it, and the letter in each of its columns."""
        strip = squeeze(self.image)
        cuts = np.searchsorted(strip.source, self.bounds)
        return strip.image, whole_spans(cuts[:-1], cuts[1:]), self.letters[strip.source]


def set_words(settings: Sequence[Setting]) -> Galley:
    """Set the words, far enough apart that none touches another."""
    placed = []
    bounds = [0]
    for setting in settings:
        pen = float(bounds[-1] + _MARGIN)
        end = int(pen)
        for letter, glyph in _glyphs(setting):
            placed.append((round(pen), letter, glyph))
            end = max(end, round(pen) + glyph.offset + glyph.image.shape[1])
            pen += max(0.0, glyph.advance + setting.tracking)
        bounds.append(end + _MARGIN)
    image = np.zeros((STRIP_HEIGHT, bounds[-1]), np.uint8)
    letters = np.zeros(bounds[-1], np.int32)
    for left, letter, glyph in placed:
        area = image[:, left + glyph.offset : left + glyph.offset + glyph.image.shape[1]]
        np.maximum(area, glyph.image, out=area)
        letters[left : left + round(glyph.advance) + 3] = ord(letter)
    return Galley(image, np.array(bounds), letters)


def _glyphs(setting: Setting) -> list[tuple[str, Glyph]]:
    text = setting.text
    if setting.ligatures and "f" in text and not setting.small_capitals:
        for letters, ligature in _LIGATURES:
            if letters in text and setting.style.face.has(ligature):
                text = text.replace(letters, ligature)
    glyphs = []
    for letter in text:
        small = setting.small_capitals and (letter.islower() or letter.isdigit())
        forms = letter.upper() if small else letter
        glyphs += [(form, _glyph(setting.style, form, small)) for form in forms]
    return glyphs


@lru_cache(maxsize=16_384)
def _glyph(style: Style, letter: str, small_capital: bool) -> Glyph:
    """Draw a letter, borrowing it if the face lacks it, or leaving a space if all do."""
    spares = sorted(built_in_faces(), key=lambda face: face.italic != style.face.italic)
    for face in (style.face, *spares):
        borrowed = replace(style, face=face)
        if style.face.italic and not face.italic:
            borrowed = replace(borrowed, slant=style.slant + _ITALIC_SLANT)
        if glyph := borrowed.glyph(letter, small_capital):
            return glyph
    return Glyph(np.zeros((STRIP_HEIGHT, 1), np.uint8), 0, X_HEIGHT / 2)
