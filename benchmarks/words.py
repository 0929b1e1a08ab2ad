"""Word search beside Tesseract, and at the size of the paper's encyclopedia.

python -m benchmarks.words accuracy BOOK --lang fra [--font FILE]
python -m benchmarks.words cpu BOOK --lang fra [--font FILE] [--pages 6]
python -m benchmarks.words generate FOLDER, then: build FOLDER, then: query FOLDER

BOOK holds scans and a words.csv. Tesseract and its language data must be installed.
"""

import argparse
import csv
import io
import os
import resource
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import best_seconds, print_table
from fpig.datasets.pages import Layout, make_text, write_book
from fpig.evaluation.words_scores import Truth, places_of, precision_of, score_index
from fpig.evaluation.words_truth import TOP, Place, occurrences, read_truth
from fpig.images.reading import PAGE_SUFFIXES, list_files
from fpig.words import WordIndex
from fpig.words.hits import hits_of
from fpig.words.queries import Query, typed_query
from fpig.words.ranking import rank
from fpig.words.scan import SequentialScan

PAPER_WORDS = 133_000


def tesseract(pages: list[Path], lang: str) -> pd.DataFrame:
    """Read pages in one process, on one thread, which is Tesseract's least use of CPU time."""
    result = subprocess.run(
        ["tesseract", "stdin", "stdout", "-l", lang, "tsv"],
        input="\n".join(map(str, pages)),
        env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        capture_output=True,
        text=True,
        check=True,
    )
    table = pd.read_csv(
        io.StringIO(result.stdout), sep="\t", quoting=csv.QUOTE_NONE, na_filter=False
    )
    return table[table.level == 5]


def tesseract_scores(pages: list[Path], lang: str, truth: Truth) -> dict[str, float]:
    """Match typed words to Tesseract's text, exactly and by edit distance."""
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cdist

    printed = (
        (
            w.text,
            Place(
                pages[w.page_num - 1].name,
                (w.left, w.top, w.left + w.width, w.top + w.height),
                False,
            ),
        )
        for w in tesseract(pages, lang).itertuples()
    )
    read = occurrences(printed)
    places = [[(at[0].page, at[0].box) for at in found] for found in read.values()]
    likeness = cdist(list(truth), list(read), scorer=Levenshtein.normalized_similarity)
    exact, fuzzy = [], []
    for row, wanted in zip(likeness, truth.values(), strict=True):
        order = np.argsort(-row, kind="stable")[:TOP]
        exact.append(precision_of(places[order[0]] if row[order[0]] == 1 else [], wanted))
        fuzzy.append(precision_of([hit for at in order for hit in places[at]], wanted))
    return {"Tesseract exact": float(np.mean(exact)), "Tesseract fuzzy": float(np.mean(fuzzy))}


def absent_words(truth: Truth) -> list[str]:
    """Return English words of five letters or more that a book lacks."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    return sorted(word for word in ENGLISH_STOP_WORDS if len(word) > 4 and word not in truth)


def accuracy(options: argparse.Namespace, scratch: Path) -> Iterator[dict[str, object]]:
    truth, pages = read_truth(options.folder), list_files(options.folder, PAGE_SUFFIXES)
    index = WordIndex.create(scratch / "book.fpig", pages, options.font)
    scores = score_index(index, options.folder, truth)
    refused = float(np.mean([not index.find(word) for word in absent_words(truth)]))
    peer = tesseract_scores(pages, options.lang, truth) if options.lang else {}
    yield {"book": options.folder.name, **scores, "absent words refused": refused, **peer}


class StepClock:
    """A progress function that notes the CPU time of each step."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def __call__(self, description: str, total: int) -> Iterator[Callable[[], None]]:
        start = time.process_time()
        yield lambda: None
        self.seconds[description] = time.process_time() - start


def cpu(options: argparse.Namespace, scratch: Path) -> Iterator[dict[str, object]]:
    pages = list_files(options.folder, PAGE_SUFFIXES)
    pages = pages[1 :: max(1, len(pages) // options.pages)][: options.pages]
    clock, start = StepClock(), time.process_time()
    WordIndex.create(scratch / "book.fpig", pages, options.font, progress=clock)
    set_up = clock.seconds["Learning the type"]
    ours = (time.process_time() - start - set_up) / len(pages)
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    tesseract(pages, options.lang or "eng")
    theirs = (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) / len(pages)
    yield {
        "book": options.folder.name,
        "fpig s/page": ours,
        "Tesseract s/page": theirs,
        "ratio": ours / theirs,
        "set-up s": set_up,
    }


def generate(options: argparse.Namespace, scratch: Path) -> Iterator[dict[str, object]]:
    words = make_text(PAPER_WORDS, vocabulary=20_000)
    layout = Layout(1300, 1900, font_size=24, columns=2)
    yield {"words": len(words), "pages": len(write_book(options.folder, words, layout))}


def build(options: argparse.Namespace, scratch: Path) -> Iterator[dict[str, object]]:
    index = WordIndex.create(options.folder / "book.fpig", options.folder, replace=True)
    yield {
        "pages": len(index),
        "candidates": sum(len(shelf.extents) for shelf in index.library.shelves.values()),
        "peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        "file MB": index.path.stat().st_size >> 20,
    }


def scan_ranking(scan: SequentialScan, query: Query) -> np.ndarray:
    """The least that a scan must do: score every word once, and sort out the best."""
    term = query.readings[0][0]
    scores = (term.vectors @ scan.rows.T - term.handicaps[:, None]).max(axis=0)
    best = np.argpartition(-scores, TOP)[:TOP]
    return best[np.argsort(-scores[best])]


def query(options: argparse.Namespace, scratch: Path) -> Iterator[dict[str, object]]:
    index, truth = WordIndex.open(options.folder / "book.fpig"), read_truth(options.folder)
    (book,) = index.library.shelves.values()
    scan = SequentialScan(book)
    # As in the paper, the queries run from the commonest words to the rarest.
    by_count = sorted(truth, key=lambda word: -len(truth[word]))
    words = [by_count[at] for at in np.unique(np.geomspace(1, len(truth) - 1, 80).astype(int))]
    queries = [typed_query(book, word) for word in words]

    def mean_precision(search: Callable[..., tuple[np.ndarray, np.ndarray]] | None) -> float:
        hits = (hits_of(book, rank(book, query, TOP, None, search), query, {}) for query in queries)
        return float(
            np.mean(
                [precision_of(places_of(h), truth[w]) for h, w in zip(hits, words, strict=True)]
            )
        )

    works = {
        "sequential scan": lambda: [scan_ranking(scan, query) for query in queries],
        "index, ranking": lambda: [rank(book, query, TOP) for query in queries],
        "index, ranking and hits": lambda: [
            hits_of(book, rank(book, query, TOP), query, {}) for query in queries
        ],
        "search(), with rendering": lambda: [index.search(word) for word in words],
    }
    precisions = mean_precision(scan.search), mean_precision(None)
    for at, (name, work) in enumerate(works.items()):
        milliseconds = 1000 * best_seconds(work, 2) / len(words)
        yield {"queries": len(words), "step": name, "ms": milliseconds, "mAP": precisions[at > 0]}


def main() -> None:
    parts = {part.__name__: part for part in (accuracy, cpu, generate, build, query)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--lang", help="Tesseract's language; without it, fpig is scored alone.")
    parser.add_argument("--font", type=Path, action="append")
    parser.add_argument("--pages", type=int, default=6)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print_table(parts[options.part](options, Path(scratch)))


if __name__ == "__main__":
    main()
