"""A second look at the best candidates: do their columns spell the word, letter by letter?

A word's vector hardly changes with one letter, so it cannot tell a plural or a neighbouring number
from the word itself. The letter network's guesses for each few columns can.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np

from fpig.numerics.kernels import kernel
from fpig.store.file import Transaction
from fpig.words.letters import STEP

_GUESSES = 4
_UNLIKE_LETTER = 15.0  # In nats: about what a letter costs where there is none like it.
_UNLIKELY = 0.02  # The chance left to a letter that was not guessed: the network errs too.


@dataclass(frozen=True)
class Spellings:
    """The likeliest letters along some pages' strips.

    Attributes
    ----------
    guesses : (windows, 2, 4) bytes: four letters, and their chances out of 255
    lengths : each page's windows
    ranges : each candidate's start, pause, resume and stop, in its page's windows
    """

    guesses: np.ndarray
    lengths: np.ndarray
    ranges: np.ndarray

    @classmethod
    def of(cls, probabilities: np.ndarray, ranges: np.ndarray) -> "Spellings":
        """Take one page's probabilities, and its candidates' ranges in columns."""
        letters = np.argpartition(-probabilities, _GUESSES, axis=1)[:, :_GUESSES]
        chances = np.take_along_axis(probabilities, letters, axis=1) * 255
        guesses = np.stack([letters, chances.round()], axis=1).astype(np.uint8)
        return cls(guesses, np.array([len(guesses)]), ((ranges + STEP // 2) // STEP).astype("i4"))

    @classmethod
    def joined(cls, parts: Sequence["Spellings"]) -> "Spellings":
        return cls(*(np.concatenate([vars(one)[f.name] for one in parts]) for f in fields(cls)))

    def keeping(self, pages: np.ndarray, candidates: np.ndarray) -> "Spellings":
        """Return those of the marked pages, which have the given candidates."""
        windows = pages.repeat(self.lengths)
        return Spellings(self.guesses[windows], self.lengths[pages], self.ranges[candidates])

    def misfits(
        self, candidates: np.ndarray, pages: np.ndarray, admitted: np.ndarray
    ) -> np.ndarray:
        """Return how much less likely a spelling is than each candidate's best reading, in nats.

        `admitted` marks, for each of the word's letters, the outputs that may stand for it.
        """
        found, starts = np.empty(len(candidates)), self.lengths.cumsum() - self.lengths
        ranges = np.clip(self.ranges[candidates] + starts[pages, None], 0, len(self.guesses))
        _align(self.guesses, ranges, admitted, found)
        return np.minimum(found, _UNLIKE_LETTER * len(admitted))

    def write(self, tx: Transaction, prefix: str) -> None:
        for name, array in vars(self).items():
            tx.put_array(prefix + name, array)

    @classmethod
    def read(cls, tx: Transaction, prefix: str) -> "Spellings | None":
        if f"{prefix}guesses" not in tx:
            return None
        return cls(*(tx.get_array(prefix + field.name) for field in fields(cls)))


@kernel
def _align(
    guesses: np.ndarray, ranges: np.ndarray, admitted: np.ndarray, found: np.ndarray
) -> None:
    """Viterbi's algorithm, with two states for each letter, so that none is passed in one step."""
    costs = np.empty(2 * len(admitted) + 1)
    for candidate in range(len(ranges)):
        start, pause, resume, stop = ranges[candidate]
        costs[0], costs[1:] = 0, np.inf
        for at in range(pause - start + stop - resume):
            letters, chances = guesses[
                start + at if at < pause - start else resume + at - pause + start
            ]
            best = 0
            for guess in range(len(letters)):
                best = max(best, chances[guess])
            for letter in range(len(admitted) - 1, -1, -1):
                own = 0
                for guess in range(len(letters)):
                    own += chances[guess] * admitted[letter, letters[guess]]
                cost = max(np.log((best / 255 + _UNLIKELY) / (own / 255 + _UNLIKELY)), 0.0)
                first = 2 * letter + 1
                costs[first + 1] = min(costs[first + 1], costs[first]) + cost
                costs[first] = costs[first - 1] + cost
            costs[0] = np.inf
        found[candidate] = costs[-1]
