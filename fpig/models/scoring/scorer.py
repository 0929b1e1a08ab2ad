"""What a model asks of its scorer, and the block of rows that it hands over."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
import pandas as pd

from fpig.models.scoring.effects import Effects
from fpig.pairs.binning import Binning


@dataclass(frozen=True)
class Block:
    """Some rows of an aligned table, binned at most once."""

    frame: pd.DataFrame
    binning: Binning

    @cached_property
    def bins(self) -> np.ndarray:
        return self.binning.bins(self.frame)

    def take(self, rows: np.ndarray) -> "Block":
        some = Block(self.frame.take(rows), self.binning)
        vars(some)["bins"] = self.bins.take(rows, axis=1)
        return some


class Scorer(Protocol):
    """Gives each row a score for each label; the greatest wins. It never changes."""

    @property
    def chain(self) -> list[str]:
        """The names of the columns, in the order in which they are paired."""

    def scores(self, block: Block) -> np.ndarray:
        """Return the (n_rows, n_labels) scores."""

    def labels(self, block: Block) -> np.ndarray:
        """Return each row's winning label."""

    def effects(self, block: Block, label: int) -> Effects:
        """Split each row's score for one label among sets of the `chain`'s columns."""
