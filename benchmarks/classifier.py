"""The classifier beside boosted trees, on one thread, with 30% of each table held out.

python -m benchmarks.classifier FOLDER [--only FPIG LightGBM EBM Forest] [--splits N]
"""

import argparse
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.timing import print_table
from benchmarks.trust import labelled_tables
from fpig import FPIGClassifier

METHODS = ("FPIG", "LightGBM", "EBM", "Forest")


def new_model(name: str, frame: pd.DataFrame) -> Any:
    """Return a method with its defaults. All but the forest read categories and gaps themselves."""
    if name == "LightGBM":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(n_jobs=1, verbose=-1)
    if name == "EBM":
        from interpret.glassbox import ExplainableBoostingClassifier

        return ExplainableBoostingClassifier(n_jobs=1)
    if name == "Forest":
        return make_pipeline(peers.encoder(frame), RandomForestClassifier(random_state=0))
    return FPIGClassifier()


def measure(name: str, frame: pd.DataFrame, labels: np.ndarray, seed: int) -> dict[str, float]:
    known, new, known_labels, new_labels = train_test_split(
        frame, labels, test_size=0.3, stratify=labels, random_state=seed
    )
    model, start = new_model(name, frame), time.perf_counter()
    model.fit(known, known_labels)
    seconds, chances = time.perf_counter() - start, model.predict_proba(new)
    return {
        f"{name} accuracy": float(np.mean(chances.argmax(axis=1) == new_labels)),
        f"{name} log loss": log_loss(new_labels, chances),
        f"{name} seconds": seconds,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--splits", type=int, default=3)
    parser.add_argument("--tables", nargs="+", help="file names without .csv")
    options = parser.parse_args()
    found = []

    def scores(title: str, frame: pd.DataFrame, classes: pd.Series) -> dict[str, object]:
        frame = frame.astype(dict.fromkeys(peers.split_columns(frame)[1], "category"))
        labels, row = pd.factorize(classes)[0], {}
        if not found:  # Compiled code is loaded before the clock runs.
            FPIGClassifier().fit(frame, labels)
        for name in options.only:
            splits = [measure(name, frame, labels, seed) for seed in range(options.splits)]
            row |= pd.DataFrame(splits).mean().to_dict()
        found.append(row)
        return {"table": title, **row}

    def rows() -> Any:
        for title, table in labelled_tables(options.folder).items():
            if options.tables is None or title in options.tables:
                yield scores(title, *table)
        yield {"table": f"mean of {len(found)}", **pd.DataFrame(found).mean()}

    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        print_table(rows())


if __name__ == "__main__":
    main()
