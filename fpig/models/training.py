"""The rows that a model learns from: binned, distinct, and in an order set by their content."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fpig.models.emphasis import ColumnEvidence, weigh_evidence
from fpig.pairs.order import chain_order, content_order, dependence, row_hashes
from fpig.table.binning import Binning
from fpig.table.column import Column

_DEPENDENCE_ROWS = 3000
# Columns are compared within blocks, so that the cost grows in step with their number.
_BLOCK_COLUMNS = 1024


@dataclass(frozen=True)
class Rows:
    """Distinct rows, sorted by a seeded hash of their content.

    `bins` is shaped (n_columns, n_rows). A row's weight is the sum over its repeats, and its
    `luck` is its hash as a number between 0 and 1.
    """

    bins: np.ndarray
    weights: np.ndarray
    luck: np.ndarray

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, chosen: np.ndarray, weights: np.ndarray | None = None) -> "Rows":
        weights = self.weights[chosen] if weights is None else weights
        return Rows(self.bins.take(chosen, axis=1), weights, self.luck[chosen])


@dataclass(frozen=True)
class Training:
    """A sample's binning, in chain order, and its rows. `sources` are their places in the frame."""

    binning: Binning
    rows: Rows
    sources: np.ndarray
    evidence: ColumnEvidence


def prepare(
    columns: tuple[Column, ...],
    frame: pd.DataFrame,
    weights: np.ndarray | None,
    seed: int,
    labels: np.ndarray | None = None,
) -> Training:
    """Bin and order a sample. Rows with unequal `labels` stay distinct."""
    binning = Binning.fit(columns, frame, weights)
    bins = binning.bins(frame)
    weights = np.ones(len(frame)) if weights is None else weights
    by_content = content_order(binning, bins, weights)
    binning, bins = binning.take(by_content), bins[by_content]
    hashes = row_hashes(bins, seed)
    if labels is not None:
        hashes += labels.astype(np.uint64)
    hashes, sources, repeats = np.unique(hashes, return_index=True, return_inverse=True)
    luck = ((hashes >> np.uint64(11)) + 1.0) / 2.0**53
    rows = Rows(bins.take(sources, axis=1), np.bincount(repeats, weights), luck)
    chain, evidence = _chain(binning, rows)
    return Training(
        binning.take(chain), Rows(rows.bins[chain], rows.weights, luck), sources, evidence
    )


def thin(
    weights: np.ndarray, luck: np.ndarray, size: int, importance: np.ndarray | float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Choose at most `size` rows, and weights with which they stand for all (priority sampling)."""
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    priority = weights * importance / luck
    threshold = np.partition(priority, len(priority) - size - 1)[-size - 1]
    chosen = np.flatnonzero(priority > threshold)
    return chosen, np.maximum(weights, threshold / importance)[chosen]


def _chain(binning: Binning, rows: Rows) -> tuple[np.ndarray, ColumnEvidence]:
    few = rows.take(thin(rows.weights, rows.luck, _DEPENDENCE_ROWS)[0])
    n_columns = len(binning.columns)
    chains, found = [], []
    for block in np.array_split(np.arange(n_columns), -(-n_columns // _BLOCK_COLUMNS)):
        part = binning if len(block) == n_columns else binning.take(block)
        between = dependence(part, few.bins[block], few.weights)
        order = chain_order(between.strength)
        chains.append(block[order])
        found.append(np.array(weigh_evidence(part, between, rows.weights.sum()))[:, order])
    return np.concatenate(chains), ColumnEvidence(*np.hstack(found))
