"""The list of an index's segments, and the facts that they share."""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from fpig.index.ids import IdFinder
from fpig.index.segment import Segment
from fpig.store.file import Transaction
from fpig.store.ids import IdKind, Ids, as_ids, unknown_ids
from fpig.table.joining import join_rows

# For each segment that holds some of the ids asked for: its number, which ids, and their rows.
Locations = list[tuple[int, np.ndarray, np.ndarray]]


@dataclass
class Catalogue:
    """Segments are in insertion order. `fit` changes whenever the ranges and the model do."""

    options: dict[str, Any]
    id_column: str | None = None
    columns: list[str] = field(default_factory=list)
    id_name: str | None = None
    id_kind: IdKind | None = None
    next_id: int = 0
    fit: str = ""
    n_clusters: int = 0
    segments: list[Segment] = field(default_factory=list)

    @classmethod
    def read(cls, tx: Transaction) -> "Catalogue":
        data = tx.get_json("catalogue")
        return cls(**{**data, "segments": [Segment(**entry) for entry in data["segments"]]})

    def write(self, tx: Transaction) -> None:
        tx.put_json("catalogue", asdict(self))

    def __len__(self) -> int:
        return sum(map(len, self.segments))

    def summary(self) -> dict[str, Any]:
        return {
            "rows": len(self),
            "columns": len(self.columns),
            "clusters": self.n_clusters,
            "ids": self.id_kind,
            "id_column": self.id_column,
            "segments": len(self.segments),
            "removed": sum(segment.removed for segment in self.segments),
        }

    def find(self, tx: Transaction, ids: np.ndarray) -> Locations:
        """Return where those of `ids` are that the index holds."""
        finder = IdFinder(ids)
        found = enumerate(segment.find(tx, finder) for segment in self.segments if len(ids))
        return [(number, which, rows) for number, (which, rows) in found if len(rows)]

    def require(self, tx: Transaction, ids: Ids) -> Locations:
        """Return where `ids` are, or name those that the index lacks."""
        ids = as_ids(ids, self.id_kind)
        locations = self.find(tx, ids)
        absent = np.ones(len(ids), bool)
        for _, which, _ in locations:
            absent[which] = False
        if absent.any():
            raise unknown_ids(ids[absent])
        return locations

    def frame(self, tx: Transaction, locations: Locations | None) -> pd.DataFrame:
        """Return the rows at `locations` in the order asked for, or else all rows."""
        if locations is None:
            frames = [segment.live_frame(tx) for segment in self.segments]
        else:
            frames = [self.segments[number].frame(tx, rows) for number, _, rows in locations]
        if not frames:
            return pd.DataFrame(columns=self.columns, index=self.index(np.zeros(0, np.int64)))
        frame = join_rows(frames).reindex(columns=self.columns)
        if locations is not None:
            frame = frame.take(as_asked(locations))
        frame.index = self.index(frame.index.to_numpy())
        return frame

    def clusters(self, tx: Transaction, locations: Locations | None) -> pd.Series:
        """Return the cluster of each row at `locations` in the order asked for, or else of all."""
        if locations is None:
            picked = [(segment, np.flatnonzero(segment.live(tx))) for segment in self.segments]
        else:
            picked = [(self.segments[number], rows) for number, _, rows in locations]
        none = [np.zeros(0, np.int64)]
        ids = np.concatenate([segment.ids(tx, rows) for segment, rows in picked] or none)
        labels = np.concatenate([segment.clusters(tx, rows) for segment, rows in picked] or none)
        clusters = pd.Series(labels, self.index(ids), name="cluster")
        return clusters.take(as_asked(locations)) if locations else clusters

    def index(self, ids: np.ndarray) -> pd.Index:
        return pd.Index(ids, name=self.id_name)


def as_asked(locations: Locations) -> np.ndarray:
    """Return the order that puts rows read segment by segment back in the order asked for."""
    return np.argsort(np.concatenate([which for _, which, _ in locations]))
