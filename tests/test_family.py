"""What holds for all four indexes."""

import json
import subprocess
import sys
from collections.abc import Callable
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

import fpig
from fpig import ImageIndex, InputError, PairIndex, StoreError, VectorIndex, WordIndex
from fpig.cli.main import app
from fpig.datasets.pages import write_book
from fpig.store.file import Store

POINTS = np.random.default_rng(0).normal(size=(4, 3))
NAMES = ["harbour", "lantern", "granite", "meadow"]


@dataclass
class Kind:
    """Four items' ids, and how to index some of them and to find the best id for one."""

    ids: list
    create: Callable
    add: Callable
    best: Callable


def pairs(folder):
    rows = pd.DataFrame(POINTS, index=NAMES).add_prefix("c")
    return Kind(
        NAMES,
        lambda path, **options: PairIndex.create(path, rows[:3], n_clusters=1, **options),
        lambda index, **options: index.add(rows[3:], **options),
        lambda index, at: index.search(rows.iloc[at], 1)["id"][0],
    )


def vectors(folder):
    return Kind(
        NAMES,
        lambda path, **options: VectorIndex.create(path, POINTS[:3], NAMES[:3], **options),
        lambda index, **options: index.add(POINTS[3:], NAMES[3:], **options),
        lambda index, at: index.search(POINTS[at], 1)[1].item(),
    )


def images(folder):
    files = [str(folder / f"{colour}.png") for colour in ("red", "green", "blue", "yellow")]
    for file, colour in zip(files, ("red", "green", "blue", "yellow"), strict=True):
        Image.new("RGB", (32, 32), colour).save(file)
    return Kind(
        files,
        lambda path, **options: ImageIndex.create(path, files[:3], **options),
        lambda index, **options: index.add(files[3], **options),
        lambda index, at: index.search(files[at], 1)["file"][0],
    )


def words(folder):
    texts = [[word, "of", "the", "river", "and"] * 8 for word in NAMES]
    files = [str(write_book(folder / text[0], text)[0]) for text in texts]
    return Kind(
        files,
        lambda path, **options: WordIndex.create(path, files[:3], **options),
        lambda index, **options: index.add(files[3], **options),
        lambda index, at: index.search(NAMES[at], 1, min_score=-1)["file"][0],
    )


@pytest.fixture(scope="module", params=[pairs, vectors, images, words])
def built(request, tmp_path_factory):
    folder, steps = tmp_path_factory.mktemp("family"), []
    kind = request.param(folder)
    return kind, kind.create(folder / "all.fpig", progress=recording(steps)), steps


@pytest.fixture
def own(built, tmp_path):
    """A kind, and a copy of its index of three items."""
    kind, index, _ = built
    (tmp_path / "own.fpig").write_bytes(index.path.read_bytes())
    return kind, type(index).open(tmp_path / "own.fpig")


def recording(steps):
    @contextmanager
    def progress(description, total):
        amounts = []
        yield lambda amount=1: amounts.append(amount)
        steps.append((total, sum(amounts)))

    return progress


def test_every_verb(own):
    kind, index = own
    watcher = fpig.load(index.path)
    assert len(watcher) == 3 and kind.ids[0] in watcher and kind.ids[3] not in watcher
    kind.add(index)
    assert index.remove(kind.ids[1]) == 1
    for _ in range(2):
        assert len(watcher) == next(iter(watcher.info().values())) == 3
        assert [id_ in watcher for id_ in kind.ids] == [True, False, True, True]
        assert [kind.best(watcher, at) == kind.ids[at] for at in range(4)] == [1, 0, 1, 1]
        watcher.check()
        index.compact()
    assert kind.ids[1].encode() not in index.path.read_bytes()
    assert json.loads(json.dumps(index.info()))["bytes"] == index.path.stat().st_size


def test_an_unknown_id_removes_nothing(own):
    kind, index = own
    with pytest.raises(InputError, match="The index has no"):
        index.remove([kind.ids[0], kind.ids[3]])
    assert len(index) == 3
    assert not any(odd in index for odd in (None, 1.5, (), ""))


def test_an_emptied_index_can_be_filled_again(own):
    kind, index = own
    assert index.remove(kind.ids[:3]) == 3
    index.compact()
    index.check()
    assert len(index) == 0
    kind.add(index)
    index.check()
    assert kind.best(index, 3) == kind.ids[3]


def test_each_step_of_progress_reaches_its_total(built, own):
    kind, index = own
    steps = built[2].copy()
    assert steps
    kind.add(index, progress=recording(steps))
    assert len(steps) > len(built[2])
    assert all(total == pytest.approx(done) for total, done in steps)


def test_a_copy_follows_the_file(own):
    kind, index = own
    kind.best(index, 0)
    copy = deepcopy(index)
    index.remove(kind.ids[0])
    assert kind.ids[0] not in copy and kind.best(copy, 1) == kind.ids[1]


def test_check_finds_a_part_that_does_not_fit(own):
    _, index = own
    with Store(index.path, None).write() as tx:
        ending = {"pairs": "clusters", "vectors": "homes", "images": "homes", "words": "boxes"}
        key = next(key for key in tx.keys() if ending[tx.kind] in key)  # noqa: SIM118
        array = tx.get_array(key)
        tx.put_array(key, array[:-1] if tx.kind == "words" else array + 1)
    with pytest.raises(StoreError, match="damaged"):
        index.check()


def test_upkeep_commands(own):
    kind, index = own
    group = {PairIndex: "index", ImageIndex: "images", WordIndex: "words"}.get(type(index))
    if group is None:
        pytest.skip("Vectors have no commands.")

    def run(command, *more):
        result = CliRunner().invoke(app, [group, command, str(index.path), *more])
        assert result.exit_code == 0, result.output
        return result.stdout

    run("remove", kind.ids[0])
    run("compact")
    assert run("check").startswith("OK: 2 ")
    assert json.loads(run("info", "--json")) == index.info()
    assert "bytes" in run("info")


@pytest.mark.parametrize(
    ("given", "held"),
    [
        ([7.0, 8.0], [7, 8]),
        (np.array([7, 8], np.uint8), [7, 8]),
        (pd.Series([7, 8], dtype="Int64"), [7, 8]),
        ([7, "a"], ["7", "a"]),
        (np.array(["7", "8"]), ["7", "8"]),
        ([7, 2**70], ["7", str(2**70)]),
        ([7, 7.5], "integers or text"),
        ([True, False], "integers or text"),
        ([7, None], "Row 2 of those given has no id"),
        ([7, "7"], "several have id '7'"),
    ],
)
def test_one_rule_for_ids(given, held, tmp_path):
    frame = pd.DataFrame({"key": given, "a": [0.5, 1.5]})
    makers = [
        lambda: PairIndex.create(tmp_path / "p.fpig", frame, id_column="key", n_clusters=1),
        lambda: VectorIndex().fit(frame[["a"]], given),
    ]
    for make, read in zip(makers, [lambda i: i.clusters().index, lambda i: i.ids], strict=True):
        if isinstance(held, str):
            with pytest.raises(InputError, match=held):
                make()
            continue
        index = make()
        assert read(index).tolist() == held
        assert 7 in index and 7.0 in index and "7" in index and "07" not in index
        assert index.remove([7.0, "7"]) == 1


def test_importing_fpig_loads_no_library():
    script = "import sys, fpig; print(fpig.__version__, 'numpy' in sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.split() == [fpig.__version__, "False"]
