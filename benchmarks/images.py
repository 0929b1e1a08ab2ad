"""Image search and clustering on Fashion-MNIST, beside exact search and KMeans on raw pixels.

python -m benchmarks.images FOLDER [--images 60000] [--queries 10000]

FOLDER holds the data set's four idx files. The pictures go through PNG files, as a user's would.
"""

import argparse
import gzip
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from benchmarks.timing import print_table
from fpig.images import ImageIndex, cluster_images

Result = TypeVar("Result")


def load(folder: Path, part: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    def content(name: str, header: int) -> np.ndarray:
        packed = (folder / f"{part}-{name}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    return content("images-idx3", 16).reshape(-1, 28, 28)[:count], content("labels-idx1", 8)[:count]


def clocked(work: Callable[[], Result]) -> tuple[Result, float]:
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def measure(options: argparse.Namespace, scratch: Path) -> Iterator[dict[str, object]]:
    pictures, labels = load(options.folder, "train", options.images)
    queries, answers = load(options.folder, "t10k", options.queries)
    pixels = pictures.reshape(len(pictures), -1).astype(np.float32)
    for number, picture in enumerate(pictures):
        Image.fromarray(picture).save(scratch / f"{number}.png", compress_level=1)

    def row(method: str, measure: str, value: float, seconds: float) -> dict[str, object]:
        return {"method": method, "measure": measure, "value": value, "seconds": seconds}

    if options.task != "search":
        clusters, seconds = clocked(lambda: cluster_images(scratch, 10).cluster)
        yield row("fpig, from files", "ARI", adjusted_rand_score(labels, clusters), seconds)
        clusters, seconds = clocked(lambda: KMeans(10, random_state=0).fit_predict(pixels))
        yield row("KMeans, pixels in memory", "ARI", adjusted_rand_score(labels, clusters), seconds)
    if options.task != "cluster":
        index, seconds = clocked(lambda: ImageIndex.create(scratch / "images.fpig", scratch))
        yield row("fpig, indexing files", "images", len(index), seconds)
        hits, seconds = clocked(lambda: [index.search(query).file for query in queries])
        found = np.array([[int(Path(file).stem) for file in files] for files in hits])
        yield row("fpig, one by one", "precision@10", np.mean(answers == labels[found].T), seconds)
        exact = NearestNeighbors(n_neighbors=10, algorithm="brute").fit(pixels)
        flat = queries.reshape(len(queries), -1).astype(np.float32)
        found, seconds = clocked(lambda: exact.kneighbors(flat, return_distance=False))
        yield row("exact, one batch", "precision@10", np.mean(answers == labels[found].T), seconds)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=60_000)
    parser.add_argument("--queries", type=int, default=10_000)
    parser.add_argument("--task", choices=["cluster", "search"], help="Default: both.")
    with tempfile.TemporaryDirectory() as scratch:
        print_table(measure(parser.parse_args(), Path(scratch)))


if __name__ == "__main__":
    main()
