"""Search speed at equal recall@10 against tuned faiss, hnswlib and lorann, on one thread.

    python -m benchmarks.vectors fashion CACHE_FOLDER prepare     # builds and tunes the peers
    python -m benchmarks.vectors fashion CACHE_FOLDER search
    python -m benchmarks.vectors fashion CACHE_FOLDER build

Peers are tuned on one set of queries, and all are timed on another. fpig sees neither.
"""

import argparse
from collections.abc import Iterator
from pathlib import Path

import faiss
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import vectors_data
from benchmarks.timing import best_seconds, print_table
from benchmarks.vectors_peers import CANDIDATES, RECALLS, K, Peer, Search, recall
from fpig import VectorIndex

_FINALISTS = 3
_ROUNDS = 5


class Bench:
    def __init__(self, name: str, cache: Path) -> None:
        self.name, self.cache = name, cache
        path = cache / f"{name}.npz"
        if not path.exists():
            X, tuning, timed = vectors_data.load(name, cache)
            truths = (faiss.knn(Q, X, K)[1] for Q in (tuning, timed))
            np.savez(path, X, tuning, timed, *truths)
        self.X, self.tuning, self.timed, self.tuning_truth, self.truth = np.load(path).values()
        self.peers = [Peer(candidate, name, cache) for candidate in CANDIDATES[name]]

    def prepare(self) -> Iterator[str]:
        """Build and tune what the cache lacks, a step at a time."""
        for peer in self.peers:
            if not peer.notes.exists():
                while peer.build_step(self.X):
                    yield f"Built {peer.name}"
                peer.tune(self.tuning, self.tuning_truth)
                peer.index = None
                yield f"Tuned {peer.name}"

    def finalists(self, family: str, wanted: float) -> list[tuple[Peer, int, int]]:
        own = (peer for peer in self.peers if peer.family == family)
        noted = [(*entry, peer) for peer in own for entry in peer.settings(wanted)]
        noted.sort(key=lambda entry: entry[0])
        return [(peer, probes, depth) for _, probes, depth, peer in noted[:_FINALISTS]]

    def search(self, recalls: list[float]) -> Iterator[dict]:
        ours = {"fpig": (VectorIndex().fit(self.X), self.timed)}
        if any(peer.family.endswith("-bytes") for peer in self.peers):
            # The same neighbours, but no longer whole numbers.
            ours["fpig, held as float32"] = VectorIndex().fit(self.X + 0.5), self.timed + 0.5
        for wanted in recalls:
            entrants: dict[str, tuple[Search, np.ndarray]] = {}
            for name, (index, Q) in ours.items():
                index.recall = wanted
                entrants[name] = (lambda Q, index=index: index.search(Q, K)[1]), Q
            for family in dict.fromkeys(peer.family for peer in self.peers):
                if finalists := self.finalists(family, wanted):
                    peer, *setting = min(finalists, key=self._tuning_seconds)
                    name = f"{peer.name} ({setting[0]}, {setting[1]})"
                    entrants[name] = peer.searcher(*setting), self.timed.astype(peer.dtype)
            yield from self._race(wanted, entrants)

    def build(self) -> Iterator[dict]:
        """Time building, and then the life of a file."""
        VectorIndex().fit(self.X[:2_000])  # Loads the compiled kernels.
        index, peer = VectorIndex(), self.finalists("faiss", 0.95)[0][0]
        yield {"step": "fit", "seconds": best_seconds(lambda: index.fit(self.X), 1)}
        yield {"step": peer.name, "seconds": best_seconds(lambda: peer.build(self.X), 1)}
        path = self.cache / f"{self.name}.fpig"
        yield {"step": "save", "seconds": best_seconds(lambda: index.save(path), 1)}
        yield {"step": "open", "seconds": best_seconds(lambda: VectorIndex.open(path), 1)}
        stored, ids = VectorIndex.open(path), iter(range(len(self.X)))
        yield {"step": "first add", "seconds": best_seconds(lambda: stored.add(self.timed[0]), 1)}
        yield {"step": "add one", "seconds": best_seconds(lambda: stored.add(self.X[next(ids)]))}
        yield {"step": "remove one", "seconds": best_seconds(lambda: stored.remove(next(ids)))}
        yield {"step": "add 2,000", "seconds": best_seconds(lambda: stored.add(self.tuning), 1)}

    def _tuning_seconds(self, finalist: tuple[Peer, int, int]) -> float:
        peer, probes, depth = finalist
        if peer.index is None:
            peer.load(self.X)
        search, Q = peer.searcher(probes, depth), self.tuning[:500].astype(peer.dtype)
        return best_seconds(lambda: search(Q), 2)

    def _race(
        self, wanted: float, entrants: dict[str, tuple[Search, np.ndarray]]
    ) -> Iterator[dict]:
        """Time the entrants in turns, so that a slow moment of the machine falls on all."""
        seconds = {name: np.full(2, np.inf) for name in entrants}
        for turn in range(_ROUNDS):
            for name, (search, Q) in entrants.items():
                if turn < 2 or seconds[name].max() < 0.2:
                    singles = list(Q) if name.startswith("lorann") else np.split(Q, len(Q))
                    works = (lambda: search(Q)), (lambda: [search(one) for one in singles])  # noqa: B023
                    seconds[name] = np.minimum(
                        seconds[name], [best_seconds(work, 1) for work in works]
                    )
        for name, (search, Q) in entrants.items():
            batch, single = seconds[name] / seconds["fpig"]
            yield {
                "asked": wanted,
                "index (probes, re-ranked)": name,
                "recall": recall(search(Q), self.truth),
                "batch, queries/s": int(round(len(Q) / seconds[name][0], -2)),
                "fpig ×": round(batch, 2),
                "one a call, queries/s": int(round(len(Q) / seconds[name][1], -2)),
                "fpig × ": round(single, 2),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=list(CANDIDATES))
    parser.add_argument("cache", type=Path)
    parser.add_argument("task", choices=["prepare", "search", "build"])
    parser.add_argument("--one-step", action="store_true", help="prepare no more than one step")
    parser.add_argument("--recall", type=float, nargs="+", choices=RECALLS, default=RECALLS)
    arguments = parser.parse_args()
    with threadpool_limits(1):
        bench = Bench(arguments.data, arguments.cache)
        if arguments.task == "search":
            print_table(bench.search(arguments.recall))
        elif arguments.task == "build":
            print_table(bench.build())
        else:
            for step in bench.prepare():
                print(step, flush=True)
                if arguments.one_step:
                    break


if __name__ == "__main__":
    main()
