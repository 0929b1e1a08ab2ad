"""Every change to a pair index, each made within one transaction."""

import secrets
import warnings
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from fpig.errors import FpigWarning, InputError
from fpig.index.catalogue import Catalogue, Locations
from fpig.index.forgetting import drop_unused_categories, present_levels
from fpig.index.intake import identified, pieces
from fpig.index.ranges import Ranges
from fpig.index.segment import Segment, capacity
from fpig.index.stored_model import MODEL, read_clusterer, read_counts, read_labeller, write_counts
from fpig.index.values import Values
from fpig.models.labeller import Labeller
from fpig.pairs.counts import GraphCounts
from fpig.progress import Progress
from fpig.store.file import Transaction
from fpig.store.ids import repeated_ids, taken_ids
from fpig.table.coercion import coerced, with_ordered_dates
from fpig.table.frames import Labels, label_list, name_text
from fpig.table.inference import COUNTER
from fpig.table.joining import join_rows
from fpig.table.missing_codes import MissingCodes, named_codes
from fpig.table.schema import Column, Schema

# A last segment of at most this many rows is rewritten by each add, rather than followed.
_OPEN_ROWS = 256


def model_options(
    n_clusters: int | str, missing: MissingCodes, **columns: Labels
) -> dict[str, Any]:
    """Return the model's arguments as plain data, which `refit` can read back."""
    options: dict[str, Any] = {"n_clusters": _plain(n_clusters), "missing": _plain_codes(missing)}
    for option, labels in columns.items():
        options[option] = [_plain(label) for label in label_list(labels)]
    return options


def _plain_codes(missing: Any) -> Any:
    if isinstance(missing, Mapping):
        return {name_text(label): _plain_codes(codes) for label, codes in missing.items()}
    codes = named_codes(missing)
    return "auto" if codes is None else list(codes)


def _plain(label: Any) -> int | str:
    return int(label) if isinstance(label, Integral) else name_text(label)


def _length(rows: Any) -> int | None:
    return len(rows) if isinstance(rows, pd.DataFrame | np.ndarray) else None


class Editor:
    """Changes one index. Call `save` before the transaction ends."""

    def __init__(self, tx: Transaction, catalogue: Catalogue) -> None:
        self.tx = tx
        self.catalogue = catalogue
        self._segments = catalogue.segments
        self._added = 0

    @cached_property
    def _ranges(self) -> Ranges:
        return Ranges.read(self.tx)

    @cached_property
    def _labeller(self) -> Labeller:
        return read_labeller(self.tx)

    @cached_property
    def _counts(self) -> GraphCounts:
        return read_counts(self.tx)

    def save(self) -> None:
        self.catalogue.write(self.tx)
        write_counts(self.tx, self._counts)

    def build(self, rows: Any, id_column: Hashable, progress: Progress) -> None:
        """Fill a new index. The input is read once; later passes read the stored rows."""
        last = None
        with progress("Storing rows", _length(rows)) as advance:
            for last in pieces(identified(rows, self.catalogue, None, id_column, number=False)):
                self._claim_ids(last, replace=False)
                self._segments.append(Segment.write(self.tx, last))
                advance(len(last))
        options = self.catalogue.options
        options["ignore"] = [name for name in options["ignore"] if name != self.catalogue.id_column]
        self._learn(last, progress)

    def add(
        self, rows: Any, id_column: Hashable, replace: bool, number: bool, progress: Progress
    ) -> pd.Index:
        """Append rows, and return their ids."""
        schema, added = self._ranges.schema, []
        with progress("Adding rows", _length(rows)) as advance:
            for frame in pieces(identified(rows, self.catalogue, schema, id_column, number)):
                self._claim_ids(frame, replace)
                self._note_new_columns()
                self._append(with_ordered_dates(schema, frame))
                added.append(self.catalogue.index(frame.index.to_numpy()))
                advance(len(frame))
        return added[0].append(added[1:]) if added else self.catalogue.index(np.zeros(0, np.int64))

    def remove(self, locations: Locations) -> int:
        """Remove rows, and return how many."""
        before = len(self.catalogue)
        for number, _, rows in reversed(locations):
            segment, rows = self._segments[number], np.unique(rows)
            frame = coerced(self._ranges.schema, segment.cells(self.tx, rows))
            self._counts -= self._labeller.label_and_count(frame, segment.clusters(self.tx, rows))[
                1
            ]
            segment = self._segments[number] = segment.without(self.tx, rows)
            if len(segment) < segment.removed:
                self._rewrite(number, number + 1)
        return before - len(self.catalogue)

    def compact(self) -> None:
        """Drop removed rows, and join neighbouring segments that fit in one."""
        start = 0
        while start < len(self._segments):
            sizes = np.cumsum([len(segment) for segment in self._segments[start:]])
            count = max(int((sizes <= capacity(len(self.catalogue.columns))).sum()), 1)
            if count > 1 or self._segments[start].removed:
                start += self._rewrite(start, start + count)
            else:
                start += 1
        drop_unused_categories(self.tx, self._segments)
        present = present_levels(self.tx, self._segments, self._ranges.schema)
        model = read_clusterer(self.tx)
        model._forget_levels(present)
        model._write(self.tx, MODEL)
        self._set_ranges(replace(self._ranges, schema=self._ranges.schema.forgetting(present)))

    def refit(self, n_clusters: int | str | None, progress: Progress) -> None:
        if n_clusters is not None:
            self.catalogue.options["n_clusters"] = _plain(n_clusters)
        # Once rows have come and gone, a counter has gaps and would pass for a measurement.
        counters = [column for column in self._ranges.schema.columns if column.note == COUNTER]
        old, last = self._segments.copy(), None
        self._segments.clear()
        for last in pieces(self._take(segment)[0] for segment in old):
            self._segments.append(Segment.write(self.tx, last))
        drop_unused_categories(self.tx, self._segments)
        self._learn(last, progress, counters)

    def _learn(
        self, last: pd.DataFrame | None, progress: Progress, left_out: Sequence[Column] = ()
    ) -> None:
        """Fit the model and the ranges to the segments' rows, and write their postings."""
        from fpig.models.clusterer import FPIG  # Slow to import, and not needed to add or remove.

        if last is None:
            raise InputError("There are no rows to learn from.")
        numbers, total = range(len(self._segments)), len(self.catalogue)
        options = self.catalogue.options.copy()
        options["ignore"] = [*options["ignore"], *(column.name for column in left_out)]
        model = FPIG(**options)

        def frame(number: int) -> pd.DataFrame:
            return last if number == numbers[-1] else self._segments[number].cells(self.tx)

        def frames() -> Iterator[pd.DataFrame]:
            for number in numbers:
                yield frame(number)
                advance(self._segments[number].size / 2)  # A fit makes two passes.

        with progress("Clustering", total) as advance:
            model.fit_chunks(frames)
        model._write(self.tx, MODEL)
        self._labeller, self._counts = model._fitted.labeller, model.counts_
        self.catalogue.n_clusters = model.n_clusters_

        @lru_cache(maxsize=1)
        def read(number: int) -> tuple[pd.DataFrame, Values]:
            cells = coerced(model.schema_, frame(number))
            return cells, Values.of(model.schema_, cells)

        earlier = {column.name: column for column in left_out}
        schema = Schema(tuple(earlier.get(column.name, column) for column in model.schema_.columns))
        with progress("Writing postings", total) as advance:
            self._set_ranges(Ranges.learn(schema, (read(number)[1] for number in numbers), total))
            start = 0
            for number, segment in enumerate(self._segments):
                clusters = model.labels_[start : start + segment.size]
                self._write_postings(segment, *read(number), clusters)
                start += segment.size
                advance(segment.size)

    def _append(self, frame: pd.DataFrame) -> None:
        clusters, counts = self._labeller.label_and_count(frame)
        self._counts += counts
        # Segments double in size towards the past, so each row is rewritten only a few times.
        start, size = len(self._segments), len(frame)
        while start and len(self._segments[start - 1]) <= max(2 * size, _OPEN_ROWS):
            if size + len(self._segments[start - 1]) > capacity(frame.shape[1]):
                break
            start -= 1
            size += len(self._segments[start])
        self._rewrite(start, len(self._segments), [(frame, clusters)])

    def _note_new_columns(self) -> None:
        """Columns that arrive after the build are stored, but leave distances as they were."""
        schema = self._ranges.schema
        new = self.catalogue.columns[len(schema.columns) :]
        if not new:
            return
        warnings.warn(
            f"The index had no column {', '.join(map(repr, new))}: it is stored, but left out of "
            "distances and clusters.",
            FpigWarning,
            stacklevel=4,
        )
        left_out = tuple(Column(name, "ignored", "added after the build") for name in new)
        self._set_ranges(replace(self._ranges, schema=Schema(schema.columns + left_out)))
        self.catalogue.options["ignore"] += new

    def _set_ranges(self, ranges: Ranges) -> None:
        self._ranges, self.catalogue.fit = ranges, secrets.token_hex(6)
        ranges.write(self.tx)

    def _claim_ids(self, frame: pd.DataFrame, replace: bool) -> None:
        """Refuse ids that are given twice, or that exist and may not be replaced."""
        ids = frame.index.to_numpy()
        repeated = ids[frame.index.duplicated()]
        locations = self.catalogue.find(self.tx, ids)
        for number, which, rows in locations:
            from_end = sum(segment.size for segment in self._segments[number:]) - rows
            repeated = np.append(repeated, ids[which[from_end <= self._added]])
        if len(repeated):
            raise repeated_ids(repeated)
        if locations and not replace:
            taken = ids[np.sort(np.concatenate([which for _, which, _ in locations]))]
            raise taken_ids(
                taken,
                "Give the new rows other ids, or ask to replace the old ones (replace=True, or "
                "--replace).",
            )
        self.remove(locations)
        self._added += len(frame)

    def _rewrite(
        self, start: int, stop: int, more: Iterable[tuple[pd.DataFrame, np.ndarray]] = ()
    ) -> int:
        """Write the segments `start:stop` and `more` rows afresh; return how many that makes."""
        parts = [*map(self._take, self._segments[start:stop]), *more]
        clusters = np.concatenate([clusters for _, clusters in parts])
        schema, written = self._ranges.schema, []
        for frame in pieces([join_rows([frame for frame, _ in parts])]):
            written.append(Segment.write(self.tx, frame))
            frame = coerced(schema, frame)
            self._write_postings(
                written[-1], frame, Values.of(schema, frame), clusters[: len(frame)]
            )
            clusters = clusters[len(frame) :]
        self._segments[start:stop] = written
        return len(written)

    def _write_postings(
        self, segment: Segment, frame: pd.DataFrame, values: Values, clusters: np.ndarray
    ) -> None:
        segment.write_postings(
            self.tx, self._ranges, self._labeller.binning, frame, values, clusters
        )

    def _take(self, segment: Segment) -> tuple[pd.DataFrame, np.ndarray]:
        """Delete a segment, and return its live rows and their clusters."""
        frame, clusters = (
            segment.live_frame(self.tx),
            segment.clusters(self.tx)[segment.live(self.tx)],
        )
        segment.delete(self.tx)
        return frame.reindex(columns=self.catalogue.columns), clusters
