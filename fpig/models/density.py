"""How usual rows are, when each label is a Markov chain of the columns, and which cells are not."""

import numpy as np

from fpig.models.scoring.scorer import Block
from fpig.models.scoring.terms import TermEstimator, label_sizes, log_priors
from fpig.numerics.softmax import best_labels, softmax
from fpig.pairs.binning import Binning
from fpig.pairs.incidence import ScoreTables
from fpig.pairs.tokens import BINS, NODES, Paths, Tables
from fpig.table.matrix import number_source

_QUANTILES = np.array([0.05, 0.25, 0.75, 0.95])
_BINNED_TAIL = 2.0  # In tail lengths: so far out, the bins still tell how rare a value is.
_TAIL_SHAPE = 0.01  # Of a generalised Pareto distribution: a little heavier than an exponential.
_GREATEST_SHARE = 0.1  # Of one bin, so that a spike at zero leaves its column a tail.


class Density:
    """The outermost bins reach to infinity, so a number's distance into its tail counts too."""

    def __init__(self, binning: Binning, counts: Tables) -> None:
        self._binning, self._paths = binning, Paths(binning)
        self._counts = counts[: NODES + 1]
        self._terms = TermEstimator(binning, np.ones(len(binning.columns))).terms(self._counts)
        self._chains = ScoreTables(self._terms, log_priors(label_sizes(counts[BINS], binning)))
        self._ordered = np.flatnonzero(binning.ordered)
        self._fences, self._lengths = _tails(binning.take(self._ordered))

    def log_densities(self, block: Block) -> np.ndarray:
        densities = softmax(self._chains.add_up(self._tokens(block)), np.ones(len(block.frame)))[1]
        rows, penalties = self._tail_penalties(block)
        densities[rows] -= penalties.sum(axis=1)
        return densities

    def surprises(self, block: Block) -> np.ndarray:
        """Return, for each row and column, how many nats less likely the cell is than usual."""
        tokens = self._tokens(block)
        labels, lacks = best_labels(self._chains.add_up(tokens)), []
        for own, terms, counts in zip(tokens, self._terms, self._counts, strict=True):
            usual = (terms * counts).reshape(len(own), -1).sum(axis=1) / (counts.sum() / len(own))
            lacks.append(usual - terms[own, labels].T)
        surprises, of_nodes = lacks
        surprises[:, : of_nodes.shape[1]] += of_nodes / 2
        surprises[:, -of_nodes.shape[1] :] += of_nodes / 2
        rows, penalties = self._tail_penalties(block)
        surprises[np.ix_(rows, self._ordered)] += penalties
        return np.where(self._binning.slots - 1 == block.bins.T, 0, surprises)

    def _tokens(self, block: Block) -> list[np.ndarray]:
        return [self._paths.tokens(kind, block.bins) for kind in (BINS, NODES)]

    def _tail_penalties(self, block: Block) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows with a number beyond a fence, and what each ordered column costs them."""
        if not len(self._ordered):
            return np.zeros(0, np.intp), np.zeros((0, 0))
        columns = [self._binning.columns[at] for at in self._ordered]
        values, sources = number_source(columns, block.frame)
        values, (low, high) = values[:, sources], self._fences
        rows = np.flatnonzero(((values < low) | (values > high)).any(axis=1))
        with np.errstate(over="ignore", invalid="ignore"):
            beyond = np.fmax(
                (low - values[rows]) / self._lengths[0], (values[rows] - high) / self._lengths[1]
            )
        return rows, np.log1p(_TAIL_SHAPE * np.clip(np.nan_to_num(beyond), 0, 1e30)) / _TAIL_SHAPE


def _tails(binning: Binning) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's lower and upper fence, and the lengths in which its tails fall by e."""
    upto = np.minimum(binning.frequencies, _GREATEST_SHARE).cumsum(axis=1)
    capped = (upto >= _QUANTILES[:, None, None] * upto[:, -1:]).argmax(axis=2)
    # In a column of a few values, the cap must not make one stray value a quantile.
    plain = (binning.frequencies.cumsum(axis=1) >= np.array([0.005, 0.995])[:, None, None]).argmax(
        axis=2
    )
    bins, each = np.clip(capped, *plain), np.arange(len(upto))
    ends = np.array([binning.lows[each, bins[:2]], binning.highs[each, bins[:1:-1]]]) / 2
    lengths = np.maximum(
        np.abs(ends[:, 0] - ends[:, 1]) / np.log(5), (ends[1, 0] - ends[0, 0]) / 10
    )
    lengths = np.where(lengths > 0, lengths, np.inf)
    with np.errstate(over="ignore"):
        return 2 * (ends[:, 0] + np.array([[-1], [1]]) * _BINNED_TAIL * lengths), 2 * lengths
