import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from PIL import Image

from fpig.datasets.pages import Layout, make_pages, make_text, write_book
from fpig.errors import FpigWarning, InputError, StoreError
from fpig.words import WordIndex

FONTS = Path(matplotlib.get_data_path(), "fonts", "ttf")
SMALL = Layout(700, 500)


def page_with(word, layout=SMALL):
    """Return a short page that holds the word once, and that word's box."""
    words = make_text(40, seed=9)
    page, boxes = next(make_pages([*words[:20], word, *words[20:]], layout))
    return page, boxes[boxes.text == word].iloc[0, :4].to_numpy(int)


def recording(steps, stop_after=None):
    """Return a progress function that notes each step's size, and may press Ctrl-C."""

    @contextmanager
    def progress(description, total):
        steps[description] = total
        done = []

        def advance():
            done.append(1)
            if (description, len(done)) == stop_after:
                raise KeyboardInterrupt

        yield advance

    return progress


def test_pages_of_pdf_and_tiff_are_added_at_their_own_resolution(book_copy, tmp_path):
    fine = Layout(1400, 1000, font_size=56)
    (one, _), (two, box) = page_with("walrus", fine), page_with("penguin", fine)
    one.copy().save(tmp_path / "a.pdf", save_all=True, append_images=[two.copy()], resolution=200)
    one.save(tmp_path / "b.tif", save_all=True, append_images=[two])
    hits = book_copy.add([tmp_path / "a.pdf", tmp_path / "b.tif"]).search("penguin")
    assert sorted((Path(hit.file).name, hit.page) for hit in hits.itertuples()) == [
        ("a.pdf", 2),
        ("b.tif", 2),
    ]
    assert np.abs(hits[["x0", "y0", "x1", "y1"]] - box).max(axis=None) <= 6


def test_unreadable_file_is_named_and_the_rest_are_indexed(book_copy, tmp_path):
    folder = tmp_path / "more"
    folder.mkdir()
    page_with("walrus")[0].save(folder / "good.png")
    Image.new("L", (800, 1000), 250).save(folder / "blank.png")
    (folder / "cut.png").write_bytes((folder / "good.png").read_bytes()[:9000])
    (folder / "text.jpg").write_text("not a picture")
    with pytest.warns(FpigWarning, match="Cannot read"):
        book_copy.add(folder)
    assert sorted(Path(fault.split()[2]).name for fault in book_copy.unreadable) == [
        "cut.png:",
        "text.jpg:",
    ]
    assert len(book_copy) == 5
    assert len(book_copy.search("walrus")) == 1


def test_known_files_are_skipped_and_changed_ones_replaced(book_copy, scans, tmp_path):
    page_with("walrus")[0].save(tmp_path / "p.png")
    steps = {}
    book_copy.add([scans, tmp_path / "p.png", tmp_path / "p.png"], progress=recording(steps))
    assert (steps["Reading pages"], steps["Describing words"]) == (1, 1)
    page_with("penguin")[0].save(tmp_path / "p.png")
    book_copy.add(tmp_path / "p.png")
    assert (len(book_copy), len(book_copy.find("walrus")), len(book_copy.find("penguin"))) == (
        4,
        0,
        1,
    )


def test_moved_file_keeps_its_pages_under_the_new_name(book_copy, tmp_path):
    page, box = page_with("walrus")
    page.save(tmp_path / "old.png")
    book_copy.add(tmp_path / "old.png")
    (tmp_path / "old.png").rename(tmp_path / "new.png")
    assert book_copy.search_like(tmp_path / "old.png", box).file[0] == str(tmp_path / "old.png")
    assert book_copy.add(tmp_path / "new.png").search("walrus").file.tolist() == [
        str(tmp_path / "new.png")
    ]


def test_open_index_sees_what_another_adds(book_copy, tmp_path):
    assert book_copy.find("walrus") == []
    page_with("walrus")[0].save(tmp_path / "p.png")
    WordIndex.open(book_copy.path).add(tmp_path / "p.png")
    assert len(book_copy.find("walrus")) == 1


def test_interrupted_run_resumes_to_the_same_index(book, scans, tmp_path):
    path = tmp_path / "b.fpig"
    with pytest.raises(KeyboardInterrupt):
        WordIndex.create(path, scans, progress=recording({}, ("Reading pages", 2)))
    with pytest.raises(StoreError, match="Run it again to resume"):
        WordIndex.open(path).search("river")
    steps = {}
    resumed = WordIndex.create(path, scans, progress=recording(steps))
    assert steps["Reading pages"] == 1
    assert resumed.search("river").equals(book.search("river"))


def test_interrupted_addition_leaves_the_old_pages_searchable(book, book_copy, tmp_path):
    page_with("walrus")[0].save(tmp_path / "p.png")
    with pytest.raises(KeyboardInterrupt):
        book_copy.add(tmp_path / "p.png", progress=recording({}, ("Describing words", 1)))
    with pytest.warns(FpigWarning, match="has not finished"):
        assert book_copy.search("river").equals(book.search("river"))
    assert len(book_copy.add().find("walrus")) == 1


def test_existing_index_is_kept_unless_a_replacement_can_be_made(book_copy, scans, tmp_path):
    with pytest.raises(StoreError, match="already exists"):
        WordIndex.create(book_copy.path, scans)
    with pytest.raises(InputError, match="typo"):
        WordIndex.create(book_copy.path, tmp_path / "typo.png", replace=True)
    with pytest.raises(InputError, match="as a TTF"):
        WordIndex.create(book_copy.path, scans, fonts=scans / "words.csv", replace=True)
    assert len(WordIndex.open(book_copy.path)) == 3


def test_book_of_blank_pages_matches_nothing(tmp_path):
    Image.new("L", (800, 1000), 250).save(tmp_path / "blank.png")
    blank = WordIndex.create(tmp_path / "b.fpig", tmp_path / "blank.png")
    assert len(blank) == 1
    assert blank.search("river").empty


@pytest.fixture
def script(tmp_path):
    """A font with STIX's mathematical script as its plain letters, and nothing else."""
    from fontTools.ttLib import TTFont

    with TTFont(FONTS / "STIXGeneralBolIta.ttf") as font:
        glyphs = font.getBestCmap()
        letters = [*range(65, 91), *range(97, 123)]
        plain = {letter: glyphs[0x1D4D0 + at] for at, letter in enumerate(letters)}
        for table in font["cmap"].tables:
            table.cmap = plain | {ord(mark): glyphs[ord(mark)] for mark in ",."}
        font.save(tmp_path / "Script.ttf")
    return tmp_path / "Script.ttf"


def test_type_that_no_font_fits_is_reported_and_a_given_font_mends_it(script, tmp_path):
    words = make_text(330, vocabulary=150)
    write_book(tmp_path / "scans", words, Layout(font=str(script)))
    with pytest.warns(FpigWarning, match="No font fits"):
        book = WordIndex.create(tmp_path / "b.fpig", tmp_path / "scans")
    book.add(fonts=[script])
    script.unlink()
    shutil.rmtree(tmp_path / "scans")
    book = WordIndex.open(book.path)
    assert book.fonts == ["Script"]
    assert len(book.find("which")) == sum(word.strip(",.") == "which" for word in words) > 0
    with pytest.warns(FpigWarning, match="Script, lacks 'ø'"):
        book.find("søren")


def test_grey_zoning_is_the_papers_grid(scans, texts_at, tmp_path):
    grey = WordIndex.create(tmp_path / "b.fpig", scans, features="grey")
    assert next(iter(grey.library.shelves.values())).model.size == 12 * 57
    assert {text.strip(",.") for text in texts_at(grey.search("France", k=3))} == {"France"}


def test_missing_extra_gives_the_install_command():
    code = "import sys; sys.modules['cv2'] = None; import fpig.words"
    failure = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert "MissingExtraError" in failure
    assert "pip install '.[images]'" in failure


def test_ctrl_c_while_replacing_keeps_the_old_index(book_copy, scans):
    def press(description, total):
        raise KeyboardInterrupt

    before = book_copy.path.read_bytes()
    with pytest.raises(KeyboardInterrupt):
        WordIndex.create(book_copy.path, scans, replace=True, progress=press)
    assert book_copy.path.read_bytes() == before
    assert list(book_copy.path.parent.iterdir()) == [book_copy.path]


def test_removing_a_page_leaves_the_other_pages_hits_as_they_were(book, book_copy, scans):
    with pytest.raises(InputError, match="no page 2 of"):
        book_copy.remove(scans / "p001.jpg", page=[1, 2])
    assert book_copy.remove(scans / "p002.jpg", page=1) == 1
    book_copy.check()
    assert (scans / "p003.jpg", 1) in book_copy and (scans / "p003.jpg", 2) not in book_copy
    for query in ("the", "quiet blue lagoon"):
        before, after = (
            set(one.search(query, 999).iloc[:, :6].itertuples(False)) for one in (book, book_copy)
        )
        assert after == {hit for hit in before if not hit.file.endswith("p002.jpg")} != set()
