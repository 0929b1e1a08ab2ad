"""What a fit leaves behind."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fpig.graph.tally import in_lanes
from fpig.models.description import Description
from fpig.models.labeller import Labeller
from fpig.models.scoring.paths import BINS, NODES, Paths, Tables
from fpig.models.scoring.scorer import Block
from fpig.models.scoring.softmax import log_totals
from fpig.models.scoring.terms import Smoothing, label_sizes, log_priors


@dataclass(frozen=True)
class Fitted:
    """A fit's result. `counts` are the weights on tokens that the scoring tables came from."""

    labeller: Labeller
    counts: Tables
    description: Description
    weight_unit: float

    def log_density(self, block: Block) -> np.ndarray:
        """Return each row's log density when each label is a Markov chain of the columns."""
        paths, terms, priors = self._chains
        return log_totals(paths.scores(block.bins, terms, priors))

    @cached_property
    def _chains(self) -> tuple[Paths, dict[int, np.ndarray], np.ndarray]:
        binning = self.labeller.binning
        terms = Smoothing.of(binning, np.ones(len(binning.columns))).terms(self.counts)[: NODES + 1]
        priors = log_priors(label_sizes(self.counts[BINS], binning))
        return Paths(binning), dict(enumerate(terms)), in_lanes(priors, -np.inf)
