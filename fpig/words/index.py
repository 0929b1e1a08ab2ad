"""Search scanned pages by typed word or by example, without OCR."""

import math
import os
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, Self, get_args

import pandas as pd

from fpig.errors import FpigWarning, InputError, StoreError, checked_count
from fpig.images.intake import Intake, absolute, required_names
from fpig.images.reading import (
    PAGE_SUFFIXES,
    ImageFile,
    Paths,
    Picture,
    as_picture,
    check_any_readable,
    list_files,
    path_list,
)
from fpig.progress import Progress, no_progress
from fpig.store.file import Store, Transaction
from fpig.store.index import Index
from fpig.words.books import find_book
from fpig.words.features import Features
from fpig.words.fonts import Face
from fpig.words.hits import Hit, hits_frame
from fpig.words.intake import take_in
from fpig.words.library import FEW_WORDS, Library, add_fonts, finish, is_finished
from fpig.words.pages import Page, delete_page, read_pages, read_picture, read_segments
from fpig.words.pictures import picture_query
from fpig.words.queries import Query, check_letters, example_query, typed_query
from fpig.words.searching import search_library
from fpig.words.shelf import Shelf
from fpig.words.typography import LEAST_FIT

Books = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None
_MOST_WARNINGS = 20


class WordIndex(Index[Library | None]):
    """The words of scanned books, as pictures that typed text can be compared with.

    Make one with `create` or `open`. The file holds all that a search needs, with the fonts given
    and a reduced copy of each page. `len` counts pages, and `in` looks for a file's path or for a
    (path, page) pair. Boxes are in the pixels of the upright scan.

    Attributes
    ----------
    unreadable : list of str
        Why each file or page that the last `create` or `add` left out could not be read.

    Examples
    --------
    >>> from fpig.datasets.pages import write_book
    >>> scans = write_book("scans", ["harbour", "lantern", "of", "granite", "meadow"] * 8)
    >>> book = WordIndex.create("book.fpig", scans)
    >>> len(book), len(book.search("granite"))
    (1, 8)
    """

    _KIND = "words"

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.unreadable: list[str] = []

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
        """Index scans in a new file. An interrupted call resumes when it is repeated.

        Parameters
        ----------
        path : str or path
        pages : path or list of paths
            Images, PDFs or folders of them. A folder of pages is a book, as is a PDF or a TIFF of
            several pages.
        fonts : path or list of paths, optional
            Font files to try beside the built-in ones.
        features : {"gradient", "grey"}, default="gradient"
            "grey" is the grey zoning of Marinai, Marino and Soda, which finds far less.
        replace : bool, default=False
            Replace a word index at `path`. It stays whole until the new one is finished, and an
            interrupted call starts again.
        progress : callable, optional
            As for `PairIndex.create`.

        Returns
        -------
        WordIndex
        """
        if features not in get_args(Features):
            raise InputError(f"features must be 'gradient' or 'grey', not {features!r}.")
        files, faces = list_files(pages, PAGE_SUFFIXES), _faces(fonts)
        check_any_readable(files)
        building: AbstractContextManager[Store] = nullcontext(Store(path, cls._KIND))
        if replace or not _was_interrupted(path, features):
            empty: dict[str, Any] = {"features": features, "fonts": [], "next_key": 0}
            building = Store.build(path, cls._KIND, empty, replace)
        with building as store:
            index = cls(store)
            index._add(files, faces, progress)
        index._file = Store(path, cls._KIND)
        return index

    def add(
        self, pages: Paths = (), fonts: Paths | None = None, *, progress: Progress = no_progress
    ) -> Self:
        """Index more pages, or try more fonts, and finish any interrupted run.

        A file that is indexed already is skipped; if it has changed, its pages are replaced.

        Parameters
        ----------
        pages, fonts, progress
            As for `create`.

        Returns
        -------
        self : WordIndex
        """
        self._add(list_files(pages, PAGE_SUFFIXES), _faces(fonts), progress)
        return self

    def remove(self, files: Paths, page: int | Iterable[int] | None = None) -> int:
        """Remove pages from the index. If any is not in it, none is removed.

        Parameters
        ----------
        files : path or list of paths
            Indexed files, or folders of them. They are not touched, and need not exist.
        page : int or list of int, optional
            Only these pages of each file, counted from 1.

        Returns
        -------
        int
            How many pages were removed.
        """
        with self._store.write() as tx:
            stored = read_pages(tx)
            names = required_names({one.file for one in stored}, files)
            gone = [one for one in stored if one.file in names]
            if page is not None:
                numbers = list(page) if isinstance(page, Iterable) else [page]
                wanted = {(name, checked_count("page", at)) for name in names for at in numbers}
                gone = [one for one in gone if (one.file, one.page) in wanted]
                if absent := wanted - {(one.file, one.page) for one in gone}:
                    raise InputError("The index has no page {1} of {0}.".format(*min(absent)))
            for one in gone:
                delete_page(tx, one)
            if gone and (library := Library.read(tx)) is not None:
                library.write(tx, read_pages(tx), library)
        return len(gone)

    def search(
        self, text: str, k: int = 100, *, min_score: float | None = None, book: Books = None
    ) -> pd.DataFrame:
        """Find a word or phrase in any case, upright or italic, whole or broken across lines.

        Parameters
        ----------
        text : str
        k : int, default=100
            The most hits.
        min_score : float, optional
            Return all hits from this score up, good or not. A score is at most 1.
        book : str or list of str, optional
            Search only these books: by name, by a part of it that fits no other, or by path.

        Returns
        -------
        DataFrame
            file, page (from 1), x0, y0, x1, y1, score, book and sure, best first; empty if there is
            no good match. The box is that of a hit's first line. A hit that is not `sure` may well
            be another word.
        """
        return hits_frame(self.find(text, k, min_score=min_score, book=book))

    def search_like(
        self,
        file: str | os.PathLike[str],
        box: Sequence[float],
        page: int = 1,
        k: int = 100,
        *,
        min_score: float | None = None,
        book: Books = None,
    ) -> pd.DataFrame:
        """Find what is printed in a box of a page.

        Parameters
        ----------
        file : str or path
            An indexed file, or any other scan.
        box : (x0, y0, x1, y1)
        page : int, default=1
        k, min_score, book
            As for `search`.

        Returns
        -------
        DataFrame
            As from `search`.
        """
        return hits_frame(self.find_like(file, box, page, k, min_score=min_score, book=book))

    def search_image(
        self, image: Picture, k: int = 100, *, min_score: float | None = None, book: Books = None
    ) -> pd.DataFrame:
        """Find the word in a picture.

        Parameters
        ----------
        image : path, Pillow image or array
        k, min_score, book
            As for `search`.

        Returns
        -------
        DataFrame
            As from `search`.
        """
        return hits_frame(self.find_image(image, k, min_score=min_score, book=book))

    def find(
        self, text: str, k: int = 100, *, min_score: float | None = None, book: Books = None
    ) -> list[Hit]:
        """Find a word or phrase, with a box for each of a hit's lines.

        Parameters
        ----------
        text, k, min_score, book
            As for `search`.

        Returns
        -------
        list of Hit
        """
        self._warn_of_poor_fit(book)
        check_letters([one.model for one in self.library.shelves.values() if one.model], text)
        return self._find(lambda shelf: typed_query(shelf, text), k, min_score, book)

    def find_like(
        self,
        file: str | os.PathLike[str],
        box: Sequence[float],
        page: int = 1,
        k: int = 100,
        *,
        min_score: float | None = None,
        book: Books = None,
    ) -> list[Hit]:
        """Find what is printed in a box of a page, with a box for each of a hit's lines.

        Parameters
        ----------
        file, box, page, k, min_score, book
            As for `search_like`.

        Returns
        -------
        list of Hit
        """
        x0, y0, x1, y1 = _checked_box(box)
        known = self._page(file, page)
        if known is None:
            crop = ImageFile(file).read(page)[max(0, y0) : max(0, y1), max(0, x0) : max(0, x1)]
            if not crop.size:
                raise InputError(f"The box {x0, y0, x1, y1} lies outside {file}.")
            return self.find_image(crop, k, min_score=min_score, book=book)
        with self._store.read() as tx:
            segments = read_segments(tx, known)
        pieces = segments.inside((x0, y0, x1, y1))
        if not len(pieces):
            raise InputError(
                f"There is no printed word in the box {x0, y0, x1, y1} of {file}, "
                f"which is {known.width} × {known.height} pixels."
            )
        return self._find(lambda shelf: example_query(shelf, segments, pieces), k, min_score, book)

    def find_image(
        self, image: Picture, k: int = 100, *, min_score: float | None = None, book: Books = None
    ) -> list[Hit]:
        """Find the word in a picture, with a box for each of a hit's lines.

        Parameters
        ----------
        image, k, min_score, book
            As for `search_image`.

        Returns
        -------
        list of Hit
        """
        grey = as_picture(image, "L")
        return self._find(lambda shelf: picture_query(shelf, grey), k, min_score, book)

    def picture(self, page: Page) -> bytes:
        """Read the reduced copy of a page.

        Parameters
        ----------
        page : Page
            A hit's `page`.

        Returns
        -------
        bytes
            A JPEG.
        """
        with self._store.read() as tx:
            return read_picture(tx, page)

    @property
    def features(self) -> Features:
        """How words are described: "gradient" or "grey"."""
        with self._store.read() as tx:
            return tx.get_json("features")

    @property
    def pages(self) -> pd.DataFrame:
        """Each page's file, page, width, height, words and book."""
        names, library = ["file", "page", "width", "height", "words"], self.library
        rows = [
            [*(getattr(page, name) for name in names), library.book_of[page.key]]
            for page in library.pages
        ]
        # As objects, since Arrow's strings refuse file names that are not UTF-8.
        frame = pd.DataFrame(rows, columns=[*names, "book"], dtype=object)
        return frame.astype(dict.fromkeys(names[1:], int))

    @property
    def books(self) -> pd.DataFrame:
        """Each book's name, pages and words, the font that fits it best, and that fit."""
        library = self.library
        rows = [
            (
                name,
                len(own),
                sum(page.words for page in own),
                *library.types.get(name, ("", math.nan)),
            )
            for name, own in zip(library.names.values(), library.books.values(), strict=True)
        ]
        frame = pd.DataFrame(rows, columns=["book", "pages", "words", "font", "fit"], dtype=object)
        return frame.astype({"pages": int, "words": int, "fit": float})

    @property
    def fonts(self) -> list[str]:
        """The names of the fonts that fit the books' types best."""
        models = [shelf.model for shelf in self.library.shelves.values() if shelf.model]
        styles = (style for model in models for style in model.typography.font_groups[0])
        return list(dict.fromkeys(style.face.name for style in styles))

    @property
    def library(self) -> Library:
        """The searchable state, as last committed by any process."""
        library = self._current()
        if library is None:
            raise StoreError(self._unfinished("its pages"))
        return library

    def __len__(self) -> int:
        return len(self.library.pages)

    def __contains__(self, id_: object) -> bool:
        file, number = id_ if isinstance(id_, tuple) and len(id_) == 2 else (id_, None)
        name = absolute(file) if isinstance(file, str | os.PathLike) else None
        return any(page.file == name and number in (None, page.page) for page in self.library.pages)

    def _read_state(self, tx: Transaction, earlier: Library | None) -> Library | None:
        library = Library.read(tx)
        if library is not None and not is_finished(tx):
            warnings.warn(self._unfinished("some pages"), FpigWarning, stacklevel=5)
        return library

    def _summary(self) -> dict[str, Any]:
        pages = self.library.pages
        return {
            "pages": len(pages),
            "books": len(self.library.books),
            "files": len({page.file for page in pages}),
            "words": sum(page.words for page in pages),
            "features": self.features,
            "fonts": self.fonts,
        }

    def _audit(self, tx: Transaction) -> None:
        if (library := Library.read(tx)) is not None:
            finished = is_finished(tx)
            for shelf in library.shelves.values():
                shelf.audit(tx, finished)

    def _erase_removed(self) -> None:
        with self._store.write():  # Pages are erased when removed, but any write migrates a file.
            pass

    def _unfinished(self, what: str) -> str:
        return (
            f"Indexing of {self._store.path} has not finished, so {what} cannot be searched yet. "
            "Run it again to resume."
        )

    def _add(self, files: list[Path], fonts: list[Face], progress: Progress) -> None:
        if fonts:
            with self._store.write() as tx:
                add_fonts(tx, fonts)
        intake = Intake(progress)
        take_in(self._store, files, intake)
        self.unreadable = intake.unreadable
        intake.warn()
        finish(self._store, progress)
        self._warn_of_poor_fit()

    def _warn_of_poor_fit(self, books: Books = None) -> None:
        library, chosen = self.library, self._chosen(books)
        poor = [
            name
            for path, name in library.names.items()
            if library.types.get(name, ("", 1))[1] < LEAST_FIT
            and sum(page.words for page in library.books[path]) > FEW_WORDS
            and (chosen is None or path in chosen)
        ]
        for name in poor[:_MOST_WARNINGS]:
            font, fit = library.types[name]
            more = ""
            if len(poor) > _MOST_WARNINGS and name == poor[_MOST_WARNINGS - 1]:
                more = f" So it is with {len(poor) - _MOST_WARNINGS:,} more: see `books`."
            warnings.warn(
                f"No font fits the type of {name} (the best, {font}, scores {fit:.2f}, under "
                f"{LEAST_FIT}), so typed words will be missed. Add a font like the book's "
                f"(fonts=[...], or --font), or search by example.{more}",
                FpigWarning,
                stacklevel=4,
            )

    def _chosen(self, books: Books) -> set[str] | None:
        """Return the paths of some books."""
        if books is None:
            return None
        wanted = [books] if isinstance(books, str) or not isinstance(books, Iterable) else books
        return {find_book(self.library.names, one) for one in wanted}

    def _find(
        self, make: Callable[[Shelf], Query], k: int, min_score: float | None, books: Books
    ) -> list[Hit]:
        k = checked_count("k", k)
        if min_score is not None and math.isnan(min_score):
            raise InputError("min_score must be a number.")
        return search_library(self.library, make, k, min_score, self._chosen(books))

    def _page(self, file: str | os.PathLike[str], number: int) -> Page | None:
        """Find an indexed page by its file's path or, if there is no such file, by its end."""
        name, parts = absolute(file), Path(file).parts
        pages = [page for page in self.library.pages if page.file == name]
        if not pages and not Path(file).exists():
            pages = [at for at in self.library.pages if Path(at.file).parts[-len(parts) :] == parts]
            if len({page.file for page in pages}) > 1:
                raise InputError(f"Several indexed files are named {file}. Give its folder too.")
        return next((page for page in pages if page.page == number), None)


def _faces(fonts: Paths | None) -> list[Face]:
    return [Face.from_file(path) for path in path_list(fonts or [])]


def _was_interrupted(path: str | os.PathLike[str], features: Features) -> bool:
    """Say whether a file is a word index whose first run did not finish."""
    try:
        with Store.open(path, WordIndex._KIND).read() as tx:
            return "shelves" not in tx and tx.get_json("features") == features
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
