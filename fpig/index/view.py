"""One state of an index, for searches and look-ups."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
import pandas as pd

from fpig.index.blocks import Blocks, allowed_masks, build_blocks
from fpig.index.catalogue import Catalogue, Locations
from fpig.index.nearest import Scope
from fpig.index.ranges import Ranges
from fpig.index.segment import Segment
from fpig.index.stored_model import read_labeller
from fpig.index.values import QueryReader, Values
from fpig.pairs.binning import Binning
from fpig.pairs.postings import Postings
from fpig.store.connection import damaged
from fpig.store.file import Transaction
from fpig.table.coercion import coerced
from fpig.table.schema import Column, Schema


class Contents:
    """The part of a segment that never changes, so that later views share it."""

    def __init__(self, tx: Transaction, segment: Segment, ranges: Ranges) -> None:
        self._segment, self._ranges = segment, ranges
        frame = segment.cells(tx)
        values = Values.of(ranges.schema, coerced(ranges.schema, frame))
        self.values = Values(np.ascontiguousarray(values.cells), values.levels)
        self.ids = segment.ids(tx)
        self.clusters = tx.get_array(segment.key("clusters"))
        self._postings: Postings | None = None
        self._order = tx.get_array(segment.key("lead/rows"))
        self._lengths = tx.get_array(segment.key("lead/lengths"))
        self._left_out: dict[Column, Values] = {}
        # The kernels check no bounds.
        whole = np.array_equal(np.sort(self._order), np.arange(len(frame)))
        sizes = {len(frame), int(self._lengths.sum()), segment.size}
        if not whole or len(sizes) > 1 or self._lengths.min() < 1:
            raise damaged(tx.path, "its search order does not list each row once")

    @cached_property
    def blocks(self) -> Blocks:
        return build_blocks(self._ranges, self.values, self._order, self._lengths)

    def postings(self, tx: Transaction) -> Postings:
        self._postings = self._postings or self._segment.postings(tx)
        return self._postings

    def left_out(self, tx: Transaction, column: Column) -> Values:
        """Return the values of a column that distances leave out, read as `column` says."""
        values = self._left_out.get(column)
        if values is None:
            frame = self._segment.cells(tx).reindex(columns=[column.name])
            values = Values.of(Schema((column,)), frame)
            if not column.origin:  # A filter's every new limit is a new origin.
                self._left_out[column] = values
        return values


@dataclass(frozen=True)
class Part:
    """A segment as one state has it. `first` numbers its first row among all of the state's."""

    contents: Contents
    live: np.ndarray
    first: int

    @cached_property
    def scope(self) -> Scope:
        return self.narrowed(self.live)

    def narrowed(self, allowed: np.ndarray) -> Scope:
        allowed = allowed & self.live
        return Scope(allowed, allowed_masks(self.contents.blocks, allowed), self.first)


class View:
    """One state's catalogue and ranges, which reads a segment whenever it is asked for one.

    It lasts only as long as its transaction.
    """

    def __init__(self, tx: Transaction) -> None:
        self._tx = tx
        self._binning: Binning | None = None
        self.catalogue = Catalogue.read(tx)
        self.ranges = Ranges.read(tx)
        self._firsts = [0, *accumulate(segment.size for segment in self.catalogue.segments)]

    def binning(self, tx: Transaction) -> Binning:
        """Return the model's bins and chain, which are also those of the postings."""
        self._binning = self._binning or read_labeller(tx).binning
        return self._binning

    def parts(self) -> Iterator[Part]:
        return map(self.part, range(len(self.catalogue.segments)))

    def part(self, number: int) -> Part:
        segment = self.catalogue.segments[number]
        contents = Contents(self._tx, segment, self.ranges)
        return Part(contents, segment.live(self._tx), self._firsts[number])

    def read_queries(self, frame: pd.DataFrame) -> Values:
        return Values.of(self.ranges.schema, frame)

    def locate(self, rows: np.ndarray) -> Locations:
        """Return where rows are, given their numbers among all of the state's."""
        locations = []
        for number, (first, end) in enumerate(pairwise(self._firsts)):
            which = np.flatnonzero((rows >= first) & (rows < end))
            if len(which):
                locations.append((number, which, rows[which] - first))
        return locations

    def ids(self, rows: np.ndarray) -> np.ndarray:
        if len(self.catalogue.segments) == 1:
            return self._ids_in(0, rows)
        ids = np.empty(len(rows), object if self.catalogue.id_kind == "text" else np.int64)
        for number, which, local in self.locate(rows):
            ids[which] = self._ids_in(number, local)
        return ids

    def _ids_in(self, number: int, rows: np.ndarray) -> np.ndarray:
        return self.catalogue.segments[number].ids(self._tx, rows)


class LoadedView(View):
    """A view that holds every segment, sharing with `earlier` those that have not changed."""

    def __init__(self, tx: Transaction, earlier: "LoadedView | None") -> None:
        super().__init__(tx)
        self._reader = QueryReader(self.ranges.schema)
        self._parts: list[Part] = []
        known: dict[str, Contents] = {}
        if earlier is not None and earlier.catalogue.fit == self.catalogue.fit:
            self._binning = earlier._binning
            for segment, part in zip(earlier.catalogue.segments, earlier.parts(), strict=True):
                known[segment.name] = part.contents
        for segment, first in zip(self.catalogue.segments, self._firsts, strict=False):
            contents = known.get(segment.name) or Contents(tx, segment, self.ranges)
            self._parts.append(Part(contents, segment.live(tx), first))

    def part(self, number: int) -> Part:
        return self._parts[number]

    def read_queries(self, frame: pd.DataFrame) -> Values:
        return self._reader.read(frame, self._parts[0].contents.values if self._parts else None)

    def _ids_in(self, number: int, rows: np.ndarray) -> np.ndarray:
        return self._parts[number].contents.ids[rows]
