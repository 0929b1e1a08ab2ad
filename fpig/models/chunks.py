"""Where a fit's rows come from: memory, or chunks that can be read twice."""

from collections.abc import Callable, Iterable, Iterator
from functools import reduce
from operator import add
from typing import Any, Protocol

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from fpig.errors import InputError
from fpig.models.labeller import Labeller
from fpig.pairs.counts import GraphCounts
from fpig.table.frames import row_place
from fpig.table.sample import NO_LIMIT, RowSample, draw, merge
from fpig.table.schema import as_frame, find_column

RowWeights = ArrayLike | str | None
"""A weight for each row, or the name of the column that holds them."""
SampleSize = Callable[[int], int]
"""The rows to sample from a table with so many columns."""


def sample_rows(rows: int, cells: int) -> SampleSize:
    """Return how many rows to sample for a width: at most `rows`, and about `cells` cells."""
    return lambda width: min(rows, max(cells // width, 1000))


class RowSource(Protocol):
    """A table that a fit passes twice: for a sample, and to label and count every row."""

    def sample(self, size: SampleSize, seed: int) -> RowSample: ...

    def label_and_count(self, labeller: Labeller) -> tuple[Any, GraphCounts]: ...

    def total(self, work: Callable[[Any], np.ndarray]) -> np.ndarray:
        """Return the sum of `work` over the table's pieces, in one more pass."""


class Chunks:
    """Consecutive pieces of a table. A table in memory is one piece."""

    def __init__(self, read: Callable[[], Iterable[Any]], sample_weight: RowWeights) -> None:
        self._read, self._sample_weight = read, sample_weight
        self._n_rows = 0

    def sample(self, size: SampleSize, seed: int) -> RowSample:
        samples: list[RowSample] = []
        limit, self._n_rows, wanted = NO_LIMIT, 0, 0
        for chunk in self._frames():
            wanted = size(chunk.shape[1])
            weights = row_weights(self._sample_weight, chunk)
            samples.append(draw(chunk, weights, self._n_rows, wanted, seed, limit))
            self._n_rows += len(chunk)
            if sum(len(sample.numbers) for sample in samples) > 2 * wanted:
                samples = [merge(samples, wanted)]
                limit = samples[0].hashes.max()
        if not samples:
            raise InputError("The table has no rows.")
        return samples[0] if len(samples) == 1 else merge(samples, wanted)

    def label_and_count(self, labeller: Labeller) -> tuple[np.ndarray, GraphCounts]:
        parts, total = [], None
        for chunk in self._frames():
            labels, counts = labeller.label_and_count(chunk)
            parts.append(labels)
            total = counts if total is None else total + counts
        if total is None or total.sizes.sum() != self._n_rows:
            raise InputError("The chunks differed when read again. Each call must yield all rows.")
        return parts[0] if len(parts) == 1 else np.concatenate(parts), total

    def total(self, work: Callable[[Any], np.ndarray]) -> np.ndarray:
        return reduce(add, map(work, self._frames()))

    def _frames(self) -> Iterator[pd.DataFrame]:
        return (as_frame(chunk) for chunk in self._read() if len(chunk))


def row_weights(sample_weight: RowWeights, frame: pd.DataFrame) -> np.ndarray | None:
    """Return checked weights from None, a column's name, or a number for each row."""
    if sample_weight is None:
        return None
    source = "sample_weight"
    if isinstance(sample_weight, str):
        source = f"The weight column {sample_weight!r}"
        sample_weight = frame[find_column(frame.columns.tolist(), sample_weight)]
    try:
        weights = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{source} must hold numbers: {error}.") from error
    if weights.shape != (len(frame),):
        raise InputError(
            f"sample_weight has shape {weights.shape}, but there are {len(frame):,} rows."
        )
    if (wrong := ~(np.isfinite(weights) & (weights >= 0))).any():
        raise InputError(
            f"{source} must be finite and not negative: found {weights[wrong][0]} "
            f"{row_place(frame.index, int(wrong.argmax()))}."
        )
    return weights


def weight_unit(weights: np.ndarray | None) -> float:
    """Return the weight that counts as one row: 1 for whole numbers, otherwise the mean."""
    if weights is not None and not len(weights):
        raise InputError("Every sample_weight is zero; at least one weight must be positive.")
    if weights is None or ((weights == np.floor(weights)).all() and weights.min() < 100):
        return 1.0
    return float(weights.mean())
