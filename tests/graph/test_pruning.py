import numpy as np
import pytest

from fpig.graph.pruning import prune


def test_small_graph_is_whole_and_has_no_note(small_graph):
    excerpt = prune(small_graph, 5, 14)
    assert sum(map(len, excerpt.layers)) == 5
    assert sum(strand.rows for strand in excerpt.strands) == 5
    assert excerpt.note == ""


def test_keeps_the_columns_that_separate_the_classes(make_graph):
    rng = np.random.default_rng(0)
    labels, bins = rng.integers(2, size=500), rng.integers(2, size=(500, 30))
    bins[:, 20:23] = labels[:, None]
    graph = make_graph(bins, labels)
    excerpt = prune(graph, 4, 14)
    assert [graph.nodes[layer[0]]["position"] for layer in excerpt.layers] == [19, 20, 21, 22]
    assert excerpt.note.startswith("Showing 4 of 29 column pairs")


def test_note_counts_what_was_left_out(make_graph):
    graph = make_graph([[0, 0, 0]] * 6 + [[1, 1, 1]] * 3 + [[2, 2, 2]], [0] * 10)
    assert (
        prune(graph, 5, 2).note == "Left out as rare: 2 of 6 nodes, 1 of 3 edges, 10% of the flow."
    )


def test_tiny_class_outlasts_the_rare_paths_of_a_large_one(make_graph):
    bins = np.vstack([np.random.default_rng(0).integers(4, size=(20_000, 3)), [[4, 4, 4]] * 3])
    excerpt = prune(make_graph(bins, [0] * 20_000 + [1] * 3), 5, 6)
    assert ((0, 4, 4), (1, 4, 4), 1, 3) in excerpt.strands


@pytest.mark.parametrize("seed", range(25))
def test_has_a_note_exactly_when_something_is_missing(random_graph, seed):
    graph = random_graph(seed)
    excerpt = prune(graph, 4, 6)
    nodes = {node for layer in excerpt.layers for node in layer}
    whole = len(nodes) == len(graph) and sum(s.rows for s in excerpt.strands) == graph.size("count")
    assert (excerpt.note == "") == whole
    assert len(excerpt.layers) <= 4
    assert all(1 <= len(layer) <= 6 for layer in excerpt.layers)
    assert all({strand.source, strand.target} <= nodes for strand in excerpt.strands)
