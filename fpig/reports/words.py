"""A word search's hits as JSON, as IIIF annotations and as a page of snippets."""

import os
import re
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np

from fpig.errors import InputError
from fpig.images.batch import data_uri, from_jpeg, to_jpeg
from fpig.images.intake import absolute
from fpig.reports.page import write_page
from fpig.words import Hit, WordIndex
from fpig.words.pages import Page

_CONTEXT_HEIGHTS = 5  # A snippet reaches this many word heights to either side.
_MOST_PAGES = 100


def hits_json(hits: Sequence[Hit]) -> list[dict[str, Any]]:
    """Return the table's rows, each with `boxes`: x0, y0, x1, y1 on each line that it touches."""
    return [
        {
            "file": hit.page.file,
            "page": hit.page.page,
            **dict(zip(("x0", "y0", "x1", "y1"), hit.boxes[0], strict=True)),
            "score": round(hit.score, 4),
            "book": hit.book,
            "sure": hit.sure,
            "boxes": [list(box) for box in hit.boxes],
        }
        for hit in hits
    ]


def iiif_annotations(
    index: WordIndex, hits: Sequence[Hit], text: str, canvas: str | None = None
) -> dict[str, Any]:
    """Return an IIIF Content Search 2.0 response, with an annotation for each box.

    `canvas` is the canvases' address, in which {name} and {stem} stand for the file's, {page} for
    the page in the file and {number} for the page in the index. By default a canvas is its file.
    """
    service = Path(absolute(index.path)).as_uri()
    if canvas is not None:
        if not (folder := re.match(r"https?://[^/{?#]+(/[^{?#]*(?=/))?", canvas)):
            raise InputError(f"IIIF canvases have http or https addresses, unlike {canvas!r}.")
        service = f"{folder[0]}/search"
    search = f"{service}?q={quote(text, errors='replace')}"
    numbers = {page.key: number for number, page in enumerate(index.library.pages, start=1)}
    items = [
        {
            "id": f"{search}&hit={rank}&line={line}",
            "type": "Annotation",
            "motivation": "highlighting",
            "body": {"type": "TextualBody", "value": text, "format": "text/plain"},
            "target": f"{_canvas(canvas, hit, numbers[hit.page.key])}"
            f"#xywh={x0},{y0},{x1 - x0},{y1 - y0}",
        }
        for rank, hit in enumerate(hits, start=1)
        for line, (x0, y0, x1, y1) in enumerate(hit.boxes, start=1)
    ]
    return {
        "@context": "http://iiif.io/api/search/2/context.json",
        "id": search,
        "type": "AnnotationPage",
        "items": items,
    }


def _canvas(template: str | None, hit: Hit, number: int) -> str:
    page, path = hit.page, Path(hit.page.file)
    if template is None:
        return f"{path.as_uri()}?page={page.page}"
    parts = {"name": path.name, "stem": path.stem, "book": hit.book}
    names = {key: quote(os.fsencode(part)) for key, part in parts.items()}
    try:
        return template.format(page=page.page, number=number, **names)
    except (LookupError, ValueError, AttributeError, TypeError):
        raise InputError(
            f"The canvas address {template!r} may hold only {{book}}, {{name}}, {{stem}}, "
            "{page} and {number}."
        ) from None


def write_hits_page(
    index: WordIndex, hits: Sequence[Hit], text: str, path: str | os.PathLike[str]
) -> None:
    """Write a self-contained page: a snippet for each hit, then the pages with hits marked."""
    shown = list(dict.fromkeys(hit.page.key for hit in hits))[:_MOST_PAGES]
    snippets: list[dict[str, Any]] = []
    pages = []
    ranked = sorted(enumerate(hits, start=1), key=lambda pair: pair[1].page.key)
    for page, group in groupby(ranked, key=lambda pair: pair[1].page):
        picture = index.picture(page)
        grey, marks = from_jpeg(picture), []
        name = (
            f"{Path(page.file).name}, page {page.page}" if page.page > 1 else Path(page.file).name
        )
        if len(index.library.books) > 1 and index.library.book_of[page.key] != Path(page.file).name:
            name = f"{index.library.book_of[page.key]}, {name}"
        for rank, hit in group:
            lines = [_snippet(grey, page, box) for box in hit.boxes]
            linked = page.key in shown
            snippets.append(
                {"rank": rank, "name": name, "hit": hit, "lines": lines, "linked": linked}
            )
            whole = (0, 0, page.width, page.height)
            marks += [
                {"rank": rank, "sure": hit.sure, "place": _place(box, whole)} for box in hit.boxes
            ]
        if page.key in shown:
            pages.append({"name": name, "page": page, "source": data_uri(picture), "marks": marks})
    snippets.sort(key=lambda snippet: snippet["rank"])
    write_page(
        path,
        "words.html",
        text=text,
        book=index.path.name,
        snippets=snippets,
        pages=pages,
        page_count=len({hit.page.key for hit in hits}),
    )


def _snippet(grey: np.ndarray, page: Page, box: Sequence[int]) -> dict[str, Any]:
    scale = grey.shape[1] / page.width
    x0, y0, x1, y1 = (side * scale for side in box)
    height = max(y1 - y0, 22)
    left, top = (
        int(max(0, x0 - _CONTEXT_HEIGHTS * height)),
        int(max(0, (y0 + y1) / 2 - 0.8 * height)),
    )
    left, top = min(left, grey.shape[1] - 1), min(top, grey.shape[0] - 1)
    crop = grey[top : top + round(1.6 * height), left : int(x1 + _CONTEXT_HEIGHTS * height)]
    frame = left, top, left + crop.shape[1], top + crop.shape[0]
    return {"source": data_uri(to_jpeg(crop, 80)), "place": _place((x0, y0, x1, y1), frame)}


def _place(box: Sequence[float], frame: Sequence[float]) -> str:
    """Return the CSS that puts a box in a picture of the frame."""
    width, height = frame[2] - frame[0], frame[3] - frame[1]
    return (
        f"left:{(box[0] - frame[0]) / width:.2%};top:{(box[1] - frame[1]) / height:.2%};"
        f"width:{(box[2] - box[0]) / width:.2%};height:{(box[3] - box[1]) / height:.2%}"
    )
