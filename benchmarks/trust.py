"""How far automatic clusters can be trusted, on folders of CSV files with a `label` column.

python -m benchmarks.trust FOLDER...
"""

import argparse
import warnings
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from threadpoolctl import threadpool_limits

from benchmarks.timing import print_table
from fpig import FPIG

SEEDS = range(4)


def labelled_tables(folder: Path) -> dict[str, tuple[pd.DataFrame, pd.Series]]:
    frames = {path.stem: pd.read_csv(path) for path in sorted(folder.glob("*.csv"))}
    return {name: (frame, frame.pop("label")) for name, frame in frames.items()}


def agreement_between_runs(frame: pd.DataFrame) -> float:
    """Return the mean ARI, on the rows that they share, of runs on 90% subsamples."""
    runs = []
    for seed in SEEDS:
        rows = frame.sample(frac=0.9, random_state=seed)
        runs.append(pd.Series(FPIG(random_state=seed).fit_predict(rows), rows.index))
    pairs = (one.align(other, join="inner") for one, other in combinations(runs, 2))
    return float(np.mean([adjusted_rand_score(*pair) for pair in pairs]))


def shuffled(frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    return pd.DataFrame({name: rng.permutation(frame[name].to_numpy()) for name in frame})


def measure(frame: pd.DataFrame, labels: pd.Series) -> dict[str, float]:
    classes, truth = labels.nunique(), labels.astype(str)
    models = [FPIG(random_state=seed).fit(frame) for seed in SEEDS[:3]]
    given = [FPIG(classes, random_state=seed).fit_predict(frame) for seed in SEEDS[:3]]
    copies = [FPIG().fit(shuffled(frame, seed)) for seed in SEEDS[:2]]
    return {
        "ARI, k given": np.mean([adjusted_rand_score(truth, found) for found in given]),
        "ARI, automatic": np.mean([adjusted_rand_score(truth, one.labels_) for one in models]),
        "between runs": agreement_between_runs(frame),
        "joint": np.mean([one.structure_ == "joint" for one in models]),
        "joint, shuffled": np.mean([one.structure_ == "joint" for one in copies]),
        "one cluster, shuffled": np.mean([one.n_clusters_ == 1 for one in copies]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        print_table(
            {
                "tables": folder.name,
                **pd.DataFrame(
                    measure(*table) for table in labelled_tables(folder).values()
                ).mean(),
            }
            for folder in parser.parse_args().folders
        )


if __name__ == "__main__":
    main()
