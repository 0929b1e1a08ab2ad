"""Where a file's table is: no row of data is lost, and no other row is taken for data."""

import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fpig import FpigWarning, InputError, read_table
from fpig.table.formats import delimited
from fpig.table.reading import TableFile, read_chunks

pytestmark = pytest.mark.filterwarnings("ignore::fpig.errors.FpigWarning")


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_text(text, "utf-8")
        return read_table(tmp_path / "t.csv", **options)

    return read


def random_table(seed, rows=None):
    """A name, and then numbers, levels and dates in any order."""
    rng = np.random.default_rng(seed)
    rows = rows or int(rng.choice([12, 40, 450]))
    makers = [
        lambda: rng.integers(1, 900, rows),
        lambda: rng.lognormal(2, 1, rows).round(2),
        lambda: rng.choice(["red", "dark blue", "green"], rows),
        lambda: (np.datetime64("2020-01-01") + rng.integers(0, 900, rows)).astype(str),
    ]
    kinds = rng.permutation([0, 1, *rng.integers(0, 4, rng.integers(0, 4))])
    names = ["".join(rng.choice(list("abcdefgh"), 6)).title() for _ in range(rows)]
    columns = {f"col {'uvwxyz'[at]}": makers[kind]() for at, kind in enumerate(kinds)}
    return pd.DataFrame({"name": names, **columns})


def csv(table, **options):
    return table.to_csv(index=False, lineterminator="\n", **options)


def summary_row(table, name, how):
    figures = getattr(table.select_dtypes("number"), how)().round(3)
    return ",".join([name, *(str(figures.get(column, "")) for column in table.columns[1:])]) + "\n"


def below_header(table, rows):
    header, body = csv(table).split("\n", 1)
    return f"{header}\n{rows}{body}"


def lined_up(table, justify):
    cells = pd.concat([pd.DataFrame([table.columns], columns=table.columns), table.astype(str)])
    columns = [[justify(cell, max(map(len, cells[c]))) for cell in cells[c]] for c in cells]
    return "".join("  ".join(row).rstrip() + "\n" for row in zip(*columns, strict=True))


ADDITIONS = {
    "a total": lambda t: csv(t) + summary_row(t, "Total", "sum"),
    "a total in any language": lambda t: csv(t) + summary_row(t, "Yhteensä", "sum"),
    "a mean in any language": lambda t: csv(t) + summary_row(t, "Keskiarvo", "mean"),
    "both, and a note": lambda t: (
        csv(t) + summary_row(t, "Sum", "sum") + summary_row(t, "Average", "mean") + "* estimated\n"
    ),
    "a total on top": lambda t: below_header(t, summary_row(t, "Koko maa", "sum")),
    "questions": lambda t: below_header(t, ",".join(f"Your {c}?" for c in t.columns) + "\n"),
    "a source": lambda t: csv(t) + "Quelle: Amt für Statistik\n",
    "a note with commas": lambda t: csv(t) + "\nNotes: a, b, c, d, e, f, g, h and i are rough\n",
    "a name after a gap": lambda t: csv(t) + "\nAcme\n",
    "a legend": lambda t: csv(t) + "\nKey\n" + "".join(f"{c},its meaning\n" for c in t.columns),
    "a legend with figures": lambda t: (
        csv(t) + "\n" + "".join(",".join(row[: t.shape[1]]) + "\n" for row in LEGEND)
    ),
}
LEGEND = [["code", *"ABCDE"], ["source", "ab", "cd", "ef", "gh", "ij"], ["factor", *"12345"]]


@pytest.mark.parametrize("addition", ADDITIONS)
@pytest.mark.parametrize("seed", range(8))
def test_what_is_no_data_is_left_out_and_named(read, addition, seed):
    table = random_table(seed)
    with warnings.catch_warnings(action="error"):
        clean = read(csv(table))
    with pytest.warns(FpigWarning, match="not data; see all_rows=True") as said:
        pd.testing.assert_frame_equal(read(ADDITIONS[addition](table)), clean)
    assert len(said) == 1 and len(clean) == len(table)


@pytest.mark.parametrize("name", ["Average", "Total", "Source: unknown", "Note 3"])
@pytest.mark.parametrize("seed", range(10))
def test_a_row_that_fits_is_data_whatever_its_name(read, name, seed):
    table = random_table(seed)
    for row in (0, len(table) - 1):
        named = table.copy()
        named.loc[row, "name"] = name
        assert read(csv(named))["name"].tolist() == named["name"].tolist()


@pytest.mark.parametrize("last", ["Zug,pending,3", "Zug,n.d.,n.d.", "Zug,<0.1,", "\nZug,4,5"])
def test_a_stray_cell_or_a_gap_does_not_lose_the_last_row(read, last):
    assert len(read(f"town,a,b\nBern,1,7\nChur,8,2\nSion,6,4\nBiel,3,9\n{last}\n")) == 5


def test_a_section_below_a_gap_is_kept(read):
    text = "land,a,b\nItaly,1,7\nSpain,8,2\nMalta,6,4\n\nAsia (2020),,\nJapan,3,9\n"
    assert read(text)["land"].iloc[-1] == "Japan"


@pytest.mark.parametrize("seed", range(10))
def test_joined_files_lose_only_their_repeated_header(read, seed):
    table = random_table(seed)
    pd.testing.assert_frame_equal(read(csv(table) * 2), read(csv(pd.concat([table, table]))))


def test_a_total_is_proved_over_all_blocks_and_in_any_piece(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "_FIRST_BLOCK", 2000)
    monkeypatch.setattr(delimited, "_BLOCK", 2000)
    monkeypatch.setattr(delimited, "_BLOCK_LINES", 1)
    table, path = random_table(0, rows=3000), tmp_path / "t.csv"
    path.write_text(csv(table) + summary_row(table, "Yhteensä", "sum"), "utf-8")
    with pytest.warns(FpigWarning, match="Yhteensä"):
        assert sum(map(len, read_chunks(path, rows=70))) == 3000
    pieces = TableFile(path).pieces(20_000)
    assert len(pieces) > 2 and sum(len(piece.read()) for piece in pieces) == 3000


@pytest.mark.parametrize("seed", range(10))
def test_a_file_of_words_has_a_header_only_if_its_first_row_never_recurs(read, seed):
    rng = np.random.default_rng(seed)
    levels = {"age": ["young", "old"], "side": ["left", "right", "?"], "sick": ["yes", "no"]}
    table = pd.DataFrame({name: rng.choice(words, 40) for name, words in levels.items()})
    assert read(csv(table, header=False)).shape == read(csv(table)).shape == (40, 3)


def test_a_survey_that_ticks_a_choice_by_its_name_has_a_header(read):
    assert list(read("Email,Post\n" + "Email,\n,Post\nEmail,Post\n" * 5)) == ["Email", "Post"]


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("Land,2020,,2021,\n,men,women,men,women", "Land|2020 men|2020 women|2021 men|2021 women"),
        (
            "Land,People,,,\n,2018,2019,2020,2021",
            "Land|People 2018|People 2019|People 2020|People 2021",
        ),
        (",in,in,out,out\n,a,b,a,b\nland,,,,", "land|in a|in b|out a|out b"),
        ("land,heat,heat,rain,wind\n,day,night,mm,km/h", "land|heat day|heat night|rain|wind"),
        ("Report,,,,\n,a,b,c,d", "Unnamed: 0|a|b|c|d"),
    ],
)
def test_a_header_of_several_rows_keeps_every_name(read, tmp_path, header, names):
    rng = np.random.default_rng(0)
    rows = [[f"R{chr(97 + at)}", *rng.integers(1, 99, 4).tolist()] for at in range(12)]
    book = openpyxl.Workbook()
    for row in [
        *([cell or None for cell in line.split(",")] for line in header.split("\n")),
        *rows,
    ]:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    text = "\n".join([header, *(",".join(map(str, row)) for row in rows)])
    for table in (read(text), read_table(tmp_path / "t.xlsx")):
        assert "|".join(table) == names and table.to_numpy().tolist() == rows


@pytest.mark.parametrize(
    "write",
    [
        lambda table: lined_up(table, str.ljust),
        lambda table: lined_up(table, str.rjust),
        lambda table: "My report\n\n" + lined_up(table, str.ljust),
        lambda table: csv(table, sep=" ", quoting=2),
    ],
    ids=["left", "right", "titled", "quoted"],
)
@pytest.mark.parametrize("seed", range(10))
def test_columns_parted_by_spaces_read_as_the_csv(read, write, seed):
    table = random_table(seed)
    pd.testing.assert_frame_equal(read(write(table)), read(csv(table)))


def test_lined_up_columns_may_have_gaps_commas_and_a_ruler(read):
    table = read(
        "town          people   rain\n----------  --------  -----\nBern, BE     134,000    1.5\n"
        "Chur                    2.5\nLa Chaux      37,000    3.5\nSion          35,000    0.5\n"
    )
    assert table.fillna(0).to_dict("list") == {
        "town": ["Bern, BE", "Chur", "La Chaux", "Sion"],
        "people": [134_000, 0, 37_000, 35_000],
        "rain": [1.5, 2.5, 3.5, 0.5],
    }


@pytest.mark.parametrize("cells", ["12 Main St|7 High St|9 Oak Rd", "31 Jan 2024|2 Feb 2024"])
def test_one_column_of_phrases_stays_one(read, cells):
    assert read("place\n" + cells.replace("|", "\n")).columns.tolist() == ["place"]


@pytest.mark.parametrize("cell", [r'"24\" wide"', '"24" wide"', '"a" or "b"'])
def test_a_quote_amid_a_quoted_cell_is_refused_with_its_line(read, cell):
    with pytest.raises(InputError, match="quote in the row at line 4"):
        read(f"a,b\nx,1\ny,2\n{cell},3\n{cell},4\nz,5\n")


def test_a_quote_amid_a_plain_cell_is_kept(read):
    assert read('a,b\n24" wide,1\n"x, y",2\n')["a"].tolist() == ['24" wide', "x, y"]
