from xml.etree import ElementTree

import networkx as nx


def test_nodes_name_their_columns_and_ranges(small_graph):
    assert isinstance(small_graph, nx.DiGraph)
    assert small_graph.nodes[1, 3, 4] == {
        "position": 1,
        "columns": ("height", "weight"),
        "values": ("30–39", "missing"),
        "count": 1,
        "classes": {"dog": 1},
    }


def test_edges_count_the_rows_of_each_class(small_graph):
    assert {(a, b): classes for a, b, classes in small_graph.edges(data="classes")} == {
        ((0, 0, 0), (1, 0, 0)): {"cat": 2},
        ((0, 0, 0), (1, 0, 1)): {"cat": 1, "dog": 1},
        ((0, 2, 3), (1, 3, 4)): {"dog": 1},
    }
    assert small_graph.graph["classes"] == {"cat": 3, "dog": 2}


def test_numpy_labels_become_plain_numbers(make_graph):
    graph = make_graph([[0, 1]], [0])
    assert [type(label) for label in graph.nodes[0, 0, 1]["classes"]] == [int]


def test_single_column_is_paired_with_itself(make_graph):
    graph = make_graph([[0], [2]], [0, 1], ["age"])
    assert dict(graph.nodes(data="columns")) == dict.fromkeys(
        [(0, 0, 0), (0, 2, 2)], ("age", "age")
    )


def test_notebook_shows_a_graph_and_its_parts_as_pictures(small_graph):
    part = small_graph.subgraph([(0, 2, 3), (1, 3, 4)])
    for graph, has_low_range in ((small_graph, True), (part, False)):
        texts = set(ElementTree.fromstring(graph._repr_svg_()).itertext())
        assert {"age", "weight", "30–39", "dog"} <= texts
        assert ("0–9" in texts) == has_low_range


def test_notebook_falls_back_on_text_for_an_edited_graph(small_graph):
    small_graph.add_node("mine")
    assert small_graph._repr_svg_() is None
    assert "6 nodes" in repr(small_graph)
