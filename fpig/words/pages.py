"""One page's record in an index: where it came from, a reduced picture, and its segments."""

from dataclasses import asdict, dataclass

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured

from fpig.images.batch import from_jpeg, reduced, to_jpeg
from fpig.store.file import Transaction
from fpig.words.lines import STRIP_HEIGHT
from fpig.words.orientation import read_page
from fpig.words.segment import PIECE, Segments
from fpig.words.spans import SPAN

_PICTURE_X_HEIGHT = 11
_PICTURE_PIXELS = (400_000, 9_000_000)
_STRIP_KEY = "tape"  # To rename it, a migration would have to copy every page.
_FOLD = 4096  # A strip is longer than a JPEG may be wide.


@dataclass(frozen=True)
class Page:
    """A page of a file. Its width and height are the scan's, upright."""

    key: int
    file: str
    page: int
    digest: str
    width: int
    height: int
    words: int


@dataclass(frozen=True)
class PageContent:
    """What is stored of a page, compressed."""

    shape: tuple[int, ...]
    picture: bytes
    strip: bytes
    segments: Segments


def analyse(grey: np.ndarray, aspect: float = 1.0) -> PageContent:
    """Segment a scan and reduce it. `aspect` is a pixel's height over its width."""
    ink, segments = read_page(grey, aspect)
    wanted = grey.size * (_PICTURE_X_HEIGHT / ink.x_height) ** 2 if ink else 0
    picture = reduced(grey, float(np.sqrt(np.clip(wanted, *_PICTURE_PIXELS) / grey.size)))
    strip = np.pad(segments.strip, ((0, 0), (0, _FOLD - segments.strip.shape[1] % _FOLD)))
    folded = strip.reshape(STRIP_HEIGHT, -1, _FOLD).swapaxes(0, 1).reshape(-1, _FOLD)
    return PageContent(grey.shape, to_jpeg(picture, 60), to_jpeg(folded, 70), segments)


def write_page(tx: Transaction, file: str, number: int, digest: str, content: PageContent) -> None:
    """Store a page under a key that no page has had."""
    key = tx.get_json("next_key")
    tx.put_json("next_key", key + 1)
    segments = content.segments
    words = int((segments.spans["penalty"] == 0).sum())
    put_page(tx, Page(key, file, number, digest, content.shape[1], content.shape[0], words))
    tx.put_bytes(f"content/{key}/picture", content.picture)
    tx.put_bytes(f"content/{key}/{_STRIP_KEY}", content.strip)
    tx.put_array(f"content/{key}/boxes", segments.boxes)
    for name in ("pieces", "spans"):
        # Whole numbers are exact in float32 up to 16 million, far past a strip's length.
        table = structured_to_unstructured(getattr(segments, name), np.float32)
        tx.put_array(f"content/{key}/{name}", table)


def put_page(tx: Transaction, page: Page) -> None:
    tx.put_json(f"pages/{page.key:09d}", asdict(page))


def delete_page(tx: Transaction, page: Page) -> None:
    tx.delete(f"pages/{page.key:09d}")
    tx.delete_prefix(f"content/{page.key}/")


def read_pages(tx: Transaction) -> list[Page]:
    """Return every stored page, in the order of storing."""
    return [Page(**tx.get_json(key)) for key in tx.keys("pages/")]


def read_picture(tx: Transaction, page: Page) -> bytes:
    """Return the reduced page, as a JPEG."""
    return tx.get_bytes(f"content/{page.key}/picture")


def read_segments(tx: Transaction, page: Page) -> Segments:
    pieces, spans = (
        unstructured_to_structured(tx.get_array(f"content/{page.key}/{name}"), dtype, copy=True)
        for name, dtype in (("pieces", PIECE), ("spans", SPAN))
    )
    folded = from_jpeg(tx.get_bytes(f"content/{page.key}/{_STRIP_KEY}"))
    strip = folded.reshape(-1, STRIP_HEIGHT, _FOLD).swapaxes(0, 1).reshape(STRIP_HEIGHT, -1)
    strip = strip[:, : pieces["stop"].max(initial=0)]
    return Segments(strip, pieces, spans, tx.get_array(f"content/{page.key}/boxes"))
