import gzip
import os
import signal
import subprocess
import sys
import time
from io import StringIO
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from fpig import FPIG, load, read_table
from fpig.cli import cluster
from fpig.table import partitions, reading
from fpig.table.formats import delimited

pytestmark = pytest.mark.filterwarnings("ignore::fpig.errors.FpigWarning")
COMMAND = [sys.executable, "-c", "from fpig.cli.main import main; main()"]


def cells(source):
    return pd.read_csv(source, dtype=str, keep_default_na=False)


def is_by_group(labels):
    labels = np.asarray(labels).reshape(-1, 3)
    return len(set(labels[0])) == 3 and (labels == labels[0]).all()


def test_finds_the_groups_keeps_every_cell_and_says_how_it_read(fpig, customers):
    run = fpig("cluster", "customers.csv", "-o", "out.csv", "--save", "m.fpig")
    written = cells("out.csv")
    labels = written.pop("cluster").astype(int)
    assert written.drop(columns="cluster_name").to_dict("list") == customers.to_dict("list")
    assert is_by_group(labels)
    assert load("m.fpig").predict(read_table("customers.csv")).tolist() == labels.tolist()
    assert "3 clusters in 90 rows" in run.out
    assert "100% of this cluster" in run.out
    for said in ("id (an identifier)", "joined (dates)", "town (3 levels)", "age, income"):
        assert said in run.err


def test_standard_output_holds_only_the_table(fpig, customers):
    run = fpig("cluster", "customers.csv", "-k", 3, "-o", "-")
    assert is_by_group(cells(StringIO(run.out))["cluster"])


def test_rows_without_data_are_kept_and_get_no_cluster(fpig, customers):
    lines = Path("customers.csv").read_text("utf-8").splitlines()
    lines[1:1] = [",years,EUR,,,"]
    lines[9:9] = [",,,,,"]
    Path("messy.csv").write_text("\n".join(["Title", *lines, "Total,1,2,,,"]), "utf-8")
    run = fpig("cluster", "messy.csv", "-k", 3, "-o", "out.csv")
    labels = cells("out.csv")["cluster"]
    assert labels.index[labels == ""].tolist() == [0, 8, 92]
    assert is_by_group(labels[labels != ""])
    assert all(said in run.err for said in ("starts in row 2", "units", "a total"))


def test_an_existing_cluster_column_is_kept(fpig, customers):
    customers.rename(columns={"plan": "Cluster"}).to_csv("in.csv", index=False)
    run = fpig("cluster", "in.csv", "-k", 3, "-o", "out.csv")
    assert cells("out.csv")["Cluster"].tolist() == customers["plan"].tolist()
    assert is_by_group(cells("out.csv")["cluster_2"])
    assert "'cluster_2'" in run.err


def test_excel_cells_keep_their_types(fpig):
    rows = [["code", "size"], ["007", 1.5], ["=1+1", "n/a"], [8, 9], [True, 9.5], ["x", 1]]
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.active["A3"].data_type = "s"
    book.save("in.xlsx")
    assert fpig("cluster", "in.xlsx", "-k", 2, "-o", "out.xlsx").status == 0
    sheet = openpyxl.load_workbook("out.xlsx").active
    assert [list(row[:2]) for row in sheet.values] == rows
    assert sheet["A3"].data_type == "s"


def test_parquet_keeps_its_types_and_index(fpig):
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None, 9, 9], "Int16"),
            "kind": pd.Categorical(list("aabb")),
            "tags": [["x"], [], None, ["y"]],
        },
        index=list("pqrs"),
    )
    frame.to_parquet("in.parquet")
    assert fpig("cluster", "in.parquet", "-k", 2, "-o", "out.parquet").status == 0
    written = pd.read_parquet("out.parquet").drop(columns="cluster")
    pd.testing.assert_frame_equal(
        written.drop(columns="cluster_name"), pd.read_parquet("in.parquet")
    )


def test_options_reach_the_model(fpig, customers):
    customers.assign(w=np.arange(90) % 4).to_csv("in.csv", index=False)
    given = "--ignore plan --categorical age --numeric id --weight town=2 --sample-weight w"
    fpig("cluster", "in.csv", "-k", 4, "--seed", 5, "-o", "out.csv", *given.split())
    model = FPIG(
        4,
        ignore="plan",
        categorical="age",
        numeric="id",
        column_weights={"town": 2},
        random_state=5,
    )
    expected = model.fit(read_table("in.csv"), sample_weight="w").labels_
    assert pd.read_csv("out.csv")["cluster"].tolist() == expected.tolist()


def test_the_report_keeps_markup_as_text(fpig, customers):
    customers.rename(columns={"town": "<b>\x1b[1m"}).to_csv("<i>.csv", index=False)
    run = fpig("cluster", "<i>.csv", "--report", "page.html")
    page = Path("page.html").read_text("utf-8")
    assert "Segments in &lt;i&gt;.csv" in page
    assert "&lt;b&gt;" in page
    assert "\x1b" not in run.out + run.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("absent.csv", "no such file"),
        ("customers.csv -o customers.csv", "also an input"),
        ("customers.csv --save customers.csv", "also an input"),
        ("customers.csv --report page.pdf", "end its name in .html"),
        ("customers.csv -k 1001", "-k is 1,001, past the limit"),
        ("customers.csv --ignore age,town", "one name at a time"),
        ("customers.csv --report ./customers.csv", "also an input"),
        ("customers.csv -o out.json", "must end in"),
        ("customers.csv -o nowhere/out.csv", "folder does not exist"),
        ("customers.csv -k 0", "-k must be"),
        ("customers.csv --ignore twon", "Did you mean 'town'"),
        ("customers.csv --weight age", "COL=W"),
        ("customers.csv --sample-weight town", "must hold numbers"),
        ("customers.csv --numeric town", "cannot be read as numbers"),
        ("customers.csv --objective sse", "town"),
        ("customers.csv --encoding klingon", "not a known text encoding"),
    ],
)
def test_a_fault_is_one_line_and_changes_nothing(fpig, customers, arguments, cause):
    before = Path("customers.csv").read_bytes()
    run = fpig("cluster", *arguments.split())
    assert (run.status, run.out, run.err.count("\n")) == (1, "", 1)
    assert cause in run.err
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_save_replaces_only_a_model(fpig, customers):
    Path("notes.txt").write_text("mine")
    run = fpig("cluster", "customers.csv", "--save", "notes.txt", "-o", "out.csv")
    assert (run.status, run.err.count("\n"), Path("notes.txt").read_text()) == (1, 1, "mine")
    assert [fpig("cluster", "customers.csv", "--save", "m.fpig").status for _ in "ab"] == [0, 0]


@pytest.fixture
def long_table(tmp_path, monkeypatch):
    """A sorted table past the sample size, with a late stray word, in many small chunks."""
    random, group = np.random.default_rng(1), np.arange(30_000) // 10_000
    frame = pd.DataFrame(random.normal(2 * group[:, None], 1, (30_000, 2)).round(3))
    frame = frame.add_prefix("v").assign(kind=np.array(["a", 'b,\n"c"', "d"])[group])
    frame.to_parquet(tmp_path / "long.parquet", row_group_size=4000)
    frame = frame.astype(object)
    frame.loc[25_000, "v0"] = "oops"
    frame.to_csv(tmp_path / "long.csv", index=False)
    monkeypatch.setattr(delimited, "_BLOCK", 50_000)
    monkeypatch.setattr(reading, "CHUNK_BYTES", 50_000)
    monkeypatch.setattr(partitions, "PARTITION_BYTES", 150_000)


@pytest.mark.parametrize("name", ["long.csv", "long.parquet"])
def test_streaming_gives_the_labels_of_memory(fpig, long_table, monkeypatch, name):
    monkeypatch.setattr(cluster, "IN_MEMORY_BYTES", 0)
    fpig("cluster", name, "-k", 3, "-o", "out.csv", "--save", "m.fpig")
    fpig("predict", "m.fpig", name, "-o", "again.csv")
    assert (
        pd.read_csv("out.csv")["cluster"].tolist() == FPIG(3).fit(read_table(name)).labels_.tolist()
    )
    assert Path("again.csv").read_bytes() == Path("out.csv").read_bytes()


def test_a_dask_cluster_gives_the_same_file(fpig, long_table):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
    ) as workers:
        remote = ["--scheduler", workers.scheduler_address]
        Path("long.csv.gz").write_bytes(gzip.compress(Path("long.csv").read_bytes()))
        for name in ("long.csv", "long.parquet", "long.csv.gz"):
            fpig("cluster", name, "-k", 3, "-o", "here.csv", "--save", "m.fpig")
            assert fpig("cluster", name, "-k", 3, "-o", "there.csv", *remote).status == 0
            assert fpig("predict", "m.fpig", name, "-o", "again.csv", *remote).status == 0
            assert len({Path(f"{at}.csv").read_bytes() for at in ("here", "there", "again")}) == 1


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_writing_leaves_no_file(tmp_path, number):
    np.save(tmp_path / "in.npy", np.random.default_rng(0).integers(0, 4, (40, 2)))
    arguments = ["cluster", "in.npy", "-k", "2", "-o", "out.xlsx"]
    hold = "import time, fpig.table.writing as w; "
    hold += "w.write_excel = lambda _, p: (p.touch(), time.sleep(60))"
    with subprocess.Popen(
        [*COMMAND[:2], f"{hold}; {COMMAND[2]}", *arguments], cwd=tmp_path, stderr=subprocess.PIPE
    ) as process:
        while process.poll() is None and len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.02)
        process.send_signal(number)
        assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == 128 + number
    assert [path.name for path in tmp_path.iterdir()] == ["in.npy"]


def test_pipes_in_and_a_closed_pipe_out_end_quietly(tmp_path):
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [*COMMAND, "cluster", "-", "-k", "2", "-o", "-"], stdin=pipe, stdout=pipe, stderr=pipe
    ) as process:
        process.stdin.write(b"a,b\n" + b"1,2\n8,9\n" * 50_000)
        process.stdin.close()
        assert process.stdout.readline() == b"a,b,cluster,cluster_name\n"
        process.stdout.close()
        assert b"Error" not in process.stderr.read()


def test_a_range_of_k_and_the_verdict_reach_the_user(fpig, customers):
    result = fpig("cluster", "customers.csv", "-k", "4-6", "--save", "m.fpig", "--report", "r.html")
    model = load("m.fpig")
    assert model.n_clusters == (4, 6) and 4 <= model.n_clusters_ <= 6
    assert "stability" in result.out and model.verdict_ in result.out
    assert model.verdict_ in Path("r.html").read_text()
