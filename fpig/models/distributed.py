"""A Dask DataFrame or Array as a fit's source. Only a bounded sample and counts travel."""

import sys
from collections.abc import Callable
from functools import reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from fpig.errors import InputError
from fpig.models.chunks import RowWeights, SampleSize, row_weights
from fpig.models.labeller import Labeller
from fpig.pairs.counts import GraphCounts
from fpig.table.sample import RowSample, draw, hash_limit, merge
from fpig.table.schema import as_frame

_FAN_IN = 8


def is_dask(X: Any) -> bool:
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(X)


class Partitions:
    """Workers measure, sample, and then label and count their own partitions."""

    def __init__(self, collection: Any, sample_weight: RowWeights) -> None:
        if not (sample_weight is None or isinstance(sample_weight, str)):
            raise InputError("With Dask, give sample_weight as the name of a column.")
        self._collection, self._sample_weight = _whole_rows(collection), sample_weight
        self._parts = list(np.ravel(np.array(self._collection.to_delayed(), dtype=object)))

    def sample(self, size: SampleSize, seed: int) -> RowSample:
        import dask

        measures = (dask.delayed(_measure)(part, self._sample_weight) for part in self._parts)
        lengths, eligible = np.array(dask.compute(*measures)).T
        if not lengths.any():
            raise InputError("The table has no rows.")
        self._parts = [part for part, length in zip(self._parts, lengths, strict=True) if length]
        wanted, lengths = size(self._collection.shape[1]), lengths[lengths > 0]
        limit = hash_limit(wanted, int(eligible.sum()))
        samples = [
            dask.delayed(_draw)(part, self._sample_weight, int(start), wanted, seed, limit)
            for part, start in zip(self._parts, lengths.cumsum() - lengths, strict=True)
        ]
        return merge(dask.compute(*samples), wanted)

    def label_and_count(self, labeller: Labeller) -> tuple[Any, GraphCounts]:
        """Return lazy labels, which stay with the workers, and the counts."""
        import dask

        shared = dask.delayed(_Sealed(labeller), traverse=False)
        counts = [dask.delayed(_count)(shared, part) for part in self._parts]
        while len(counts) > 1:
            groups = (counts[at : at + _FAN_IN] for at in range(0, len(counts), _FAN_IN))
            counts = [dask.delayed(reduce)(add, group) for group in groups]
        return map_rows(self._collection, labeller.labels, np.empty(0, np.int32)), counts[
            0
        ].compute()

    def total(self, work: Callable[[Any], np.ndarray]) -> np.ndarray:
        import dask

        return reduce(add, dask.compute(*map(dask.delayed(work), self._parts)))


def map_rows(collection: Any, work: Callable[[Any], np.ndarray], like: np.ndarray) -> Any:
    """Apply `work` lazily to each partition. `like` is its result for no rows.

    An Array gives an Array. A DataFrame gives a Series or a DataFrame with the same index.
    """
    collection, apply = _whole_rows(collection), _Apply(work, like)
    if hasattr(collection, "map_partitions"):
        from dask.dataframe.utils import make_meta

        return collection.map_partitions(apply, meta=apply(make_meta(collection)))
    shape = (
        {"drop_axis": 1} if like.ndim == 1 else {"chunks": (collection.chunks[0], like.shape[1:])}
    )
    return collection.map_blocks(apply, dtype=like.dtype, meta=like, **shape)


class _Sealed:
    """Keeps Dask from taking a dataclass apart."""

    def __init__(self, labeller: Labeller) -> None:
        self.labeller = labeller


class _Apply:
    def __init__(self, work: Callable[[Any], np.ndarray], like: np.ndarray) -> None:
        self._work, self._like = work, like

    def __call__(self, part: Any) -> Any:
        result = self._work(part) if len(part) else self._like
        if not isinstance(part, pd.DataFrame):
            return result
        return (pd.Series if result.ndim == 1 else pd.DataFrame)(result, index=part.index)


def _whole_rows(collection: Any) -> Any:
    if collection.ndim != 2:
        raise InputError(f"Expected a 2D Dask Array or DataFrame, got {collection.ndim}D input.")
    is_split = hasattr(collection, "numblocks") and collection.numblocks[1] > 1
    return collection.rechunk({1: -1}) if is_split else collection


def _measure(part: Any, sample_weight: str | None) -> tuple[int, int]:
    weights = row_weights(sample_weight, as_frame(part)) if len(part) else None
    return len(part), len(part) if weights is None else int(np.count_nonzero(weights))


def _draw(part: Any, sample_weight: str | None, *arguments: Any) -> RowSample:
    frame = as_frame(part)
    return draw(frame, row_weights(sample_weight, frame), *arguments)


def _count(sealed: _Sealed, part: Any) -> GraphCounts:
    return sealed.labeller.label_and_count(part)[1]
