"""How well `score_samples` ranks rare classes and planted faults: mean AUC and average precision.

python -m benchmarks.unusual FOLDER...
"""

import argparse
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.timing import print_table
from benchmarks.trust import labelled_tables
from fpig import FPIG

SHARE = 0.02
MOST_ROWS = 3000


def cases(frame: pd.DataFrame, labels: pd.Series) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    """Yield tables in which about 2% of the rows are odd, and which rows those are."""
    rng = np.random.default_rng(0)
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0)
    is_rarest = (labels == labels.value_counts().idxmin())[frame.index].to_numpy()
    kept = ~is_rarest | (is_rarest.cumsum() <= max(SHARE * (~is_rarest).sum(), 2))
    if is_rarest.any():
        yield "rare class", frame[kept], is_rarest[kept]
    measured = [name for name in peers.split_columns(frame)[0] if frame[name].nunique() > 10]
    frame = frame.astype(dict.fromkeys(measured, float)).reset_index(drop=True)
    is_odd = np.arange(len(frame)) < max(SHARE * len(frame), 2)
    gross, swapped = frame.copy(), frame.copy()
    for row in np.flatnonzero(is_odd):
        if measured:
            name = rng.choice(measured)
            gross.loc[row, name] = 10 * rng.choice(frame[name][frame[name].abs() > 0])
        for name in rng.choice(frame.columns, -(-frame.shape[1] // 3), replace=False):
            swapped.loc[row, name] = frame[name].iloc[rng.integers(len(frame))]
    if measured:
        yield "one value × 10", gross, is_odd
    yield "a third of the cells from other rows", swapped, is_odd


def usualness(frame: pd.DataFrame) -> dict[str, np.ndarray]:
    points = peers.encoder(frame).fit_transform(frame)
    return {
        "FPIG": FPIG().fit(frame).score_samples(frame),
        "IsolationForest": IsolationForest(random_state=0).fit(points).score_samples(points),
        "LOF": LocalOutlierFactor().fit(points).negative_outlier_factor_,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    tables = [one for path in parser.parse_args().folders for one in labelled_tables(path).values()]
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        found = pd.DataFrame(
            {"odd rows": kind}
            | {
                f"{method} {name}": score(is_odd, -scores)
                for method, scores in usualness(frame).items()
                for name, score in (("AUC", roc_auc_score), ("AP", average_precision_score))
            }
            for table in tables
            for kind, frame, is_odd in cases(*table)
        )
    print_table(found.groupby("odd rows", sort=False).mean().reset_index().to_dict("records"))


if __name__ == "__main__":
    main()
