"""Write a small file of each kind, and what it must answer, for every later release to open.

Run `python tests/store/make_fixtures.py` once for each new format version. The files of a
version that has been released are never written again.
"""

import json
import tempfile
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

import fpig
from fpig.datasets.pages import write_book
from fpig.images import ImageIndex
from fpig.store.transaction import FORMAT_VERSION
from fpig.words import WordIndex

FIXTURES = Path(__file__).resolve().parent / "fixtures"
# Spelled out, so that the questions do not depend on a random generator's release.
STEPS = np.arange(400)
TABLE = pd.DataFrame(
    {
        "width": np.where(STEPS % 17, STEPS % 2 * 9 + np.sin(STEPS).round(3), np.nan),
        "ink": np.array(["red", "blué", "red", "green"])[STEPS % 4],
        "floors": STEPS % 2 * 3 + STEPS % 3,
        "sold": pd.Timestamp("2024-01-01") + pd.to_timedelta(STEPS % 2 * 200 + STEPS % 45, "D"),
    },
    index=[f"row {step}" for step in STEPS],
)
VECTORS = np.sin(np.outer(STEPS + 1, np.arange(1, 9)) ** 1.5).astype(np.float32)


def make_model(path):
    fpig.FPIG(2).fit(TABLE).save(path)


def make_sse(path):
    fpig.FPIG(2, objective="sse").fit(VECTORS[:, :3]).save(path)


def make_classifier(path):
    fpig.FPIGClassifier().fit(TABLE, np.where(STEPS % 2, "odd", "even")).save(path)


def make_paper(path):
    fpig.FPIGClassifier("paper").fit(VECTORS[:, :3] * 3, VECTORS[:, 0] > 0).save(path)


def make_pairs(path):
    index = fpig.PairIndex.create(path, TABLE[:390], n_clusters=2)
    index.add(TABLE[390:])
    index.remove(["row 2", "row 395"])


def make_vectors(path):
    fpig.VectorIndex.create(path, VECTORS)


def make_words(path):
    text = ["harbour", "lantern", "the", "granite", "meadow", "of", "harbour", "window"] * 5
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        WordIndex.create(path, write_book(".", text))


def picture(number):
    ramp = np.add.outer(np.arange(48) * (number % 3), np.arange(48) * (number // 3 + 1))
    return Image.fromarray((np.dstack([ramp * 5, ramp * 3, ramp + 30 * number]) % 256).astype("u1"))


def make_images(path):
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for number in range(6):
            picture(number).save(f"{number}.png")
        ImageIndex.create(path, ["."])


def ask_model(model, rows=TABLE[:6]):
    return {"labels": model.predict(rows).tolist(), "edges": model.graph().number_of_edges()}


def ask_pairs(index):
    index.check()
    hits = index.search(TABLE[:3], 3)
    before = {
        "ids": hits["id"].tolist(),
        "distances": hits["distance"].round(9).tolist(),
        "holders": index.lookup(("green", 5))["id"].tolist(),
        "rows": index.rows(["row 0", "row 399"]).to_json(date_format="iso"),
        "clusters": index.clusters()[:6].tolist(),
    }
    index.add(TABLE[2:3])
    index.remove("row 7")
    index.check()
    return {**before, "size": len(index)}


def ask_vectors(index):
    return {"ids": index.search(VECTORS[:3], k=3)[1].tolist()}


def ask_words(index):
    return {"boxes": sorted(index.search("granite", k=5)[["x0", "y0"]].to_numpy().tolist())}


def ask_images(index):
    return {"files": [Path(index.search(picture(at), k=1)["file"][0]).name for at in (1, 4)]}


KINDS = {
    "model": (make_model, ask_model),
    "sse": (make_sse, lambda model: ask_model(model, VECTORS[:6, :3])),
    "classifier": (make_classifier, ask_model),
    "paper": (make_paper, lambda model: ask_model(model, VECTORS[:6, :3] * 3)),
    "pairs": (make_pairs, ask_pairs),
    "vectors": (make_vectors, ask_vectors),
    "words": (make_words, ask_words),
    "images": (make_images, ask_images),
}


def answers(path):
    """Question a copy, as some questions change the file."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        copy.write_bytes(path.read_bytes())
        return KINDS[path.stem][1](fpig.load(copy))


def main():
    folder = FIXTURES / f"version-{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    for name, (make, _) in KINDS.items():
        path = folder / f"{name}.fpig"
        path.unlink(missing_ok=True)
        make(path)
        path.with_suffix(".json").write_text(json.dumps(answers(path), indent=1) + "\n")


if __name__ == "__main__":
    main()
