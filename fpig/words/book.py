"""The searchable state of an index: its pages, model, candidates and their vectors."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from fpig.images.batch import Progress, in_parallel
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
_PAGE_STRIDE = 1 << 32  # Each page's tape begins at a multiple of this.


@dataclass(frozen=True)
class Book:
    """Candidates are numbered through the pages, and their numbers are their vectors' ids."""

    pages: list[Page]
    fonts: list[Face]
    model: BookModel | None  # None while no page has words.
    vectors: VectorIndex | None
    extents: np.ndarray  # (n, 2): where each candidate starts and stops on the tapes, end to end.
    boxes: np.ndarray  # (n, 2, 4)
    learnt_from: int  # The book's words when the model was learnt.

    def page_of(self, candidates: np.ndarray) -> np.ndarray:
        """Return places in `pages`."""
        return self.extents[candidates, 0] // _PAGE_STRIDE

    @cached_property
    def sorted_ends(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The candidates in order of start with those starts, and the same by stop."""
        orders = [np.argsort(ends, kind="stable") for ends in self.extents.T]
        return [(order, self.extents[order, side]) for side, order in enumerate(orders)]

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
            book.write(tx)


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
        if [page.key for page in old.pages] == [page.key for page in pages[: len(old.pages)]]:
            vectors, first = old.vectors, len(old.pages)
            extents, boxes = [old.extents], [old.boxes]
    else:
        with progress("Learning the type", 1):
            sample = [segments(page) for page in _learning_sample(pages)]
            model, learnt_from = BookModel.learn(sample, fonts, features), words

    def describe(page: Page) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        found = segments(page)
        rows = with_penalty(model.scanned(found.tape, found.spans), found.spans["penalty"])
        return rows, np.column_stack([found.spans["start"], found.spans["stop"]]), found.boxes

    rows = [np.zeros((0, model.size + 1), np.float32)]
    with (
        progress("Describing words", len(pages) - first) as advance,
        in_parallel(describe, pages[first:]) as results,
    ):
        for place, (page_rows, page_extents, page_boxes) in enumerate(results, start=first):
            rows.append(page_rows)
            extents.append(page_extents.astype(np.int64) + place * _PAGE_STRIDE)
            boxes.append(page_boxes)
            advance()
    with progress("Clustering words", 1):
        rows = [np.vstack(rows)]
        if vectors is None:
            vectors = VectorIndex().fit(rows.pop())
            for depth in DEPTHS:
                vectors.calibrate(depth)
        elif len(rows[0]):
            vectors.add(rows.pop())
    return Book(pages, fonts, model, vectors, np.vstack(extents), np.vstack(boxes), learnt_from)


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
