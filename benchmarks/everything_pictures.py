"""The methods of `WordIndex` and `ImageIndex`, on generated pages and pictures."""

import os
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from sklearn.cluster import KMeans

from benchmarks.everything_inputs import K, Race
from fpig.datasets.pages import make_text, write_book
from fpig.images import ImageIndex, cluster_images
from fpig.reports.images import write_cluster_sheet, write_search_sheet
from fpig.reports.words import write_hits_page
from fpig.words import WordIndex


def book(large: bool, folder: Path) -> list[Path]:
    """Write 1 or about 8 pages."""
    return write_book(folder, make_text(2900 if large else 300, seed=5))


def album(large: bool, folder: Path) -> list[Path]:
    """Write 30 or 1,000 JPEGs of 320 × 240 pixels: blurred patches in a few colour schemes."""
    folder.mkdir()
    rng = np.random.default_rng(0)
    schemes = rng.uniform(40, 215, (K, 6, 8, 3))
    paths = [folder / f"{number}.jpg" for number in range(1000 if large else 30)]
    for number, path in enumerate(paths):
        patches = rng.normal(schemes[number % K], 30).clip(0, 255).astype(np.uint8)
        Image.fromarray(patches).resize((320, 240), Image.Resampling.BILINEAR).save(path)
    return paths


def tesseract(pages: list[Path]) -> None:
    """Read the pages in a process of one thread on each core."""

    def read(page: Path) -> None:
        command, limit = ["tesseract", page, "stdout"], {"OMP_THREAD_LIMIT": "1"}
        subprocess.run(command, check=True, capture_output=True, env=os.environ | limit)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(read, pages))


def words(large: bool, folder: Path) -> Iterator[Race]:
    pages, path = book(large, folder / "book"), folder / "book.fpig"
    create = partial(WordIndex.create, path, pages, replace=True)
    yield Race("`create`", create, "Tesseract", partial(tesseract, pages), once=True)
    yield Race("`open` and first `search`", lambda: WordIndex.open(path).search("France"))
    index = WordIndex.open(path)
    index.search("river")
    yield Race("`search`, a word", partial(index.search, "France"))
    yield Race("`search`, a phrase", partial(index.search, "of the"))
    printed = pd.read_csv(folder / "book" / "words.csv").query("page == @pages[0].name")
    box = printed.loc[printed["text"].str.len().idxmax(), ["x0", "y0", "x1", "y1"]].tolist()
    yield Race("`search_like`", partial(index.search_like, pages[0], box))
    with Image.open(pages[0]) as page:
        yield Race("`search_image`", partial(index.search_image, page.crop(box)))
    hits = index.find("the")
    yield Race("page of hits", partial(write_hits_page, index, hits, "the", folder / "hits.html"))
    more = write_book(folder / "more", make_text(300, seed=6))
    add = partial(index.add, more)
    yield Race("`add`, 1 page", add, "Tesseract", partial(tesseract, more), once=True)


def images(large: bool, folder: Path) -> Iterator[Race]:
    files, path, page = album(large, folder / "album"), folder / "album.fpig", folder / "a.html"

    def pixels() -> np.ndarray:
        small = [np.asarray(Image.open(file).resize((16, 12))) for file in files]
        return np.reshape(small, (len(files), -1)).astype(np.float32)

    create = partial(ImageIndex.create, path, files[1:], replace=True)
    yield Race("`create`", create, "Pillow, to 16 × 12 pixels", pixels)
    yield Race("`open` and first `search`", lambda: ImageIndex.open(path).search(files[0]))
    index = ImageIndex.open(path)
    hits = index.search(files[0])
    yield Race("`search`", partial(index.search, files[0]))
    yield Race("sheet of hits", partial(write_search_sheet, index, files[0], hits, page))
    yield Race("`add`, 1 picture", partial(index.add, files[0]), once=True)
    found = []
    yield Race(
        "`cluster_images`",
        lambda: found.append(cluster_images(files, K)),
        "the same, and `KMeans`",
        lambda: KMeans(K, random_state=0).fit(pixels()),
    )
    yield Race("sheet of clusters", partial(write_cluster_sheet, found[0], page))
