"""The alphabets that fpig can make up words in."""

import unicodedata
from dataclasses import dataclass

import numpy as np

_DIGITS = "0123456789"


@dataclass(frozen=True)
class Script:
    """An alphabet. Its vowels and consonants repeat roughly as often as they do in text."""

    vowels: str
    consonants: str
    common: str  # Letters that any few pages will hold, by which a font is judged.

    @property
    def shapes(self) -> str:
        """The letters and digits, without case or accents."""
        return "".join(
            sorted({plain(letter) for letter in self.vowels + self.consonants + _DIGITS})
        )

    def make_up(self, count: int, rng: np.random.Generator) -> list[str]:
        """Return pronounceable strings of 2 to 14 letters, and a few numbers."""
        words = []
        for length in np.clip(np.round(rng.gamma(6, 1.1, count)), 2, 14).astype(int):
            is_vowel = np.cumsum(rng.random(length) < 0.7) % 2 == rng.integers(2)
            kinds = [self.vowels if vowel else self.consonants for vowel in is_vowel]
            if rng.random() < 0.04:
                kinds = [_DIGITS] * min(length, 4)
            picks = rng.random(len(kinds))
            words.append("".join(k[int(at * len(k))] for k, at in zip(kinds, picks, strict=True)))
        return words


def plain(letter: str) -> str:
    """Return a letter without its case or accent."""
    return unicodedata.normalize("NFD", letter)[0].lower()


SCRIPTS = {
    "Latin": Script(
        "eeeeeeeeeeeaaaaaaiiiiiioooooouuuuyéèäöü",
        "nnnnnnnrrrrrrrsssſſſſtttttttllllldddddccccmmmhhhhpppgggbbffvvwwkkzqjxß",
        "aenosudhbgpmrtl",
    ),
    "Cyrillic": Script(
        "ооооооеееееааааиииииууяыьюэіѣй",
        "ннннтттттссссрррввввллллкккммддппггззббчхжшцщфъ",
        "аеинтвлкмдпбяуг",
    ),
    "Greek": Script(
        "αααααοοοοιιιιεεεεηηυυωωάέίόή",
        "τττττννννσσσςςρρρπππκκκμμμλλλγγδδθθχφβξζψ",
        "αεντσρπκμληωγδι",
    ),
}
