"""The rows that a model learns from: binned, distinct, and in an order set by their content."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from fpig.models.feature_weights import ColumnEvidence, weigh_evidence
from fpig.pairs.binning import Binning
from fpig.pairs.chain import chain_order, content_order, dependence, row_hashes
from fpig.table.column import Column

_DEPENDENCE_ROWS = 3000
# Columns are compared within blocks, so that the cost grows in step with their number.
_BLOCK_COLUMNS = 1024


@dataclass(frozen=True)
class DistinctRows:
    """Distinct rows, sorted by a seeded hash of their content.

    `bins` is shaped (n_columns, n_rows). A row's weight is the sum over its repeats, and its
    sampling key is its hash as a number between 0 and 1.
    """

    bins: np.ndarray
    weights: np.ndarray
    keys: np.ndarray

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, chosen: np.ndarray, weights: np.ndarray | None = None) -> "DistinctRows":
        weights = self.weights[chosen] if weights is None else weights
        return DistinctRows(self.bins.take(chosen, axis=1), weights, self.keys[chosen])


@dataclass(frozen=True)
class BinnedSample:
    """A sample's binning, in chain order, and its rows. `sources` number them in the frame."""

    binning: Binning
    rows: DistinctRows
    sources: np.ndarray
    evidence: ColumnEvidence

    def take(self, chosen: np.ndarray) -> "BinnedSample":
        """Return the sample of some rows: on the same bins, but counted and chained afresh."""
        rows, slots = self.rows.take(chosen), self.binning.slots
        counts = np.array([np.bincount(bins, rows.weights, slots) for bins in rows.bins])
        counts[:, -1] = 0
        frequencies = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-300)
        return chained(replace(self.binning, frequencies=frequencies), rows, self.sources[chosen])


def bin_sample(
    columns: tuple[Column, ...],
    frame: pd.DataFrame,
    weights: np.ndarray | None,
    seed: int,
    labels: np.ndarray | None = None,
) -> BinnedSample:
    """Bin and order a sample. Those with unequal `labels` stay distinct."""
    binning = Binning.fit(columns, frame, weights)
    weights = np.ones(len(frame)) if weights is None else weights
    return chained(*distinct_rows(binning, binning.bins(frame), weights, seed, labels))


def distinct_rows(
    binning: Binning, bins: np.ndarray, weights: np.ndarray, seed: int, marks: np.ndarray | None
) -> tuple[Binning, DistinctRows, np.ndarray]:
    """Order columns and rows by content, and join the rows whose bins and `marks` are equal.

    Also return the number of each one's first row.
    """
    by_content = content_order(binning, bins, weights)
    binning, bins = binning.take(by_content), bins[by_content]
    hashes = row_hashes(bins, seed)
    if marks is not None:
        hashes += marks.astype(np.uint64)
    hashes, sources, repeats = np.unique(hashes, return_index=True, return_inverse=True)
    keys = ((hashes >> np.uint64(11)) + 1.0) / 2.0**53
    rows = DistinctRows(bins.take(sources, axis=1), np.bincount(repeats, weights), keys)
    return binning, rows, sources


def priority_sample(
    weights: np.ndarray, keys: np.ndarray, size: int, importance: np.ndarray | float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """Choose at most `size` rows, and weights with which they stand for all (Duffield et al.)."""
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    priority = weights * importance / keys
    threshold = np.partition(priority, len(priority) - size - 1)[-size - 1]
    chosen = np.flatnonzero(priority > threshold)
    return chosen, np.maximum(weights, threshold / importance)[chosen]


def subsample(
    weights: np.ndarray, share: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Draw a share of the rows, each repeat by itself. Return those left, and their weights."""
    repeats = np.ceil(np.minimum(weights, 1e9)).astype(np.int64)
    drawn = rng.binomial(repeats, share) / repeats * weights
    rows = np.flatnonzero(drawn)
    return rows, drawn[rows]


def hard_responsibilities(labels: np.ndarray, weights: np.ndarray, n_labels: int) -> np.ndarray:
    """Return (n_rows, n_labels) responsibilities that give each row's weight to its label."""
    responsibilities = np.zeros((len(labels), n_labels), dtype=np.float32)
    responsibilities[np.arange(len(labels)), labels] = weights
    return responsibilities


def chained(
    binning: Binning,
    rows: DistinctRows,
    sources: np.ndarray,
    attractions: Mapping[tuple[int, int], float] | None = None,
) -> BinnedSample:
    """Order the columns so that neighbours are dependent, or drawn together by `attractions`."""
    few = rows.take(priority_sample(rows.weights, rows.keys, _DEPENDENCE_ROWS)[0])
    n_columns = len(binning.columns)
    chains, found = [], []
    for block in np.array_split(np.arange(n_columns), -(-n_columns // _BLOCK_COLUMNS)):
        part = binning if len(block) == n_columns else binning.take(block)
        between = dependence(part, few.bins[block], few.weights)
        strength = between.strength.copy()
        for (one, other), pull in (attractions or {}).items():
            strength[[one, other], [other, one]] += pull
        order = chain_order(strength)
        chains.append(block[order])
        found.append(
            np.array(weigh_evidence(part, between, few.bins[block], rows.weights.sum()))[:, order]
        )
    chain, evidence = np.concatenate(chains), ColumnEvidence(*np.hstack(found))
    return BinnedSample(
        binning.take(chain), replace(rows, bins=rows.bins[chain]), sources, evidence
    )
