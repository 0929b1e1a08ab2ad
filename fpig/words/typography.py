"""Which of the available fonts a book's type resembles, and the ways a word may look in it."""

import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from fpig.words.features import column_features, unit, windows
from fpig.words.fonts import Face, Style, built_in_faces, fraktur_face
from fpig.words.scripts import ALPHABETS, OWN_LETTERS, SCRIPTS
from fpig.words.typeset import Setting, set_words, with_long_s

LEAST_FIT = 0.79
_CHOICES = {"weight": (-0.25, 0.0, 0.5), "width": (0.8, 0.9, 1.1), "reach": (1.0, 1.3)}
_UNLIKE_FACES = (0, 1, 3, 5, 7)  # Old and modern roman, sans-serif, typewriter and italic.
_CLOSE = 0.035
_SAMPLE_COLUMNS = 24_000
_TAPS, _STEP = 5, 3
# Taken off the score of a match with a less likely rendering.
_OTHER_FONTS, _OTHER_S = 0.03, 0.06


@dataclass(frozen=True)
class Rendering:
    """One way that a word may be printed: the mean of its settings."""

    settings: list[Setting]
    handicap: float


@dataclass(frozen=True)
class Typography:
    """How a book is printed. A font group is a kind of type: the mean of like styles."""

    script: str
    font_groups: list[list[Style]]  # The body's type first.
    fit: float  # The mean similarity of the first group's letters to the book's nearest.
    long_s: bool = False

    def renderings(self, word: str) -> list[Rendering]:
        """Return the word in small letters, capitalised and in capitals, in each group."""
        if word.isdigit():
            return self._figures(word)
        modern = word.replace("ſ", "s")
        lower = modern.lower()
        usual, unusual = (with_long_s(lower), lower)[:: 1 if self.long_s else -1]
        found: dict[tuple[str, int, bool], float] = {}
        for at in range(len(self.font_groups)):
            for text in (usual, usual.capitalize()):
                found.setdefault((text, at, False), _OTHER_FONTS if at else 0.0)
        if word not in (lower, lower.capitalize(), lower.upper()):
            found.setdefault((word, 0, False), 0.0)
        for text in (unusual, unusual.capitalize()):
            found.setdefault((text, 0, False), _OTHER_S)
        roman = next(
            at
            for at, (style, *_) in enumerate(self.font_groups)
            if style.face.built_in and not style.face.italic
        )
        found.setdefault((lower.upper(), roman, False), _OTHER_FONTS)
        # A line of capitals is scaled until they are the size of small ones.
        for text in (lower, lower.capitalize()) if lower != lower.upper() else ():
            found[text, roman, True] = _OTHER_FONTS
        return [
            Rendering(
                [Setting(text, style, small, 0.7 + small) for style in self.font_groups[at]],
                handicap,
            )
            for (text, at, small), handicap in found.items()
        ]

    def _figures(self, number: str) -> list[Rendering]:
        """Return a number in lining figures, in a line of its own, and in old-style figures."""
        return [
            Rendering(
                [
                    Setting(number, replace(style, old_figures=is_old), small, 0.7)
                    for style in group
                ],
                _OTHER_FONTS * (at > 0),
            )
            for at, group in enumerate(self.font_groups)
            for small, is_old in ((False, False), (True, False), (False, True))
        ]

    def fit_to(self, judge: "TypeJudge") -> float:
        """Return the `fit` to another book."""
        scripts = self.script.split(" and ")
        return max(judge.fit(self.font_groups[0][0], script) for script in scripts)

    def lacking(self, text: str) -> str:
        """Return the letters of a text that the body's type cannot draw."""
        letters = dict.fromkeys(unicodedata.normalize("NFC", text.lower()))
        faces = [style.face for style in self.font_groups[0]]
        return "".join(x for x in letters if not any(face.has(x) for face in faces))

    def to_json(self, faces: Sequence[Face]) -> dict[str, Any]:
        """Describe it, naming each face by its place in `faces`."""
        font_groups = [
            [{**vars(style), "face": faces.index(style.face)} for style in group]
            for group in self.font_groups
        ]
        return {**asdict(replace(self, font_groups=[])), "font_groups": font_groups}

    @classmethod
    def from_json(cls, saved: dict[str, Any], faces: Sequence[Face]) -> "Typography":
        font_groups = [
            [Style(**{**style, "face": faces[style["face"]]}) for style in group]
            for group in saved["font_groups"]
        ]
        return cls(**{**saved, "font_groups": font_groups})


def choose_typography(columns: Sequence[np.ndarray], given: Sequence[Face]) -> Typography:
    """Fit the built-in fonts, and the given ones, to the column features of some pages."""
    judge = TypeJudge(columns)
    built_in = built_in_faces()
    fraktur = fraktur_face()
    faces = [*built_in, *given, fraktur]
    start = {face: Style(face, reach=1.15) for face in faces}
    fits = {
        script: {face: judge.fit(start[face], script) for face in faces} for script in ALPHABETS
    }
    # Cyrillic and Greek share many shapes with Latin, which wins a near tie.
    script = max(fits, key=lambda name: max(fits[name].values()) + 0.01 * (name == "Latin"))
    rough = fits[script]
    best_built_in = max(rough[face] for face in built_in)
    tuned = {
        face: judge.tune(start[face], script)
        if face in given or rough[face] > best_built_in - 0.07
        else (rough[face], start[face])
        for face in faces
    }
    groups = [[face for face in built_in if face.italic == italic] for italic in (False, True)]
    font_groups = []
    if tuned[fraktur][0] > max(tuned[face][0] for face in built_in) - 0.02:
        groups.append([fraktur])
    for group in [*groups, *([face] for face in given)]:
        ranked = sorted((tuned[face] for face in group), key=lambda pair: -pair[0])
        close = [style for fit, style in ranked[:3] if fit >= ranked[0][0] - _CLOSE]
        font_groups.append((ranked[0][0], close))
    font_groups.sort(key=lambda group: -group[0])
    script = judge.with_other_script(script)
    return Typography(script, [styles for _, styles in font_groups], font_groups[0][0])


def plain_fit(columns: np.ndarray) -> float:
    """Return how well some column features fit any script, in a few unadjusted fonts."""
    judge, faces = TypeJudge([columns]), built_in_faces()
    return max(
        judge.fit(Style(faces[at], reach=1.15), script) for at in (0, 3) for script in ALPHABETS
    )


class TypeJudge:
    """Scores a style by sliding its common letters along a sample of the book."""

    def __init__(self, columns: Sequence[np.ndarray]) -> None:
        share = _SAMPLE_COLUMNS // len(columns)
        middles = [page[max(0, len(page) - share) // 2 :][:share] for page in columns]
        book = _every_window(np.vstack(middles))
        self._mean = book.mean(axis=0)
        self._book = unit(book - self._mean)
        # Enough matches that a few words in another type cannot supply them all.
        self._nearest = max(1, len(book) // 600)

    @classmethod
    def of_strips(cls, strips: Sequence[np.ndarray]) -> "TypeJudge":
        share = _SAMPLE_COLUMNS // len(strips)
        middles = (strip[:, max(0, strip.shape[1] - share) // 2 :][:, :share] for strip in strips)
        return cls([column_features(middle) for middle in middles])

    def signature(self) -> np.ndarray:
        """Return how well each common letter of some unlike fonts fits: alike types fit alike."""
        faces = [*(built_in_faces()[at] for at in _UNLIKE_FACES), fraktur_face()]
        letters = SCRIPTS["Latin"].common
        return np.concatenate(
            [self.letter_fits(Style(face, reach=1.15), letters) for face in faces]
        )

    def fit(self, style: Style, script: str) -> float:
        letters = SCRIPTS[script].common
        if not all(map(style.face.has, letters)):
            return 0.0
        return float(self.letter_fits(style, letters).mean())

    def letter_fits(self, style: Style, letters: str) -> np.ndarray:
        models = unit(_letter_windows(style, letters) - self._mean)
        similarity = np.partition(models @ self._book.T, -self._nearest, axis=1)
        return similarity[:, -self._nearest :].mean(axis=1)

    def with_other_script(self, script: str) -> str:
        """Name a book's alphabets. One in another has some Latin too, and a Latin one may quote."""
        if script == "Latin":
            styles = [Style(face, reach=1.15) for face in built_in_faces() if "STIX" in face.name]
            cyrillic, greek = (
                np.array([self.letter_fits(style, letters).mean() for style in styles])
                for letters in OWN_LETTERS.values()
            )
            # Where a book has neither, Cyrillic letters fit a little better than Greek ones.
            if max(greek - cyrillic) > 0.01:
                script = "Greek"
            elif max(cyrillic - greek) > 0.13:
                script = "Cyrillic"
        return script if script == "Latin" else f"{script} and Latin"

    def tune(self, style: Style, script: str) -> tuple[float, Style]:
        """Adjust a style's weight, width and reach in turn. Returns its fit too."""
        best = self.fit(style, script), style
        for name, values in _CHOICES.items():
            for value in values:
                trial = replace(best[1], **{name: value})  # type: ignore[arg-type]
                best = max(best, (self.fit(trial, script), trial), key=lambda pair: pair[0])
        return best


@lru_cache(maxsize=256)
def _letter_windows(style: Style, letters: str) -> np.ndarray:
    """Return a window on the middle of each letter, set between two others."""
    between = [x for letter in letters for x in (letters[2], letter, letters[-1])]
    strip, spans, _ = set_words([Setting(letter, style) for letter in between]).squeezed()
    middles = ((spans["start"] + spans["stop"]) // 2)[1::3].clip(0, strip.shape[1] - 1)
    return _every_window(column_features(strip))[middles]


def _every_window(columns: np.ndarray) -> np.ndarray:
    """Return a window for each column, which the page's letters may start on."""
    every = np.zeros((len(columns), _TAPS * columns.shape[1]), np.float32)
    padded = np.pad(columns, ((_STEP // 2, _STEP), (0, 0)))
    for phase in range(_STEP):
        every[phase::_STEP] = windows(padded[phase:], _STEP, _TAPS)[: len(every[phase::_STEP])]
    return every
