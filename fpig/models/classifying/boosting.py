"""Gradient boosting of small tables, on what the counted tables leave unexplained."""

from typing import NamedTuple

import numpy as np

from fpig.models.classifying.growing import choose_cuts, draw_rows, fit_values
from fpig.models.classifying.interactions import Interaction
from fpig.models.sample import DistinctRows
from fpig.models.scoring.boosted import LEAVES, LEVELS, BoostedTables
from fpig.pairs.binning import Binning

LEAST_ROWS = 400  # With fewer, the validation rows cannot tell a gain from luck.
_VALIDATION_SHARE = 0.2
_PATIENCE = 15
_LEAST_PROGRESS = 1e-4  # Of the loss.
_MOST_ROUNDS = 300
_MOST_WORK = 2e9  # Rounds × rows × classes: some seconds.
_LAST_ROUNDS = 0.4  # Of the rounds that paid, so many more learn from the validation rows too.


class _Round(NamedTuple):
    """A table for each class that had something to learn, and what they gained together."""

    labels: np.ndarray
    columns: np.ndarray
    groups: np.ndarray
    values: np.ndarray
    gain: float


def boost(
    binning: Binning,
    rows: DistinctRows,
    labels: np.ndarray,
    scores: np.ndarray,
    interactions: list[Interaction],
) -> BoostedTables | None:
    """Return the tables that improve on rows' held-out `scores`, if any do.

    A round either chooses freely, or starts from one of the `interactions`: whichever gained most
    when it was last tried. The rounds stop before there are more tables than rows.
    """
    booster, n_rows = _Booster(binning, rows, labels, scores), len(rows)
    n_learning = n_rows - int(_VALIDATION_SHARE * n_rows)
    most = min(_MOST_ROUNDS, n_rows // len(booster.classes), int(_MOST_WORK / scores.size))
    starts: list[Interaction | None] = [*interactions, None]
    gains = np.full(len(starts), np.inf)
    rounds: list[_Round] = []
    least, kept, best_odds = booster.loss(n_learning), 0, booster.odds
    while len(rounds) < min(most, max(kept, len(interactions)) + _PATIENCE):
        start = int(gains.argmax())
        rounds.append(booster.step(n_learning, starts[start]))
        gains[start] = rounds[-1].gain
        if (loss := booster.loss(n_learning)) < least * (1 - _LEAST_PROGRESS):
            least, kept, best_odds = loss, len(rounds), booster.odds.copy()
    booster.odds = best_odds
    rounds[kept:] = [booster.step(n_rows, None) for _ in range(int(_LAST_ROUNDS * kept))]
    if not kept:
        return None
    *parts, _ = zip(*rounds, strict=True)
    classes, columns, groups, values = map(np.concatenate, parts)
    counts = np.array([np.bincount(own, rows.weights, binning.slots) for own in rows.bins])
    # A number between two that were seen is no stranger. A new level or a first gap is.
    is_known = counts > 0
    is_known[binning.is_number, :-1] = True
    return BoostedTables.of(classes, columns, groups, values, counts, is_known)


class _Booster:
    """The rows' (n_classes, n_rows) odds, and the steps that improve them."""

    def __init__(
        self, binning: Binning, rows: DistinctRows, labels: np.ndarray, scores: np.ndarray
    ) -> None:
        relative = np.maximum(scores - scores.max(axis=1, keepdims=True), -20)
        self.odds = np.exp(relative.T, dtype=np.float32, order="C")
        present = np.flatnonzero(np.bincount(labels))
        # One class's gain is the other's loss, so two share their tables.
        self.classes = present[1:] if len(present) == 2 else present
        self._sizes, self._is_number, self._labels = binning.sizes, binning.is_number, labels
        self._bins, self._by_row = rows.bins, np.ascontiguousarray(rows.bins.T)
        self._weights = rows.weights.astype(np.float32)
        self._rng = np.random.default_rng(0)  # The rows' order holds the seed.
        self._keys = self._rng.integers(2**32, size=len(rows), dtype=np.uint32)
        self._histograms = np.zeros((LEAVES, len(rows.bins), binning.slots, 2), np.float32)
        self._rows = np.empty(len(rows) + 1, np.uint32)
        self._slopes = np.empty((len(rows), 2), np.float32)

    def loss(self, first: int) -> float:
        """Return the log loss of the rows from `first` on."""
        odds = self.odds[:, first:]
        own = odds[self._labels[first:], np.arange(odds.shape[1])]
        return float(-np.log(np.maximum(own / odds.sum(axis=0), 1e-6)) @ self._weights[first:])

    def step(self, n_rows: int, start: Interaction | None) -> _Round:
        """Add a table for each class, learnt from the first rows."""
        size, totals = len(self.classes), self.odds.sum(axis=0)
        columns, gains = np.full((size, LEVELS), -1, np.int32), np.zeros(size)
        groups = np.zeros((size, LEVELS, self._histograms.shape[2]), np.uint8)
        values = np.zeros((size, LEAVES), np.float32)
        if start is not None:
            columns[:, 0], groups[:, 0] = start.columns[0], start.below
        for at, label in enumerate(self.classes.tolist()):
            odds, is_own = self.odds[label], self._labels == label
            keys, salt = self._keys[:n_rows], int(self._rng.random() * 2**32) | 1
            count = draw_rows(
                odds, totals, is_own, self._weights, keys, salt, self._rows, self._slopes
            )
            drawn, table = (self._rows[:count], self._slopes), (columns[at], groups[at])
            gains[at] = choose_cuts(
                self._by_row, self._sizes, self._is_number, *drawn, self._histograms, *table
            )
            if gains[at] > 0:
                fit_values(self._bins, *table, *drawn, values[at], odds, totals)
        useful = gains > 0
        return _Round(
            self.classes[useful], columns[useful], groups[useful], values[useful], gains.sum()
        )
