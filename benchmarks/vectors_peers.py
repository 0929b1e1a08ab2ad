"""faiss, hnswlib and lorann on one thread: building them, and finding their best settings."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import faiss
import hnswlib
import lorann
import numpy as np

K = 10
RECALLS = 0.90, 0.95, 0.99
Search = Callable[[np.ndarray], np.ndarray]

# "bytes" gives a peer its own 8-bit storage, which is exact for pixels, as fpig's is.
CANDIDATES = {
    "fashion": [
        "faiss PCAR128,IVF256,PQ128x4fs",
        "faiss PCAR192,IVF256,PQ192x4fs",
        "faiss PCAR128,IVF512,PQ128x4fs",
        "faiss-bytes PCAR128,IVF256,PQ128x4fs",
        "lorann 256,128,32",
        "lorann 384,96,32",
        "lorann-bytes 256,128,32",
        "lorann-bytes 384,96,32",
        "hnswlib 16,200",
    ],
    "sentences": [
        "faiss IVF256,PQ192x4fs",
        "faiss IVF512,PQ192x4fs",
        "faiss PCAR256,IVF1024,PQ128x4fs",
        "lorann 256,256,32",
        "lorann 512,256,32",
        "hnswlib 24,200",
    ],
    "generated": [
        "faiss IVF1024,PQ64x4fsr",
        "faiss IVF1024,PQ128x4fs",
        "lorann 1024,0,32",
    ],
}
_PROBES = np.unique(np.geomspace(2, 400, 30).round()).astype(int).tolist()
_HNSW_STEP = 10_000_000  # Numbers added between two saves.


class Peer:
    """One index, named as in `CANDIDATES`, and kept in a cache folder."""

    def __init__(self, name: str, data_name: str, cache: Path) -> None:
        self.name = name
        self.family, self.recipe = name.split()
        self.library = self.family.removesuffix("-bytes")
        self.dtype = np.uint8 if self.family == "lorann-bytes" else np.float32
        self.path = cache / f"{data_name} {name}.index"
        self.notes = cache / f"{data_name} {name}.json"
        self.index: Any = None
        faiss.omp_set_num_threads(1)

    def build(self, X: np.ndarray) -> None:
        """Build faiss or lorann in memory."""
        if self.library == "lorann":
            cells, depth, rank = map(int, self.recipe.split(","))
            self.index = lorann.LorannIndex(
                X.astype(self.dtype),
                cells,
                depth or None,
                8,
                rank,
                5 if len(X) < 500_000 else 2,
                lorann.L2,
                copy=True,
            )
            self.index.build(n_threads=1)
            return
        if self.family == "faiss":
            self.index = faiss.index_factory(X.shape[1], f"{self.recipe},RFlat")
        else:
            exact = faiss.IndexScalarQuantizer(X.shape[1], faiss.ScalarQuantizer.QT_8bit_direct)
            self.index = faiss.IndexRefine(faiss.index_factory(X.shape[1], self.recipe), exact)
        self.index.train(X)
        self.index.add(X)

    def build_step(self, X: np.ndarray) -> bool:
        """Do and save the next piece of building. Return False if none was left."""
        if self.path.exists():
            self.load(X)
            if self.library != "hnswlib" or self.index.element_count == len(X):
                return False
        elif self.library == "hnswlib":
            self.index = hnswlib.Index("l2", X.shape[1])
            self.index.init_index(len(X), *map(int, self.recipe.split(",")))
        if self.library == "hnswlib":
            self.index.add_items(
                X[self.index.element_count :][: _HNSW_STEP // X.shape[1]], num_threads=1
            )
            self.index.save_index(str(self.path))
            return True
        self.build(X)
        if self.library == "lorann":
            self.index.save(str(self.path))
        else:
            faiss.write_index(self.index, str(self.path))
        return True

    def load(self, X: np.ndarray) -> None:
        if self.library == "hnswlib":
            self.index = hnswlib.Index("l2", X.shape[1])
            self.index.load_index(str(self.path), len(X))
        elif self.library == "lorann":
            self.index = lorann.LorannIndex.load(str(self.path))
        else:
            self.index = faiss.read_index(str(self.path))

    def searcher(self, probes: int, depth: int) -> Search:
        """Return a search that probes so many cells and re-ranks `depth` rows (hnswlib's ef)."""
        index = self.index
        if self.library == "hnswlib":
            index.set_ef(depth)
            return lambda Q: index.knn_query(Q, K, num_threads=1)[0]
        if self.library == "lorann":
            return lambda Q: index.search(Q, K, probes, depth, True, 1)[0]
        faiss.extract_index_ivf(index).nprobe = probes
        index.k_factor = (depth + 0.5) / K
        return lambda Q: index.search(Q, K)[1]

    def tune(self, Q: np.ndarray, truth: np.ndarray) -> None:
        """Note each pair of settings that just reaches each recall, with its CPU time."""
        Q, found = Q.astype(self.dtype), []
        for wanted in RECALLS:
            deepest, times = (400 if wanted < 0.99 else 1_200), []
            for probes in [0] if self.library == "hnswlib" else _PROBES:
                if recall(self.searcher(probes, deepest)(Q[:500]), truth[:500]) < wanted - 0.01:
                    continue
                if recall(self.searcher(probes, deepest)(Q), truth) < wanted:
                    continue
                low = K - 1
                while deepest - low > max(1, deepest // 25):
                    middle = max(low + 1, round((low * deepest) ** 0.5))
                    is_enough = recall(self.searcher(probes, middle)(Q), truth) >= wanted
                    low, deepest = (low, middle) if is_enough else (middle, deepest)
                search, start = self.searcher(probes, deepest), time.process_time()
                search(Q)
                times.append(time.process_time() - start)
                found.append([wanted, times[-1], probes, deepest])
                if len(times) > 2 and min(times) < min(times[-2:]):
                    break
        self.notes.write_text(json.dumps(found))

    def settings(self, wanted: float) -> list[tuple[float, int, int]]:
        """Return (CPU seconds, probes, depth) of the settings noted for a recall."""
        return [
            tuple(entry[1:]) for entry in json.loads(self.notes.read_text()) if entry[0] == wanted
        ]


def recall(found: np.ndarray, truth: np.ndarray) -> float:
    return float((found[:, :, None] == truth[:, None, :]).any(axis=1).mean())
