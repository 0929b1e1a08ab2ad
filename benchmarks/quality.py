"""Quality on a folder of CSV files whose `label` column holds the class. One setting serves all.

python -m benchmarks.quality given|auto|sse|classify FOLDER [--only METHOD...] [--tables NAME...]
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score, log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.timing import print_table
from fpig import FPIG, FPIGClassifier

Scores = Iterator[tuple[str, float]]
Wanted = Callable[[str], bool]


def given(frame: pd.DataFrame, labels: np.ndarray, wanted: Wanted) -> Scores:
    """Adjusted Rand index with the true number of clusters."""
    methods = {"FPIG": lambda frame, k: FPIG(k).fit_predict(frame), **peers.K_GIVEN}
    for name in filter(wanted, methods):
        yield name, adjusted_rand_score(labels, methods[name](frame, int(labels.max()) + 1))


def auto(frame: pd.DataFrame, labels: np.ndarray, wanted: Wanted) -> Scores:
    """Adjusted Rand index with the number of clusters unknown."""
    methods = {"FPIG": FPIG().fit_predict, **peers.K_UNKNOWN}
    for name in filter(wanted, methods):
        yield name, adjusted_rand_score(labels, methods[name](frame))


def sse(frame: pd.DataFrame, labels: np.ndarray, wanted: Wanted) -> Scores:
    """SSE over that of the best of 20 k-means++ runs, on complete numeric tables."""
    if peers.split_columns(frame)[1] or frame.isna().any(axis=None):
        return
    values, k = frame.astype(float), labels.max() + 1

    def error(model: object) -> float:
        means = values.groupby(model.fit_predict(values)).transform("mean")
        return float(np.square(values - means).to_numpy().sum())

    best = error(KMeans(k, n_init=20, random_state=0))
    methods = {"FPIG (sse)": FPIG(k, objective="sse"), "k-means++": KMeans(k, random_state=1)}
    for name in filter(wanted, methods):
        yield name, error(methods[name]) / best


def classify(frame: pd.DataFrame, labels: np.ndarray, wanted: Wanted) -> Scores:
    """Five-fold accuracy, log loss and seconds a fit. A peer's time leaves out its encoding."""
    methods = {
        "FPIG": FPIGClassifier(),
        "Forest": make_pipeline(peers.encoder(frame), RandomForestClassifier(random_state=0)),
        "Logistic": make_pipeline(peers.encoder(frame), LogisticRegression(max_iter=1000)),
    }
    folds = list(StratifiedKFold(5, shuffle=True, random_state=0).split(frame, labels))
    for name in filter(wanted, methods):
        model, seconds = methods[name], []
        chances = np.zeros((len(labels), labels.max() + 1))
        for train, test in folds:
            rows, last = frame.iloc[train], model
            if name != "FPIG":
                rows, last = model[0].fit_transform(rows), model[-1]
            start = time.perf_counter()
            last.fit(rows, labels[train])
            seconds.append(time.perf_counter() - start)
            chances[np.ix_(test, model.classes_)] = model.predict_proba(frame.iloc[test])
        yield f"{name} accuracy", float(np.mean(chances.argmax(axis=1) == labels))
        yield f"{name} log loss", log_loss(labels, chances)
        yield f"{name} seconds", float(np.median(seconds))


def main() -> None:
    tasks = {task.__name__: task for task in (given, auto, sse, classify)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", default=[""], help="beginnings of methods' names")
    parser.add_argument("--tables", nargs="+", help="file names without .csv")
    options = parser.parse_args()

    def wanted(name: str) -> bool:
        return name.startswith(tuple(options.only))

    def rows() -> Iterator[dict[str, object]]:
        found = []
        for path in sorted(options.folder.glob("*.csv")):
            if options.tables is None or path.stem in options.tables:
                frame = pd.read_csv(path)
                labels = pd.factorize(frame.pop("label"))[0]
                if scores := dict(tasks[options.task](frame, labels, wanted)):
                    found.append(scores)
                    yield {"table": path.stem, **scores}
        yield {"table": f"mean of {len(found)}", **pd.DataFrame(found).mean()}

    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        print_table(rows())


if __name__ == "__main__":
    main()
