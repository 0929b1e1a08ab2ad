"""The scorer of shapes: one table over the nodes of a pair, or the edges of a triple, cut fine."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from fpig.models.scoring.effects import Effects, join_effects
from fpig.models.scoring.scorer import Block
from fpig.numerics.softmax import best_labels
from fpig.pairs.binning import Binning
from fpig.pairs.grid import regroup
from fpig.pairs.incidence import ScoreTables
from fpig.pairs.tokens import tokenise

_PRIOR_WEIGHT = 1e-2


@dataclass(frozen=True)
class ShapeScorer:
    """A row's score for a label falls with its squared distance from that label's cells.

    Attributes
    ----------
    columns : the two or three columns that hold the shapes
    cells : (n_columns, n_slots) each fine bin's cell along its column; the last is "missing"
    owners : for each cell of the grid, the label with most weight in it, or -1
    steps : a cell's width along each column, in units of the rows' usual spacing
    constants : a slight lead for large labels, which decides where the columns cannot
    """

    binning: Binning
    columns: np.ndarray
    cells: np.ndarray
    owners: np.ndarray
    steps: np.ndarray
    constants: np.ndarray

    @classmethod
    def fit(
        cls,
        binning: Binning,
        columns: np.ndarray,
        bins: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        size: int,
    ) -> "ShapeScorer":
        """Lay a grid of `size` cells a side over rows that have no gap in `columns`."""
        scaled = binning.scaled[columns]
        points = binning.scaled_values(bins)[columns]
        low, widths = points.min(axis=1), np.maximum(np.ptp(points, axis=1), 1e-3) / (size - 1)
        cells = np.rint((scaled - low[:, None]) / widths[:, None]).clip(0, size - 1).astype("u1")
        cells[:, -1] = size
        tally = np.zeros((size,) * len(columns) + (labels.max() + 1,), np.float32)
        np.add.at(tally, (*regroup(bins[columns], cells), labels), weights)
        owners = np.where(tally.any(axis=-1), tally.argmax(axis=-1), -1).astype(np.int16)
        spacing = (np.prod(widths * size) / len(labels)) ** (1 / len(columns))
        sizes = np.bincount(labels, weights)
        constants = (_PRIOR_WEIGHT * sizes / sizes.sum()).astype(np.float32)
        return cls(binning, columns, cells, owners, widths / spacing, constants)

    def take(self, labels: np.ndarray) -> "ShapeScorer":
        """Return the scorer of some labels, renumbered in the order given."""
        numbers = np.full(len(self.constants) + 1, -1, np.int16)
        numbers[labels] = np.arange(len(labels))
        return replace(self, owners=numbers[self.owners], constants=self.constants[labels])

    @property
    def chain(self) -> list[str]:
        return [self.binning.names[at] for at in self.columns]

    def scores(self, block: Block) -> np.ndarray:
        return self.bin_scores(block.bins)

    def bin_scores(self, bins: np.ndarray) -> np.ndarray:
        """Return the scores of rows that are binned already."""
        cells = regroup(bins[self.columns], self.cells)
        return self._tables.add_up([tokenise(cells, len(self.owners) + 1, len(self.columns))])

    def labels(self, block: Block) -> np.ndarray:
        return best_labels(self.scores(block))

    def effects(self, block: Block, label: int) -> Effects:
        # No column of a shape says anything without the others.
        constant = float(self.constants[label])
        entries = self.scores(block)[None, :, label].astype(np.float64) - constant
        together = Effects.of([range(len(self.columns))], entries)
        return join_effects([Effects.baseline(constant, len(block.frame)), together])

    @cached_property
    def _tables(self) -> ScoreTables:
        from scipy.ndimage import distance_transform_edt

        entries = []
        for label in range(len(self.constants)):
            distances = distance_transform_edt(self.owners != label, self.steps)
            if not (self.owners == label).any():
                distances[:] = self.steps.sum() * len(self.owners)
            for axis in range(distances.ndim):  # A missing value may lie anywhere on its axis.
                distances = np.append(distances, distances.min(axis, keepdims=True), axis)
            entries.append(-np.square(distances, dtype=np.float32).ravel())
        return ScoreTables([np.column_stack(entries)], self.constants)
