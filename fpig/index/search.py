"""A search, from the user's queries to a frame of hits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from fpig.index.intake import one_row_as_table
from fpig.index.lookup import shared_pairs
from fpig.index.nearest import Nearest, Scope
from fpig.index.values import Values
from fpig.index.view import Part, View
from fpig.store.file import Transaction
from fpig.table.frames import distinct_names

_COLUMNS = pd.Index(["query", "rank", "id", "distance"])
_PLACES = [np.array([at], dtype=np.intp) for at in range(len(_COLUMNS))]


def hit_frame(*columns: np.ndarray) -> pd.DataFrame:
    """Return query, rank, id and distance as a frame.

    The usual constructor would take longer than all the rest of a single search.
    """
    blocks = [
        (one[None] if one.dtype.kind in "iuf" else _as_block(one), _PLACES[at].copy())
        for at, one in enumerate(columns)
    ]
    rows = pd.RangeIndex.from_range(range(len(columns[0])))
    return create_dataframe_from_blocks(blocks, rows, _COLUMNS.view())


def _as_block(values: np.ndarray) -> Any:
    series = pd.Series(values)
    return series.to_numpy(copy=True)[None] if isinstance(series.dtype, np.dtype) else series.array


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
        cls, view: View, queries: Any, k: int, narrow: Callable[[Part], Scope] | None = None
    ) -> "Hits":
        """Search all live rows, or those that `narrow` leaves."""
        schema = view.scales.schema
        if isinstance(queries, pd.DataFrame) and not len(queries):
            frame, values, k = queries, Values(np.zeros((0, len(schema.used))), {}), 0
        else:
            frame = schema.align(one_row_as_table(queries))
            values = view.read_queries(frame)
        nearest = Nearest(view.scales, len(frame), min(k, len(view.catalogue)))
        for part in view.parts() if k else ():
            scope = part.scope if narrow is None else narrow(part)
            nearest.search(part.contents.blocks, scope, values.coded_as(part.contents.values))
        distances, rows = nearest.finish()
        asker, place = found = np.nonzero(rows >= 0)
        return cls(view, frame.index, values, asker, place + 1, rows[found], distances[found])

    def frame(self, tx: Transaction | None, shared: bool) -> pd.DataFrame:
        """Return the hits as a frame; given a transaction, with their clusters and rows."""
        labels = self.labels.to_numpy()[self.asker]
        frame = hit_frame(labels, self.rank, self.view.ids(self.rows), self.distance)
        if shared:
            pairs = shared_pairs(self.view, self.queries, self.asker, self.rows)
            frame["shared_pairs"] = pd.Series(pairs, dtype=object)
        if tx is not None:
            places, catalogue = self.view.places(self.rows), self.view.catalogue
            frame["cluster"] = catalogue.clusters(tx, places).to_numpy()
            stored = catalogue.frame(tx, places).reset_index(drop=True)
            frame = pd.concat([frame, stored], axis=1)
            frame.columns = distinct_names(frame.columns)
        return frame
