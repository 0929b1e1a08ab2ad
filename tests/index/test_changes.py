import copy
import datetime as dt
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import fpig
from fpig import FPIG, InputError, PairIndex, StoreError
from fpig.index import segment
from fpig.store.file import Store, Transaction

pytestmark = pytest.mark.filterwarnings("ignore::fpig.FpigWarning")

DTYPES = {
    "int8": np.array([1, -128, 127], np.int8),
    "uint64": np.array([0, 2**64 - 1, 5], np.uint64),
    "float32": np.array([0.1, np.nan, -0.0], np.float32),
    "nullable": pd.array([2**62 + 1, None, 3], "Int64"),
    "boolean": pd.array([True, None, False], "boolean"),
    "text": ["", " é\0", None],
    "string": pd.array(["a", None, "=1+1"], "string"),
    "ordered": pd.Categorical(["lo", None, "hi"], ["lo", "unused", "hi"], ordered=True),
    "intervals": pd.cut([1, 5, 9], 2),
    "nanoseconds": pd.to_datetime(["2024-01-01 00:00:00.000000001", None, None]),
    "zoned": pd.date_range("2024-03-30", periods=3, tz="Europe/Paris"),
    "periods": pd.period_range("2024-01", periods=3, freq="M"),
    "durations": pd.to_timedelta([1, None, 3], "s"),
    "arrow": pd.array([1, None, 3], pd.ArrowDtype(pa.int32())),
    "mixed": [1, "1", 1.5],
    "gaps": pd.Series([None, np.nan, pd.NA], dtype=object),
    "objects": [Decimal("1.10"), dt.date(2024, 2, 29), b"\xff"],
    "times": [dt.time(1, 2), dt.timedelta(1, 2, 3), dt.datetime(2024, 1, 1, 1)],
    "nested": [[1, "a"], {"k": (None, 2.0)}, []],
    "surrogate": pd.Series(["\udcff", "a", "b"], dtype=object),
}


def test_rows_of_every_dtype_read_back_exactly(create):
    rows = pd.DataFrame({"x": [1.0, 2, 3], **DTYPES}).rename_axis("key")
    index = create(rows, ignore=list(DTYPES))
    pd.testing.assert_frame_equal(index.rows(), rows, check_exact=True)
    pd.testing.assert_frame_equal(index.rows([2, 0, 2]), rows.loc[[2, 0, 2]], check_exact=True)
    assert list(map(type, index.rows()["gaps"])) == list(map(type, rows["gaps"]))
    index.add(rows, number=True)
    twice = pd.concat([rows, rows], ignore_index=True).rename_axis("key")
    pd.testing.assert_frame_equal(index.rows(), twice, check_exact=True)


def test_rows_added_in_another_dtype_change_no_value(create):
    first = {"x": [1, 2], "big": [2**60 + 1, 3], "kind": pd.Categorical(["a", "b"])}
    index = create(pd.DataFrame(first), ignore="big")
    index.add(pd.DataFrame({"x": [0.5], "big": [0.5], "kind": pd.Categorical(["c"])}, index=[2]))
    assert index.rows().to_dict("list") == {
        "x": [1, 2, 0.5],
        "big": [2**60 + 1, 3, 0.5],
        "kind": ["a", "b", "c"],
    }


def test_floats_added_to_numbers_with_decimal_commas_keep_their_meaning(create):
    index = create(pd.DataFrame({"x": ["0,5", "1,5", "2,5", "4,5"]}))
    index.add(pd.DataFrame({"x": [1.125]}, index=[9]))
    assert index.search({"x": 1.125}, 1).iloc[0, 2:].tolist() == [9, 0]
    index.check()


def test_a_row_with_a_stray_word_can_be_removed_alone(index, table):
    more = table[:4].astype({"price": object}).set_axis(range(1000, 1004))
    more.loc[1000, "price"] = "ask"
    index.add(more)
    assert index.rows(1000)["price"].tolist() == ["ask"]
    index.remove(1000)
    index.check()


def test_dates_whose_order_only_their_batch_shows_keep_their_meaning(index, table):
    index.add(table[:2].assign(sold=["13/01/2024", "02/01/2024"]), number=True)
    index.add(table[:2].assign(sold=["01/13/2024", "02/01/2024"]), number=True)
    days = index.rows([601, 603])["sold"].tolist()
    assert days == [pd.Timestamp("2024-01-02"), pd.Timestamp("2024-02-01")]
    index.remove(601)
    index.check()


def test_a_new_column_is_kept_but_changes_no_distance(index, table):
    before = index.search(table[:5], 1)
    with pytest.warns(fpig.FpigWarning, match="no column 'remark':"):
        index.add(table[:1].assign(remark="dented", empty=None), number=True)
    for change in (lambda: None, index.compact, index.refit):
        change()
        assert index.rows([0, 600])["remark"].fillna("").tolist() == ["", "dented"]
        assert index.search(table[:1], where={"remark": "dented"})["id"].tolist() == [600]
        pd.testing.assert_frame_equal(index.search(table[:5], 1), before)
        index.check()


def test_a_cell_that_cannot_be_stored_is_refused_by_name(create, table, tmp_path):
    with pytest.raises(InputError, match="'thing' cannot be stored"):
        create(table.assign(thing=object()), ignore="thing")
    assert not list(tmp_path.iterdir())


def test_clusters_are_the_models_however_the_rows_arrive(create, make_rows, monkeypatch):
    rows = make_rows(5000)
    whole = create(rows, 3).search(rows[:20])
    monkeypatch.setattr(segment, "MAX_CELLS", 8 * 1500)
    index = create((rows[at : at + 700] for at in range(0, 5000, 700)), 3)
    assert index.info()["segments"] == 4
    assert index.clusters().tolist() == FPIG(3).fit(rows).labels_.tolist()
    pd.testing.assert_frame_equal(index.search(rows[:20]), whole)


def test_new_rows_join_existing_clusters_and_the_graph_follows(index, table, make_rows):
    model, clusters, graph = index.model, index.clusters(), index.graph()
    more = make_rows(100, seed=1, start=600, drift=0.2)
    index.add(more)
    assert index.clusters().tolist() == [*clusters, *model.predict(more)]
    assert index.model.counts_.sizes.tolist() == np.bincount(index.clusters()).tolist()
    index.remove(more.index)
    assert list(index.graph().edges(data=True)) == list(graph.edges(data=True))


def test_another_process_sees_the_same_index(index, table):
    code = (
        "import sys, fpig; index = fpig.load(sys.argv[1]); rows = index.rows(range(5));"
        "print(index.search(rows).to_json(), index.model.predict(rows), index.graph())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, index.path], text=True)
    rows = table[:5]
    assert (
        printed == f"{index.search(rows).to_json()} {index.model.predict(rows)} {index.graph()}\n"
    )
    assert len(copy.deepcopy(index)) == len(fpig.load(index.path)) == len(table)


def test_an_id_column_becomes_the_index(create, table):
    rows = table.assign(plate=[f"{at:03}" for at in range(600)])
    index = create(rows[:500], id_column="plate")
    assert index.add(rows[500:]).tolist() == rows["plate"][500:].tolist()
    pd.testing.assert_frame_equal(index.rows(), rows.set_index("plate"))
    assert "007" in index and 7 not in index and 123 in index


def test_numbering_never_reuses_an_id(index, table):
    index.remove(599)
    assert index.add(table[:2], number=True).tolist() == [600, 601]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda index, rows: index.add(rows[598:]), "already has ids 598, 599"),
        (lambda index, rows: index.add(rows[:2].set_axis([700, 700])), "several have id 700"),
        (lambda index, rows: index.add(rows[:1].set_axis(["A1"])), "'A1' is not one"),
        (lambda index, rows: index.add(rows[:1].set_axis([0.5])), "integers or text"),
        (lambda index, rows: index.add(rows[:1].set_axis([None])), "has no id"),
        (lambda index, rows: index.add(rows.drop(columns="price"), number=True), "lacks.*'price'"),
        (lambda index, rows: index.add(rows.assign(price="ask"), replace=True), "'ask'"),
        (lambda index, rows: index.add(rows.assign(sold="03/01/2024"), number=True), "--dates"),
        (lambda index, rows: index.remove([1, 600]), "no id 600"),
        (lambda index, rows: index.refit(n_clusters=0), "n_clusters"),
    ],
)
def test_a_refused_change_names_its_cause_and_leaves_the_file(index, table, change, cause):
    before = index.path.read_bytes()
    with pytest.raises(InputError, match=cause):
        change(index, table)
    assert index.path.read_bytes() == before


def test_an_id_repeated_in_a_later_chunk_is_refused(create, index, table, monkeypatch):
    monkeypatch.setattr(segment, "MAX_CELLS", 8 * 100)
    with pytest.raises(InputError, match="several have id 3"):
        create(iter([table, table[3:4]]))
    with pytest.raises(InputError, match="several have id 3"):
        index.add(iter([table[:200], table[3:4]]), replace=True)


def test_create_keeps_an_existing_index_unless_a_new_one_is_complete(index, table):
    before = index.path.read_bytes()
    with pytest.raises(StoreError, match="already exists"):
        PairIndex.create(index.path, table)
    with pytest.raises(InputError, match="no rows"):
        PairIndex.create(index.path, table[:0], replace=True)
    assert index.path.read_bytes() == before
    index.search(table[:1])
    PairIndex.create(index.path, table[5:9], n_clusters=2, replace=True)
    assert sorted(index.search(table[:1])["id"]) == [5, 6, 7, 8]


@pytest.mark.parametrize("rows", [{"a": [1]}, {"a": [1, 1], "b": ["x", "x"]}])
def test_the_smallest_tables_can_be_indexed(tmp_path, rows):
    index = PairIndex.create(tmp_path / "t.fpig", pd.DataFrame(rows))
    assert index.search(pd.DataFrame(rows)[:1])["distance"].tolist() == [0] * len(index)


def test_an_emptied_index_can_be_filled_again(index, table):
    index.remove(table.index)
    index.compact()
    assert len(index) == len(index.rows()) == len(index.clusters()) == 0
    index.add(table)
    pd.testing.assert_frame_equal(index.rows(), table)
    index.check()


def test_compact_gives_space_back(create, make_rows):
    index = create(make_rows(20_000))
    index.remove(range(9000))
    before = index.path.stat().st_size
    index.compact()
    assert index.path.stat().st_size < 0.8 * before
    assert index.info()["removed"] == 0


def test_small_adds_leave_few_segments(index, make_rows):
    rows = make_rows(6000, start=600)
    for at in range(0, 6000, 60):
        index.add(rows[at : at + 60])
        assert index.info()["segments"] <= 4


@pytest.mark.parametrize("text_ids", [False, True])
def test_a_small_change_reads_and_writes_little(create, monkeypatch, text_ids):
    rng = np.random.default_rng(0)
    ids = rng.permutation(300_003)
    rows = pd.DataFrame(rng.random((300_003, 4)), ids.astype(str) if text_ids else ids)
    index, moved = create(rows[3:]), []
    get, put = Transaction._get, Transaction._put
    monkeypatch.setattr(Transaction, "_get", lambda tx, key: moved.append(key) or get(tx, key))
    monkeypatch.setattr(Transaction, "_put", lambda *given: moved.append(given[1]) or put(*given))
    index.add(rows[:3])
    index.remove(rows.index[5000])
    blocks = [key for key in moved if key.startswith("b/segments")]
    assert len(blocks) < 20 and index.path.stat().st_size > 200 * 65536


@pytest.mark.parametrize(
    ("part", "cause"), [("clusters", "clusters"), ("lead/rows", "search order")]
)
def test_check_finds_parts_that_disagree(index, part, cause):
    with Store.open(index.path, "pairs").write() as tx:
        (key,) = (key for key in tx.keys("segments/") if key.endswith(part))
        tx.put_array(key, tx.get_array(key) + 1)
    with pytest.raises(StoreError, match=cause):
        index.check()
