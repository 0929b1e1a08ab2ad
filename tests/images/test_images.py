import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

import fpig
from fpig.cli.images import app
from fpig.errors import FpigWarning, InputError
from fpig.images import ImageIndex, cluster_images
from fpig.images.gradients import directions

HOSTILE = "<img src=x onerror=alert(1)>.png"


def kinds(files):
    return [Path(file).name.split("_")[0] for file in files]


def run(*arguments):
    return CliRunner().invoke(
        app, [str(argument) for argument in arguments], catch_exceptions=False
    )


@pytest.fixture
def album(photos, tmp_path):
    return ImageIndex.create(tmp_path / "a.fpig", photos)


@pytest.mark.parametrize("angle", np.linspace(0, 6, 13))
def test_directions_add_up_to_the_gradient(angle):
    y, x = np.indices((5, 5), np.float32)
    edges = directions((x * np.cos(angle) + y * np.sin(angle)).astype(np.float32))[:, 2, 2]
    assert (edges > 1e-5).sum() <= 2
    assert edges @ np.exp(0.25j * np.pi * np.arange(8)) == pytest.approx(
        2 * np.exp(1j * angle), abs=1e-5
    )


@pytest.mark.parametrize("kind", ["red-disc", "red-square", "blue-disc", "green-square"])
def test_search_goes_by_colour_and_by_shape(album, draw, kind):
    assert kinds(album.search(draw(kind, 999), k=8).file) == [kind] * 8


def test_indexed_picture_is_nearest_to_itself(album):
    hits = fpig.load(album.path).search(album.files[5], k=100)
    assert len(hits) == 48
    assert (hits.file[0], hits.distance[0]) == (album.files[5], pytest.approx(0, abs=1e-3))


def test_changed_and_moved_files_keep_one_entry_each(album, photos, draw, tmp_path):
    draw("red-disc", 100).save(tmp_path / "new.png")
    album.add([photos, tmp_path / "new.png"])
    draw("blue-disc", 100).save(tmp_path / "new.png")
    album.add(tmp_path / "new.png")
    album.add((tmp_path / "new.png").rename(tmp_path / "moved.png"))
    reopened = ImageIndex.open(album.path)
    assert len(reopened) == 49
    assert reopened.search(draw("blue-disc", 100)).file[0] == str(tmp_path / "moved.png")
    assert set(kinds(reopened.search(draw("red-disc", 100)).file)) == {"red-disc"}


@pytest.mark.parametrize("n_clusters", [4, "auto"])
def test_clusters_are_the_kinds(photos, n_clusters):
    clusters = cluster_images(photos, n_clusters)
    assert adjusted_rand_score(kinds(clusters.file), clusters.cluster) == 1


def test_copies_of_one_picture_are_one_cluster(draw, tmp_path):
    draw("red-disc", 0).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="at least two"):
        cluster_images(tmp_path)
    shutil.copy(tmp_path / "a.png", tmp_path / "b.png")
    assert cluster_images(tmp_path).cluster.tolist() == [0, 0]


@pytest.mark.parametrize("command", ["index", "cluster"])
def test_unreadable_file_is_named_and_fails_the_command(photos, tmp_path, command):
    (tmp_path / "bad.png").write_text("no picture")
    arguments = [tmp_path / "a.fpig"] if command == "index" else []
    with pytest.warns(FpigWarning, match="bad.png"):
        result = run(command, *arguments, photos, tmp_path / "bad.png")
    assert result.exit_code == 1
    assert "48 images" in result.stderr or result.stdout.count("_") == 48


def test_search_sheet_needs_no_files_and_names_stay_text(photos, draw, tmp_path, browser_page):
    folder = Path(shutil.copytree(photos, tmp_path / "photos"))
    for path in (folder / HOSTILE, tmp_path / "query.png"):
        draw("red-disc", 77).save(path)
    run("index", tmp_path / "a.fpig", folder)
    shutil.rmtree(folder)
    result = run(
        "search",
        tmp_path / "a.fpig",
        tmp_path / "query.png",
        "--json",
        "--report",
        tmp_path / "s.html",
    )
    assert Path(json.loads(result.stdout)[0]["file"]).name == HOSTILE
    browser_page.goto((tmp_path / "s.html").as_uri())
    assert browser_page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 11
    assert HOSTILE in browser_page.inner_text("main")


def test_cluster_command_writes_a_table_and_a_sheet(photos, tmp_path, browser_page):
    run("cluster", photos, "-k", 4, "-o", tmp_path / "c.csv", "--report", tmp_path / "c.html")
    assert pd.read_csv(tmp_path / "c.csv").cluster.value_counts().tolist() == [12] * 4
    browser_page.goto((tmp_path / "c.html").as_uri())
    assert [part.locator("img").count() for part in browser_page.locator("section").all()] == [
        12
    ] * 4


def test_report_may_not_replace_a_picture(album):
    with pytest.raises(InputError, match="end its name in"):
        run("search", album.path, album.files[0], "--report", album.files[1])


def test_a_replaced_index_is_kept_until_the_new_one_is_whole(photos, tmp_path):
    def press(description, total):
        raise KeyboardInterrupt

    path, one = tmp_path / "a.fpig", next(photos.iterdir())
    old = ImageIndex.create(path, photos)
    with pytest.raises(KeyboardInterrupt):
        ImageIndex.create(path, one, replace=True, progress=press)
    assert len(old) == 48
    assert len(ImageIndex.create(path, one, replace=True)) == len(old) == 1


def test_importing_leaves_pillows_size_warning_alone():
    script = (
        "import warnings, fpig.images, PIL.Image;"
        "warnings.warn('too large', PIL.Image.DecompressionBombWarning)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "DecompressionBombWarning: too large" in done.stderr


def test_indexing_a_folder_again_drops_what_was_deleted_from_it_alone(draw, tmp_path):
    for number, name in enumerate(["a/1.png", "a/2.png", "a/old/3.png", "ab/4.png"]):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        draw("red-disc", number).save(tmp_path / name)
    index = ImageIndex.create(tmp_path / "i.fpig", [tmp_path / "a", tmp_path / "ab"])
    (tmp_path / "a/2.png").rename(tmp_path / "a/5.png")
    shutil.rmtree(tmp_path / "a/old")
    (tmp_path / "ab/4.png").unlink()
    index.add(tmp_path / "a").check()
    assert [Path(file).name for file in index.files] == ["1.png", "5.png", "4.png"]
    assert len(index.search(draw("red-disc", 2), k=9)) == 3
    assert index.remove(tmp_path / "a") == 2


def test_an_empty_folder_such_as_an_unmounted_disk_drops_nothing(draw, tmp_path):
    (tmp_path / "disk").mkdir()
    draw("red-disc", 0).save(tmp_path / "disk/1.png")
    index = ImageIndex.create(tmp_path / "i.fpig", tmp_path / "disk")
    (tmp_path / "disk/1.png").unlink()
    with pytest.raises(InputError, match="holds no images"):
        index.add(tmp_path / "disk")
    assert len(index) == 1
