"""What a model asks of its scorer, and the block of rows that it hands over."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from fpig.pairs.binning import Binning


@dataclass(frozen=True)
class Block:
    """Some rows of an aligned table, binned at most once."""

    frame: pd.DataFrame
    binning: Binning

    @cached_property
    def bins(self) -> np.ndarray:
        return self.binning.bins(self.frame)


class Scorer(Protocol):
    """Gives each row a score for each label; the greatest wins. It never changes."""

    @property
    def chain(self) -> list[str]:
        """The names of the columns, in the order in which they are paired."""

    def scores(self, block: Block) -> np.ndarray:
        """Return the (n_rows, n_labels) scores."""

    def labels(self, block: Block) -> np.ndarray:
        """Return each row's winning label."""

    def pair_scores(self, block: Block, labels: np.ndarray) -> np.ndarray:
        """Split each row's score for one label among its pairs and, last, a baseline."""


def columns_to_pairs(parts: np.ndarray) -> np.ndarray:
    """Share (n_rows, n_columns) parts evenly between each two adjacent columns' pair."""
    if parts.shape[1] == 1:
        return parts
    pairs = (parts[:, :-1] + parts[:, 1:]) / 2
    pairs[:, 0] += parts[:, 0] / 2
    pairs[:, -1] += parts[:, -1] / 2
    return pairs
