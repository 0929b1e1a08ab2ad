"""Search scanned books by typed word, without OCR."""

import fpig.images  # noqa: F401  (says how to install the extra, if it is missing)
from fpig.words.hits import Hit
from fpig.words.index import WordIndex

__all__ = ["Hit", "WordIndex"]
