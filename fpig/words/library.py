"""The searchable state of an index: its books, on shelves that each have one model."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property

import numpy as np

from fpig.numerics.threads import serial_blas
from fpig.progress import Progress
from fpig.store.file import Store, Transaction
from fpig.words.books import group_into_books, short_names
from fpig.words.fonts import Face
from fpig.words.pages import Page, read_pages
from fpig.words.shelf import Shelf, shelve, type_judge

FEW_WORDS = 100  # So few may lack the very letters that a type is judged by.
_SAME_TYPE = 0.035  # Halves of one book differ by less, and unlike books by 0.047 or more.
_MOST_SHELVES = 16  # Each costs a training, and every query a rendering.


@dataclass(frozen=True)
class Library:
    """Shelves by the prefix of their keys in the file."""

    shelves: dict[str, Shelf]

    @cached_property
    def pages(self) -> list[Page]:
        pages = (page for shelf in self.shelves.values() for page in shelf.pages)
        return sorted(pages, key=lambda page: page.key)

    @cached_property
    def books(self) -> dict[str, list[Page]]:
        return group_into_books(self.pages)

    @cached_property
    def names(self) -> dict[str, str]:
        return short_names(self.books)

    @cached_property
    def book_of(self) -> dict[int, str]:
        """The name of each page's book, by the page's key."""
        return {page.key: self.names[path] for path, own in self.books.items() for page in own}

    @cached_property
    def types(self) -> dict[str, tuple[str, float]]:
        """For each book with words, the font that fits it best, and how well."""
        return {
            self.book_of[page.key]: (shelf.model.typography.font_groups[0][0].face.name, fit)
            for shelf in self.shelves.values()
            if shelf.model
            for page, fit in zip(shelf.pages, shelf.fits.tolist(), strict=True)
            if page.words
        }

    def write(self, tx: Transaction, pages: Sequence[Page], stored: "Library | None") -> None:
        """Store it with only those of its pages that are among `pages`, in place of `stored`."""
        kept = {prefix: shelf.keeping(pages) for prefix, shelf in self.shelves.items()}
        kept = {prefix: shelf for prefix, shelf in kept.items() if shelf.pages}
        for prefix in _prefixes(tx):
            if prefix not in kept:
                tx.delete_prefix(prefix)
        for prefix, shelf in kept.items():
            if stored is None or stored.shelves.get(prefix) is not shelf:
                shelf.write(tx, prefix)
        tx.put_json("shelves", list(kept))

    @classmethod
    def read(cls, tx: Transaction) -> "Library | None":
        """Return the state that the last finished run left, if there was one."""
        if "shelves" not in tx:
            return None
        fonts = read_fonts(tx)
        return cls({prefix: Shelf.read(tx, prefix, fonts) for prefix in _prefixes(tx)})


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
    if "shelves" not in tx:
        return False
    abouts = [tx.get_json(f"{prefix}about") for prefix in _prefixes(tx)]
    pages = sorted((page for about in abouts for page in about["pages"]), key=lambda p: p["key"])
    same_fonts = all(about["fonts"] == len(tx.get_json("fonts")) for about in abouts)
    return same_fonts and pages == [asdict(page) for page in read_pages(tx)]


def finish(store: Store, progress: Progress) -> None:
    """Make every stored page searchable."""
    while True:  # Once more if another process stores pages meanwhile.
        with store.read() as tx:
            if is_finished(tx):
                return
            old, pages, fonts = Library.read(tx) or Library({}), read_pages(tx), read_fonts(tx)
            features, generation = tx.get_json("features"), tx.generation
        with serial_blas():
            placed = _placed(store, old, pages, progress)
        new = {
            prefix: shelve(store, old.shelves.get(prefix), own, fonts, features, progress)
            for prefix, own in placed.items()
        }
        with store.write() as tx:
            # Another process may have removed some pages, or written shelves of its own.
            Library(new).write(tx, read_pages(tx), old if tx.generation == generation else None)


def _prefixes(tx: Transaction) -> list[str]:
    return tx.get_json("shelves") if "shelves" in tx else []


def _placed(
    store: Store, old: Library, pages: list[Page], progress: Progress
) -> dict[str, list[Page]]:
    """Return each shelf's pages. A new book joins the shelf of its type, or else begins one."""
    shelf_of = {page.key: prefix for prefix, shelf in old.shelves.items() for page in shelf.pages}
    placed: dict[str, list[Page]] = {}
    new_books = []
    for book in group_into_books(pages).values():
        known = [shelf_of[page.key] for page in book if page.words and page.key in shelf_of]
        if known:
            for page in book:
                placed.setdefault(shelf_of.get(page.key, known[0]), []).append(page)
        else:
            new_books.append(book)
    unused = (
        f"shelf/{n}/"
        for n in range(len(pages) + len(old.shelves))
        if f"shelf/{n}/" not in old.shelves
    )
    signatures: dict[str, np.ndarray] = {}
    with progress("Comparing the books' types", len(new_books)) as advance:
        for book in sorted(new_books, key=lambda book: -_words(book)):
            prefix = next(iter(placed), None)
            if prefix and _words(book):
                for other in placed.keys() - signatures.keys():
                    signatures[other] = type_judge(store, placed[other]).signature()
                own = type_judge(store, book).signature()
                distances = {other: np.std(signatures[other] - own) for other in placed}
                prefix = min(distances, key=distances.__getitem__)
                near = _SAME_TYPE * (1 if _words(book) > FEW_WORDS else 2)
                if distances[prefix] > near and len(placed) < _MOST_SHELVES:
                    prefix = None
            placed.setdefault(prefix or next(unused), []).extend(book)
            advance()
    return {prefix: sorted(own, key=lambda page: page.key) for prefix, own in placed.items()}


def _words(pages: Sequence[Page]) -> int:
    return sum(page.words for page in pages)
