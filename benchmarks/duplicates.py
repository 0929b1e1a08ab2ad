"""Finding copies of pictures, beside a perceptual hash.

python -m benchmarks.duplicates FOLDER... [--most N]

The folders' pictures must all differ. Each gets one copy of each kind.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from itertools import combinations
from pathlib import Path

import imagehash
import numpy as np
import pandas as pd
from PIL import Image, ImageOps
from scipy.sparse.csgraph import connected_components

from benchmarks.timing import print_table
from fpig.images import find_duplicates
from fpig.images.reading import IMAGE_SUFFIXES, list_files

HASH_BITS = 10  # Of 64: the usual limit for a near-duplicate.


def cropped(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    left, top, right, bottom = rng.uniform(0, 0.1, 4) * np.tile(image.size, 2)
    return image.crop((left, top, image.width - right, image.height - bottom))


KINDS: dict[str, Callable[[Image.Image, np.random.Generator], Image.Image]] = {
    "resized": lambda image, rng: ImageOps.scale(image, rng.uniform(0.35, 0.7)),
    "recompressed": lambda image, _: image,
    "mirrored": lambda image, _: ImageOps.mirror(image),
    "bordered": lambda image, rng: ImageOps.expand(
        image, image.width // 10, rng.choice(["white", "black"])
    ),
    "cropped": cropped,
}


def by_hash(files: list[Path]) -> dict[str, int]:
    bits = np.array([imagehash.phash(Image.open(file)).hash.ravel() for file in files], int)
    near = bits @ (1 - bits).T + (1 - bits) @ bits.T <= HASH_BITS
    return dict(zip(map(str, files), connected_components(near)[1], strict=True))


def by_fpig(files: list[Path]) -> dict[str, int]:
    return find_duplicates(files).set_index("file")["group"].to_dict()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    parser.add_argument("--most", type=int, default=200)
    options, rng, rows = parser.parse_args(), np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as scratch:
        sources = list_files(options.folders, IMAGE_SUFFIXES)[: options.most]
        for number, source in enumerate(sources):
            image = ImageOps.contain(Image.open(source).convert("RGB"), (800, 800))
            image.save(f"{scratch}/{number}-original.jpg", quality=95)
            for kind, change in KINDS.items():
                quality = 30 if kind == "recompressed" else 85
                change(image, rng).save(f"{scratch}/{number}-{kind}.jpg", quality=quality)
        files = sorted(Path(scratch).iterdir())
        for name, method in (("fpig", by_fpig), ("pHash", by_hash)):
            start = time.perf_counter()
            groups = {Path(file).stem: group for file, group in method(files).items()}
            row = {"method": name, "seconds": time.perf_counter() - start}
            for kind in KINDS:
                row[kind] = np.mean(
                    [
                        groups.get(f"{at}-{kind}", -1) == groups.get(f"{at}-original")
                        for at in range(len(sources))
                    ]
                )
            origins = (
                pd.Series([stem.split("-")[0] for stem in groups])
                .groupby(list(groups.values()))
                .unique()
            )
            joined = {pair for own in origins for pair in combinations(sorted(own), 2)}
            rows.append(row | {"different pictures joined": len(joined)})
    print_table(rows)


if __name__ == "__main__":
    main()
