"""A fit as a JSON tree of known record types, with its arrays beside it in a store."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from fpig.models.clustering.trust import Trust
from fpig.models.description import Description
from fpig.models.fitted import Fitted
from fpig.models.labeller import Labeller
from fpig.models.outcomes import Measure, Outcomes
from fpig.models.scoring.blend import Blend
from fpig.models.scoring.boosted import BoostedTables
from fpig.models.scoring.centres import CentreScorer
from fpig.models.scoring.classes import ClassScorer
from fpig.models.scoring.shapes import ShapeScorer
from fpig.models.scoring.tables import TableScorer
from fpig.models.scoring.values import ValueTable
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
    "classes": ClassScorer,
    "boosted": BoostedTables,
    "values": ValueTable,
    "shapes": ShapeScorer,
    "centres": CentreScorer,
    "votes": VoteScorer,
    "runs": Runs,
    "description": Description,
    "graph": GraphCounts,
    "trust": Trust,
    "outcomes": Outcomes,
    "measure": Measure,
}
_PLAIN_BYTES = 2**16
_RECORD_NAMES = {record: name for name, record in _RECORDS.items()}


class Writer:
    """Writes each record and array once; a later mention refers to it by number."""

    def __init__(self, tx: Transaction, prefix: str) -> None:
        self._tx, self._prefix = tx, prefix
        self._arrays: dict[int, tuple[np.ndarray, dict[str, Any]]] = {}
        self._written: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            if id(value) not in self._arrays:
                self._arrays[id(value)] = value, self._put(value)  # Held, so that its id stays.
            return self._arrays[id(value)][1]
        if isinstance(value, tuple | list):
            return [self.encode(item) for item in value]
        if not is_dataclass(value):
            return plain(value)
        if id(value) in self._written:
            return {"same": self._written[id(value)]}
        parts = {field.name: self.encode(getattr(value, field.name)) for field in fields(value)}
        self._written[id(value)] = len(self._written)
        return {"record": _RECORD_NAMES[type(value)], "fields": parts}

    def _put(self, array: np.ndarray) -> dict[str, Any]:
        """Store an array. A large one of numbers is compressed: most of it is usually zeros."""
        mention: dict[str, Any] = {"array": len(self._arrays)}
        if array.nbytes > _PLAIN_BYTES and array.dtype.kind in "fiub":
            array = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
            mention["zstd"] = array.dtype.str, array.shape
            array = np.frombuffer(
                pa.compress(array.reshape(-1).view(np.uint8).data, "zstd"), np.uint8
            )
        self._tx.put_array(f"{self._prefix}arrays/{mention['array']}", array)
        return mention


class Reader:
    def __init__(self, tx: Transaction, prefix: str) -> None:
        self._tx, self._prefix = tx, prefix
        self._read: list[Any] = []
        self._arrays: dict[int, np.ndarray] = {}

    def decode(self, value: Any) -> Any:
        if isinstance(value, list):
            return tuple(self.decode(item) for item in value)
        if not isinstance(value, dict):
            return value
        if "array" in value:
            if value["array"] not in self._arrays:
                self._arrays[value["array"]] = self._get(value)
            return self._arrays[value["array"]]
        if "same" in value:
            return self._read[value["same"]]
        parts = {name: self.decode(part) for name, part in value["fields"].items()}
        self._read.append(_RECORDS[value["record"]](**parts))
        return self._read[-1]

    def _get(self, mention: dict[str, Any]) -> np.ndarray:
        stored = self._tx.get_array(f"{self._prefix}arrays/{mention['array']}")
        if "zstd" not in mention:
            return stored
        code, shape = mention["zstd"]
        content = pa.decompress(stored.data, math.prod(shape) * np.dtype(code).itemsize, "zstd")
        return np.frombuffer(content, code).reshape(shape)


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
