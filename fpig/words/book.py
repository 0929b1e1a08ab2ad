"""The searchable state of an index: its pages, model, candidates and their vectors."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from fpig.images.batch import in_parallel
from fpig.progress import Progress
from fpig.store.connection import damaged
from fpig.store.file import Store, Transaction
from fpig.vectors.index import VectorIndex
from fpig.words.features import Features
from fpig.words.fonts import Face
from fpig.words.model import BookModel
from fpig.words.pages import Page, read_pages, read_segments
from fpig.words.segment import Segments

PENALTY_WEIGHT = 0.15
DEPTHS = (24, 256)  # How many neighbours a search asks for, at first and if it needs more.
_LEARNING_WORDS, _LEARNING_PAGES = 6000, 40
_PAGE_STRIDE = 1 << 32  # Each page's strip begins at a multiple of this.


@dataclass(frozen=True)
class Book:
    """Candidates are numbered through the pages, and their numbers are their vectors' ids."""

    pages: list[Page]
    fonts: list[Face]
    model: BookModel | None  # None while no page has words.
    vectors: VectorIndex | None
    extents: np.ndarray  # (n, 2): where each candidate starts and stops on the strips, end to end.
    boxes: np.ndarray  # (n, 2, 4)
    learnt_from: int  # The book's words when the model was learnt.

    def page_of(self, candidates: np.ndarray) -> np.ndarray:
        """Return positions in `pages`."""
        return self.extents[candidates, 0] // _PAGE_STRIDE

    @cached_property
    def sorted_ends(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The candidates in order of start with those starts, and the same by stop."""
        orders = [np.argsort(ends, kind="stable") for ends in self.extents.T]
        return [(order, self.extents[order, side]) for side, order in enumerate(orders)]

    def keeping(self, pages: Sequence[Page]) -> "Book":
        """Return the book with only those of its pages that are among `pages`, as named there."""
        wanted = {page.key: page for page in pages}
        stays = np.array([page.key in wanted for page in self.pages], bool)
        kept = [wanted[page.key] for page in self.pages if page.key in wanted]
        if stays.all() or self.vectors is None:
            return replace(self, pages=kept)
        old_pages = self.page_of(np.arange(len(self.extents)))
        candidates = np.flatnonzero(stays[old_pages])
        shifts = np.cumsum(~stays)[old_pages[candidates], None] * _PAGE_STRIDE
        extents, boxes = self.extents[candidates] - shifts, self.boxes[candidates]
        if not any(page.words for page in kept):
            return Book(kept, self.fonts, None, None, extents[:0], boxes[:0], 0)
        vectors = _indexed(self.vectors.vectors(candidates))
        return replace(self, pages=kept, vectors=vectors, extents=extents, boxes=boxes)

    def audit(self, tx: Transaction) -> None:
        """Raise `StoreError` unless the pages, the candidates and their vectors match."""
        ids = np.zeros(0) if self.vectors is None else self.vectors.ids
        pages = self.page_of(np.arange(len(self.extents)))
        if len(self.boxes) != len(pages) or not np.array_equal(ids, np.arange(len(pages))):
            raise damaged(tx.path, "its words do not match their vectors")
        if self.vectors is not None:
            self.vectors.check()
        if self.model is not None and is_finished(tx):
            stored = [len(read_segments(tx, page).spans) for page in self.pages]
            if np.bincount(pages, minlength=len(stored)).tolist() != stored:
                raise damaged(tx.path, "its words do not match its pages")

    def write(self, tx: Transaction) -> None:
        about = {"pages": [asdict(page) for page in self.pages], "learnt_from": self.learnt_from}
        tx.put_json("book/about", about | {"fonts": len(self.fonts)})
        tx.put_array("book/extents", self.extents)
        tx.put_array("book/boxes", self.boxes)
        if self.model is None or self.vectors is None:
            tx.delete_prefix("book/model/")
            tx.delete_prefix("book/vectors/")
        else:
            self.model.write(tx, "book/model/", self.fonts)
            self.vectors.write(tx, "book/vectors/")

    @classmethod
    def read(cls, tx: Transaction) -> "Book | None":
        """Return the state that the last finished run left, if there was one."""
        if "book/about" not in tx:
            return None
        about = tx.get_json("book/about")
        fonts = read_fonts(tx)[: about["fonts"]]
        learnt = "book/model/typography" in tx
        return cls(
            [Page(**page) for page in about["pages"]],
            fonts,
            BookModel.read(tx, "book/model/", fonts) if learnt else None,
            VectorIndex.read(tx, "book/vectors/") if learnt else None,
            tx.get_array("book/extents"),
            tx.get_array("book/boxes"),
            about["learnt_from"],
        )


def read_fonts(tx: Transaction) -> list[Face]:
    """Return the fonts that the user has given."""
    return [Face(name, tx.get_bytes(f"fonts/{at}")) for at, name in enumerate(tx.get_json("fonts"))]


def add_fonts(tx: Transaction, fonts: Sequence[Face]) -> None:
    """Keep a copy of each font that the index lacks."""
    names = tx.get_json("fonts")
    kept = {tx.get_bytes(f"fonts/{at}") for at in range(len(names))}
    for font in fonts:
        if font.data not in kept:
            tx.put_bytes(f"fonts/{len(names)}", font.data)
            names.append(font.name)
            kept.add(font.data)
            tx.put_json("fonts", names)


def is_finished(tx: Transaction) -> bool:
    """Say whether every stored page and font has been made searchable."""
    if "book/about" not in tx:
        return False
    about = tx.get_json("book/about")
    same_fonts = about["fonts"] == len(tx.get_json("fonts"))
    return same_fonts and about["pages"] == [asdict(page) for page in read_pages(tx)]


def finish(store: Store, progress: Progress) -> None:
    """Make every stored page searchable."""
    while True:  # Once more if another process stores pages meanwhile.
        with store.read() as tx:
            if is_finished(tx):
                return
            old, pages, fonts = Book.read(tx), read_pages(tx), read_fonts(tx)
            features = tx.get_json("features")
        book = _bind(store, old, pages, fonts, features, progress)
        with store.write() as tx:
            book.keeping(read_pages(tx)).write(tx)  # Another process may have removed some.


def _bind(
    store: Store,
    old: Book | None,
    pages: list[Page],
    fonts: list[Face],
    features: Features,
    progress: Progress,
) -> Book:
    """Describe the new pages. All are described afresh if the model has to be learnt again."""

    def segments(page: Page) -> Segments:
        with store.read() as tx:
            return read_segments(tx, page)

    words = sum(page.words for page in pages)
    extents, boxes = [np.zeros((0, 2), np.int64)], [np.zeros((0, 2, 4), np.int32)]
    if not words:
        return Book(pages, fonts, None, None, extents[0], boxes[0], 0)
    vectors, first = None, 0
    if old and old.model and len(old.fonts) == len(fonts) and words < 1.5 * old.learnt_from:
        model, learnt_from = old.model, old.learnt_from
        old = old.keeping(pages)  # New pages have later keys, so these are the first.
        if old.vectors is not None:
            vectors, first = old.vectors, len(old.pages)
            extents, boxes = [old.extents], [old.boxes]
    else:
        with progress("Learning the type", 1) as advance:
            sample = [segments(page) for page in _learning_sample(pages)]
            model, learnt_from = BookModel.learn(sample, fonts, features), words
            advance()

    def describe(page: Page) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        found = segments(page)
        rows = with_penalty(model.scanned(found.strip, found.spans), found.spans["penalty"])
        return rows, np.column_stack([found.spans["start"], found.spans["stop"]]), found.boxes

    rows = [np.zeros((0, model.size + 1), np.float32)]
    with (
        progress("Describing words", len(pages) - first) as advance,
        in_parallel(describe, pages[first:]) as results,
    ):
        for position, (page_rows, page_extents, page_boxes) in enumerate(results, start=first):
            rows.append(page_rows)
            extents.append(page_extents.astype(np.int64) + position * _PAGE_STRIDE)
            boxes.append(page_boxes)
            advance()
    with progress("Clustering words", 1) as advance:
        rows = [np.vstack(rows)]
        if vectors is None:
            vectors = _indexed(rows.pop())
        elif len(rows[0]):
            vectors.add(rows.pop())
        advance()
    return Book(pages, fonts, model, vectors, np.vstack(extents), np.vstack(boxes), learnt_from)


def _indexed(rows: np.ndarray) -> VectorIndex:
    vectors = VectorIndex().fit(rows)
    for depth in DEPTHS:
        vectors.calibrate(depth)
    return vectors


def with_penalty(vectors: np.ndarray, penalties: np.ndarray | float = 0.0) -> np.ndarray:
    """Add a coordinate to unit vectors, so that 1 − distance²/2 is the cosine less the penalty."""
    rows = np.empty((len(vectors), vectors.shape[1] + 1), np.float32)
    rows[:, :-1] = vectors
    rows[:, -1] = np.sqrt(2 * PENALTY_WEIGHT * penalties)
    return rows


def _learning_sample(pages: list[Page]) -> list[Page]:
    """Pick pages from all through the book, each as likely as it is full."""
    ends = np.cumsum([page.words for page in pages])
    usual = np.average([page.words for page in pages], weights=[page.words for page in pages])
    count = int(np.clip(_LEARNING_WORDS / usual, 1, _LEARNING_PAGES))
    picks = np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count)
    return [pages[at] for at in np.unique(picks)]
