"""The alphabets that fpig can make up words in."""

import unicodedata
from dataclasses import dataclass, replace

import numpy as np

_DIGITS = "0123456789"
_NUMBER_SHARE, _BESIDE_SHARE = 0.12, 0.4
_LOOKALIKES = str.maketrans("οаеорсухі", "oaeopcyxi")


@dataclass(frozen=True)
class Script:
    """An alphabet. Its vowels and consonants repeat roughly as often as they do in text."""

    vowels: str
    consonants: str
    common: str  # Letters that any few pages will hold, by which a font is judged.
    beside: "Script | None" = None  # Another alphabet that the book has too.

    @property
    def shapes(self) -> str:
        """The letters and digits, without case or accents."""
        letters = self.vowels + self.consonants + (self.beside.shapes if self.beside else _DIGITS)
        return "".join(sorted(set(map(self.shape_of, letters))))

    def shape_of(self, letter: str) -> str:
        """Return a letter without case or accent, and as a Latin one if it looks the same."""
        return plain(letter).translate(_LOOKALIKES) if self.beside else plain(letter)

    def make_up(self, count: int, rng: np.random.Generator) -> list[str]:
        """Return pronounceable strings of 2 to 14 letters, and a few numbers."""
        words = []
        for length in np.clip(np.round(rng.gamma(6, 1.1, count)), 2, 14).astype(int):
            own = self.beside if self.beside and rng.random() < _BESIDE_SHARE else self
            is_vowel = np.cumsum(rng.random(length) < 0.7) % 2 == rng.integers(2)
            kinds = [own.vowels if vowel else own.consonants for vowel in is_vowel]
            if rng.random() < _NUMBER_SHARE:
                kinds = [_DIGITS] * min(length, 5)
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
ALPHABETS = tuple(SCRIPTS)
SCRIPTS |= {
    f"{name} and Latin": replace(SCRIPTS["Latin"], beside=SCRIPTS[name]) for name in ALPHABETS[1:]
}
# For each alphabet beside Latin, letters that look like no other's.
OWN_LETTERS = {"Cyrillic": "жядлбиыь", "Greek": "λπγδθωμη"}


def accented(word: str, rng: np.random.Generator) -> str:
    """Give a Greek word some of the accents and breathings of classical print, or none."""
    letters = [plain(letter) if "ά" <= letter <= "ώ" else letter for letter in word]
    vowels = [at for at, letter in enumerate(letters) if letter in "αεηιουω"]
    if not vowels or rng.random() < 0.25:
        return "".join(letters)
    if vowels[0] == 0:
        letters[0] += "\u0313\u0314"[rng.integers(2)]
    stressed = vowels[-1 - rng.integers(min(len(vowels), 3))]
    letters[stressed] += "\u0301\u0301\u0300\u0342"[rng.integers(4 - (word[stressed] in "εοέό"))]
    return unicodedata.normalize("NFC", "".join(letters))
