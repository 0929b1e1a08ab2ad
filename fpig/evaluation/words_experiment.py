"""Marinai, Marino and Soda's comparison of clustering methods, on a transcribed shelf."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from fpig.errors import InputError
from fpig.evaluation.probing import (
    SCAN_EFFORT,
    SHARES,
    SHORTLIST,
    five_partitioners,
    probed_indexes,
)
from fpig.evaluation.words_scores import Truth, places_of
from fpig.evaluation.words_truth import TOP, average_precision, relevance
from fpig.progress import Progress
from fpig.vectors.index import VectorIndex
from fpig.words.hits import hits_of
from fpig.words.queries import Query, typed_query
from fpig.words.ranking import Search, rank
from fpig.words.scan import SequentialScan
from fpig.words.shelf import Shelf

RECALLS = np.linspace(0, 1, 11)
_QUERIES = 300
_MOST_CLUSTERS = 180  # As many as the paper's spectral clustering found.


def compare_methods(shelf: Shelf, truth: Truth, progress: Progress) -> pd.DataFrame:
    """Search for typed words, rare and common, in each share of each method's clusters.

    Returns a row for the sequential scan, and one for each method and share. `precision` is the
    interpolated precision at 0% recall, `curve` the same at RECALLS, and `recall` the share of the
    scan's right hits that are found.
    """
    queries = dict(_queries(shelf, truth))
    scan = SequentialScan(shelf)
    renderings = np.vstack([query.readings[0][0].vectors for query in queries.values()])

    def trial(search: Search) -> dict[str, Any]:
        curves, means, right = [], [], 0
        for word, query in queries.items():
            hits = places_of(hits_of(shelf, rank(shelf, query, TOP, -1.0, search), query, {}))
            found = np.array(relevance(hits, truth[word])) >= 0
            curves.append(interpolated_precision(found, min(len(truth[word]), TOP)))
            means.append(average_precision(found.tolist(), len(truth[word])))
            right += int(found.sum())
        curve = np.mean(curves, axis=0)
        return {
            "precision": curve[0],
            "map": np.mean(means),
            "recall": right,
            "curve": curve.tolist(),
        }

    rows = [SCAN_EFFORT | trial(scan.search)]
    methods = five_partitioners(int(np.clip(len(scan.rows) // 20, 1, _MOST_CLUSTERS)))
    with progress("Comparing methods", len(methods) * len(SHARES)) as advance:
        for index, effort in probed_indexes(scan.rows, renderings, methods):
            rows.append(effort | trial(partial(_probe, index, effort["probed"])))
            advance()
    table = pd.DataFrame(rows)
    return table.assign(recall=table["recall"] / max(1, rows[0]["recall"]))


def interpolated_precision(right: np.ndarray, wanted: int) -> np.ndarray:
    """Return the best precision at or beyond each of RECALLS; zero where it is never reached."""
    ranks = np.flatnonzero(right) + 1
    precisions = np.append(np.arange(1, len(ranks) + 1) / ranks, 0)
    best_from = np.maximum.accumulate(precisions[::-1])[::-1]
    needed = np.ceil(RECALLS * wanted - 1e-9).astype(int).clip(1, len(precisions))
    return best_from[needed - 1]


def _queries(shelf: Shelf, truth: Truth) -> Iterator[tuple[str, Query]]:
    """Yield words from all through the range of frequencies."""
    words = sorted(truth, key=lambda word: (-len(truth[word]), word))
    for at in np.unique(np.linspace(0, len(words) - 1, _QUERIES).astype(int)):
        try:
            yield words[at], typed_query(shelf, words[at])
        except InputError:  # No font has its letters, so no method could find it.
            continue


def _probe(index: VectorIndex, probed: int, queries: np.ndarray, k: int) -> Any:
    """Ask for no more than the probed clusters' shortlists, lest the index probe further."""
    return index.search(queries, min(k, SHORTLIST * probed))
