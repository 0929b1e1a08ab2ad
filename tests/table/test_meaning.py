"""What a cell means: declared types, look-alikes, counters, marks and codes for missing."""

import datetime as dt
import decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fpig import FPIG, FPIGClassifier, InputError, load, read_table
from fpig.table import reading
from fpig.table.column import Column
from fpig.table.schema import ColumnWarning, Schema

pytestmark = pytest.mark.filterwarnings("ignore::fpig.errors.FpigWarning")
RANDOM = np.random.default_rng(0)


def column_of(cells, **options):
    table = pd.DataFrame({"a": cells, "other": np.linspace(0.5, 1.5, len(cells))})
    return Schema.infer(table, **options).columns[0], table["a"]


@pytest.fixture
def through_a_file(tmp_path):
    def read(cells, sep=",", **options):
        table = pd.DataFrame({"a": cells, "b": [f"w{at % 3}" for at in range(len(cells))]})
        table.to_csv(tmp_path / "t.csv", index=False, sep=sep)
        return read_table(tmp_path / "t.csv", **options)["a"]

    return read


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        ("3.11.10 3.12.11 3.10.12", "category"),
        ("2023.1.2 2024.2.1 2024.3.3", "category"),
        ("03.11.10 13.12.11 24.10.14", "time"),
        (" ".join(f"{day}.1.24" for day in range(1, 12)), "time"),
        ("1 2 3 1,2 1,3 2,4", "category"),
        ("1,2 3,1 1,2,3", "category"),
        ("1,2 1,3 1,4 2,3 2,4 3,4", "category"),
        ("1 1,5 2 2,5 5", "number"),
        ("1 1,3 1,7 2 2,3 3 3,3", "number"),
        ("$5 $70 12", "number"),
        ("$5 €70 ¥12", "ignored"),
        ("20240102 20231231 20240229", "time"),
        ("20240102 20231231 20230229", "number"),
        ("20240102133000 20231231090500", "time"),
    ],
)
@pytest.mark.parametrize("sep", ",;")
def test_a_column_shows_what_its_cells_are(through_a_file, cells, kind, sep):
    cells = cells.split() * 5
    assert column_of(cells)[0].kind == column_of(through_a_file(cells, sep))[0].kind == kind


def test_a_compact_date_is_the_same_day_in_any_type():
    column, _ = column_of([20240102, 0, 20231231] * 3)
    for cells in ([20240102], [20240102.0], ["2024-01-02"], [pd.Timestamp("2024-01-02")]):
        assert column.format(column.numbers(pd.Series(cells))[0]) == "2024-01-02"
    assert np.isnan(column.numbers(pd.Series([0]))[0])


def test_flags_are_dropped_but_a_multiplier_is_not(through_a_file):
    cells = ["34.8 p", "1.5", ":", "2 be", "3*", "4 (e)", ": c", "5"]
    expected = [34.8, 1.5, np.nan, 2, 3, 4, np.nan, 5]
    column, series = column_of(cells)
    np.testing.assert_array_equal(column.numbers(series), expected)
    np.testing.assert_array_equal(through_a_file(cells), expected)
    assert column_of(["5 k", "900", "2 m", "70"] * 3)[0].kind == "category"


def test_another_currency_further_on_is_refused(through_a_file, monkeypatch):
    monkeypatch.setattr(reading, "_PLAN_ROWS", 4)
    with pytest.raises(InputError, match=r"'a' holds amounts in \$ and €"):
        through_a_file(["$1", "$9", "$3", "$5", "$7", "€2"])
    with pytest.raises(InputError, match="holds '€2'"):
        column_of(["$1", "$2", "$3"])[0].numbers(pd.Series(["€2"]))


def test_a_stated_order_and_mark_hold_for_dots_strays_and_late_cells(through_a_file, monkeypatch):
    assert through_a_file(["01.02.24"], dates="mdy")[0] == pd.Timestamp("2024-01-02")
    cells = through_a_file(["01/02/2024", "03/04/2024", "05/06/2024", "open"] * 3, dates="mdy")
    assert cells[0].startswith("2024-01-02")
    monkeypatch.setattr(reading, "_PLAN_ROWS", 2)
    assert through_a_file([None, None, "01/02/2024"], dates="mdy")[2].startswith("2024-01-02")
    assert through_a_file([None, None, "1,234"], ";", decimal=",")[2] == "1.234"


def test_declared_text_is_never_a_number(tmp_path):
    zips = [f"{10115 + at % 4}" for at in range(40)]
    pq.write_table(pa.table({"zip": zips, "x": RANDOM.normal(size=40)}), tmp_path / "t.parquet", 7)
    head = "@relation r\n@attribute zip string\n@attribute x real\n@data\n"
    (tmp_path / "t.arff").write_text(head + "".join(f"{z},0{z[-1]}.5\n" for z in zips))
    for path in (tmp_path / "t.parquet", tmp_path / "t.arff"):
        assert read_table(path)["zip"].tolist() == zips
        model = FPIG(2).fit_chunks(lambda path=path: reading.read_chunks(path, rows=3))
        assert model.schema_.summary()["kind"].tolist() == ["category", "number"]
        assert FPIG(2, numeric="zip").fit(read_table(path)).schema_.columns[0].kind == "number"


@pytest.mark.parametrize(
    ("declared", "cell"),
    [
        ("", "2024-02-01T14:05:00"),
        ('"MM/dd/yyyy HH:mm"', "'02/01/2024 14:05'"),
        ("\"yyyyMMdd'T'HHmm\"", "20240201T1405"),
        ('"d MMM yy h:mm a Z"', "'1 Feb 24 3:05 PM +0100'"),
    ],
)
def test_an_arff_date_follows_its_format(tmp_path, declared, cell):
    head = f"@relation r\n@attribute d date {declared}\n@data\n"
    (tmp_path / "t.arff").write_text(f"{head}{cell}\n?\n")
    assert read_table(tmp_path / "t.arff")["d"][0] == pd.Timestamp("2024-02-01 14:05")
    (tmp_path / "t.arff").write_text(f"{head}soon\n")
    with pytest.raises(InputError, match="'d' holds 'soon'"):
        read_table(tmp_path / "t.arff")


def test_a_workbooks_numeric_cells_ignore_the_decimal_mark(tmp_path):
    book = openpyxl.Workbook()
    for cell in ["a", 78.125, 100, "n/a", "2,5", 1.234]:
        book.active.append([cell, "x"])
    book.save(tmp_path / "t.xlsx")
    for options in ({}, {"decimal": ","}):
        cells = read_table(tmp_path / "t.xlsx", **options)["a"]
        np.testing.assert_array_equal(cells, [78.125, 100, np.nan, 2.5, 1.234])


def test_a_parquet_folder_is_read_as_arrow_reads_it(tmp_path):
    days = pa.array([dt.datetime(9999, 12, 31)], pa.timestamp("us"))
    for name in ("k=1/000000_0", "k=2/a.parquet", "_temporary/a.parquet", "k=2/.a.parquet"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
        pq.write_table(pa.table({"until": days}), tmp_path / name, **options)
    (tmp_path / "_SUCCESS").touch()
    table = read_table(tmp_path)
    assert (table["k"].tolist(), table["until"].dt.year.tolist()) == ([1, 2], [9999, 9999])
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(InputError, match="Delta Lake"):
        read_table(tmp_path)


@pytest.mark.parametrize("kind", [pa.int64(), pa.uint64(), pa.decimal128(38, 0)])
def test_large_whole_numbers_beside_a_gap_are_read_exactly(tmp_path, kind):
    make = decimal.Decimal if pa.types.is_decimal(kind) else int
    cells = pa.array([make(2**60 + 1), None, make(2**60 + 2)], kind)
    pq.write_table(pa.table({"a": cells}), tmp_path / "t.parquet")
    assert list(map(int, read_table(tmp_path / "t.parquet")["a"].dropna())) == [
        2**60 + 1,
        2**60 + 2,
    ]


@pytest.mark.parametrize("dtype", ["int64", "UInt64", "str", object])
@pytest.mark.parametrize("others", [[], [5]], ids=["close", "far apart"])
def test_large_whole_numbers_stay_distinct_in_a_model(tmp_path, dtype, others):
    accounts = np.random.default_rng(0).choice([*range(2**60, 2**60 + 8), *others], 300)
    table, truth = pd.DataFrame({"a": accounts}).astype(dtype), accounts > 2**60 + 3
    FPIGClassifier().fit(table, truth).save(tmp_path / "m.fpig")
    model = load(tmp_path / "m.fpig")
    assert model.score(table, truth) == model.score(pd.DataFrame({"a": accounts}), truth) == 1
    assert str(2**60)[:17] in model.describe()["rule"][0].replace(",", "")


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (np.arange(50), "ignored"),
        (RANDOM.permutation(50) + 1.0, "ignored"),
        (np.arange(1, 13), "number"),
        (np.arange(2, 52), "number"),
        (np.r_[0:20, 21:51], "number"),
        (np.r_[0, 0:48, 49], "number"),
    ],
)
def test_a_counter_is_no_measurement_whatever_its_name(cells, kind):
    assert column_of(cells)[0].kind == kind
    assert column_of(cells, numeric="a")[0].kind == "number"
    assert Schema.infer(pd.DataFrame({"alone": cells})).columns[0].kind == "number"


def test_a_counter_is_known_from_a_sample_of_a_long_table():
    rng, size = np.random.default_rng(0), 60_000
    table = pd.DataFrame({"n": rng.permutation(size), "drawn": rng.integers(0, size, size)})
    pieces = [table[start : start + 7000] for start in range(0, size, 7000)]
    for model in (FPIG(2).fit(table), FPIG(2).fit_chunks(lambda: pieces)):
        assert model.schema_.summary()["kind"].tolist() == ["ignored", "number"]


@pytest.mark.parametrize("mark", ["x", 1.0, True, "1", ["Yes", "yes"]])
def test_a_mark_and_blanks_are_yes_and_no(mark):
    rng = np.random.default_rng(0)
    truth = rng.random(200) < 0.3
    ticks = pd.Series(np.resize(np.array(mark, object), 200)).where(truth).infer_objects()
    table = pd.DataFrame({"ticked": ticks, "age": rng.normal(size=200)})
    model = FPIGClassifier().fit(table, truth)
    assert model.score(table, truth) == 1
    assert model.predict({"ticked": [np.nan], "age": [0]}).tolist() == [False]


AGES, LIKERT = RANDOM.integers(18, 80, 300), RANDOM.integers(1, 6, 300)


@pytest.mark.parametrize(
    ("rest", "extra", "codes"),
    [
        (AGES, [-999] * 3, (-999,)),
        (AGES, [998, 998, 999, 999, -1, -1], (-1, 998, 999)),
        (AGES * 1000, [-99] * 5, (-99,)),
        (AGES, [-32768] * 700, (-32768,)),
        (AGES / 7, [12345] * 9, (12345,)),
        (LIKERT, [99] * 9, (99,)),
        (AGES, [-999], ()),
        (AGES, [99] * 9, ()),
        (AGES + 5000, [0] * 100, ()),
        (AGES, [200] * 100, ()),
        (LIKERT - 1, [-1] * 50, ()),
        (RANDOM.choice([19, 29], 300), [99] * 50, ()),
    ],
)
@pytest.mark.parametrize("dtype", [int, "Float64", np.float32, str])
def test_a_repeated_value_far_from_the_rest_is_a_code(rest, extra, codes, dtype):
    cells = pd.Series(np.r_[rest.round(), extra].astype(int)).astype(dtype)
    column, series = column_of(cells)
    assert column.missing_values == codes
    assert np.isnan(column.numbers(series)).sum() == (len(extra) if codes else 0)
    assert all(str(code) in column.note for code in codes)


def test_a_code_from_one_column_needs_no_repeat_in_another():
    table = pd.DataFrame({"a": np.r_[AGES, -999, -999], "b": np.r_[AGES, 20, -999]})
    with pytest.warns(ColumnWarning, match="'b' has -999 read as missing in 1 cell"):
        Schema.infer(table)


def test_users_name_codes_or_turn_them_off(tmp_path):
    table = pd.DataFrame({"a": np.r_[AGES, [0, -999] * 9], "b": ["x", "refused", "y"] * 106})

    def gaps(missing):
        FPIG(2, missing=missing).fit(table).save(tmp_path / "m.fpig")
        model = load(tmp_path / "m.fpig")
        assert model.missing == missing
        a, b = model.schema_.columns
        return np.isnan(a.numbers(table["a"])).sum(), (b.categories(table["b"])[0] < 0).sum()

    assert [gaps("auto"), gaps(None), gaps([0, -999, "refused"])] == [(9, 0), (0, 0), (18, 106)]
    assert [gaps({"b": ["refused"]}), gaps({"a": []})] == [(9, 106), (0, 0)]
    with pytest.raises(InputError, match="missing must be"):
        FPIG(missing=[[1]]).fit(table)


def test_labels_are_names_even_if_they_only_number_the_columns():
    values = RANDOM.normal(size=(9, 3))
    for labels in ([0, 1, 2], ["x0", "x1", "x2"]):
        table = pd.DataFrame(values, columns=labels)
        schema = Schema.infer(table.iloc[:, ::-1])
        names = [column.name for column in schema.columns]
        np.testing.assert_array_equal(schema.align(table)[names], values[:, ::-1])
        np.testing.assert_array_equal(schema.align(values)[names], values)
    with pytest.raises(InputError, match="lacks the column '2'"):
        Schema.infer(pd.DataFrame(values)).align(pd.DataFrame(values, columns=[0, 1, 5]))


def test_a_word_that_was_missing_at_fit_stays_missing_though_it_parses():
    column = Column("day", "time", style="date", words=("20240102",))
    seconds = column.numbers(pd.Series(["1970-01-02", "20240102"]))
    np.testing.assert_array_equal(seconds, [86_400, np.nan])
