"""What a fit leaves behind."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from fpig.models.density import Density
from fpig.models.description import Description
from fpig.models.labeller import Labeller, blocks
from fpig.models.names import default_names
from fpig.models.scoring.centres import CentreScorer
from fpig.models.scoring.classes import ClassScorer
from fpig.models.scoring.tables import TableScorer
from fpig.models.scoring.terms import label_sizes
from fpig.models.scoring.votes import VoteScorer
from fpig.numerics.threads import serial_blas
from fpig.pairs.tokens import BINS, Paths, Tables


def are_unequal(weights: np.ndarray | None) -> bool:
    """Say whether the rows that count at all differ in weight."""
    return weights is not None and bool(
        weights.min(initial=np.inf, where=weights > 0) < weights.max()
    )


@dataclass(frozen=True)
class Fitted:
    """A fit's result. `counts` are the weights on tokens that the scoring tables came from."""

    labeller: Labeller
    counts: Tables
    description: Description
    weight_unit: float
    is_weighted: bool = False

    @cached_property
    def density(self) -> Density:
        return Density(self.labeller.binning, self.counts)

    @cached_property
    def default_names(self) -> list[str]:
        return default_names(self.description, self.labeller.binning)

    def with_rows(
        self, frame: pd.DataFrame, labels: np.ndarray, weights: np.ndarray | None
    ) -> "Fitted":
        """Return the fit that also counts an aligned frame's rows. Its scorer follows them."""
        counts, description = self.counts, self.description
        binning, scorer, n_labels = (
            self.labeller.binning,
            self.labeller.scorer,
            self.labeller.n_labels,
        )
        paths = Paths(binning)
        for rows, block in blocks(frame, binning, 0, len(frame)):
            given = None if weights is None else weights[rows] / self.weight_unit
            own = np.ones(len(block.frame)) if given is None else given
            more = paths.count(block.bins, labels[rows], own, n_labels)
            counts = [old + new for old, new in zip(counts, more, strict=True)]
            description = description.with_rows(block.bins, labels[rows], own, more[BINS])
            if isinstance(scorer, VoteScorer):
                scorer += VoteScorer.count(scorer.columns, block, labels[rows], n_labels, given)
            elif isinstance(scorer, ClassScorer):
                scorer = scorer.with_rows(block, labels[rows], own, counts)
            elif isinstance(scorer, CentreScorer):
                scorer = scorer.moved(block, labels[rows], own, label_sizes(counts[BINS], binning))
        if isinstance(scorer, TableScorer):
            with serial_blas():
                scorer = TableScorer.from_counts(binning, scorer.blend, counts)
        is_weighted = self.is_weighted or are_unequal(weights)
        return Fitted(
            replace(self.labeller, scorer=scorer),
            counts,
            description,
            self.weight_unit,
            is_weighted,
        )
