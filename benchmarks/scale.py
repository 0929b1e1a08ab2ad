"""Whole fits of large tables beside their peers, with k = 8 and equal threads.

    python -m benchmarks.scale [CASE...]

Set OMP_NUM_THREADS=1 to give every method one thread.
"""

import sys
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from benchmarks import peers
from benchmarks.tables import flights
from benchmarks.timing import best_seconds, print_table
from benchmarks.vectors_data import fashion_images, fashion_labels
from fpig import FPIG
from fpig.datasets import load_iris
from fpig.datasets.generated import make_blobs

K = 8
Row = dict[str, object]
Fit = Callable[[], np.ndarray]


def race(
    name: str, ours: Fit, rivals: dict[str, Fit], judge: Callable[[np.ndarray], str], repeats: int
) -> Iterator[Row]:
    def run(fit: Fit, repeats: int) -> tuple[float, str]:
        found = []
        return best_seconds(lambda: found.append(fit()), repeats), judge(found[0])

    seconds, quality = run(ours, max(repeats, 3))
    for rival, fit in rivals.items():
        theirs, their_quality = run(fit, repeats)
        yield {
            "input": name,
            "peer": rival,
            "fpig s": seconds,
            "peer s": theirs,
            "ratio": theirs / seconds,
            "fpig quality": quality,
            "peer quality": their_quality,
        }


def ari(truth: np.ndarray) -> Callable[[np.ndarray], str]:
    return lambda labels: f"ARI {adjusted_rand_score(truth[:2_000_000], labels[:2_000_000]):.4f}"


def kmeans(values: np.ndarray, k: int = K, **options: int) -> Fit:
    return lambda: KMeans(k, random_state=0, **options).fit(values).labels_


def faiss_kmeans(values: np.ndarray) -> np.ndarray:
    import faiss

    model = faiss.Kmeans(values.shape[1], K)
    model.train(values)
    return model.assign(values)[1]


def blobs(n_rows: int, seed: int = 0) -> Iterator[Row]:
    values, truth = make_blobs(n_rows, seed=seed)
    ours, name = partial(FPIG(K).fit_predict, values), f"{n_rows:,} × 16, seed {seed}"
    yield from race(name, ours, {"KMeans": kmeans(values)}, ari(truth), 1)
    # float32 is faiss's own type, so it pays for no conversion.
    values = values.astype(np.float32)
    ours, rivals = partial(FPIG(K).fit_predict, values), {"faiss": partial(faiss_kmeans, values)}
    yield from race(f"{name}, float32", ours, rivals, ari(truth), 2)


def mixed() -> Iterator[Row]:
    frame = flights()
    pipeline = make_pipeline(peers.sparse_encoder(frame), KMeans(K, random_state=0))
    rivals = {
        "scale + one-hot + KMeans": partial(pipeline.fit_predict, frame),
        'FPIG("auto")': partial(FPIG().fit_predict, frame),
    }
    yield from race("flights", partial(FPIG(K).fit_predict, frame), rivals, lambda _: "", 2)


def mixed_models(name: str) -> Iterator[Row]:
    frame = flights().sample(100_000, random_state=0)
    rivals = {name: partial(peers.K_GIVEN[name], frame, K, n_init=1)}
    yield from race("100,000 flights", partial(FPIG(K).fit_predict, frame), rivals, lambda _: "", 1)


def iris() -> Iterator[Row]:
    frame, species = load_iris()
    for name, values in (("Iris", frame), ("Iris, as an array", frame.to_numpy())):
        ours, theirs = partial(FPIG(3).fit_predict, values), kmeans(values, 3, n_init=10)
        yield from race(name, ours, {"KMeans(n_init=10)": theirs}, ari(species), 30)


def sse() -> Iterator[Row]:
    values = make_blobs(1_000_000)[0]

    def error(labels: np.ndarray) -> str:
        parts = (values[labels == label] for label in range(K))
        return f"SSE {sum(part.var(axis=0).sum() * len(part) for part in parts):,.0f}"

    ours = partial(FPIG(K, objective="sse").fit_predict, values)
    yield from race(
        "1,000,000 × 16, sse", ours, {"KMeans × 10": kmeans(values, n_init=10)}, error, 1
    )


def fashion() -> Iterator[Row]:
    parts = ("train", "t10k")
    values = np.concatenate([fashion_images(part) for part in parts]).astype(np.float32)
    truth = np.concatenate([fashion_labels(part) for part in parts])
    ours = partial(FPIG(10).fit_predict, values)
    yield from race("Fashion-MNIST", ours, {"KMeans": kmeans(values, 10)}, ari(truth), 1)


def growth() -> Iterator[Row]:
    """Time, and peak memory beyond the input, as rows and columns grow."""
    for shape in (
        (10**5, 16),
        (10**6, 16),
        (10**7, 16),
        (10**5, 160),
        (10**5, 1600),
        (2000, 500),
        (2000, 5000),
    ):
        values = make_blobs(*shape)[0]
        seconds = best_seconds(partial(FPIG(K).fit, values), 2)
        tracemalloc.start()
        FPIG(K).fit(values)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield {
            "input": "{:,} × {:,}".format(*shape),
            "s": seconds,
            "input MB": values.nbytes / 1e6,
            "added MB": peak / 1e6,
        }


CASES = {
    "1M": lambda: (row for seed in range(3) for row in blobs(1_000_000, seed)),
    "10M": partial(blobs, 10_000_000),
    "iris": iris,
    "flights": mixed,
    "kprototypes": partial(mixed_models, "KPrototypes"),
    "stepmix": partial(mixed_models, "StepMix"),
    "sse": sse,
    "fashion": fashion,
    "growth": growth,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for case in sys.argv[1:] or CASES:
        print_table(CASES[case]())
