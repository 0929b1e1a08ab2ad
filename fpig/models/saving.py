"""A fitted model in a store: a JSON tree of known record types, with its arrays beside it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from fpig.errors import StoreError
from fpig.graph.counts import GraphCounts
from fpig.graph.runs import Runs
from fpig.models.base import Fitted, PairModel
from fpig.models.classifier import FPIGClassifier
from fpig.models.clusterer import FPIG
from fpig.models.description import Description
from fpig.models.labeller import Labeller
from fpig.models.scoring.blend import Blend
from fpig.models.scoring.centres import CentreScorer
from fpig.models.scoring.tables import TableScorer
from fpig.models.scoring.votes import VoteScorer
from fpig.store.file import Store, Transaction
from fpig.table.binning import Binning
from fpig.table.frames import name_text
from fpig.table.schema import Column, Schema

KIND = "model"
_ESTIMATORS = {"clusterer": FPIG, "classifier": FPIGClassifier}
# These names, and the records' field names, are the file format. A file can build nothing else.
_RECORDS: dict[str, Any] = {
    "fitted": Fitted,
    "labeller": Labeller,
    "schema": Schema,
    "column": Column,
    "binning": Binning,
    "tables": TableScorer,
    "blend": Blend,
    "centres": CentreScorer,
    "votes": VoteScorer,
    "runs": Runs,
    "description": Description,
    "graph": GraphCounts,
}
_RECORD_NAMES = {record: name for name, record in _RECORDS.items()}


def save_model(model: PairModel, path: str | os.PathLike[str]) -> None:
    with Store.create(path, KIND, replace=True) as tx:
        write_model(tx, model, "")


def load_model(path: str | os.PathLike[str]) -> Any:
    with Store.open(path, KIND).read() as tx:
        return read_model(tx, "")


def write_model(tx: Transaction, model: PairModel, prefix: str) -> None:
    """Store a fitted model under keys that start with `prefix`, in place of any that is there."""
    tx.delete_prefix(prefix + "arrays/")
    writer = _Writer(tx, prefix)
    head = {
        "estimator": "classifier" if isinstance(model, FPIGClassifier) else "clusterer",
        "parameters": _plain(model.get_params()),
        "fitted": writer.encode(model._fitted),
        "counts": writer.encode(model.counts_),
    }
    if isinstance(model, FPIGClassifier):
        is_text = model.classes_.dtype == object
        head["classes"] = model.classes_.tolist() if is_text else writer.encode(model.classes_)
    elif model.k_curve_ is not None:
        head["k_curve"] = model.k_curve_.to_dict("list")
    tx.put_json(prefix + "model", head)


def read_model(tx: Transaction, prefix: str) -> Any:
    """Return the model that `write_model` stored under `prefix`."""
    head, reader = tx.get_json(prefix + "model"), _Reader(tx, prefix)
    try:
        parameters = head["parameters"]
        if parameters["column_weights"] is not None:
            parameters["column_weights"] = dict(parameters["column_weights"])
        model = _ESTIMATORS[head["estimator"]](**parameters)
        model._set_fitted(reader.decode(head["fitted"]), reader.decode(head["counts"]))
        if isinstance(model, FPIGClassifier):
            model.classes_ = np.array(
                reader.decode(head["classes"]),
                dtype=object if isinstance(head["classes"], list) else None,
            )
        else:
            model.k_curve_ = pd.DataFrame(head["k_curve"]) if "k_curve" in head else None
    except (KeyError, TypeError, IndexError) as error:
        raise StoreError(f"{tx.path} does not hold a model that this fpig can read.") from error
    return model


class _Writer:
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
            return _plain(value)
        if id(value) in self._written:
            return {"same": self._written[id(value)]}
        parts = {field.name: self.encode(getattr(value, field.name)) for field in fields(value)}
        self._written[id(value)] = len(self._written)
        return {"record": _RECORD_NAMES[type(value)], "fields": parts}


class _Reader:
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


def _plain(value: Any, nested: bool = False) -> Any:
    """Return a parameter as JSON data. Inner dicts become pairs, as their keys need not be text."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.random.RandomState):
        return None
    if isinstance(value, Mapping):
        items = [(_plain(key), _plain(item, True)) for key, item in value.items()]
        return items if nested else dict(items)
    if isinstance(value, Iterable):
        return [name_text(item) if isinstance(item, tuple) else _plain(item) for item in value]
    return name_text(value)
