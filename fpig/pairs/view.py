"""One state of an index, loaded for searches and look-ups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fpig.pairs.blocks import Blocks, build_blocks, open_lanes
from fpig.pairs.catalogue import Catalogue, Places
from fpig.pairs.nearest import Scope
from fpig.pairs.postings import Postings
from fpig.pairs.scales import Scales
from fpig.pairs.segment import Segment
from fpig.pairs.settling import without_strays
from fpig.pairs.values import QueryReader, Values
from fpig.store.connection import damaged
from fpig.store.file import Transaction
from fpig.table.schema import Column, Schema


class Contents:
    """The part of a segment that never changes, so that later views share it."""

    def __init__(self, tx: Transaction, segment: Segment, scales: Scales) -> None:
        self._segment, self._scales = segment, scales
        frame = segment.cells(tx)
        values = Values.of(scales.schema, without_strays(scales.schema, frame))
        self.values = Values(np.ascontiguousarray(values.cells), values.levels)
        self.ids = segment.ids(tx)
        self.clusters = tx.get_array(segment.key("clusters"))
        self.postings = Postings(tx.get_bytes(segment.key("postings")), scales.tokeniser)
        self._order = tx.get_array(segment.key("lead/rows"))
        self._lengths = tx.get_array(segment.key("lead/lengths"))
        self._left_out: dict[Column, Values] = {}
        # The kernels check no bounds.
        whole = np.array_equal(np.sort(self._order), np.arange(len(frame)))
        sizes = {len(frame), int(self._lengths.sum()), segment.size}
        if not whole or len(sizes) > 1 or self._lengths.min() < 1:
            raise damaged(tx.path, "its postings do not list each row once")

    @cached_property
    def blocks(self) -> Blocks:
        return build_blocks(self._scales, self.values, self._order, self._lengths)

    def left_out(self, tx: Transaction, column: Column) -> Values:
        """Return the values of a column that distances leave out, read as `column` says."""
        if column not in self._left_out:
            frame = self._segment.cells(tx).reindex(columns=[column.name])
            self._left_out[column] = Values.of(Schema((column,)), frame)
        return self._left_out[column]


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
        return Scope(allowed, open_lanes(self.contents.blocks, allowed), self.first)


class View:
    """Loads what has changed since `earlier`, and is never changed itself."""

    def __init__(self, tx: Transaction, earlier: "View | None") -> None:
        self.generation = tx.generation
        self.catalogue = Catalogue.read(tx)
        known: dict[str, Contents] = {}
        self.scales: Scales
        self.reader: QueryReader
        self.parts: list[Part] = []
        if earlier is not None and earlier.catalogue.fit == self.catalogue.fit:
            self.scales, self.reader = earlier.scales, earlier.reader
            for segment, part in zip(earlier.catalogue.segments, earlier.parts, strict=True):
                known[segment.name] = part.contents
        else:
            self.scales = Scales.from_json(tx.get_json("scales"))
            self.reader = QueryReader(self.scales.schema)
        first = 0
        for segment in self.catalogue.segments:
            contents = known.get(segment.name) or Contents(tx, segment, self.scales)
            self.parts.append(Part(contents, segment.live(tx), first))
            first += segment.size

    def places(self, rows: np.ndarray) -> Places:
        """Return where rows are, given their numbers among all of the state's."""
        places = []
        for number, part in enumerate(self.parts):
            which = np.flatnonzero((rows >= part.first) & (rows < part.first + len(part.live)))
            if len(which):
                places.append((number, which, rows[which] - part.first))
        return places

    def ids(self, rows: np.ndarray) -> np.ndarray:
        if len(self.parts) == 1:
            return self.parts[0].contents.ids[rows]
        ids = np.empty(len(rows), object if self.catalogue.id_kind == "text" else np.int64)
        for number, which, local in self.places(rows):
            ids[which] = self.parts[number].contents.ids[local]
        return ids
