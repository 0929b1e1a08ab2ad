"""A small network that tells how much each column of a strip resembles each letter.

Pooled into zones, its outputs describe a word whatever its case or type. It is trained for each
book, on specimens and then on the columns of the book that it is surest of. No text is read out.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fpig.words.features import windows
from fpig.words.scripts import Script
from fpig.words.specimens import Sheet

STEP, _TAPS = 3, 9
_HIDDEN = 128
_GAIN = 30  # Brings the parts of a unit vector to a deviation near one.
_TEMPERATURE = 1.5
_NOISE = 0.6
_MOST_BOOK_WINDOWS = 30_000


@dataclass(frozen=True)
class LetterNet:
    """One hidden layer. The last row of each matrix is its bias."""

    hidden: np.ndarray
    output: np.ndarray

    def resemblance(self, columns: np.ndarray) -> np.ndarray:
        """Return (columns, letters) probabilities that sum to one in each column."""
        return np.repeat(self.along(columns), STEP, axis=0)[: len(columns)]

    def along(self, columns: np.ndarray) -> np.ndarray:
        """Return the probabilities for every `STEP` columns."""
        if len(columns) < STEP:
            return np.zeros((0, self.output.shape[1]), np.float32)
        return self.probabilities(windows(columns, STEP, _TAPS))

    def probabilities(self, inputs: np.ndarray) -> np.ndarray:
        """Return the probabilities for windows of columns."""
        active = np.maximum(inputs @ self.hidden[:-1] + self.hidden[-1], 0)
        scores = (active @ self.output[:-1] + self.output[-1]) / np.float32(_TEMPERATURE)
        # The floor keeps subnormal numbers, which are slow, out of the sums.
        scores = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -20))
        return scores / scores.sum(axis=1, keepdims=True)


def train_letters(
    sheets: Sequence[Sheet], book: Sequence[np.ndarray], script: Script, rng: np.random.Generator
) -> tuple[LetterNet, dict[str, float]]:
    """Train on specimens and on a book's column features.

    Also returns the share of the book's columns that go to each of the script's shapes.
    """
    from sklearn.neural_network import MLPClassifier

    shapes = script.shapes
    inputs, labels = _examples(sheets, script)
    mean = inputs.mean(axis=0)
    inputs -= mean
    inputs *= _GAIN
    network = MLPClassifier((_HIDDEN,), learning_rate_init=0.002, random_state=0)

    def study(inputs: np.ndarray, labels: np.ndarray, batch: int) -> LetterNet:
        network.set_params(batch_size=min(batch, len(inputs))).partial_fit(
            inputs, labels, classes=np.arange(len(shapes) + 1)
        )
        (first, second), (first_bias, second_bias) = network.coefs_, network.intercepts_
        hidden = np.vstack([first * _GAIN, first_bias - (mean * _GAIN) @ first])
        return LetterNet(hidden, np.vstack([second, second_bias]))

    for batch in (256, 1024):  # Larger batches settle the weights, as a falling rate would.
        net = study(inputs, labels, batch)
    share = _MOST_BOOK_WINDOWS * STEP / sum(map(len, book))
    every = (windows(columns, STEP, _TAPS) for columns in book)
    pages = np.vstack([page[rng.random(len(page)) < share] for page in every])
    usage = dict(zip(shapes, net.probabilities(pages).mean(axis=0).tolist(), strict=False))
    for turn in range(2):
        sure, guesses = _surest(net.probabilities(pages))
        # Noise makes it learn the letter, not only repeat its own guess.
        noisy = (pages[sure] - mean) * _GAIN + _NOISE * rng.standard_normal(
            pages[sure].shape, np.float32
        )
        mixed = np.vstack([inputs[turn::2], noisy])
        net = study(mixed, np.concatenate([labels[turn::2], guesses]), 1024)
    return net, usage


def _examples(sheets: Sequence[Sheet], script: Script) -> tuple[np.ndarray, np.ndarray]:
    inputs, letters = [], []
    for sheet in sheets:
        letters.append(sheet.letters[STEP // 2 :: STEP])
        inputs.append(windows(sheet.columns, STEP, _TAPS)[: len(letters[-1])])
    codes, which = np.unique(np.concatenate(letters), return_inverse=True)
    shapes = script.shapes
    classes = np.array(
        [shapes.find(script.shape_of(chr(code))) % (len(shapes) + 1) for code in codes]
    )
    return np.vstack(inputs), classes[which]


def _surest(probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the surer rows of each letter, so that rare letters are kept, and their letters."""
    guesses, sureness = probabilities.argmax(axis=1), probabilities.max(axis=1)
    bars = np.zeros(probabilities.shape[1])
    for letter in np.unique(guesses):
        bars[letter] = np.quantile(sureness[guesses == letter], 0.4)
    sure = np.flatnonzero(sureness >= bars[guesses])
    return sure, guesses[sure]
