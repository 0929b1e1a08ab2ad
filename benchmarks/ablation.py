"""What each stage of the default clustering is worth: the scores with that stage switched off.

python -m benchmarks.ablation SHAPES TABLES... [--only STAGE...]
"""

import argparse
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.cluster import contingency_matrix
from threadpoolctl import threadpool_limits

from benchmarks.timing import print_table
from benchmarks.trust import labelled_tables
from fpig import FPIG
from fpig.models.clustering.search import PartitionSearch
from fpig.models.scoring.terms import TermEstimator

Labelled = tuple[pd.DataFrame, pd.Series]
_STARTS, _TERMS = PartitionSearch.starts, TermEstimator.terms


def _swap(name: str, value: object) -> Any:
    return patch(f"fpig.models.clustering.{name}", value)


def _without_start(at: int) -> Any:
    def starts(*given: Any) -> list[np.ndarray]:
        return [labels for number, labels in enumerate(_STARTS(*given)) if number != at]

    return patch.object(PartitionSearch, "starts", starts)


def _bins_alone(*given: Any) -> list[np.ndarray]:
    bins, *others = _TERMS(*given)
    return [bins, *(np.zeros_like(table) for table in others)]


_NO_SHAPES = _swap("constants.SHAPE_LEAST_ROWS", np.inf)
STAGES = {
    "nothing": [],
    "feature weights": [_swap("clusters.learn_feature_weights", lambda e: np.ones(len(e.copies)))],
    "half weight for categories": [_swap("constants.CATEGORY_WEIGHT", 1)],
    "spectral start": [_without_start(0)],
    "k-means start": [_without_start(1)],
    "Ward start": [_without_start(2)],
    "EM on the graph": [_swap("search._MODELS", ("gaussian",))],
    "EM with Gaussians": [_swap("search._MODELS", ("graph",))],
    "heavy-tail repair": [_swap("mixture.finishing_model", lambda _, found: found.model)],
    "consensus of runs": [_swap("constants.CONSENSUS_RUNS", 1)],
    "far clusters": [_swap("mixture.find_far_clusters", lambda *_: [])],
    "isolated clusters": [_swap("constants.ISOLATED", -1)],
    "Ward's sizes": [_swap("constants.NATURAL_SIZES", 0)],
    "density tree": [_NO_SHAPES],
    "nodes and edges": [_NO_SHAPES, patch.object(TermEstimator, "terms", _bins_alone)],
}


def generated(seed: int) -> Iterator[Labelled]:
    """Yield rare far clusters, small ones, many, heavy tails, and blobs among noise columns."""
    rng = np.random.default_rng(seed)

    def blobs(sizes: list[int], columns: int, spread: float, noise: Callable[..., Any]) -> Labelled:
        truth = np.repeat(range(len(sizes)), sizes)
        centres = rng.normal(size=(len(sizes), columns)) * spread
        return pd.DataFrame(centres[truth] + noise(size=(len(truth), columns))), pd.Series(truth)

    frame, truth = blobs([5000] * 3 + [30], 8, 2, rng.normal)
    frame.loc[truth == 3, 0] += 40
    yield frame, truth
    yield blobs([6000] + [150] * 4, 6, 10, rng.normal)
    yield blobs([40] * 110, 10, 10, rng.normal)
    yield blobs([400] * 3, 4, 4, lambda size: rng.standard_t(1.5, size))
    frame, truth = blobs([300] * 4, 4, 3, rng.normal)
    yield frame.join(pd.DataFrame(rng.normal(size=(1200, 30)), columns=range(4, 34))), truth


def class_jaccard(truth: pd.Series, labels: np.ndarray) -> float:
    """Return the mean over classes of the best Jaccard index, in which a rare class counts."""
    shared = contingency_matrix(truth, labels)
    either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
    return float((shared / either).max(axis=1).mean())


def mean_score(
    cases: list[Labelled], score: Callable[..., float], seeds: int, given: bool
) -> float:
    scores = []
    for frame, truth in cases:
        known, k = truth.notna().to_numpy(), truth.nunique() if given else "auto"
        for seed in range(seeds):
            scores.append(score(truth[known], FPIG(k, random_state=seed).fit_predict(frame)[known]))
    return float(np.mean(scores))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", type=Path, help="a folder in which label 0 marks noise")
    parser.add_argument("tables", type=Path, nargs="+")
    parser.add_argument("--only", nargs="+", choices=STAGES, default=list(STAGES))
    options = parser.parse_args()
    tables = [one for folder in options.tables for one in labelled_tables(folder).values()]
    shapes = [(frame, y.where(y != 0)) for frame, y in labelled_tables(options.shapes).values()]
    sets = {
        "tables": (tables, adjusted_rand_score, 2),
        "shapes": (shapes, adjusted_rand_score, 1),
        "generated": ([one for seed in range(4) for one in generated(seed)], class_jaccard, 1),
    }

    def rows() -> Iterator[dict[str, object]]:
        for stage in options.only:
            with ExitStack() as stack:
                for change in STAGES[stage]:
                    stack.enter_context(change)
                yield {"without": stage} | {
                    f"{name}, {'k given' if given else 'auto'}": f"{mean_score(*one, given):.3f}"
                    for name, one in sets.items()
                    for given in (True, False)
                }

    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        print_table(rows())


if __name__ == "__main__":
    main()
