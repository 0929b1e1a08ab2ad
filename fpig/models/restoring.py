"""Reading back a model that was stored."""

import os
from typing import Any

import numpy as np
import pandas as pd

from fpig.errors import StoreError
from fpig.models.classifier import FPIGClassifier
from fpig.models.clusterer import FPIG
from fpig.models.saving import Reader
from fpig.store.file import Store, Transaction

_ESTIMATORS = {"clusterer": FPIG, "classifier": FPIGClassifier}


def load_model(path: str | os.PathLike[str]) -> Any:
    with Store.open(path, "model").read() as tx:
        return read_model(tx, "")


def read_model(tx: Transaction, prefix: str) -> Any:
    """Return the model that `write` stored under `prefix`."""
    head, reader = tx.get_json(prefix + "model"), Reader(tx, prefix)
    try:
        parameters = head["parameters"]
        for name in ("column_weights", "class_weight", "threshold"):
            if isinstance(parameters.get(name), list):
                parameters[name] = dict(parameters[name])
        missing = parameters.get("missing")
        if isinstance(missing, list) and missing and isinstance(missing[0], list):
            parameters["missing"] = dict(missing)
        if isinstance(parameters.get("n_clusters"), list):
            parameters["n_clusters"] = tuple(parameters["n_clusters"])
        model = _ESTIMATORS[head["estimator"]](**parameters)
        model._set_fitted(reader.decode(head["fitted"]), reader.decode(head["counts"]))
        model._importances = reader.decode(head.get("importances"))
        if isinstance(model, FPIGClassifier):
            model.classes_ = np.array(
                reader.decode(head["classes"]),
                dtype=object if isinstance(head["classes"], list) else None,
            )
        else:
            model.k_curve_ = pd.DataFrame(head["k_curve"]) if "k_curve" in head else None
            model._trust = reader.decode(head.get("trust"))
            model._outcomes = reader.decode(head.get("outcomes"))
            model._given_names = dict(head.get("names", ()))
    except (KeyError, TypeError, IndexError, ValueError, OSError) as error:
        raise StoreError(f"{tx.path} does not hold a model that this fpig can read.") from error
    return model
