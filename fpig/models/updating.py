"""Adding labelled rows to a fit: its counts grow, and its scorer follows them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fpig.models.fitted import Fitted
from fpig.models.labeller import blocks
from fpig.models.scoring.centres import CentreScorer
from fpig.models.scoring.paths import BINS, Paths
from fpig.models.scoring.tables import TableScorer
from fpig.models.scoring.terms import label_sizes
from fpig.models.scoring.votes import VoteScorer
from fpig.numerics.threads import serial_blas


def with_rows(
    fitted: Fitted, frame: pd.DataFrame, labels: np.ndarray, weights: np.ndarray | None
) -> Fitted:
    """Return the fit that also counts the rows of an aligned frame."""
    labeller, counts, description = fitted.labeller, fitted.counts, fitted.description
    binning, scorer, n_labels = labeller.binning, labeller.scorer, labeller.n_labels
    paths = Paths(binning)
    for rows, block in blocks(frame, binning, 0, len(frame)):
        given = None if weights is None else weights[rows] / fitted.weight_unit
        held = np.ones(len(block.frame)) if given is None else given
        more = paths.count(block.bins, labels[rows], held, n_labels)
        counts = [old + new for old, new in zip(counts, more, strict=True)]
        description = description.with_rows(block.bins, labels[rows], held, more[BINS])
        if isinstance(scorer, VoteScorer):
            scorer += VoteScorer.count(scorer.columns, block, labels[rows], n_labels, given)
        elif isinstance(scorer, CentreScorer):
            scorer = scorer.moved(block, labels[rows], held, label_sizes(counts[BINS], binning))
    if isinstance(scorer, TableScorer):
        with serial_blas():
            scorer = TableScorer.from_counts(binning, scorer.blend, counts)
    return Fitted(replace(labeller, scorer=scorer), counts, description, fitted.weight_unit)
