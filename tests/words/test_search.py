import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fpig
from fpig.datasets.pages import make_pages
from fpig.errors import InputError
from fpig.evaluation.words_scores import score_index
from fpig.evaluation.words_truth import read_truth
from fpig.words import WordIndex

COLUMNS = ["file", "page", "x0", "y0", "x1", "y1", "score", "book", "sure"]


def first(printed, text):
    row = printed[printed.text == text].iloc[0]
    return row.page, (row.x0, row.y0, row.x1, row.y1)


def test_typed_word_finds_every_occurrence_first(book, printed, texts_at):
    count = (printed.text.str.strip(",.") == "France").sum()
    hits = book.search("France")
    assert list(hits.columns) == COLUMNS
    assert hits.score.is_monotonic_decreasing
    assert count > 3
    assert [text.strip(",.") for text in texts_at(hits)] == ["France"] * count


def test_nearly_every_word_is_found(book, scans):
    scores = score_index(book, scans, dict(list(read_truth(scans).items())[:120]))
    assert scores["typed_map"] > 0.97
    assert scores["example_map"] > 0.97


@pytest.mark.parametrize("typed", ["zanzibar", "ZANZIBAR", " Zanzibar, "])
def test_case_italics_brackets_and_line_breaks_do_not_hide_a_word(book, texts_at, typed):
    expected = ["(zanzibar)", "ZANZIBAR", "Zanzi-", "Zanzibar", "Zanzibar", "zanzibar"]
    assert sorted(texts_at(book.search(typed))) == expected


def test_broken_word_has_a_box_on_each_line(book):
    ((head, tail),) = [hit.boxes for hit in book.find("zanzibar") if len(hit.boxes) > 1]
    assert tail[1] > head[1]


@pytest.mark.parametrize("typed", ["possession", "poſſeſſion"])
def test_long_and_round_s_find_each_other(book, texts_at, typed):
    assert sorted(texts_at(book.search(typed))) == ["possession", "poſſeſſion"]


def test_phrase_needs_its_words_in_order(book, printed):
    (hit,) = book.find("blue lagoon")
    assert hit.boxes[0][0] == pytest.approx(first(printed, "blue")[1][0], abs=4)
    assert hit.boxes[-1][2] == pytest.approx(first(printed, "lagoon,")[1][2], abs=10)
    assert len(book.find("quiet blue lagoon")) == 1
    assert book.find("night sky") == []


@pytest.mark.parametrize("typed", ["l’horizon", "horizon", "peut-être", "1893"])
def test_apostrophes_hyphens_and_digits(book, texts_at, typed):
    (text,) = texts_at(book.search(typed))
    assert typed.replace("’", "'") in text


@pytest.mark.parametrize("typed", ["xylophone", "quartz", "telephone", "Washington", "zzzz"])
def test_absent_word_has_no_good_match(book, typed):
    hits = book.search(typed)
    assert hits.empty
    assert list(hits.columns) == COLUMNS
    assert len(book.search(typed, k=7, min_score=0)) == 7


def test_k_cuts_the_ranking(book):
    assert book.search("the", k=5).equals(book.search("the", k=1000).head(5))


def test_box_finds_itself_then_its_like(book, scans, printed, texts_at):
    page, box = first(printed, "market")
    count = (printed.text.str.strip(",.") == "market").sum()
    hits = book.search_like(scans / page, box)
    assert np.abs(hits.iloc[0, 2:6] - np.array(box)).max() <= 4
    assert [text.strip(",.") for text in texts_at(hits[:count])] == ["market"] * count
    assert book.search_like(page, box).equals(hits)


@pytest.mark.parametrize("word", ["market", "France", "was", "journey"])
@pytest.mark.parametrize(("zoom", "margin"), [(1, 0), (3, 4), (0.7, 12)])
def test_picture_of_a_word_at_any_size(book, scans, printed, texts_at, word, zoom, margin):
    page, (x0, y0, x1, y1) = first(printed, word)
    with Image.open(scans / page) as scan:
        beside = min(margin, 4)
        crop = scan.crop(np.add([x0, y0, x1, y1], [-beside, -margin, beside, margin]).tolist())

    hits = book.search_image(
        crop.resize((round(crop.width * zoom), round(crop.height * zoom))), k=2
    )
    assert {text.strip(",.") for text in texts_at(hits)} == {word}


def test_phrase_by_box_and_by_picture(book):
    phrases = [hit for hit in book.find("of the") if len(hit.boxes) == 1]
    file, box = phrases[0].page.file, phrases[0].boxes[0]
    with Image.open(file) as scan:
        crop = scan.crop(box)
    for hits in (book.find_like(file, box), book.find_image(crop)):
        assert len(phrases) > 1
        assert all(phrase.boxes in [hit.boxes for hit in hits] for phrase in phrases)


def test_picture_of_an_absent_word_has_no_good_match(book):
    page, boxes = next(make_pages(["xylophone"]))
    assert book.search_image(page.crop(boxes.iloc[0, :4].tolist())).empty


def test_box_on_a_page_outside_the_index(book, scans, printed, texts_at, tmp_path):
    page, box = first(printed, "market")
    other = tmp_path / "other.jpg"
    other.write_bytes((scans / page).read_bytes())
    assert texts_at(book.search_like(other, box, k=1)) == ["market"]


def test_reopened_index_gives_the_same_hits(book):
    assert isinstance(fpig.load(book.path), WordIndex)
    assert WordIndex.open(book.path).search("river").equals(book.search("river"))


def test_font_that_printed_the_book_is_chosen(book):
    assert book.fonts[0] == "STIX"
    assert not next(iter(book.library.shelves.values())).model.typography.long_s


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda book, page: book.search(" ?! "), "no letters"),
        (lambda book, page: book.search("a" * 501), "limit is 500"),
        (lambda book, page: book.search("東京"), "No font of this index has '東', '京'"),
        (lambda book, page: book.search_image(page), "many lines"),
        (lambda book, page: book.search(7), "is text"),
        (lambda book, page: book.search("river", k=0), "at least 1"),
        (lambda book, page: book.search_like(page, (1, 2, 3)), "four numbers"),
        (lambda book, page: book.search_like(page, (50, 50, 10, 60)), "is empty"),
        (lambda book, page: book.search_like(page, (0, 0, 50, 50)), "no printed word"),
        (lambda book, page: book.search_like(page, (0, 0, 50, 50), page=2), "no page 2"),
        (lambda book, page: book.search_like("absent.png", (0, 0, 9, 9)), "absent.png"),
        (lambda book, page: book.search_image(np.full((40, 90), 200, np.uint8)), "No printed word"),
    ],
)
def test_bad_query_names_the_cause(book, call, message):
    with pytest.raises(InputError, match=message):
        call(book, Path(book.pages.file[0]))


def test_an_index_that_has_searched_can_go_to_a_worker_process(book):
    hits = book.search("zanzibar")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(book.search, "zanzibar").result().equals(hits)
