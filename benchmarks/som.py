"""SOM against MiniSom: 6,650 Fashion-MNIST pictures on a 17 × 24 map, on one thread.

python -m benchmarks.som
"""

from collections.abc import Iterator

import numpy as np
from minisom import MiniSom
from threadpoolctl import threadpool_limits

from benchmarks.timing import best_seconds, print_table
from benchmarks.vectors_data import fashion_images
from fpig.baselines import SOM

SHAPE = 17, 24


def rows(X: np.ndarray) -> Iterator[dict]:
    ours = best_seconds(lambda: SOM(SHAPE).fit(X))

    def row(name: str, seconds: float, units: np.ndarray) -> dict:
        judge = MiniSom(*SHAPE, X.shape[1])
        judge.get_weights()[:] = units.reshape(*SHAPE, -1)
        return {
            "map": name,
            "seconds": seconds,
            "times fpig's": seconds / ours,
            "quantisation error": judge.quantization_error(X),
            "topographic error": judge.topographic_error(X),
        }

    for options in ({}, {"final_width": 0.6}, {"rule": "incremental", "random_state": 0}):
        som = SOM(SHAPE, **options)
        seconds = best_seconds(lambda som=som: som.fit(X), 1) if options else ours
        yield row(f"fpig {options or ''}", seconds, som.fit(X).cluster_centers_)

    for sigma in (1.0, 3.0):
        peer = MiniSom(*SHAPE, X.shape[1], sigma=sigma, random_seed=0)
        peer.random_weights_init(X)
        seconds = best_seconds(lambda peer=peer: peer.train(X, len(X), random_order=True), 1)
        yield row(f"MiniSom, one pass, sigma={sigma}", seconds, peer.get_weights())


if __name__ == "__main__":
    with threadpool_limits(1):
        print_table(rows(fashion_images("train")[:6_650] / 255))
