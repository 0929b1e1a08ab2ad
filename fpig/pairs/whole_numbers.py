"""Runs of adjacent whole numbers, wherever they stand in a row: the paper's tokens."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fpig.pairs.incidence import count_labels
from fpig.pairs.tokens import chain_windows

PAPER_METHOD = "The paper's method"


@dataclass(frozen=True)
class Runs:
    """The distinct runs of adjacent whole numbers in some rows, and their counts for each label."""

    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def count(
        cls, rows: np.ndarray, width: int, labels: np.ndarray, n_labels: int, weights: Any = None
    ) -> "Runs":
        runs = runs_of(rows, width)
        tokens, values = _number(runs.reshape(-1, width))
        counts = np.zeros((len(values), n_labels), dtype=np.int64 if weights is None else float)
        count_labels(counts, tokens.reshape(runs.shape[:2]), labels, weights)
        return cls(values, counts)

    def __add__(self, other: "Runs") -> "Runs":
        tokens, values = _number(np.concatenate([self.values, other.values]))
        both = np.concatenate([self.counts, other.counts])
        counts = np.zeros((len(values), both.shape[1]), dtype=both.dtype)
        np.add.at(counts, tokens, both)
        return Runs(values, counts)

    def find(self, rows: np.ndarray) -> np.ndarray:
        """Return the (n_windows, n_rows) tokens of rows: `len(values)` for a run not known."""
        runs = runs_of(rows, self.values.shape[1])
        tokens = _number(np.concatenate([self.values, runs.reshape(-1, runs.shape[2])]))[0]
        return np.minimum(tokens[len(self.values) :], len(self.values)).reshape(runs.shape[:2])


def runs_of(rows: np.ndarray, width: int) -> np.ndarray:
    """Return the (n_windows, n_rows, width) runs of rows, cut to whole numbers."""
    whole = np.floor(rows, dtype=np.float64) + 0.0
    return whole[:, chain_windows(rows.shape[1], width)].transpose(1, 0, 2)


def _number(runs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number runs in order of first appearance. Whole numbers have no bound, so this hashes."""
    tokens = np.zeros(len(runs), dtype=np.int64)
    for values in runs.T:
        codes, distinct = pd.factorize(values)
        tokens = pd.factorize(tokens * len(distinct) + codes)[0]
    values = np.empty((tokens.max(initial=-1) + 1, runs.shape[1]))
    values[tokens] = runs
    return tokens.astype(np.int32), values
