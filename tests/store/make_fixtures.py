"""Write a small file of each kind, and what it must answer, for every later release to open.

Run `python tests/store/make_fixtures.py` once for each new format version. The files of a
version that has been released are never written again.
"""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import fpig
from fpig.store.transaction import FORMAT_VERSION

FIXTURES = Path(__file__).parent / "fixtures"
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


def make_pairs(path):
    index = fpig.PairIndex.create(path, TABLE[:390], n_clusters=2)
    index.add(TABLE[390:])
    index.remove(["row 2", "row 395"])


def make_vectors(path):
    fpig.VectorIndex.create(path, VECTORS)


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


KINDS = {
    "model": (make_model, ask_model),
    "sse": (make_sse, lambda model: ask_model(model, VECTORS[:6, :3])),
    "classifier": (make_classifier, ask_model),
    "pairs": (make_pairs, ask_pairs),
    "vectors": (make_vectors, ask_vectors),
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
