import json
import shutil
import sys

import pandas as pd
import pytest
from PIL import Image
from typer.testing import CliRunner

from fpig.cli.words import app
from fpig.errors import FpigWarning, InputError

HOSTILE = "<img src=x onerror=alert(1)> #1.jpg"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_table_json_and_csv_agree_with_the_library(book, tmp_path):
    expected = book.search("zanzibar")
    assert run("search", book.path, "zanzibar").stdout.count("p001.jpg") == len(expected)
    printed = run("search", book.path, "zanzibar", "--json", "-o", tmp_path / "h.csv").stdout
    boxes = expected[["page", "x0", "y0", "x1", "y1"]]
    assert pd.DataFrame(json.loads(printed))[boxes.columns].equals(boxes)
    assert pd.read_csv(tmp_path / "h.csv")[boxes.columns].equals(boxes)


def test_absent_word_says_no_good_match(book):
    result = run("search", book.path, "xylophone", "--json")
    assert (result.exit_code, json.loads(result.stdout)) == (0, [])
    assert "No good match" in result.stderr


def test_iiif_has_an_annotation_for_each_box(book):
    canvas = "https://example.org/iiif/{stem}/canvas/{number}"
    page = json.loads(run("search", book.path, "zanzibar", "--iiif", "--canvas", canvas).stdout)
    boxes = [box for hit in book.find("zanzibar") for box in hit.boxes]
    assert (page["type"], len({item["id"] for item in page["items"]})) == ("AnnotationPage", 7)
    assert page["id"] == "https://example.org/iiif/search?q=zanzibar"
    assert [item["target"] for item in page["items"]] == [
        f"https://example.org/iiif/p001/canvas/1#xywh={x0},{y0},{x1 - x0},{y1 - y0}"
        for x0, y0, x1, y1 in boxes
    ]


def test_search_by_box_and_by_picture(book, tmp_path):
    hit = book.find("market")[0]
    with Image.open(hit.page.file) as page:
        page.crop(hit.boxes[0]).save(tmp_path / "word.png")
    box = ",".join(map(str, hit.boxes[0]))
    for query in (["--image", hit.page.file, "--box", box], ["--image", tmp_path / "word.png"]):
        found = json.loads(run("search", book.path, *query, "--json").stdout)
        assert [list(hit.boxes[0])] in [other["boxes"] for other in found if other["score"] > 0.8]


def test_report_marks_the_word_after_the_scans_are_gone(book_copy, scans, tmp_path, browser_page):
    copy = shutil.copy(scans / "p001.jpg", tmp_path / HOSTILE)
    assert run("index", book_copy.path, copy).exit_code == 0
    copy.unlink()
    run("search", book_copy.path, "<blue> lagoon", "--report", tmp_path / "r.html")
    browser_page.goto((tmp_path / "r.html").as_uri())
    assert "<blue> lagoon" in browser_page.inner_text("h1")
    assert HOSTILE in browser_page.inner_text("main")
    assert browser_page.evaluate("[...document.images].every(image => image.naturalWidth)")
    hit = book_copy.find("blue lagoon")[0]
    mark = browser_page.locator("#hit-1").bounding_box()
    scan = browser_page.locator(".scan:has(#hit-1) img").bounding_box()
    corner = [(mark[axis] - scan[axis]) * hit.page.width / scan["width"] for axis in "xy"]
    assert corner == pytest.approx(hit.boxes[0][:2], abs=3)


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names")
def test_file_name_that_is_not_utf8(book_copy, scans, tmp_path):
    run("index", book_copy.path, shutil.copy(scans / "p001.jpg", tmp_path / "caf\udce9.jpg"))
    table = run("search", book_copy.path, "lagoon", "--report", tmp_path / "r.html").stdout
    assert table.count("caf\\udce9.jpg") == 2
    assert "caf%E9.jpg" in run("search", book_copy.path, "lagoon", "--iiif").stdout


def test_unreadable_page_fails_the_command_after_the_rest(book_copy, scans, tmp_path):
    good = shutil.copy(scans / "p003.jpg", tmp_path / "good.jpg")
    with pytest.warns(FpigWarning, match="absent.png"):
        result = run("index", book_copy.path, tmp_path / "absent.png", good)
    assert (result.exit_code, len(book_copy)) == (1, 4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["search"], "either a TEXT or an --image"),
        (["search", "river", "--box", "1,2,3,4"], "--box needs"),
        (["search", "--image", "p001.jpg", "--box", "a,b"], "four numbers"),
        (["search", "river", "--json", "--iiif"], "Only one"),
        (["search", "river", "--canvas", "https://example.org/{file}"], "may hold only"),
        (["search", "river", "--canvas", "{name}"], "http or https"),
        (["search", "riv*"], "wildcard"),
        (["search", "river", "--book", "atlas"], "no book 'atlas'"),
        (["search", "river", "--report", "p001.jpg"], "end its name in .html"),
        (["index", "--features", "grey"], "--replace"),
    ],
)
def test_bad_options_name_the_cause(book, arguments, message):
    with pytest.raises(InputError, match=message):
        run(arguments[0], book.path, *arguments[1:])


def test_evaluate_scores_the_book_and_compares_the_methods(scans, printed, tmp_path, browser_page):
    shutil.copy(scans / "p002.jpg", tmp_path)
    printed[printed.page == "p002.jpg"][:60].to_csv(tmp_path / "words.csv", index=False)
    result = json.loads(run("evaluate", tmp_path, "--json", "--report", tmp_path / "e.html").stdout)
    trials = pd.DataFrame(result["experiment"])
    assert trials.groupby("method")["share"].agg(list).to_dict() == {
        "Sequential scan": [1],
        **{
            name: [0.01, 0.05, 0.1, 0.15]
            for name in ["k-means", "FPIG", "SOM", "GHSOM", "AutoSpectral"]
        },
    }
    # Untranscribed words count against the index, but not against the other methods alone.
    assert result["typed_map"] == pytest.approx(trials["map"][0], abs=0.03)
    assert (trials.groupby("method")["vector_share"].diff().dropna() >= 0).all()
    browser_page.goto((tmp_path / "e.html").as_uri())
    assert browser_page.locator("table").count() == 4
    assert browser_page.evaluate("[...document.images].filter(i => i.naturalWidth).length") == 2
