"""Fitting again after an earlier model, so that clusters keep their numbers and names."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from fpig.models.clustering import constants
from fpig.models.clustering.overlap import shared_weights
from fpig.models.fitted import Fitted
from fpig.models.labeller import Labeller
from fpig.models.scoring.scorer import Block
from fpig.models.shift import ShiftTally
from fpig.pairs.counts import GraphCounts


@dataclass(frozen=True)
class Predecessor:
    """What a new fit needs of the model that it follows."""

    fitted: Fitted
    graph: GraphCounts
    names: list[str]

    @property
    def labeller(self) -> Labeller:
        return self.fitted.labeller

    def has_shifted(self, frame: pd.DataFrame) -> bool:
        tally = ShiftTally(self.fitted, self.graph, self.names)
        tally.add(frame)
        return tally.shifts()[0].changed

    def match(
        self, frame: pd.DataFrame, labels: np.ndarray, weights: np.ndarray, k: int
    ) -> tuple[np.ndarray, dict[int, str]]:
        """Return the k clusters of some rows in the order in which most rows keep their number.

        Also return the names of those that hold much the same rows as before, and look the same.
        """
        block = Block(self.labeller.align(frame), self.labeller.binning)
        earlier = self.labeller.scorer.labels(block)
        shared = shared_weights(earlier, labels, weights, (max(k, len(self.names)), k))
        numbers, order = linear_sum_assignment(shared, maximize=True)
        names = {}
        for place, (old, new) in enumerate(zip(numbers.tolist(), order.tolist(), strict=True)):
            either = shared[old].sum() + shared[:, new].sum() - shared[old, new]
            is_same = shared[old, new] > constants.SAME_CLUSTER * either
            if is_same and self._looks_like(
                old, block.bins[:, labels == new], weights[labels == new]
            ):
                names[place] = self.names[old]
        return order, names

    def _looks_like(self, label: int, bins: np.ndarray, weights: np.ndarray) -> bool:
        """A model gives even strange rows some label, so their telling columns are compared too."""
        description, binning = self.fitted.description, self.labeller.binning
        shares, distances = description.shares(label)[0], []
        for trait in description.traits(binning, label)[: constants.COMPARED_TRAITS]:
            now = np.bincount(bins[trait.column], weights, binning.slots) / weights.sum()
            distances.append(np.abs((now - shares[trait.column]).cumsum()).max())
        return not distances or bool(np.mean(distances) < constants.SAME_CLUSTER)


def matched_share(labels: np.ndarray, earlier: np.ndarray, weights: np.ndarray) -> float:
    """Return the share of the rows that keep their number under the best match."""
    shared = shared_weights(earlier, labels, weights)
    return float(shared[linear_sum_assignment(shared, maximize=True)].sum() / weights.sum())
