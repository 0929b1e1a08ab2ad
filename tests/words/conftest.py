import shutil
from pathlib import Path

import pandas as pd
import pytest

from fpig.datasets.pages import make_text, write_book
from fpig.evaluation.words_truth import Place
from fpig.words import WordIndex

PLANTED = """Zanzibar zanzibar ZANZIBAR *Zanzibar* (zanzibar) Zanzi|bar.
poſſeſſion possession quiet blue lagoon, blue sky, quiet night, lagoon blue, quiet blue|ish
l'horizon peut-être 1893"""


@pytest.fixture(scope="session")
def scans(tmp_path_factory):
    """A folder of three pages, with the planted words amid the first."""
    folder = tmp_path_factory.mktemp("scans")
    words = make_text(950, vocabulary=400)
    write_book(folder, words[:150] + PLANTED.split() + words[150:])
    return folder


@pytest.fixture(scope="session")
def printed(scans):
    return pd.read_csv(scans / "words.csv", keep_default_na=False)


@pytest.fixture(scope="session")
def book(scans, tmp_path_factory):
    return WordIndex.create(tmp_path_factory.mktemp("index") / "book.fpig", scans)


@pytest.fixture
def book_copy(book, tmp_path):
    return WordIndex.open(shutil.copy(book.path, tmp_path / "copy.fpig"))


@pytest.fixture(scope="session")
def texts_at(printed):
    """Return the printed text under each row of a result, or None where there is no such word."""

    def look_up(hits):
        return [
            next(
                (
                    word.text
                    for word in printed.itertuples(index=False)
                    if Place(word.page, word[1:5], False).holds(Path(hit.file).name, hit[2:6])
                ),
                None,
            )
            for hit in hits.itertuples(index=False)
        ]

    return look_up
