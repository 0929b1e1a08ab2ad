"""The model in a pair index, and the graph's counts, which follow the rows as they come and go."""

from dataclasses import fields
from typing import TYPE_CHECKING

import numpy as np

from fpig.index.segment import narrowest
from fpig.pairs.counts import GraphCounts
from fpig.store.file import Transaction

# The models are imported where used, so that a search does not wait for SciPy and scikit-learn.
if TYPE_CHECKING:
    from fpig.models.clusterer import FPIG
    from fpig.models.labeller import Labeller

MODEL = "model/"


def read_labeller(tx: Transaction) -> "Labeller":
    from fpig.models.saving import Reader

    return Reader(tx, MODEL).decode(tx.get_json(MODEL + "model")["fitted"]).labeller


def read_clusterer(tx: Transaction) -> "FPIG":
    """Return the model, with the counts of the present rows."""
    from fpig.models.restoring import read_model

    model = read_model(tx, MODEL)
    model.counts_ = read_counts(tx)
    return model


def read_counts(tx: Transaction) -> GraphCounts:
    parts = (tx.get_array(f"counts/{part.name}") for part in fields(GraphCounts))
    return GraphCounts(*(part.astype(np.int64) for part in parts))


def write_counts(tx: Transaction, counts: GraphCounts) -> None:
    for part in fields(GraphCounts):
        tx.put_array(f"counts/{part.name}", narrowest(getattr(counts, part.name)))
