"""One query put to every shelf, and its hits ranked on one scale."""

from collections.abc import Callable, Collection

import numpy as np

from fpig.numerics.threads import serial_blas
from fpig.words.hits import Hit, hits_of
from fpig.words.library import Library
from fpig.words.queries import Query
from fpig.words.ranking import rank
from fpig.words.scan import SequentialScan
from fpig.words.shelf import Shelf


def search_library(
    library: Library,
    make: Callable[[Shelf], Query],
    k: int,
    min_score: float | None,
    books: Collection[str] | None,
) -> list[Hit]:
    """Return the k best hits, in all books or in those with the given paths."""
    keys = None if books is None else {page.key for path in books for page in library.books[path]}
    hits: list[Hit] = []
    for shelf in library.shelves.values():
        if shelf.model is None:
            continue
        search = None
        if (
            keys is not None
            and not (chosen := np.array([p.key in keys for p in shelf.pages])).all()
        ):
            candidates = np.flatnonzero(chosen[shelf.page_of(np.arange(len(shelf.extents)))])
            if not len(candidates):
                continue
            search = SequentialScan(shelf, candidates).search
        with serial_blas():
            query = make(shelf)
        hits += hits_of(shelf, rank(shelf, query, k, min_score, search), query, library.book_of)
    return sorted(hits, key=lambda hit: -hit.score)[:k]
