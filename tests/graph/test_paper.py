import pytest

from fpig import InputError, pair_graph
from fpig.datasets import load_iris, load_paper_sample


def test_table_1_gives_tables_2_and_3():
    graph = pair_graph(*load_paper_sample())
    assert set(graph) == {(6, 2), (2, 4), (4, 1), (7, 3), (3, 5), (5, 2), (3, 6)}
    assert {(a, b): classes for a, b, classes in graph.edges(data="classes")} == {
        ((6, 2), (2, 4)): {2: 1},
        ((2, 4), (4, 1)): {2: 2},
        ((7, 3), (3, 5)): {3: 1},
        ((3, 5), (5, 2)): {3: 1},
        ((5, 2), (2, 4)): {2: 1},
        ((7, 3), (3, 6)): {3: 1},
        ((3, 6), (6, 2)): {3: 1},
    }


def test_floored_iris():
    graph = pair_graph(*load_iris())
    assert (graph.number_of_nodes(), graph.number_of_edges()) == (22, 35)
    assert graph.size("count") == 2 * 150


def test_negative_values_are_floored():
    assert list(pair_graph([[-0.5, 0.5]], ["a"])) == [(-1, 0)]


def test_labels_must_match_the_rows():
    with pytest.raises(InputError, match="2 labels"):
        pair_graph([[1, 2, 3]], ["a", "b"])
