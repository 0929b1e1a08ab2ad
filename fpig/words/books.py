"""Books: a folder of pages, or one PDF or TIFF of several pages."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from fpig.errors import InputError
from fpig.images.intake import absolute
from fpig.words.pages import Page


def group_into_books(pages: Sequence[Page]) -> dict[str, list[Page]]:
    """Return each book's path, with its pages in their order."""
    bound = {page.file for page in pages if page.page > 1 or page.file.lower().endswith(".pdf")}
    books: dict[str, list[Page]] = {}
    for page in pages:
        path = page.file if page.file in bound else str(Path(page.file).parent)
        books.setdefault(path, []).append(page)
    return books


def short_names(paths: Iterable[str]) -> dict[str, str]:
    """Name each book by the end of its path: as much of it as tells it from the others."""
    names, depth = {path: Path(path).name for path in paths}, 1
    while twice := {name for name, count in Counter(names.values()).items() if count > 1}:
        depth += 1
        for path, name in names.items():
            if name in twice:
                names[path] = Path(*Path(path).parts[-depth:]).as_posix()
    return names


def find_book(names: dict[str, str], wanted: object) -> str:
    """Return the path of the book with a name or path, or whose name alone holds some text."""
    text = str(wanted)
    exact = [path for path, name in names.items() if text == name or absolute(text) == path]
    found = exact or [path for path, name in names.items() if text.casefold() in name.casefold()]
    if len(found) == 1:
        return found[0]
    listed = [repr(names[path]) for path in found or names]
    fault = f"Several books are named like {text!r}" if found else f"There is no book {text!r}"
    raise InputError(
        f"{fault}. The books are {', '.join(listed[:20])}{', …' * (len(listed) > 20)}."
    )
