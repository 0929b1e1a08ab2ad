"""What sets each label's rows apart, as ranges and categories of the user's own columns."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from fpig.models.conditions import best_condition, best_masks
from fpig.numerics.kernels import kernel
from fpig.pairs.binning import Binning
from fpig.pairs.incidence import count_labels
from fpig.pairs.naming import span_name
from fpig.pairs.tokens import tokenise

_MOST_CONDITIONS = 3
_LEAST_GAIN = 0.01
_PROFILE_COLUMNS = 30


class Trait(NamedTuple):
    """Some bins of a column, and the shares of a label's rows and of the others in them."""

    column: int
    mask: np.ndarray
    share: float
    rest_share: float


@dataclass(frozen=True)
class Description:
    """A rule for each label, and the weights that back it.

    Attributes
    ----------
    columns : (n_labels, n_conditions) the column of each condition, or -1
    masks : (n_labels, n_conditions, n_slots) the bins that each condition admits
    covered : (n_labels, 2) the weight that meets each rule: of other labels, and of its own
    bin_counts : (n_columns, n_slots, n_labels) each label's weight in each bin
    """

    columns: np.ndarray
    masks: np.ndarray
    covered: np.ndarray
    bin_counts: np.ndarray

    @classmethod
    def fit(
        cls,
        binning: Binning,
        bins: np.ndarray,
        labels: np.ndarray,
        weights: np.ndarray,
        n_labels: int,
    ) -> "Description":
        """Add conditions to each rule, one at a time, while it tells its label better."""
        counts = _count_bins(bins, labels, weights, binning.slots, n_labels)
        fitted = cls(
            np.full((n_labels, _MOST_CONDITIONS), -1),
            np.zeros((n_labels, _MOST_CONDITIONS, binning.slots), dtype=bool),
            np.zeros((n_labels, 2)),
            counts,
        )
        pooled = counts.sum(axis=2)
        total = pooled[0].sum()
        for label in range(n_labels):
            rows, own = np.arange(len(labels)), labels == label
            tally = np.stack([pooled - counts[:, :, label], counts[:, :, label]], axis=2)
            size, quality = tally[0, :, 1].sum(), 0.0
            for step in range(_MOST_CONDITIONS if size else 0):
                column, mask, score = best_condition(
                    tally, binning.sizes, binning.is_number, total - size, size
                )
                if score < quality + _LEAST_GAIN:
                    break
                fitted.columns[label, step], fitted.masks[label, step] = column, mask
                quality = score
                rows = rows[mask[bins[column, rows]]]
                if quality > 1 - _LEAST_GAIN or step == _MOST_CONDITIONS - 1:
                    break
                tally = _count_bins(
                    bins.take(rows, axis=1), own[rows], weights[rows], binning.slots, 2
                )
        _cover(bins, labels.astype(np.int32), weights, fitted.columns, fitted.masks, fitted.covered)
        return fitted

    def with_rows(
        self, bins: np.ndarray, labels: np.ndarray, weights: np.ndarray, bin_counts: np.ndarray
    ) -> "Description":
        """Return the same rules, with more rows counted. `bin_counts` are those rows' own."""
        covered = self.covered.copy()
        _cover(bins, labels.astype(np.int32), weights, self.columns, self.masks, covered)
        counts = bin_counts.reshape(self.bin_counts.shape)
        return replace(self, covered=covered, bin_counts=self.bin_counts + counts)

    def rules(
        self, binning: Binning, names: np.ndarray, sizes: np.ndarray, noun: str
    ) -> pd.DataFrame:
        """Return a row for each label: its size, its rule and how well the rule fits."""
        own = self.bin_counts[0].sum(axis=0)
        coverage = self.covered[:, 1] / np.maximum(own, 1e-300)
        others = self.covered[:, 0] / np.maximum(own.sum() - own, 1e-300)
        precision = self.covered[:, 1] / np.maximum(self.covered.sum(axis=1), 1e-300)
        rules = [self.rule(binning, label) for label in range(len(names))]
        summaries = [
            f"{rule}: {inside:.0%} of this {noun}, {outside:.0%} of the rest; "
            f"{right:.0%} of such rows are in it"
            for rule, inside, outside, right in zip(rules, coverage, others, precision, strict=True)
        ]
        return pd.DataFrame(
            {
                noun: names,
                "size": sizes,
                "share": sizes / max(sizes.sum(), 1),
                "rule": rules,
                "coverage": coverage,
                "others": others,
                "precision": precision,
                "summary": summaries,
            }
        )

    def profiles(self, binning: Binning, names: np.ndarray, noun: str) -> pd.DataFrame:
        """Return each label's most telling columns, each with the range that is most its own."""
        found = [
            (name, binning.names[at], self.span_name(binning, at, mask), share, rest)
            for label, name in enumerate(names)
            for at, mask, share, rest in self.traits(binning, label)
        ]
        return pd.DataFrame(found, columns=[noun, "column", "range", "share", "rest_share"])

    def traits(self, binning: Binning, label: int) -> list[Trait]:
        """Return each telling column's range that is most a label's own, the clearest first."""
        inside, outside = self.shares(label)
        masks = best_masks(inside - outside, binning.sizes, binning.is_number)
        shares, rest = (inside * masks).sum(axis=1), (outside * masks).sum(axis=1)
        order = np.argsort(rest - shares, kind="stable")[:_PROFILE_COLUMNS].tolist()
        return [
            Trait(at, masks[at], shares[at], rest[at])
            for at in order
            if shares[at] > rest[at] + 1e-9
        ]

    def shares(self, label: int) -> tuple[np.ndarray, np.ndarray]:
        """Return each bin's share of a label's rows, and of all other rows."""
        own = self.bin_counts[:, :, label]
        rest = self._pooled - own
        return own / max(own[0].sum(), 1e-300), rest / max(rest[0].sum(), 1e-300)

    def conditions(self, label: int) -> dict[int, np.ndarray]:
        """Return the bins that a label's rule admits, for each column that it names."""
        masks: dict[int, np.ndarray] = {}
        for column, mask in zip(self.columns[label].tolist(), self.masks[label], strict=True):
            if column >= 0:
                masks[column] = masks.get(column, True) & mask
        return masks

    def rule(self, binning: Binning, label: int) -> str:
        conditions = [
            f"{binning.names[column]} {self.span_name(binning, column, mask)}"
            for column, mask in self.conditions(label).items()
        ]
        return " and ".join(conditions) or "any row"

    def span_name(self, binning: Binning, at: int, mask: np.ndarray) -> str:
        return span_name(binning, at, mask, has_gaps=self.bin_counts[at, -1].any())

    @cached_property
    def _pooled(self) -> np.ndarray:
        return self.bin_counts.sum(axis=2)


def _count_bins(
    bins: np.ndarray, labels: np.ndarray, weights: np.ndarray, slots: int, n_labels: int
) -> np.ndarray:
    counts = np.zeros((len(bins) * slots, n_labels))
    count_labels(counts, tokenise(bins, slots, 1), labels, weights)
    return counts.reshape(len(bins), slots, n_labels)


@kernel
def _cover(
    bins: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    columns: np.ndarray,
    masks: np.ndarray,
    covered: np.ndarray,
) -> None:
    for label in range(len(columns)):
        for row in range(len(labels)):
            meets = True
            for step in range(columns.shape[1]):
                if columns[label, step] >= 0:
                    meets &= masks[label, step, bins[columns[label, step], row]]
            covered[label, int(labels[row] == label)] += weights[row] * meets
