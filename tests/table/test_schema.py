import datetime as dt
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from fpig.errors import FpigWarning, InputError
from fpig.table.schema import Column, ColumnWarning, Schema, as_frame

pytestmark = pytest.mark.filterwarnings("ignore::fpig.table.schema.ColumnWarning")


def infer(cells, name="a", dtype=None):
    series = pd.Series(cells, dtype=dtype)
    frame = pd.DataFrame({name: series, "other": 1.5})
    return Schema.infer(frame).columns[0], series


def levels_of(column, series):
    codes, levels = column.categories(series)
    return [levels[code] if code >= 0 else None for code in codes]


@pytest.mark.parametrize(
    "dtype", [object, "string[python]", "string[pyarrow]", "category", pd.ArrowDtype(pa.string())]
)
def test_every_kind_of_missing_text_is_missing(dtype):
    cells = ["b", None, np.nan, pd.NA, " a ", "N/A", "", "?", "None"]
    column, series = infer(pd.Series(cells, dtype=object).astype("string").astype(dtype))
    assert levels_of(column, series) == ["b", None, None, None, "a", None, None, None, "None"]


@pytest.mark.parametrize(
    "dtype", ["Int8", "UInt64", "Float32", object, "int64[pyarrow]", "Sparse[float]"]
)
def test_nullable_numbers_are_numbers(dtype):
    column, series = infer([1, None, 3], dtype=dtype)
    assert column.kind == "number"
    np.testing.assert_array_equal(column.numbers(series), [1, np.nan, 3])


@pytest.mark.parametrize("dtype", ["boolean", object, "bool[pyarrow]"])
def test_booleans_match_their_other_spellings(dtype):
    column, series = infer([True, None, False], dtype=dtype)
    assert levels_of(column, series) == ["True", None, "False"]
    assert levels_of(column, pd.Series(["TRUE", "false", 1])) == ["True", "False", "True"]


def test_one_is_one_level_in_any_type():
    series = pd.Series([1, 1.0, "1", "1.0", np.float32(1), "01"], dtype=object)
    assert levels_of(Column("a", "category"), series) == ["1"] * 5 + ["01"]


def test_a_categorical_of_numbers_stays_a_category_and_drops_unused_levels():
    column, series = infer(pd.Categorical([3, 1, 3], categories=[3, 2, 1]))
    assert (column.kind, column.categories(series)[1]) == ("category", ["1", "3"])


def test_long_object_columns_merge_equal_text_held_in_different_objects():
    words = np.array(["ab", "".join("ab"[at] for at in (0, 1)), None, "c"], object)
    picks = np.random.default_rng(0).integers(0, 4, 20_000)
    codes, levels = Column("a", "category").categories(pd.Series(words[picks], dtype=object)[::2])
    assert levels == ["ab", "c"]
    np.testing.assert_array_equal(codes, np.array([0, 0, -1, 1])[picks][::2])


def test_other_spellings_of_a_word_join_the_commonest():
    column, series = infer(["low", "low", "LOW", "Low.", "ｌｏｗ", "high"])
    assert levels_of(column, series) == ["low"] * 5 + ["high"]
    assert set(levels_of(*infer(["NY"] * 20 + ["ny", *["CA"] * 5]))) == {"NY", "CA"}
    assert len(set(levels_of(*infer(["high"] * 50 + ["rare", "Rare"])))) == 2
    assert levels_of(column, pd.Series(["HIGH", "e\u0301", "é"])) == ["high", "é", "é"]


@pytest.mark.parametrize(
    "cells", [["AA", "Aa", "aa"], ["AaBb", "aabb", "AABB"], ["NA", "EU", "AS"]]
)
def test_codes_keep_their_case_and_na_can_be_one(cells):
    assert levels_of(*infer(cells)) == cells


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "7", "n/a"], [1234.5, 7, np.nan]),
        (["1.234,5", "2,5", "1\u00a0000"], [1234.5, 2.5, 1000]),
        (["$12", "-€3.5", "(4)", "5-", "−6"], [12, -3.5, -4, -5, -6]),
        (["5.1%", "１２", "1e3", "12,34,567", "1'000"], [0.051, 12, 1000, 1234567, 1000]),
        ([f"{n},5 kg" for n in range(30)] + ["3 lb"], [*np.arange(30) + 0.5, np.nan]),
        (["1", "inf", "None", "#DIV/0!"], [1, np.inf, np.nan, np.nan]),
    ],
)
def test_numbers_held_as_text(cells, expected):
    column, series = infer(cells)
    np.testing.assert_array_equal(column.numbers(series), expected)


@pytest.mark.parametrize(
    "cell",
    [
        "2024-01-31 14:05",
        "31/01/2024 14:05:00",
        "1/31/24 2:05 PM",
        "31.01.2024 14:05",
        "Wed, 31 Jan 2024 14:05:00 GMT",
        "January 31st, 2024 2:05pm",
        "2024-01-31T15:05:00+01:00",
        dt.datetime(2024, 1, 31, 14, 5),
        pd.Timestamp("2024-01-31 09:05", tz="America/New_York"),
    ],
)
def test_dates_are_seconds_since_1970(cell):
    column, series = infer([cell, None])
    seconds = column.numbers(series)
    np.testing.assert_array_equal(seconds, [1706709900, np.nan])
    assert (column.kind, column.format(seconds[0])) == ("time", "2024-01-31 14:05:00")


@pytest.mark.parametrize("cell", [pd.Timedelta(minutes=90), dt.time(1, 30), "1:30", "1:30:00 AM"])
def test_durations_and_times_of_day_are_seconds(cell):
    column, series = infer([cell])
    assert (column.numbers(series)[0], column.format(5400)) == (5400, "1:30:00")


def test_a_date_reads_the_same_in_any_type_at_predict():
    column, _ = infer(np.array(["1500-02-03"], "M8[s]"))
    for cells in (["1500-02-03"], [dt.date(1500, 2, 3)], ["3 Feb 1500"]):
        assert column.format(column.numbers(pd.Series(cells))[0]) == "1500-02-03"


def test_the_order_of_day_and_month_is_proved_remembered_and_never_guessed():
    with pytest.raises(InputError, match=r"'01/02/2024'.*--dates dmy"):
        infer(["01/02/2024", "03/04/2024"])
    column, _ = infer(["01/02/2024", "13/04/2024"])
    assert column.format(column.numbers(pd.Series(["01/02/2024"]))[0]) == "2024-02-01"
    with pytest.raises(InputError, match="--dates mdy"):
        column.numbers(pd.Series(["01/02/2024", "04/13/2024", "05/06/2024"]))


def test_a_stray_word_is_missing_and_reported():
    frame = pd.DataFrame({"a": [*map(str, range(3000)), "oops"]})
    with pytest.warns(ColumnWarning, match="'a' has 1 cell .* missing, such as 'oops'"):
        column = Schema.infer(frame).columns[0]
    assert column.kind == "number"
    assert np.isnan(column.numbers(pd.Series(["oops"]))[0])
    with pytest.warns(FpigWarning, match="'other'"):
        np.testing.assert_array_equal(column.numbers(pd.Series([1, "other"])), [1, np.nan])
    with pytest.raises(InputError, match="'a' is read as numbers, but holds 'red' in data row 1"):
        column.numbers(pd.Series(["red", "green", "2"]))


def test_numbers_among_real_categories_are_categories():
    assert infer(["1", "2", "3+", "3+", "many"] * 10)[0].kind == "category"


RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("id", np.arange(200), "ignored"),
        ("PassengerId", RANDOM.choice(10**6, 200, replace=False), "ignored"),
        ("Unnamed: 0", np.arange(200), "ignored"),
        ("index", np.arange(200), "ignored"),
        ("store_id", np.arange(200) % 7, "category"),
        ("year", np.arange(1800, 2000), "number"),
        ("income", RANDOM.choice(10**6, 200, replace=False), "number"),
        ("price index", np.arange(100, 300), "number"),
        ("reynolds number", RANDOM.choice(10**6, 200, replace=False), "number"),
        ("lipid", np.arange(100, 300), "number"),
    ],
)
@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-12, 0), (1, 1e9), (2.54, 0.5)])
def test_identifiers_are_told_from_measurements_in_any_units(name, cells, kind, scale, shift):
    assert infer(cells * scale + shift, name)[0].kind == kind


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        ([f"{row:03}" for row in range(50)], "an identifier"),
        ([f"u-{row}" for row in range(50)], "an identifier"),
        ([f"this is remark number {row % 40}" for row in range(50)], "free text"),
        ([np.nan] * 3, "every cell is missing"),
        (["NA", None, ""], "every cell is missing"),
        ([[1], [2, 3]], "its cells hold lists or dicts"),
    ],
)
def test_useless_columns_are_left_out_with_a_warning(cells, note):
    with pytest.warns(ColumnWarning, match=rf"'a' is left out \({note}\)"):
        assert infer(cells)[0].kind == "ignored"


def test_a_category_of_100_000_levels_and_5_000_columns():
    column, series = infer([f"v{row % 100_000}" for row in range(300_000)])
    assert (column.kind, len(column.categories(series)[1])) == ("category", 100_000)
    assert len(Schema.infer(np.zeros((3, 5000))).used) == 5000
    with pytest.raises(InputError, match="the limit is 50,000"):
        as_frame(np.zeros((1, 50_001)))


@pytest.mark.parametrize("seed", range(10))
def test_order_of_rows_and_columns_and_a_json_round_trip_change_nothing(seed):
    random = np.random.default_rng(seed)
    pool = [
        "1",
        "2,5",
        "2.5",
        "low",
        "LOW",
        "NA",
        None,
        "13/01/2024",
        "7",
        "007",
        "9:30",
        "x y z w",
    ]
    picks = (random.choice(np.array(pool, object), random.integers(1, 4)) for _ in range(20))
    frame = pd.DataFrame({f"c{at}": random.choice(few, 30) for at, few in enumerate(picks)})
    schema = Schema.infer(frame)
    shuffled = frame.sample(frac=1, random_state=seed).sample(frac=1, axis=1, random_state=seed)
    assert set(Schema.infer(shuffled).columns) == set(schema.columns)
    assert Schema.from_json(json.loads(json.dumps(schema.to_json()))) == schema


def test_options_force_a_reading_by_name_or_position():
    frame = pd.DataFrame({"id": range(30), "zip": 5, 2020: 1.0, "z": 2.0})
    schema = Schema.infer(frame, numeric="id", categorical=[1], ignore=[2020])
    assert schema.summary()["kind"].tolist() == ["number", "category", "ignored", "number"]
    with pytest.raises(InputError, match=r"no column 'zipp'\. Did you mean 'zip'"):
        Schema.infer(frame, ignore=["zipp"])
    with pytest.raises(InputError, match="both ignore and numeric"):
        Schema.infer(frame, ignore="z", numeric="z")
    with pytest.raises(InputError, match="No column is left"):
        Schema.infer(frame[["id"]])


def test_names_become_distinct_text_without_changing_the_callers_frame():
    frame = pd.DataFrame([[1, 2, 3, 4, 5]], columns=["a", "a", "a.1", 7, ("b", "c")])
    assert as_frame(frame).columns.tolist() == ["a", "a.2", "a.1", "7", "b c"]
    assert frame.columns[1] == "a"


def test_align_matches_names_and_names_what_is_missing():
    schema = Schema.infer(pd.DataFrame({"net_pay": [1], "b": [2], "c": [3]}), ignore="c")
    for rows in (pd.DataFrame({"b": [2], "new": [0], "Net Pay": [1]}), [[1, 2, 3]], [[1, 2]]):
        assert schema.align(rows)[["net_pay", "b"]].to_numpy().tolist() == [[1, 2]]
    with pytest.raises(InputError, match="lacks the column 'b'"):
        schema.align(pd.DataFrame({"net_pay": [1], "c": [3]}))
    with pytest.raises(InputError, match="X has 1 features"):
        schema.align([[1]])


def test_floats_are_read_without_a_copy():
    array = np.zeros((5, 3), np.float32)
    assert np.shares_memory(Column("x1", "number").numbers(as_frame(array)["x1"]), array)


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (sparse.eye(40_000), "sparse matrix takes"),
        (np.ones((2, 2), complex), "Complex data"),
        ([1, 2], "Reshape your data"),
        ([[1, 2], [3]], "rows of equal length"),
        (np.ones((0, 2)), "no rows"),
        (np.ones((2, 0)), "no columns"),
        ("table.csv", "read_table"),
        (np.array([[{}], [1]], object), "holds a list or a dict"),
    ],
)
def test_bad_tables_name_the_cause(table, cause):
    with pytest.raises(InputError, match=cause):
        Schema.infer(table)


def test_a_schema_displays_as_its_summary():
    schema = Schema.infer(pd.DataFrame({"<b>": ["x", "y"]}))
    assert repr(schema).split()[-4:] == ["<b>", "category", "2", "levels"]
    assert "<td>&lt;b&gt;</td>" in schema._repr_html_()
