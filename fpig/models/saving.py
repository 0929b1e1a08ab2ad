"""A fit as a JSON tree of known record types, with its arrays beside it in a store."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from fpig.models.clustering.trust import Trust
from fpig.models.description import Description
from fpig.models.fitted import Fitted
from fpig.models.labeller import Labeller
from fpig.models.scoring.blend import Blend
from fpig.models.scoring.centres import CentreScorer
from fpig.models.scoring.shapes import ShapeScorer
from fpig.models.scoring.tables import TableScorer
from fpig.models.scoring.votes import VoteScorer
from fpig.pairs.binning import Binning
from fpig.pairs.counts import GraphCounts
from fpig.pairs.whole_numbers import Runs
from fpig.store.file import Transaction
from fpig.table.frames import name_text
from fpig.table.schema import Column, Schema

# These names, and the records' field names, are the file format. A file can build nothing else.
_RECORDS: dict[str, Any] = {
    "fitted": Fitted,
    "labeller": Labeller,
    "schema": Schema,
    "column": Column,
    "binning": Binning,
    "tables": TableScorer,
    "blend": Blend,
    "shapes": ShapeScorer,
    "centres": CentreScorer,
    "votes": VoteScorer,
    "runs": Runs,
    "description": Description,
    "graph": GraphCounts,
    "trust": Trust,
}
_RECORD_NAMES = {record: name for name, record in _RECORDS.items()}


class Writer:
    """Writes each record once; a later mention refers to it by number."""

    def __init__(self, tx: Transaction, prefix: str) -> None:
        self._tx, self._prefix, self._arrays = tx, prefix, 0
        self._written: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            self._tx.put_array(f"{self._prefix}arrays/{self._arrays}", value)
            self._arrays += 1
            return {"array": self._arrays - 1}
        if isinstance(value, tuple | list):
            return [self.encode(item) for item in value]
        if not is_dataclass(value):
            return plain(value)
        if id(value) in self._written:
            return {"same": self._written[id(value)]}
        parts = {field.name: self.encode(getattr(value, field.name)) for field in fields(value)}
        self._written[id(value)] = len(self._written)
        return {"record": _RECORD_NAMES[type(value)], "fields": parts}


class Reader:
    def __init__(self, tx: Transaction, prefix: str) -> None:
        self._tx, self._prefix = tx, prefix
        self._read: list[Any] = []

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(self.decode(item) for item in value)
        if not isinstance(value, dict):
            return value
        if "array" in value:
            return self._tx.get_array(f"{self._prefix}arrays/{value['array']}")
        if "same" in value:
            return self._read[value["same"]]
        parts = {name: self.decode(part) for name, part in value["fields"].items()}
        self._read.append(_RECORDS[value["record"]](**parts))
        return self._read[-1]


def plain(value: Any, nested: bool = False) -> Any:
    """Return a parameter as JSON data. Inner dicts become pairs, as their keys need not be text."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.random.RandomState):
        return None
    if isinstance(value, Mapping):
        items = [(plain(key), plain(item, True)) for key, item in value.items()]
        return items if nested else dict(items)
    if isinstance(value, Iterable):
        return [name_text(item) if isinstance(item, tuple) else plain(item) for item in value]
    return name_text(value)
