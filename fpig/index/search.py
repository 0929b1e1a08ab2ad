"""A search, from the user's queries to a frame of hits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from fpig.index.intake import one_row_as_table
from fpig.index.lookup import shared_pairs
from fpig.index.nearest import Nearest, Scope
from fpig.index.queries import aligned_queries, query_weights
from fpig.index.values import Values
from fpig.index.view import Part, View
from fpig.store.file import Transaction
from fpig.table.frames import distinct_names

_COLUMNS = pd.Index(["query", "rank", "id", "distance"])


def hit_frame(*columns: np.ndarray) -> pd.DataFrame:
    """Return query, rank, id and distance as a frame."""
    # Naming the columns afterwards spares making an index of them for each search.
    frame = pd.DataFrame(dict(enumerate(columns)), pd.RangeIndex(len(columns[0])), copy=False)
    frame.columns = _COLUMNS.view()
    return frame


@dataclass(frozen=True)
class Hits:
    """For each hit: its query's position, its rank, its row in the view, and its distance."""

    view: View
    labels: pd.Index
    queries: Values
    asker: np.ndarray
    rank: np.ndarray
    rows: np.ndarray
    distance: np.ndarray

    @classmethod
    def find(
        cls,
        view: View,
        queries: Any,
        k: int,
        weights: Mapping[Any, float] | None = None,
        narrow: Callable[[Part], Scope] | None = None,
    ) -> "Hits":
        """Search all live rows, or those that `narrow` leaves."""
        schema, absent = view.ranges.schema, list[int]()
        if isinstance(queries, pd.DataFrame) and not len(queries):
            frame, values, k = queries, Values(np.zeros((0, len(schema.used))), {}), 0
        else:
            stored = [*view.catalogue.columns, view.catalogue.id_name]
            frame, absent = aligned_queries(schema, stored, one_row_as_table(queries))
            values = view.read_queries(frame)
            if absent:
                values.cells[:, absent] = np.nan  # In a column of marks, a blank is a value.
                values.levels.update((at, {}) for at in absent if at in values.levels)
        nearest = Nearest(
            view.ranges,
            query_weights(schema, weights, absent),
            len(frame),
            min(k, len(view.catalogue)),
        )
        for part in view.parts() if k else ():
            scope = part.scope if narrow is None else narrow(part)
            nearest.search(part.contents.blocks, scope, values.coded_as(part.contents.values))
        distances, rows = nearest.finish()
        asker, rank = found = np.nonzero(rows >= 0)
        return cls(view, frame.index, values, asker, rank + 1, rows[found], distances[found])

    def frame(self, tx: Transaction | None, shared: bool) -> pd.DataFrame:
        """Return the hits as a frame; given a transaction, with their clusters and rows."""
        labels = self.labels.to_numpy()[self.asker]
        frame = hit_frame(labels, self.rank, self.view.ids(self.rows), self.distance)
        if shared:
            pairs = shared_pairs(self.view, self.queries, self.asker, self.rows)
            frame["shared_pairs"] = pd.Series(pairs, dtype=object)
        if tx is not None:
            locations, catalogue = self.view.locate(self.rows), self.view.catalogue
            frame["cluster"] = catalogue.clusters(tx, locations).to_numpy()
            stored = catalogue.frame(tx, locations).reset_index(drop=True)
            frame = pd.concat([frame, stored], axis=1)
            frame.columns = distinct_names(frame.columns)
        return frame
