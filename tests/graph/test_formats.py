import json
import re
import shutil
import subprocess
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pytest

from fpig import FpigWarning, pair_graph, write_graph
from fpig.datasets import load_paper_sample

READERS = {
    "graphml": nx.read_graphml,
    "gexf": nx.read_gexf,
    "json": lambda path: nx.node_link_graph(json.loads(path.read_bytes()), edges="edges"),
}
needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def round_trip(graph, kind, folder):
    assert write_graph(graph, folder / f"graph.{kind}") == ""
    return READERS[kind](folder / f"graph.{kind}")


def plain_name(name, kind):
    if kind != "graphml":
        return name
    return re.sub(
        "_x([0-9A-F]{4,6})_",
        lambda code: chr(int(code[1], 16)),
        name.replace("_", " ", name.startswith("count_")),
    )


def typed(values):
    return [(type(value), value) for value in values]


def assert_same_counts(graph, read):
    assert read.is_directed()
    ids = dict(zip(graph, read, strict=True))
    assert {(ids[a], ids[b]) for a, b in graph.edges} == set(read.edges)
    pairs = [(held, read.nodes[ids[node]]) for node, held in graph.nodes(data=True)]
    pairs += [(held, read.edges[ids[a], ids[b]]) for a, b, held in graph.edges(data=True)]
    for held, back in pairs:
        listed = back["classes"]
        classes = dict(json.loads(listed) if isinstance(listed, str) else listed)
        assert classes == held["classes"]
        assert typed([back["count"], *classes]) == typed([held["count"], *held["classes"]])


@pytest.mark.parametrize("kind", READERS)
def test_hostile_names_read_back_unchanged(hostile_graph, kind, tmp_path):
    read = round_trip(hostile_graph, kind, tmp_path)
    assert_same_counts(hostile_graph, read)
    for held, back in zip(hostile_graph.nodes.values(), read.nodes.values(), strict=True):
        assert (back["first_column"], back["second_column"]) == held["columns"]
        assert (back["first_value"], back["second_value"]) == held["values"]
        assert back["class"] in held["classes"]
        counts = {plain_name(name, kind): value for name, value in back.items()}
        assert all(counts[f"count {label}"] == rows for label, rows in held["classes"].items())


@pytest.mark.parametrize("kind", READERS)
@pytest.mark.parametrize(
    "classes", [[7, 8], ["7", "07"], [True, False], [0.5, 2.0], [1, "1"], ["", "id"], [1, 2**70]]
)
def test_labels_keep_their_types(make_graph, kind, classes, tmp_path):
    graph = make_graph([[0, 0, 0], [0, 1, 1], [0, 1, 1]], [0, 0, 1], classes=classes)
    assert_same_counts(graph, round_trip(graph, kind, tmp_path))


@pytest.mark.parametrize("kind", READERS)
@pytest.mark.parametrize("seed", range(6))
def test_data_formats_are_never_pruned(random_graph, kind, seed, tmp_path):
    graph = random_graph(seed)
    assert_same_counts(graph, round_trip(graph, kind, tmp_path))


@pytest.mark.parametrize("kind", READERS)
def test_papers_graph_keeps_its_whole_numbers(kind, tmp_path):
    graph = pair_graph(*load_paper_sample())
    read = round_trip(graph, kind, tmp_path)
    assert_same_counts(graph, read)
    pairs = [(held["first_value"], held["second_value"]) for held in read.nodes.values()]
    assert list(map(typed, pairs)) == list(map(typed, graph))


def test_gephi_gets_places_colours_and_weights(small_graph, tmp_path):
    gexf, graphml = (round_trip(small_graph, kind, tmp_path) for kind in ("gexf", "graphml"))
    for node, held in graphml.nodes(data=True):
        look = gexf.nodes[node]["viz"]
        assert (look["position"]["x"], look["position"]["y"]) == (held["x"], held["y"])
        assert [look["color"][part] for part in "rgb"] == [held[part] for part in "rgb"]
        assert look["size"] == held["size"] > 0
    assert len({(held["x"], held["y"]) for held in graphml.nodes.values()}) == 5
    assert all(graphml.nodes[a]["x"] < graphml.nodes[b]["x"] for a, b in graphml.edges)
    for read in (gexf, graphml):
        assert sorted(weight for *_, weight in read.edges(data="weight")) == [1, 2, 2]


def test_large_cyclic_graph_gets_a_place_for_each_node(tmp_path):
    rows = np.random.default_rng(0).integers(30, size=(200, 4))
    read = round_trip(pair_graph(rows, [0] * 200), "json", tmp_path)
    assert len({(held["x"], held["y"]) for held in read.nodes.values()}) == len(read) > 300


def test_control_characters_survive_json_and_are_reported_elsewhere(make_graph, tmp_path):
    graph = make_graph([[0, 0]], [0], ["a\x00\x1b", "b\ud800"], classes=["c\x07"])
    assert round_trip(graph, "json", tmp_path).nodes["n0"]["first_column"] == "a\x00\x1b"
    for kind in ("graphml", "gexf"):
        with pytest.warns(FpigWarning, match="control characters"):
            read = round_trip(graph, kind, tmp_path)
        assert read.nodes["n0"]["first_column"] == "a\ufffd\ufffd"
        assert_same_counts(graph, read)


@needs_graphviz
def test_graphviz_shows_hostile_names_as_they_are(hostile_graph, tmp_path):
    write_graph(hostile_graph, tmp_path / "graph.dot")
    run = subprocess.run(["dot", "-Tjson", tmp_path / "graph.dot"], capture_output=True, check=True)
    read = json.loads(run.stdout, strict=False)
    assert sorted(int(edge["count"]) for edge in read["edges"]) == sorted(
        count for *_, count in hostile_graph.edges(data="count")
    )
    for held, back in zip(hostile_graph.nodes.values(), read["objects"], strict=True):
        shown = " ".join(step["text"] for step in back["_ldraw_"] if step["op"] == "T")
        expected = ", ".join(map(": ".join, zip(held["columns"], held["values"], strict=True)))
        assert shown.split() == expected.split()


@pytest.mark.parametrize("seed", range(2))
def test_graphml_names_are_the_name_tokens_that_its_schema_asks_for(
    hostile_graph, make_graph, seed, tmp_path
):
    classes = ["a b", "a_b", "a_x0020_b", "blué", "😀", "1:2"]
    graph = hostile_graph if seed else make_graph([[0, 0]] * 6, range(6), classes=classes)
    write_graph(graph, tmp_path / "graph.graphml")
    root = ElementTree.parse(tmp_path / "graph.graphml").getroot()
    keys = [key.attrib for key in root.iterfind("{*}key")]
    names = [key["attr.name"] for key in keys if key["for"] == "node"]
    assert len(set(names)) == len(names)
    assert seed or "count_blué" in names
    for name in [*names, *(key["id"] for key in keys)]:
        assert ElementTree.fromstring(f"<a{name}/>").tag == f"a{name}"
