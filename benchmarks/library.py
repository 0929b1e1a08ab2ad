"""Word search with all of a folder's books in one index, and no font given.

python -m benchmarks.library FOLDER [--index FILE] [--queries N]

Each sub-folder is a book with a words.csv. With --index, an index that exists is used as it is.
"""

import argparse
import re
import resource
import tempfile
import time
import unicodedata
import warnings
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import print_table
from fpig import InputError, WordIndex
from fpig.evaluation.words_scores import Truth, places_of, precision_of
from fpig.evaluation.words_truth import Place, read_truth, relevance

QUERIES = 100


def numbers_of(folder: Path) -> Truth:
    """Return the places of numbers of three digits or more. 7.438 is one number."""
    found = defaultdict(list)
    for row in pd.read_csv(folder / "words.csv", dtype={"text": str}, na_filter=False).itertuples():
        for number in re.findall(r"\d{3,}", row.text.replace(".", "")):
            found[number].append((Place(row.page, row[2:6], row.box == "line"),))
    return dict(found)


def runs_of_digits(folder: Path) -> set[str]:
    """A search ignores punctuation, so 438 is not absent from a book that has 7.438."""
    texts = pd.read_csv(folder / "words.csv", dtype={"text": str}, na_filter=False)["text"]
    return set(re.findall(r"\d+", " ".join(texts)))


def bare(word: str) -> str:
    return "".join(x for x in unicodedata.normalize("NFD", word) if not unicodedata.combining(x))


def measure(
    index: WordIndex, book: str, truth: Truth, absent: list[str], count: int
) -> dict[str, float]:
    """Score some of a book's words, and some that it lacks."""
    rng, scores, rows = np.random.default_rng(7), [], []
    for word in rng.permutation(list(truth))[:count].tolist():
        try:
            hits = index.find(word, book=book)
        except InputError:  # No font has its letters.
            hits = []
        right = np.array(relevance(places_of(hits), truth[word]), int) >= 0
        scores.append(
            (
                right[:1].any(),
                any(hit.sure for hit in hits),
                precision_of(places_of(hits), truth[word]),
            )
        )
        rows += [is_right for is_right, hit in zip(right, hits, strict=True) if hit.sure]
    first, sure, precision = np.mean(scores, axis=0)
    unsure = [
        not any(hit.sure for hit in index.find(word, book=book))
        for word in rng.permutation(absent)[:QUERIES].tolist()
    ]
    return {
        "first hit right": first,
        "mAP": precision,
        "has a sure hit": sure,
        "sure hits right": float(np.mean(rows)),
        "absent, no sure hit": float(np.mean(unsure)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--index", type=Path)
    parser.add_argument("--queries", type=int, default=QUERIES)
    options = parser.parse_args()
    books = {
        path.parent: read_truth(path.parent) for path in sorted(options.folder.glob("*/words.csv"))
    }
    everywhere = {bare(word) for truth in books.values() for word in truth}
    with tempfile.TemporaryDirectory() as scratch:
        path, start = options.index or Path(scratch, "library.fpig"), time.process_time()
        index = WordIndex.open(path) if path.exists() else WordIndex.create(path, list(books))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"{time.process_time() - start:.0f} CPU seconds, {peak} MB\n{index.books}\n")
        warnings.simplefilter("ignore")
        tasks = []
        for folder, truth in books.items():
            own = set(map(bare, truth))
            absent = sorted(word for word in everywhere - own if word.isascii())
            tasks.append((folder.name, "words", truth, absent))
            greek: Truth = defaultdict(list)
            for word in filter(lambda word: "GREEK" in unicodedata.name(word[0]), truth):
                greek[bare(word)] += truth[word]
            if len(greek) >= QUERIES:
                reversed_words = sorted({word[::-1] for word in greek} - own)
                tasks.append((folder.name, "Greek, no accents", greek, reversed_words))
            if len(numbers := numbers_of(folder)) >= QUERIES:
                near = {number[:-1] + digit for number in numbers for digit in "0123456789"}
                printed = numbers.keys() | runs_of_digits(folder)
                tasks.append((folder.name, "numbers", numbers, sorted(near - printed)))
        print_table(
            {"book": book, "queries": kind, **measure(index, book, truth, absent, options.queries)}
            for book, kind, truth, absent in tasks
        )


if __name__ == "__main__":
    main()
