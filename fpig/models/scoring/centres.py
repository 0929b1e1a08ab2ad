"""The scorer of `objective="sse"`: the nearest centre wins."""

from dataclasses import dataclass, replace

import numpy as np

from fpig.models.scoring.effects import Effects
from fpig.models.scoring.scorer import Block
from fpig.numerics.kmeans import nearest_centres
from fpig.table.column import Column
from fpig.table.matrix import complete_numbers

SSE_METHOD = "The sse objective"


@dataclass(frozen=True)
class CentreScorer:
    """A row's score is minus its squared distance to a centre, with columns times `scales`."""

    columns: tuple[Column, ...]
    scales: np.ndarray
    centres: np.ndarray

    @property
    def chain(self) -> list[str]:
        return [column.name for column in self.columns]

    def take(self, labels: np.ndarray) -> "CentreScorer":
        """Return the scorer of some labels, renumbered in the order given."""
        return replace(self, centres=self.centres[labels])

    def values(self, block: Block) -> np.ndarray:
        return complete_numbers(self.columns, block.frame, SSE_METHOD)

    def scores(self, block: Block) -> np.ndarray:
        points = self.points(block)
        centres = self.centres * self.scales
        return -np.column_stack([nearest_centres(points, one[None])[1] for one in centres])

    def labels(self, block: Block) -> np.ndarray:
        return nearest_centres(self.points(block), self.centres * self.scales)[0]

    def effects(self, block: Block, label: int) -> Effects:
        parts = -np.square((self.values(block) - self.centres[label]) * self.scales)
        return Effects.of(np.arange(len(self.columns))[:, None], parts.T)

    def moved(
        self, block: Block, labels: np.ndarray, weights: np.ndarray, sizes: np.ndarray
    ) -> "CentreScorer":
        """Return the running means after more rows. `sizes` include those rows."""
        pulls = np.zeros_like(self.centres)
        np.add.at(pulls, labels, (self.values(block) - self.centres[labels]) * weights[:, None])
        return replace(self, centres=self.centres + pulls / np.maximum(sizes, 1e-300)[:, None])

    def points(self, block: Block) -> np.ndarray:
        return np.multiply(self.values(block), self.scales, order="C")
