"""A shelf: the pages of books in like type, with their model, candidates and vectors."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from fpig.images.batch import in_parallel
from fpig.numerics.threads import serial_blas
from fpig.progress import Progress
from fpig.store.connection import damaged
from fpig.store.file import Store, Transaction
from fpig.vectors.index import VectorIndex
from fpig.words.books import group_into_books
from fpig.words.features import Features, column_features, column_ranges
from fpig.words.fonts import Face
from fpig.words.model import BookModel
from fpig.words.pages import Page, read_segments
from fpig.words.segment import Segments
from fpig.words.spelling import Spellings
from fpig.words.typography import TypeJudge

PENALTY_WEIGHT = 0.15
DEPTHS = (24, 256)  # How many neighbours a search asks for, at first and if it needs more.
_LEARNING_WORDS, _LEARNING_PAGES, _JUDGED_PAGES = 6000, 40, 6
_PAGE_STRIDE = 1 << 32  # Each page's strip begins at a multiple of this.


@dataclass(frozen=True)
class Shelf:
    """Candidates are numbered through the pages, and their numbers are their vectors' ids."""

    pages: list[Page]
    fonts: list[Face]
    model: BookModel | None  # None while no page has words.
    vectors: VectorIndex | None
    extents: np.ndarray  # (n, 2): where each candidate starts and stops on the strips, end to end.
    boxes: np.ndarray  # (n, 2, 4)
    learnt_from: int  # The shelf's words when the model was learnt.
    fits: np.ndarray  # For each page, how well the model's fonts fit its book.
    spellings: Spellings | None  # None where no letters were guessed, as with grey zones.

    @classmethod
    def wordless(cls, pages: list[Page], fonts: list[Face]) -> "Shelf":
        extents, boxes = np.zeros((0, 2), np.int64), np.zeros((0, 2, 4), np.int32)
        return cls(pages, fonts, None, None, extents, boxes, 0, np.zeros(len(pages)), None)

    def page_of(self, candidates: np.ndarray) -> np.ndarray:
        """Return positions in `pages`."""
        return self.extents[candidates, 0] // _PAGE_STRIDE

    @cached_property
    def sorted_ends(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The candidates in order of start with those starts, and the same by stop."""
        orders = [np.argsort(ends, kind="stable") for ends in self.extents.T]
        return [(order, self.extents[order, side]) for side, order in enumerate(orders)]

    def keeping(self, pages: Sequence[Page]) -> "Shelf":
        """Return the shelf with only those of its pages that are among `pages`, as named there."""
        wanted = {page.key: page for page in pages}
        stays = np.array([page.key in wanted for page in self.pages], bool)
        kept = [wanted[page.key] for page in self.pages if page.key in wanted]
        if stays.all():
            return self if kept == self.pages else replace(self, pages=kept)
        if self.vectors is None or not any(page.words for page in kept):
            return Shelf.wordless(kept, self.fonts)
        old_pages = self.page_of(np.arange(len(self.extents)))
        candidates = np.flatnonzero(stays[old_pages])
        shifts = np.cumsum(~stays)[old_pages[candidates], None] * _PAGE_STRIDE
        return replace(
            self,
            pages=kept,
            vectors=_indexed(self.vectors.vectors(candidates)),
            extents=self.extents[candidates] - shifts,
            boxes=self.boxes[candidates],
            fits=self.fits[stays],
            spellings=self.spellings and self.spellings.keeping(stays, candidates),
        )

    def audit(self, tx: Transaction, is_finished: bool) -> None:
        """Raise `StoreError` unless the pages, the candidates and their vectors match."""
        ids = np.zeros(0) if self.vectors is None else self.vectors.ids
        pages = self.page_of(np.arange(len(self.extents)))
        if len(self.boxes) != len(pages) or not np.array_equal(ids, np.arange(len(pages))):
            raise damaged(tx.path, "its words do not match their vectors")
        if self.vectors is not None:
            self.vectors.check()
        if self.model is not None and is_finished:
            stored = [len(read_segments(tx, page).boxes) for page in self.pages]
            if np.bincount(pages, minlength=len(stored)).tolist() != stored:
                raise damaged(tx.path, "its words do not match its pages")

    def write(self, tx: Transaction, prefix: str) -> None:
        about = {"pages": [asdict(page) for page in self.pages], "learnt_from": self.learnt_from}
        tx.put_json(
            f"{prefix}about", about | {"fonts": len(self.fonts), "fits": self.fits.tolist()}
        )
        tx.put_array(f"{prefix}extents", self.extents)
        tx.put_array(f"{prefix}boxes", self.boxes)
        for part in ("model/", "vectors/", "spellings/"):
            tx.delete_prefix(prefix + part)
        if self.model is not None and self.vectors is not None:
            self.model.write(tx, f"{prefix}model/", self.fonts)
            self.vectors.write(tx, f"{prefix}vectors/")
        if self.spellings is not None:
            self.spellings.write(tx, f"{prefix}spellings/")

    @classmethod
    def read(cls, tx: Transaction, prefix: str, fonts: list[Face]) -> "Shelf":
        about, is_learnt = tx.get_json(f"{prefix}about"), f"{prefix}model/typography" in tx
        fonts = fonts[: about["fonts"]]
        return cls(
            [Page(**page) for page in about["pages"]],
            fonts,
            BookModel.read(tx, f"{prefix}model/", fonts) if is_learnt else None,
            VectorIndex.read(tx, f"{prefix}vectors/") if is_learnt else None,
            tx.get_array(f"{prefix}extents"),
            tx.get_array(f"{prefix}boxes"),
            about["learnt_from"],
            np.array(about["fits"], float),
            Spellings.read(tx, f"{prefix}spellings/"),
        )


def shelve(
    store: Store,
    old: Shelf | None,
    pages: list[Page],
    fonts: list[Face],
    features: Features,
    progress: Progress,
) -> Shelf:
    """Describe the new pages. All are described afresh if the model has to be learnt again."""
    words = sum(page.words for page in pages)
    if not words:
        return Shelf.wordless(pages, fonts)
    if old is not None and len(old.fonts) == len(fonts):
        old = old.keeping(pages)
        if old.pages == pages:
            return old
        is_grown = words >= 1.5 * old.learnt_from or pages[: len(old.pages)] != old.pages
        if old.model and not is_grown and (old.spellings or not old.model.net):
            return _with_pages(store, old, pages, progress)
    with progress("Learning the type", 1) as advance:
        sample = [_segments(store, page) for page in _sample(pages, _LEARNING_PAGES)]
        model = BookModel.learn(sample, fonts, features)
        advance()
    empty = replace(Shelf.wordless([], fonts), model=model, learnt_from=words)
    return _with_pages(store, empty, pages, progress)


def type_judge(store: Store, pages: list[Page]) -> TypeJudge:
    """Return a judge of fonts for some pages, of which at least one has words."""
    strips = (_segments(store, page).strip for page in _sample(pages, _JUDGED_PAGES))
    return TypeJudge.of_strips(list(strips))


def _with_pages(store: Store, old: Shelf, pages: list[Page], progress: Progress) -> Shelf:
    """Return a shelf of `pages`, which begin with those of `old`."""
    model, first = old.model, len(old.pages)
    assert model is not None

    def describe(page: Page) -> tuple[np.ndarray, Segments, Spellings | None]:
        found = _segments(store, page)
        columns = column_features(found.strip)
        vectors = model.scanned(found.strip, found.spans, columns)
        spellings = None
        if model.net:
            spellings = Spellings.of(model.net.along(columns), column_ranges(found.spans))
        return with_penalty(vectors, found.spans["penalty"]), found, spellings

    rows, spellings = [np.zeros((0, model.size + 1), np.float32)], [old.spellings]
    extents, boxes = [old.extents], [old.boxes]
    with (
        progress("Describing words", len(pages) - first) as advance,
        in_parallel(describe, pages[first:]) as results,
    ):
        for position, (page_rows, found, page_spellings) in enumerate(results, start=first):
            ends = np.column_stack([found.spans["start"], found.spans["stop"]])
            rows.append(page_rows)
            extents.append(ends.astype(np.int64) + position * _PAGE_STRIDE)
            boxes.append(found.boxes)
            spellings.append(page_spellings)
            advance()
    with progress("Clustering words", 1) as advance:
        rows, vectors = [np.vstack(rows)], old.vectors
        if vectors is None:
            vectors = _indexed(rows.pop())
        elif len(rows[0]):
            vectors.add(rows.pop())
        advance()
    return replace(
        old,
        pages=pages,
        vectors=vectors,
        extents=np.vstack(extents),
        boxes=np.vstack(boxes),
        fits=_fits(store, model, pages, old.fits),
        spellings=Spellings.joined([one for one in spellings if one]) if model.net else None,
    )


def _fits(store: Store, model: BookModel, pages: list[Page], known: np.ndarray) -> np.ndarray:
    """Return each page's book's fit. Those of the first pages are `known`."""
    fits = {page.key: fit for page, fit in zip(pages, known.tolist(), strict=False)}
    for book in group_into_books(pages).values():
        if book[-1].key not in fits and any(page.words for page in book):
            with serial_blas():
                fit = model.typography.fit_to(type_judge(store, book))
            fits |= {page.key: fit for page in book}
    return np.array([fits.get(page.key, 0.0) for page in pages])


def _segments(store: Store, page: Page) -> Segments:
    with store.read() as tx:
        return read_segments(tx, page)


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


def _sample(pages: list[Page], most: int) -> list[Page]:
    """Pick pages from all through, each as likely as it is full."""
    ends = np.cumsum([page.words for page in pages])
    usual = np.average([page.words for page in pages], weights=[page.words for page in pages])
    count = int(np.clip(_LEARNING_WORDS / usual, 1, most))
    picks = np.searchsorted(ends, (np.arange(count) + 0.5) * ends[-1] / count)
    return [pages[at] for at in np.unique(picks)]
