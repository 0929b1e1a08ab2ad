"""Made-up words, each printed several ways: examples of what may vary in one word."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from fpig.words.features import column_features
from fpig.words.fonts import Style
from fpig.words.lines import STRIP_HEIGHT
from fpig.words.scripts import SCRIPTS, accented
from fpig.words.typeset import Setting, set_words
from fpig.words.typography import Typography

PRINTINGS = 3
_WORDS_A_SHEET = 40
_MAIN_SHARE, _CAPITALS_SHARE = 0.7, 0.06


@dataclass(frozen=True)
class Sheet:
    """Some specimens: their column features, the letter in each column, and their spans."""

    columns: np.ndarray
    letters: np.ndarray
    spans: np.ndarray  # PRINTINGS in a row for each word.


def print_specimens(typography: Typography, count: int, rng: np.random.Generator) -> list[Sheet]:
    """Print `count` made-up words, mostly in the book's main type, and wear them."""
    script = SCRIPTS[typography.script]
    main = _vary(typography.font_groups[0], 18, rng)
    others = _vary([style for group in typography.font_groups[1:] for style in group], 12, rng)
    initials = sorted(set(script.vowels + script.consonants) - {"ß"})
    sheets = []
    for _ in range(0, count, _WORDS_A_SHEET):
        settings = []
        for word in script.make_up(_WORDS_A_SHEET, rng):
            # Capitals differ most between fonts, so the rare ones get their turn too.
            named = rng.random() < 0.4 and word[0] in initials
            word = initials[rng.integers(len(initials))] + word[1:] if named else word
            for kind, pick, capital, small, space in rng.random((PRINTINGS, 5)):
                styles = main if kind < (_MAIN_SHARE if word[0] in initials else 0.5) else others
                style = styles[int(pick * len(styles))]
                text = accented(word.capitalize() if named and capital < 0.7 else word, rng)
                text = text.upper() if small > 1 - _CAPITALS_SHARE and style.face.built_in else text
                if word.isdigit():
                    style, small = replace(style, old_figures=capital < 0.3), small / 3
                small_capitals = small < 0.08 and style.face.built_in and not style.face.italic
                settings.append(Setting(text, style, small_capitals, 2.2 * space - 0.7, False))
        galley = set_words(settings)
        strip, spans, letters = replace(galley, image=_wear(galley.image, rng)).squeezed()
        sheets.append(Sheet(column_features(strip), letters, spans))
    return sheets


def _vary(styles: list[Style], count: int, rng: np.random.Generator) -> list[Style]:
    """Return the styles in turn, each time a little heavier or lighter, wider or narrower."""
    return [
        replace(
            style,
            weight=style.weight + rng.uniform(-0.3, 0.45),
            width=style.width * rng.uniform(0.88, 1.12),
            reach=style.reach * rng.uniform(0.85, 1.2),
            slant=rng.normal(0, 0.03),
        )
        for style in (styles[at % len(styles)] for at in range(max(count, len(styles))))
    ]


def _wear(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Bend, blur and mottle an image, as press, paper and scanner do."""
    rows, columns = image.shape

    def noise(cell_rows: int, cell_columns: int, deviation: float) -> np.ndarray:
        grid = rows // cell_rows + 1, columns // cell_columns + 2
        return cv2.resize(rng.standard_normal(grid, np.float32) * deviation, (columns, rows))

    x = np.arange(columns, dtype=np.float32) + noise(STRIP_HEIGHT + 1, 14, 1.0) + noise(12, 10, 0.7)
    y = np.arange(rows, dtype=np.float32)[:, None] + noise(24, 80, 1.3) + noise(12, 10, 0.7)
    ink = cv2.GaussianBlur(cv2.remap(image, x, y, cv2.INTER_LINEAR), (5, 5), 0.7)
    worn = ink * (1.25 + noise(4, 4, 0.35) + noise(24, 40, 0.15)) - 20
    worn[:, [0, -1]] = 0
    return worn.clip(0, 255).astype(np.uint8)
