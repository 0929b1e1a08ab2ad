import numpy as np
import pandas as pd
import pytest

from fpig import FpigWarning, InputError, PairIndex
from fpig.index import segment


def test_distances_checked_by_eye(create):
    rows = pd.DataFrame(
        {"size": [0, 10, 5, np.nan], "ink": ["a", "a", "b", "a"]}, index=["w", "x", "y", "z"]
    )
    hits = create(rows).search({"size": 2, "ink": "a"})
    assert hits.columns.tolist() == ["query", "rank", "id", "distance"]
    assert hits["id"].tolist() == ["w", "x", "z", "y"]
    assert hits["rank"].tolist() == [1, 2, 3, 4]
    assert hits["distance"].tolist() == pytest.approx([0.1, 0.4, 0.5, 0.65])


@pytest.mark.parametrize("seed", range(4))
def test_random_changes_keep_every_search_equal_to_a_full_scan(
    tmp_path, make_rows, assert_exact, monkeypatch, seed
):
    rng = np.random.default_rng(seed)
    if seed % 2:
        monkeypatch.setattr(segment, "MAX_CELLS", 8 * 900)

    def fresh(size, drift):
        frame = make_rows(size, rng.integers(1 << 30), drift=drift)
        ids = rng.choice(1 << 40, size, replace=False)
        return frame.set_axis([f"r{one}" for one in ids] if seed >= 2 else ids)

    fitted = rows = fresh(3000, 0)
    index = PairIndex.create(tmp_path / "t.fpig", rows, n_clusters=3)
    for step in rng.choice(["add"] * 4 + ["remove"] * 3 + ["swap", "open", "compact", "refit"], 25):
        if step == "add":
            more = fresh(rng.choice([1, 5, 300, 1200]), rng.choice([0, 0.3]))
            index.add(more)
            rows = pd.concat([rows, more])
        elif step == "remove":
            gone = rows.sample(frac=rng.choice([0.002, 0.1, 0.6]), random_state=rng).index
            assert index.remove(gone) == len(gone)
            rows = rows.drop(gone)
        elif step == "swap":
            more = fresh(5, 0.3).set_axis(rows.sample(5, random_state=rng).index)
            index.add(more, replace=True)
            rows = pd.concat([rows.drop(more.index), more])
        elif step == "open":
            index = PairIndex.open(index.path, in_memory=rng.random() < 0.5)
        else:
            getattr(index, step)()
            fitted = rows if step == "refit" else fitted
        queries = pd.concat([fresh(rng.choice([1, 30]), 0.2), rows.sample(3, random_state=rng)])
        k = int(rng.choice([1, 10, 200]))
        assert_exact(index.search(queries, k), fitted, rows, queries, k)
        assert len(index) == len(rows)
    pd.testing.assert_frame_equal(index.rows(), rows)
    index.check()


HARD = {
    "no structure": lambda rng, n: rng.random((n, 24)),
    "few distinct rows": lambda rng, n: rng.integers(3, size=(n, 2)) * 0.7,
    "one column": lambda rng, n: rng.integers(50, size=(n, 1)),
    "wild outliers": lambda rng, n: rng.standard_cauchy((n, 3)) ** 5,
    "finer than float32": lambda rng, n: rng.integers(2, size=(n, 3)) + rng.random((n, 3)) * 1e-9,
    "far from zero": lambda rng, n: 1e15 + rng.integers(1000, size=(n, 3)),
    "tiny": lambda rng, n: rng.random((n, 3)) * 1e-300,
    "mostly missing": lambda rng, n: np.where(rng.random((n, 4)) < 0.8, np.nan, rng.random((n, 4))),
    "mostly zero": lambda rng, n: (rng.random((n, 40)) < 0.01) * 1.0,
}


@pytest.mark.parametrize("name", HARD)
def test_search_is_exact_where_bounds_and_rounding_are_at_their_worst(create, assert_exact, name):
    cells = pd.DataFrame(HARD[name](np.random.default_rng(0), 30_150)).add_prefix("c")
    rows, queries = cells[:30_000], cells[-160:]
    assert_exact(create(rows).search(queries, 7), rows, rows, queries, 7)


def test_rows_that_share_a_rare_level_are_found_once(create, make_rows, assert_exact):
    rows = make_rows(20_000)
    rows["dealer"] = "d" + (rows.index % 700).astype(str)
    index, queries = create(rows), rows[:60]
    index.remove(rows.index[::3])
    assert_exact(index.search(queries, 40), rows, rows.drop(rows.index[::3]), queries, 40)


def test_values_far_outside_the_ranges_are_still_told_apart(index, table, assert_exact):
    far = table[:200].assign(width=1e6 + np.arange(200) / 50, constant=np.arange(200) % 3)
    index.add(far, number=True)
    rows = pd.concat([table, far], ignore_index=True)
    queries = pd.concat([far[::20], far[:1].assign(width=np.inf)])
    assert_exact(index.search(queries, 5), table, rows, queries, 5)


def test_a_query_gives_the_same_hits_in_any_form(index, table):
    batch = index.search(table[:40], 3)
    for at in range(40):
        expected = batch[batch["query"] == at].reset_index(drop=True)
        pd.testing.assert_frame_equal(index.search(table[at : at + 1], 3), expected)
        pd.testing.assert_frame_equal(index.search(table.iloc[at], 3), expected)
    for form in [table[:1].astype(str), table[:1].iloc[:, ::-1], table[:1].to_numpy()]:
        pd.testing.assert_frame_equal(index.search(form, 3), batch[:3])


@pytest.mark.parametrize(
    ("where", "expected"),
    [
        ({"colour": "red"}, "colour == 'red'"),
        ({"colour": ["red", None], "used": True}, "(colour == 'red' or colour.isna()) and used"),
        ({"price": (1, 2.5), "floors": [1, "4"]}, "1 <= price <= 2.5 and floors in (1, 4)"),
        ({"sold": ("2022-01-01", None)}, "sold >= '2022-01-01'"),
        ({"maker": "m7"}, "maker == 'm7'"),
        ({"colour": "pink"}, "colour == 'pink'"),
    ],
)
def test_filters_apply_before_ranking(index, table, assert_exact, where, expected):
    index.remove(range(50))
    hits = index.search(table[:20], 10, where=where)
    assert_exact(hits, table, table[50:].query(expected), table[:20], 10)


def test_a_search_can_keep_to_clusters(index, table, assert_exact):
    kept = table[index.clusters() != 1]
    assert_exact(index.search(table[:20], cluster=[0, 2]), table, kept, table[:20], 10)


def test_a_column_left_out_of_the_distance_can_be_filtered_on(create, table, assert_exact):
    index, used = create(table, ignore=["price", "colour"]), table.drop(columns=["price", "colour"])
    hits = index.search(used[:5], where={"price": (None, 2), "colour": "green"})
    assert_exact(hits, used, table.query("price <= 2 and colour == 'green'"), table[:5], 10)


def test_stored_rows_come_with_hits_and_never_overwrite_their_columns(create, table):
    table = table.rename(columns={"width": "distance"})
    index = create(table)
    hits = index.search(table[:3], 4, rows=True)
    assert hits["distance"].equals(index.search(table[:3], 4)["distance"])
    assert hits["cluster"].tolist() == index.clusters(hits["id"]).tolist()
    stored = hits.iloc[:, 5:].rename(columns={"distance.1": "distance"})
    pd.testing.assert_frame_equal(stored, table.loc[hits["id"]].reset_index(drop=True))


def test_shared_pairs_name_the_neighbours_that_agree(create):
    rows = pd.DataFrame({"a": [1, 1, 2], "b": list("xxy"), "c": [5, 6, 5], "d": [np.nan, 0, 1]})
    hits = create(rows).search(rows[:1], shared_pairs=True)
    assert hits["shared_pairs"].tolist() == [[("a", "b"), ("b", "c")], [("a", "b")], []]


def test_an_index_left_on_disk_gives_the_same_answers(create, make_rows, monkeypatch):
    monkeypatch.setattr(segment, "MAX_CELLS", 8 * 900)
    rows = make_rows(3000).rename(index="r{}".format)
    loaded = create(rows)
    loaded.remove(rows.index[::5])
    on_disk = PairIndex.open(loaded.path, in_memory=False)
    for ask in (
        lambda index: index.search(rows[:9], where={"floors": 2}, rows=True, shared_pairs=True),
        lambda index: index.search(rows[:1], where={"colour": "pink"}),
        lambda index: index.lookup(("red", 2)),
    ):
        pd.testing.assert_frame_equal(ask(on_disk), ask(loaded))


def test_no_queries_and_no_rows_give_no_hits(index, table):
    assert index.search(table[:0]).shape == (0, 4)
    assert len(index.search(table[:1], 10**12)) == len(table)
    index.remove(table.index)
    assert index.search(table[:2], rows=True, shared_pairs=True).shape == (0, 14)


def test_a_stray_word_in_a_query_is_reported(index, table):
    queries = table[:3].astype({"price": object})
    queries.loc[0, "price"] = "ask"
    for _ in range(2):
        with pytest.warns(FpigWarning, match="ask"):
            index.search(queries)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"k": 0}, "at least 1"),
        ({"where": {"color": "red"}}, "Did you mean 'colour'"),
        ({"where": {"price": "cheap"}}, "'cheap' cannot be read"),
        ({"where": {"colour": ("red", "blue")}}, "pass a list"),
        ({"where": "price < 3"}, "maps columns"),
        ({"cluster": "big"}, "must be a number"),
        ({"queries": {"width": 1, "colur": "red"}}, "no column 'colur'. Did you mean 'colour'"),
        ({"weights": {"width": -1}}, "0 or more"),
        ({"queries": {"width": 1}, "weights": {"width": 0}}, "no column that counts"),
    ],
)
def test_a_bad_search_names_its_cause(index, table, options, cause):
    with pytest.raises(InputError, match=cause):
        index.search(**{"queries": table[:1], **options})


@pytest.mark.parametrize(
    "labels",
    [["a", "b"], [1.5, 2.5], [(1, "a"), (2, "b")], list(pd.date_range("2024-01-01", periods=2))],
)
def test_hits_are_an_ordinary_frame_whatever_labels_the_queries_have(labels, tmp_path):
    table = pd.DataFrame({"x": [1.0, 5.0, 9.0]}, index=["p", "q", "r"])
    index = PairIndex.create(tmp_path / "t.fpig", table)
    queries = table[:2].set_axis(pd.Index(labels, tupleize_cols=False))
    hits = index.search(queries, k=1)
    expected = {"query": labels, "rank": [1, 1], "id": ["p", "q"], "distance": [0.0, 0.0]}
    pd.testing.assert_frame_equal(hits, pd.DataFrame(expected))
    hits.loc[0, "rank"], hits.columns.name = 7, "changed"
    hits.insert(0, "more", 1)
    pd.testing.assert_frame_equal(index.search(queries, k=1), pd.DataFrame(expected))


@pytest.mark.parametrize("seed", range(8))
def test_some_columns_with_weights_are_searched_exactly(tmp_path, make_rows, assert_exact, seed):
    rng, rows = np.random.default_rng(seed), make_rows(5000, seed)
    given = [name for name in rows if rng.random() < 0.5 or name == "width"]
    # Powers of two, with which equally near rows stay equal however the sum is scaled.
    weights = {name: 2.0 ** rng.integers(-12, 4) for name in given[::2]}
    queries = make_rows(40 if seed % 2 else 1, seed + 100, drift=0.1)[given]
    hits = PairIndex.create(tmp_path / "i.fpig", rows).search(queries, 7, weights=weights)
    assert_exact(hits, rows, rows, queries, 7, weights)
