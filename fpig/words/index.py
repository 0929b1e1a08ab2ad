"""Search scanned pages by typed word or by example, without OCR."""

import math
import os
import warnings
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from numbers import Integral
from pathlib import Path
from typing import Any, Self, get_args

import pandas as pd

from fpig.errors import FpigWarning, InputError, StoreError
from fpig.images.batch import Progress, absolute, no_progress
from fpig.images.reading import (
    PAGE_SUFFIXES,
    ImageFile,
    Paths,
    as_picture,
    check_any_readable,
    list_files,
)
from fpig.numerics.threads import serial_blas
from fpig.store.file import Store
from fpig.words.book import Book, add_fonts, finish, is_finished
from fpig.words.features import Features
from fpig.words.fonts import Face
from fpig.words.hits import Hit, hits_frame, hits_of
from fpig.words.intake import take_in
from fpig.words.model import BookModel
from fpig.words.pages import Page, read_picture, read_segments
from fpig.words.pictures import picture_query
from fpig.words.queries import Query, example_query, typed_query
from fpig.words.ranking import rank
from fpig.words.typography import LEAST_FIT

_KIND = "words"


class WordIndex:
    """The words of a scanned book, as pictures that typed text can be compared with.

    Make one with `create` or `open`. The file holds all that a search needs, with the fonts given
    and a reduced copy of each page. Boxes are in the pixels of the upright scan.

    Each `search` method returns a DataFrame of file, page (from 1), x0, y0, x1, y1 and score, best
    first; it is empty if there is no good match. The box is that of a hit's first line. The `find`
    methods return `Hit` objects instead, which have a box for each line. With `min_score`, all
    hits from that score up are returned, good or not; a score is at most 1.

    Attributes
    ----------
    unreadable : list of str
        Why each file or page that the last `create` or `add` left out could not be read.
    """

    def __init__(self, store: Store) -> None:
        self.unreadable: list[str] = []
        self._store = store
        self._state: tuple[int, Book | None] | None = None
        self._stamp: tuple[int, ...] | None = None

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        pages: Paths,
        fonts: Paths | None = None,
        *,
        features: Features = "gradient",
        replace: bool = False,
        progress: Progress = no_progress,
    ) -> Self:
        """Index images, PDFs or folders of them. An interrupted call resumes when repeated.

        `fonts` are font files to try beside the built-in ones. `features="grey"` is the grey
        zoning of Marinai, Marino and Soda, which finds far less. With `replace`, the old index
        stays whole until the new one is finished, and an interrupted call starts again.
        """
        if features not in get_args(Features):
            raise InputError(f"features must be 'gradient' or 'grey', not {features!r}.")
        files, faces = list_files(pages, PAGE_SUFFIXES), _faces(fonts)
        check_any_readable(files)
        building: AbstractContextManager[Store] = nullcontext(Store(path, _KIND))
        if replace or not _was_interrupted(path, features):
            empty: dict[str, Any] = {"features": features, "fonts": [], "next_key": 0}
            building = Store.build(path, _KIND, empty, replace)
        with building as store:
            index = cls(store)
            index._add(files, faces, progress)
        index._store = Store(path, _KIND)
        return index

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> Self:
        """Open an index. It sees the pages that other processes add."""
        return cls(Store.open(path, _KIND))

    def add(
        self, pages: Paths = (), fonts: Paths | None = None, *, progress: Progress = no_progress
    ) -> Self:
        """Index more pages, or try more fonts, and finish any interrupted run.

        A file that is indexed already is skipped; if it has changed, its pages are replaced.
        """
        self._add(list_files(pages, PAGE_SUFFIXES), _faces(fonts), progress)
        return self

    def search(self, text: str, k: int = 100, *, min_score: float | None = None) -> pd.DataFrame:
        """Find a word or phrase in any case, upright or italic, whole or broken across lines."""
        return hits_frame(self.find(text, k, min_score=min_score))

    def search_like(
        self,
        file: str | os.PathLike[str],
        box: Sequence[float],
        page: int = 1,
        k: int = 100,
        *,
        min_score: float | None = None,
    ) -> pd.DataFrame:
        """Find what is printed in the box (x0, y0, x1, y1) of an indexed page, or of another."""
        return hits_frame(self.find_like(file, box, page, k, min_score=min_score))

    def search_image(
        self, image: Any, k: int = 100, *, min_score: float | None = None
    ) -> pd.DataFrame:
        """Find the word in a picture: a file, a Pillow image or an array."""
        return hits_frame(self.find_image(image, k, min_score=min_score))

    def find(self, text: str, k: int = 100, *, min_score: float | None = None) -> list[Hit]:
        """As `search`, with every line's box."""
        self._warn_of_poor_fit()
        return self._find(lambda model: typed_query(model, text), k, min_score)

    def find_like(
        self,
        file: str | os.PathLike[str],
        box: Sequence[float],
        page: int = 1,
        k: int = 100,
        *,
        min_score: float | None = None,
    ) -> list[Hit]:
        """As `search_like`, with every line's box."""
        x0, y0, x1, y1 = _checked_box(box)
        known = self._page(file, page)
        if known is None:
            crop = ImageFile(file).read(page)[max(0, y0) : max(0, y1), max(0, x0) : max(0, x1)]
            if not crop.size:
                raise InputError(f"The box {x0, y0, x1, y1} lies outside {file}.")
            return self.find_image(crop, k, min_score=min_score)
        with self._store.read() as tx:
            segments = read_segments(tx, known)
        pieces = segments.inside((x0, y0, x1, y1))
        if not len(pieces):
            raise InputError(
                f"There is no printed word in the box {x0, y0, x1, y1} of {file}, "
                f"which is {known.width} × {known.height} pixels."
            )
        return self._find(lambda model: example_query(model, segments, pieces), k, min_score)

    def find_image(self, image: Any, k: int = 100, *, min_score: float | None = None) -> list[Hit]:
        """As `search_image`, with every line's box."""
        grey = as_picture(image, "L")
        return self._find(lambda model: picture_query(self.book, grey), k, min_score)

    def picture(self, page: Page) -> bytes:
        """Return the reduced copy of a hit's page, as a JPEG."""
        with self._store.read() as tx:
            return read_picture(tx, page)

    @property
    def path(self) -> Path:
        return self._store.path

    @property
    def features(self) -> Features:
        with self._store.read() as tx:
            return tx.get_json("features")

    @property
    def pages(self) -> pd.DataFrame:
        """Each page's file, page, width, height and words."""
        names = ["file", "page", "width", "height", "words"]
        rows = [[getattr(page, name) for name in names] for page in self.book.pages]
        # As objects, since Arrow's strings refuse file names that are not UTF-8.
        return pd.DataFrame(rows, columns=names, dtype=object).astype(dict.fromkeys(names[1:], int))

    @property
    def fonts(self) -> list[str]:
        """The names of the fonts that fit the book's type best."""
        model = self.book.model
        return [style.face.name for style in model.typography.voices[0]] if model else []

    @property
    def book(self) -> Book:
        """The searchable state, as last committed by any process."""
        stamp = self._store.stamp()
        if self._state is None or stamp is None or stamp != self._stamp:
            with self._store.read() as tx:
                if self._state is None or self._state[0] != tx.generation:
                    self._state = tx.generation, Book.read(tx)
                    if self._state[1] is not None and not is_finished(tx):
                        warnings.warn(self._unfinished("some pages"), FpigWarning, stacklevel=3)
            self._stamp = stamp
        if self._state[1] is None:
            raise StoreError(self._unfinished("its pages"))
        return self._state[1]

    def __len__(self) -> int:
        """The number of pages."""
        return len(self.book.pages)

    def __repr__(self) -> str:
        return f"<WordIndex {str(self.path)!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        """Reach another process as a path, not as loaded pages and fonts."""
        return type(self), (self._store,), {"unreadable": self.unreadable}

    def _unfinished(self, what: str) -> str:
        return (
            f"Indexing of {self.path} has not finished, so {what} cannot be searched yet. "
            "Run it again to resume."
        )

    def _add(self, files: list[Path], fonts: list[Face], progress: Progress) -> None:
        self._state = None
        if fonts:
            with self._store.write() as tx:
                add_fonts(tx, fonts)
        self.unreadable = take_in(self._store, files, progress)
        for fault in self.unreadable:
            warnings.warn(fault, FpigWarning, stacklevel=3)
        finish(self._store, progress)
        self._warn_of_poor_fit()

    def _warn_of_poor_fit(self) -> None:
        book = self.book
        model = book.model
        # A few words may lack the very letters that fonts are judged by.
        if model is not None and model.typography.fit < LEAST_FIT and book.learnt_from > 100:
            warnings.warn(
                f"No font fits the type of {self.path} (the best, {self.fonts[0]}, scores "
                f"{model.typography.fit:.2f}, under {LEAST_FIT}), so typed words will be missed. "
                "Add a font like the book's (fonts=[...], or --font), or search by example.",
                FpigWarning,
                stacklevel=4,
            )

    def _find(
        self, make: Callable[[BookModel], Query], k: int, min_score: float | None
    ) -> list[Hit]:
        if not isinstance(k, Integral) or k < 1:
            raise InputError(f"k must be a whole number of at least 1, not {k!r}.")
        if min_score is not None and math.isnan(min_score):
            raise InputError("min_score must be a number.")
        book = self.book
        if book.model is None:
            return []
        with serial_blas():
            query = make(book.model)
        return hits_of(book, rank(book, query, k, min_score))

    def _page(self, file: str | os.PathLike[str], number: int) -> Page | None:
        """Find an indexed page by its file's path or, if there is no such file, by its end."""
        name, parts = absolute(file), Path(file).parts
        pages = [page for page in self.book.pages if page.file == name]
        if not pages and not Path(file).exists():
            pages = [at for at in self.book.pages if Path(at.file).parts[-len(parts) :] == parts]
            if len({page.file for page in pages}) > 1:
                raise InputError(f"Several indexed files are named {file}. Give its folder too.")
        return next((page for page in pages if page.page == number), None)


def _faces(fonts: Paths | None) -> list[Face]:
    paths = [fonts] if isinstance(fonts, str | os.PathLike) else fonts or []
    return [Face.from_file(path) for path in paths]


def _was_interrupted(path: str | os.PathLike[str], features: Features) -> bool:
    """Say whether a file is a word index whose first run did not finish."""
    try:
        with Store.open(path, _KIND).read() as tx:
            return "book/about" not in tx and tx.get_json("features") == features
    except StoreError:
        return False


def _checked_box(box: Sequence[float]) -> tuple[int, int, int, int]:
    try:
        x0, y0, x1, y1 = (round(float(side)) for side in box)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"A box is four numbers, x0, y0, x1, y1, not {box!r}.") from None
    if x1 <= x0 or y1 <= y0:
        raise InputError(f"The box {x0, y0, x1, y1} is empty: it is x0, y0, x1, y1.")
    return x0, y0, x1, y1
