import numpy as np
import pytest

from fpig.errors import InputError
from fpig.evaluation.words_experiment import interpolated_precision
from fpig.evaluation.words_truth import Place, average_precision, read_truth, relevance
from fpig.words.queries import typed_query
from fpig.words.ranking import rank
from fpig.words.scan import SequentialScan

CSV = """page,x0,y0,x1,y1,text,box
a.jpg,0,0,90,10,L’Hiſtoire,line
a.jpg,0,0,90,10,"null,",line
a.jpg,0,0,90,10,com¬,line
a.jpg,0,10,90,20,parée,line
a.jpg,0,10,90,20,peut-être,line
a.jpg,0,10,90,20,1893,line
"""


def test_words_are_folded_split_and_rejoined(tmp_path):
    (tmp_path / "words.csv").write_text(CSV, "utf-8-sig")
    truth = read_truth(tmp_path)
    assert list(truth) == ["histoire", "null", "comparée", "peut-être"]
    assert [place.box[1] for place in truth["comparée"][0]] == [0, 10]


def test_missing_column_is_named(tmp_path):
    (tmp_path / "words.csv").write_text("page,text\na.jpg,word\n")
    with pytest.raises(InputError, match="needs the columns"):
        read_truth(tmp_path)


def test_hit_needs_half_the_union_or_its_centre_in_the_line():
    word, line = Place("a", (0, 0, 10, 10), False), Place("a", (0, 0, 100, 10), True)
    assert [word.holds("a", (0, 0, x, 10)) for x in (4, 5, 20, 21)] == [False, True, True, False]
    assert [line.holds("a", (50, y, 60, y + 10)) for y in (4, 6)] == [True, False]
    assert not word.holds("b", word.box)


def test_each_occurrence_counts_once():
    twice = [(Place("a", (0, 0, 100, 10), True),)] * 2
    assert relevance([("a", (0, 0, 10, 10))] * 3, twice) == [0, 1, -1]


def test_precision_by_hand():
    right = [False, True, True, False]
    assert average_precision(right, 4) == pytest.approx((1 / 2 + 2 / 3) / 4)
    assert interpolated_precision(np.array(right), 4) == pytest.approx([2 / 3] * 6 + [0] * 5)


@pytest.mark.parametrize("word", ["the", "France", "zanzibar", "blue lagoon"])
def test_clusters_find_what_the_scan_finds(book, word):
    state = next(iter(book.library.shelves.values()))
    query = typed_query(state, word)
    scanned = rank(state, query, 100, search=SequentialScan(state).search)
    assert {run for _, run in rank(state, query, 100)} == {run for _, run in scanned}
