"""The graph and the inverted index are one thing."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from fpig import InputError, PairIndex, StoreError
from fpig.index import segment
from fpig.index.catalogue import Catalogue
from fpig.index.stored_model import read_counts, write_counts
from fpig.pairs.postings import Postings, encode_postings
from fpig.store.file import Store


def assert_postings_are_the_graph(index):
    graph, clusters = index.graph(), index.clusters()
    for node, classes in graph.nodes(data="classes"):
        assert Counter(clusters[index.postings(node)]) == classes
    for source, target, classes in list(graph.edges(data="classes"))[::7]:
        assert Counter(clusters[index.postings(source, target)]) == classes
    index.check()


@pytest.mark.parametrize("seed", range(2))
def test_postings_equal_the_graphs_classes_through_every_change(
    create, make_rows, monkeypatch, seed
):
    monkeypatch.setattr(segment, "MAX_CELLS", 8 * 300)
    index, rng = (
        create(make_rows(500, seed).rename(index="r{}".format), 3),
        np.random.default_rng(seed),
    )
    assert_postings_are_the_graph(index)
    index.add(
        make_rows(120, seed + 9, start=480, drift=0.3).rename(index="r{}".format), replace=True
    )
    index.remove(rng.choice(index.clusters().index, 150, replace=False))
    assert_postings_are_the_graph(index)
    index.compact()
    assert_postings_are_the_graph(index)
    index.refit(2)
    assert_postings_are_the_graph(index)


@pytest.mark.parametrize("columns", [["width"], ["colour", "price"], ["constant"]])
def test_tables_of_one_or_two_columns(create, table, columns):
    assert_postings_are_the_graph(create(table[columns], 1))


def test_a_nodes_rows_hold_what_its_label_says(create):
    rows = pd.DataFrame(np.random.default_rng(0).choice(list("abc"), (200, 4))).add_prefix("c")
    index = create(rows)
    for node, data in index.graph().nodes(data=True):
        expected = rows.index[(rows[list(data["columns"])] == data["values"]).all(axis=1)]
        assert index.postings(node).tolist() == expected.tolist()


def test_a_path_holds_the_rows_on_all_of_its_nodes(index):
    graph = index.graph()
    path = [node for node in graph if 17 in index.postings(node)]
    assert [node[0] for node in path] == list(range(len(path)))
    on_all = set.intersection(*(set(index.postings(node)) for node in path[:3]))
    assert index.postings(*path[:3]).tolist() == index.postings(path[:3]).tolist() == sorted(on_all)
    assert index.postings(*[node for node in graph if node[0] == 0][:2]).empty


@pytest.mark.parametrize("nodes", [(), ((0, 1),), ((99, 0, 0),), ((0, -1, 0),), ("abc",), (7,)])
def test_what_is_no_node_is_refused(index, nodes):
    with pytest.raises(InputError, match="node"):
        index.postings(*nodes)


def test_check_finds_postings_that_do_not_follow_from_the_rows(index):
    with Store.open(index.path, "pairs").write() as tx:
        (first,) = Catalogue.read(tx).segments
        bins = first.postings(tx).coarse_bins(len(read_counts(tx).nodes) + 1)
        tx.put_bytes(first.key("postings"), encode_postings(bins[:, ::-1]))
    with pytest.raises(StoreError, match="postings do not match its rows"):
        PairIndex.open(index.path).check()


def test_check_finds_counts_that_do_not_follow_from_the_postings(index):
    with Store.open(index.path, "pairs").write() as tx:
        counts = read_counts(tx)
        counts.edges[0] = counts.edges[0, ..., ::-1]
        write_counts(tx, counts)
    with pytest.raises(StoreError, match="counts do not match its postings"):
        index.check()


def test_look_ups_read_the_postings(index, monkeypatch):
    assert len(index.lookup({"colour": "red"}))
    monkeypatch.setattr(Postings, "on_node", lambda self, node: np.zeros(0, np.int32))
    assert index.lookup({"colour": "red"}).empty


@pytest.mark.parametrize("seed", range(3))
def test_a_number_finds_its_whole_interval_across_the_graphs_bins(create, make_rows, seed):
    rows = make_rows(800, seed)
    index, more = create(rows), make_rows(300, seed + 5, start=800, drift=0.05)
    index.add(more)
    widths = pd.concat([rows, more])["width"]
    edges = index.columns().set_index("column")["edges"]["width"]
    inside = widths[widths.between(rows["width"].min(), rows["width"].max())]
    for _, own in inside.groupby(np.searchsorted(edges, inside, side="right")):
        assert index.lookup({"width": own.iloc[-1]})["id"].tolist() == own.index.tolist()
    for id_, width in widths.dropna().drop(inside.index).items():
        assert index.lookup({"width": width})["id"].tolist() == [id_]
