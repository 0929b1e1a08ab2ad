"""What is learnt once for a book, and turns scanned and typed words into comparable vectors."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np

from fpig.store.file import Transaction
from fpig.words.embedding import Embedding, discriminant_axes
from fpig.words.features import Features, column_features, grey_zones, unit, zoned
from fpig.words.fonts import Face, known_faces
from fpig.words.letters import LetterNet, train_letters
from fpig.words.scripts import SCRIPTS
from fpig.words.segment import Segments
from fpig.words.specimens import PRINTINGS, print_specimens
from fpig.words.typeset import Setting, set_words
from fpig.words.typography import Typography, choose_typography

_ZONES = (20, 14)  # Of edges, and of letter probabilities.
_RANKS = (64, 64)
_SPECIMEN_WORDS = 800
_SPANS_AT_ONCE = 4096
_EXAMPLE_EDGE_WEIGHT = 0.4


@dataclass(frozen=True)
class BookModel:
    """A word's vector joins its edge zones and its letter zones, or is the paper's grey zones."""

    typography: Typography
    net: LetterNet | None  # None for grey zones.
    embeddings: list[Embedding]

    @classmethod
    def learn(
        cls, pages: Sequence[Segments], fonts: Sequence[Face], features: Features
    ) -> "BookModel":
        """Learn from a sample of pages, each of which holds words."""
        rng = np.random.default_rng(0)
        columns = [column_features(page.strip) for page in pages]
        typography = choose_typography(columns, fonts)
        script = SCRIPTS[typography.script]
        sheets = print_specimens(typography, _SPECIMEN_WORDS, rng)
        net, usage = train_letters(sheets, columns, script, rng)
        # In modern print the round s far outnumbers the f, with which a long s is easily confused.
        long_s = usage.get("ſ", 0) + usage.get("f", 0) > usage.get("s", 1)
        model = cls(replace(typography, long_s=long_s), net if features == "gradient" else None, [])

        plain = [page.spans[page.spans["penalty"] <= page.spans["penalty"].min()] for page in pages]
        book = _stack(
            [
                model._zones(page.strip, *own)
                for page, *own in zip(pages, plain, columns, strict=True)
            ]
        )
        samples = [model.typography.renderings(word)[0] for word in script.make_up(200, rng)]
        typed = model._set([setting for rendering in samples for setting in rendering.settings])
        if model.net is None:
            axes = [np.zeros((0, 0), np.float32)]
        else:
            specimens = _stack(
                [_gradient_zones(sheet.columns, sheet.spans, net) for sheet in sheets]
            )
            axes = [
                discriminant_axes(scanned, printed.reshape(-1, PRINTINGS, printed.shape[1]), rank)
                for scanned, printed, rank in zip(book, specimens, _RANKS, strict=True)
            ]
        parts = zip(book, typed, axes, strict=True)
        return replace(model, embeddings=[Embedding(b.mean(0), t.mean(0), a) for b, t, a in parts])

    @property
    def size(self) -> int:
        """The length of a word's vector."""
        return sum(part.axes.shape[1] or len(part.book_mean) for part in self.embeddings)

    def scanned(self, strip: np.ndarray, spans: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return a unit vector for each span of a strip, which has these column features."""
        vectors = np.zeros((len(spans), self.size), np.float32)
        for first in range(0, len(spans), _SPANS_AT_ONCE):
            some = spans[first : first + _SPANS_AT_ONCE].copy()
            # With a margin, for what a column's neighbours add to it.
            start = max(0, some["start"].min() - 30) // 3 * 3
            part = slice(start, some["stop"].max() + 30)
            for name in ("start", "pause", "resume", "stop"):
                some[name] -= start
            zones = self._zones(strip[:, part], some, columns[part])
            vectors[first : first + len(some)] = self._embed(zones, typed=False)
        return vectors

    def example(self, strip: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """As `scanned`, but leaning on the letters, to find the word in other cases and types."""
        vectors = self.scanned(strip, spans, column_features(strip))
        if self.net is not None:
            vectors[:, : _RANKS[0]] *= _EXAMPLE_EDGE_WEIGHT
        return unit(vectors)

    def typed(self, word: str) -> tuple[np.ndarray, np.ndarray]:
        """Return a unit vector for each way that a word may look, and each one's handicap."""
        renderings = self.typography.renderings(word)
        counts = np.array([len(rendering.settings) for rendering in renderings])
        zones = self._set([setting for rendering in renderings for setting in rendering.settings])
        firsts, weights = np.cumsum(counts) - counts, (1 / counts[:, None]).astype(np.float32)
        means = [np.add.reduceat(part, firsts) * weights for part in zones]
        handicaps = np.array([rendering.handicap for rendering in renderings], np.float32)
        return self._embed(means, typed=True), handicaps

    def admitted(self, word: str) -> np.ndarray:
        """Mark, for each letter of a word, the network's outputs that may stand for it."""
        script = SCRIPTS[self.typography.script]
        shapes, alike = script.shapes, {"s": "sſf" if self.typography.long_s else "sſ", "σ": "σς"}
        if self.typography.long_s:
            alike |= {"f": "fſ"}
        letters = [script.shape_of(x) for x in word.replace("œ", "oe").replace("æ", "ae")]
        marks = np.ones((len(letters), len(shapes) + 1), np.uint8)
        for own, letter in zip(marks, letters, strict=True):
            if letter in shapes:  # A letter that the network never saw may look like any.
                own[:-1] = [shape in alike.get(letter, letter) for shape in shapes]
        return marks

    def _set(self, settings: Sequence[Setting]) -> list[np.ndarray]:
        strip, spans, _ = set_words(settings).squeezed()
        return self._zones(strip, spans, column_features(strip))

    def _zones(self, strip: np.ndarray, spans: np.ndarray, columns: np.ndarray) -> list[np.ndarray]:
        if self.net is None:
            return [grey_zones(strip, spans)]
        return _gradient_zones(columns, spans, self.net)

    def _embed(self, zones: list[np.ndarray], typed: bool) -> np.ndarray:
        parts = [at.embed(part, typed) for at, part in zip(self.embeddings, zones, strict=True)]
        return np.hstack(parts) / np.float32(len(parts) ** 0.5)

    def write(self, tx: Transaction, prefix: str, fonts: Sequence[Face]) -> None:
        """Save it, but for the given fonts themselves."""
        tx.put_json(f"{prefix}typography", self.typography.to_json(known_faces(fonts)))
        parts = {f"embedding{at}": part for at, part in enumerate(self.embeddings)}
        for name, part in (parts | ({"net": self.net} if self.net else {})).items():
            for field, array in vars(part).items():
                tx.put_array(f"{prefix}{name}/{field}", array)

    @classmethod
    def read(cls, tx: Transaction, prefix: str, fonts: Sequence[Face]) -> "BookModel":
        def arrays(name: str, kind: type) -> list[np.ndarray]:
            return [tx.get_array(f"{prefix}{name}/{field.name}") for field in fields(kind)]

        saved = tx.get_json(f"{prefix}typography")
        net = LetterNet(*arrays("net", LetterNet)) if f"{prefix}net/hidden" in tx else None
        parts = [Embedding(*arrays(f"embedding{at}", Embedding)) for at in range(2 if net else 1)]
        return cls(Typography.from_json(saved, known_faces(fonts)), net, parts)


def _gradient_zones(columns: np.ndarray, spans: np.ndarray, net: LetterNet) -> list[np.ndarray]:
    return [zoned(columns, spans, _ZONES[0]), zoned(net.resemblance(columns), spans, _ZONES[1])]


def _stack(pages: list[list[np.ndarray]]) -> list[np.ndarray]:
    return [np.vstack(parts) for parts in zip(*pages, strict=True)]
