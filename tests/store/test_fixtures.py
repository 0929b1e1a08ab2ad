import json
import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

import fpig
from fpig.store.file import Store
from fpig.store.transaction import FORMAT_VERSION, Transaction

MAKER = runpy.run_path(str(Path(__file__).with_name("make_fixtures.py")))


@pytest.mark.parametrize("name", MAKER["KINDS"])
@pytest.mark.parametrize("version", [1])
def test_a_file_of_every_version_gives_its_recorded_answers(version, name):
    path = MAKER["FIXTURES"] / f"version-{version}" / f"{name}.fpig"
    assert MAKER["answers"](path) == json.loads(path.with_suffix(".json").read_text())


def copied(name, folder):
    path = folder / f"{name}.fpig"
    path.write_bytes((MAKER["FIXTURES"] / "version-1" / path.name).read_bytes())
    return path


def stored_version(path):
    with closing(sqlite3.connect(path)) as file:
        (head,) = file.execute("SELECT value FROM fpig WHERE key = 'head'").fetchone()
    return json.loads(head[4:])["version"]


@pytest.mark.parametrize("name", ["pairs", "vectors", "words", "images"])
def test_reading_leaves_an_old_index_alone_and_a_change_migrates_it(name, tmp_path):
    path = copied(name, tmp_path)
    before, index = path.read_bytes(), fpig.load(path)
    index.check()
    size = len(index)
    assert size and path.read_bytes() == before
    index.compact()
    assert stored_version(path) == FORMAT_VERSION and len(index) == size
    fpig.load(path).check()
    recorded = MAKER["FIXTURES"] / "version-1" / f"{name}.json"
    assert MAKER["answers"](path) == json.loads(recorded.read_text())


def test_a_refused_change_leaves_an_old_index_as_it_was(tmp_path):
    path = copied("pairs", tmp_path)
    before = path.read_bytes()
    with pytest.raises(fpig.InputError):
        fpig.load(path).remove("no such row")
    assert path.read_bytes() == before


def test_an_old_pair_index_gets_the_graphs_postings(tmp_path):
    index = fpig.load(copied("pairs", tmp_path))
    clusters = index.clusters()
    for node, classes in index.graph().nodes(data="classes"):
        assert clusters[index.postings(node)].value_counts().to_dict() == classes


@pytest.mark.parametrize("name", ["model", "classifier"])
def test_an_old_models_tables_follow_from_its_counts_as_they_did(name, tmp_path):
    model, rows = fpig.load(copied(name, tmp_path)), MAKER["TABLE"][:50]
    before = model.predict_proba(rows)
    model.partial_fit(rows, model.predict(rows), sample_weight=np.full(50, 1e-9))
    np.testing.assert_allclose(np.log(model.predict_proba(rows)), np.log(before), atol=1e-3)


def test_old_vector_ids_of_fixed_width_become_text(tmp_path):
    path = copied("vectors", tmp_path)
    with Store(path, None)._connect() as connection:
        tx = Transaction(connection)
        (key,) = tx.keys("parts/ids/")
        tx.put_array(key, np.char.add("é", tx.get_array(key).astype(str)))
    assert stored_version(path) == 1
    assert fpig.load(path).search(MAKER["VECTORS"][:2], 1)[1].tolist() == [["é0"], ["é1"]]
