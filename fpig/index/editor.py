"""Every change to a pair index, each made within one transaction."""

import secrets
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import fields, replace
from functools import cached_property, lru_cache
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from fpig.errors import FpigWarning, InputError
from fpig.graph.counts import GraphCounts
from fpig.index.catalogue import Catalogue, Places
from fpig.index.forgetting import drop_unused_categories, present_levels
from fpig.index.ids import named
from fpig.index.intake import identified, pieces
from fpig.index.scales import Scales
from fpig.index.segment import Segment, capacity, narrowest
from fpig.index.settling import with_settled_dates, without_strays
from fpig.index.values import Values
from fpig.models.clusterer import FPIG
from fpig.models.restoring import read_model
from fpig.store.file import Transaction
from fpig.table.frames import name_text
from fpig.table.inference import COUNTER
from fpig.table.joining import join_rows
from fpig.table.missing_codes import named_codes
from fpig.table.schema import Column, Schema

_MODEL = "model/"
# A last segment of at most this many rows is rewritten by each add, rather than followed.
_OPEN_ROWS = 256

Progress = Callable[[float], object] | None


def stored_model(tx: Transaction) -> Any:
    """Return the index's model, with the counts of its present rows."""
    model = read_model(tx, _MODEL)
    parts = {part.name: tx.get_array(f"counts/{part.name}") for part in fields(GraphCounts)}
    model.counts_ = GraphCounts(**{name: part.astype(np.int64) for name, part in parts.items()})
    return model


def model_options(n_clusters: Any, missing: Any, **columns: Any) -> dict[str, Any]:
    """Return the model's arguments as plain data, which `refit` can read back."""
    options: dict[str, Any] = {"n_clusters": _plain(n_clusters), "missing": _plain_codes(missing)}
    for option, labels in columns.items():
        listed = [labels] if isinstance(labels, str | Integral) else labels
        options[option] = [] if labels is None else [_plain(label) for label in listed]
    return options


def _plain_codes(missing: Any) -> Any:
    if isinstance(missing, Mapping):
        return {name_text(label): _plain_codes(codes) for label, codes in missing.items()}
    codes = named_codes(missing)
    return "auto" if codes is None else list(codes)


def _plain(label: Any) -> int | str:
    return int(label) if isinstance(label, Integral) else name_text(label)


class Editor:
    """Changes one index. Call `save` before the transaction ends."""

    def __init__(self, tx: Transaction, catalogue: Catalogue) -> None:
        self.tx = tx
        self.catalogue = catalogue
        self._segments = catalogue.segments
        self._added = 0

    @cached_property
    def _scales(self) -> Scales:
        return Scales.from_json(self.tx.get_json("scales"))

    @cached_property
    def _model(self) -> Any:
        return stored_model(self.tx)

    def save(self) -> None:
        self.catalogue.write(self.tx)
        if "_model" in vars(self):
            counts = self._model.counts_
            for part in fields(GraphCounts):
                self.tx.put_array(f"counts/{part.name}", narrowest(getattr(counts, part.name)))

    def build(self, rows: Any, id_column: Any, progress: Progress) -> None:
        """Fill a new index. The input is read once; later passes read the stored rows."""
        last = None
        for last in pieces(identified(rows, self.catalogue, None, id_column, number=False)):
            self._claim_ids(last, replace=False)
            self._segments.append(Segment.write(self.tx, last))
        options = self.catalogue.options
        options["ignore"] = [name for name in options["ignore"] if name != self.catalogue.id_column]
        self._learn(last, progress)

    def add(self, rows: Any, id_column: Any, replace: bool, number: bool) -> pd.Index:
        """Append rows, and return their ids."""
        schema, added = self._scales.schema, []
        for frame in pieces(identified(rows, self.catalogue, schema, id_column, number)):
            self._claim_ids(frame, replace)
            self._note_new_columns()
            frame = with_settled_dates(schema, frame)
            clusters, counts = self._model.label_and_count(frame)
            self._model.counts_ = self._model.counts_ + counts
            # Segments double in size towards the past, so each row is rewritten only a few times.
            start, size = len(self._segments), len(frame)
            while start and len(self._segments[start - 1]) <= max(2 * size, _OPEN_ROWS):
                if size + len(self._segments[start - 1]) > capacity(frame.shape[1]):
                    break
                start -= 1
                size += len(self._segments[start])
            self._rewrite(start, len(self._segments), [(frame, clusters)])
            added.append(self.catalogue.index(frame.index.to_numpy()))
        return added[0].append(added[1:]) if added else self.catalogue.index(np.zeros(0, np.int64))

    def remove(self, places: Places) -> int:
        """Remove rows, and return how many."""
        before = len(self.catalogue)
        for number, _, rows in reversed(places):
            segment, rows = self._segments[number], np.unique(rows)
            frame = without_strays(self._scales.schema, segment.cells(self.tx, rows))
            self._model.counts_ = self._model.counts_ - self._model.label_and_count(frame)[1]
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
        present = present_levels(self.tx, self._segments, self._scales.schema)
        self._model.forget_levels(present)
        self._model.write(self.tx, _MODEL)
        self._set_scales(replace(self._scales, schema=self._scales.schema.forgetting(present)))

    def refit(self, n_clusters: Any) -> None:
        if n_clusters is not None:
            self.catalogue.options["n_clusters"] = _plain(n_clusters)
        # Once rows have come and gone, a counter has gaps and would pass for a measurement.
        counters = [column for column in self._scales.schema.columns if column.note == COUNTER]
        old, last = self._segments.copy(), None
        self._segments.clear()
        for last in pieces(self._take(segment)[0] for segment in old):
            self._segments.append(Segment.write(self.tx, last))
        drop_unused_categories(self.tx, self._segments)
        self._learn(last, None, counters)

    def _learn(
        self, last: pd.DataFrame | None, progress: Progress, left_out: Sequence[Column] = ()
    ) -> None:
        """Fit the model and the scales to the segments' rows, and write their postings."""
        if last is None:
            raise InputError("There are no rows to learn from.")
        numbers, total = range(len(self._segments)), len(self.catalogue)

        def frame(number: int) -> pd.DataFrame:
            segment = self._segments[number]
            if progress is not None:
                progress(segment.size / total / 4)  # The model makes two passes, and so do we.
            return last if number == numbers[-1] else segment.cells(self.tx)

        options = self.catalogue.options.copy()
        options["ignore"] = [*options["ignore"], *(column.name for column in left_out)]
        self._model = model = FPIG(**options)
        if len(numbers) == 1:
            model.fit(last)
        else:
            model.fit_chunks(lambda: map(frame, numbers))
        model.write(self.tx, _MODEL)

        @lru_cache(maxsize=1)
        def values(number: int) -> Values:
            return Values.of(model.schema_, without_strays(model.schema_, frame(number)))

        earlier = {column.name: column for column in left_out}
        schema = Schema(tuple(earlier.get(column.name, column) for column in model.schema_.columns))
        self._set_scales(Scales.learn(schema, map(values, numbers), total))
        self.catalogue.n_clusters = int(model.n_clusters_)
        start = 0
        for number, segment in enumerate(self._segments):
            clusters = model.labels_[start : start + segment.size]
            segment.write_postings(self.tx, self._scales, values(number), clusters)
            start += segment.size

    def _note_new_columns(self) -> None:
        """Columns that arrive after the build are stored, but leave distances as they were."""
        schema = self._scales.schema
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
        self._set_scales(replace(self._scales, schema=Schema(schema.columns + left_out)))
        self.catalogue.options["ignore"] += new

    def _set_scales(self, scales: Scales) -> None:
        self._scales, self.catalogue.fit = scales, secrets.token_hex(6)
        self.tx.put_json("scales", scales.to_json())

    def _claim_ids(self, frame: pd.DataFrame, replace: bool) -> None:
        """Refuse ids that are given twice, or that exist and may not be replaced."""
        ids = frame.index.to_numpy()
        repeated = ids[frame.index.duplicated()]
        places = self.catalogue.find(self.tx, ids)
        for number, which, rows in places:
            from_end = sum(segment.size for segment in self._segments[number:]) - rows
            repeated = np.append(repeated, ids[which[from_end <= self._added]])
        if len(repeated := pd.unique(repeated)):
            raise InputError(f"Each row needs its own id, but several have {named(repeated)}.")
        if places and not replace:
            taken = ids[np.sort(np.concatenate([which for _, which, _ in places]))]
            raise InputError(
                f"The index already has {named(taken)}. Give the new rows other ids, "
                "or ask to replace the old ones (replace=True, or --replace)."
            )
        self.remove(places)
        self._added += len(frame)

    def _rewrite(
        self, start: int, stop: int, more: Iterable[tuple[pd.DataFrame, np.ndarray]] = ()
    ) -> int:
        """Write the segments `start:stop` and `more` rows afresh; return how many that makes."""
        parts = [*map(self._take, self._segments[start:stop]), *more]
        clusters = np.concatenate([clusters for _, clusters in parts])
        schema, written = self._scales.schema, []
        for frame in pieces([join_rows([frame for frame, _ in parts])]):
            written.append(Segment.write(self.tx, frame))
            values = Values.of(schema, without_strays(schema, frame))
            written[-1].write_postings(self.tx, self._scales, values, clusters[: len(frame)])
            clusters = clusters[len(frame) :]
        self._segments[start:stop] = written
        return len(written)

    def _take(self, segment: Segment) -> tuple[pd.DataFrame, np.ndarray]:
        """Delete a segment, and return its live rows and their clusters."""
        frame, clusters = (
            segment.live_frame(self.tx),
            segment.clusters(self.tx)[segment.live(self.tx)],
        )
        segment.delete(self.tx)
        return frame.reindex(columns=self.catalogue.columns), clusters
