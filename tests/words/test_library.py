"""Several books in one index, and pages as archives hold them."""

import shutil

import numpy as np
import pytest
from PIL import Image, ImageDraw

from fpig import InputError, WordIndex
from fpig.datasets.pages import Layout, make_pages, make_text, write_book
from fpig.images.reading import ImageFile
from fpig.words.fonts import _font_file, built_in_faces, fraktur_face
from fpig.words.orientation import read_page


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    (mono := folder / "mono.ttf").write_bytes(_font_file("DejaVuSansMono.ttf"))
    for seed, (name, layout) in enumerate(
        [("roman one", Layout()), ("roman two", Layout()), ("typed", Layout(font=str(mono)))]
    ):
        words = make_text(300, seed=seed)
        words[5::60], words[9] = ["lantern"] * 5, str(4870 + seed)
        write_book(folder / "books" / name, words, layout)
    return WordIndex.create(folder / "library.fpig", folder / "books")


def test_alike_books_share_a_model_and_each_is_searched_in_its_own_type(library):
    assert len(library.library.shelves) == 2
    assert library.books["font"].tolist() == ["STIX", "STIX", "DejaVu Sans Mono"]
    hits = library.search("lantern").query("sure")
    assert hits["book"].value_counts().to_dict() == dict.fromkeys(library.books["book"], 5)
    assert np.ptp(hits.groupby("book")["score"].median()) < 0.06


@pytest.mark.parametrize(
    ("wanted", "found"), [("two", ["roman two"]), (["typed", "roman one"], ["roman one", "typed"])]
)
def test_a_filter_applies_before_ranking(library, wanted, found):
    hits = library.search("lantern", k=5 * len(found), book=wanted)
    assert (sorted(set(hits["book"])), len(hits)) == (found, 5 * len(found))


def test_a_name_that_fits_two_books_is_refused(library):
    with pytest.raises(InputError, match="Several books"):
        library.search("lantern", book="roman")


def test_a_neighbouring_number_is_no_sure_hit(library):
    assert library.search("4871").query("sure")["book"].tolist() == ["roman two"]
    assert not library.search("4875")["sure"].any()


def test_removing_a_book_leaves_the_others_as_they_were(library, tmp_path):
    copy = WordIndex.open(shutil.copy(library.path, tmp_path / "copy.fpig"))
    before = copy.search("lantern", book="two")
    for name in ("typed", "roman one"):
        copy.remove(library.path.parent / "books" / name)
    copy.check()
    assert len(copy.library.shelves) == 1
    np.testing.assert_allclose(copy.search("lantern")["score"], before["score"], atol=1e-4)


def test_fraktur_is_at_hand_but_not_among_the_fonts_that_a_file_numbers():
    assert all(map(fraktur_face().has, "ſäKk7"))
    assert fraktur_face() not in built_in_faces()


@pytest.fixture(scope="module")
def page():
    return next(make_pages(make_text(300)))[0]


def word_boxes(grey, aspect=1.0):
    segments = read_page(np.ascontiguousarray(grey), aspect)[1]
    return segments.boxes[segments.spans["penalty"] == 0, 0]


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("is_inverted", [False, True])
def test_boxes_lie_on_the_words_however_the_page_lies(page, quarters, is_inverted):
    grey, expected = np.asarray(page), word_boxes(np.asarray(page))
    for _ in range(quarters):
        x0, y0, x1, y1 = expected.T
        expected = np.column_stack([y0, grey.shape[1] - x1, y1, grey.shape[1] - x0])
        grey = np.rot90(grey)
    np.testing.assert_allclose(word_boxes(255 - grey if is_inverted else grey), expected, atol=2)


def test_oblong_pixels_are_evened_out(page, tmp_path):
    page.resize((page.width * 2, page.height)).save(tmp_path / "fax.tif", dpi=(400, 200))
    file = ImageFile(tmp_path / "fax.tif")
    boxes = word_boxes(file.read(), file.pixel_aspect())
    np.testing.assert_allclose(boxes[:20] / [2, 1, 2, 1], word_boxes(np.asarray(page))[:20], atol=3)


def test_underlined_words_stay_apart(page):
    boxes, lined = word_boxes(np.asarray(page)), page.copy()
    for x0, _, x1, y1 in boxes[boxes[:, 3] - boxes[:, 1] <= np.median(boxes[:, 3] - boxes[:, 1])][
        ::9
    ]:
        ImageDraw.Draw(lined).line((x0 - 30, y1 + 2, x1 + 30, y1 + 2), 30, 3)
    found = word_boxes(np.asarray(lined))
    assert np.mean([np.abs(found - box).max(axis=1).min() <= 5 for box in boxes]) > 0.95


def test_a_deep_tiff_in_which_white_is_zero(page, tmp_path):
    deep = Image.fromarray((255 - np.asarray(page)).astype(np.uint16) * 257)
    deep.save(tmp_path / "deep.tif", tiffinfo={262: 0})
    assert np.corrcoef(ImageFile(tmp_path / "deep.tif").read().ravel(), np.ravel(page))[0, 1] > 0.99


def test_a_scan_in_a_scaled_form_keeps_its_pixels(page, tmp_path):
    import pypdfium2

    page.save(tmp_path / "plain.pdf", resolution=600)
    plain, nested = pypdfium2.PdfDocument(tmp_path / "plain.pdf"), pypdfium2.PdfDocument.new()
    form = plain.page_as_xobject(0, nested).as_pageobject()
    form.transform(pypdfium2.PdfMatrix().scale(3, 3))
    sheet = nested.new_page(*(3 * side for side in plain[0].get_size()))
    sheet.insert_obj(form)
    sheet.gen_content()
    nested.save(tmp_path / "nested.pdf")
    assert ImageFile(tmp_path / "nested.pdf").read().shape == page.size[::-1]
