import json
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
from typer.testing import CliRunner

from fpig import InputError, PairIndex
from fpig.cli.index import app
from fpig.table.reading import TableFile

CARS = """plate,fuel,price,zip
007,diesel,9000,01234
8,petrol,4000,01234
9,diesel,1000,56789
10,=cmd(),5000,56789
"""
FPIG = [sys.executable, "-c", "from fpig.cli.main import main; main()", "index"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cars.csv").write_text(CARS)
    (tmp_path / "wanted.csv").write_text("price,zip,fuel\n1000,56789,diesel\n")

    def invoke(line):
        return CliRunner().invoke(app, line.split(), catch_exceptions=False).output

    return invoke


def test_a_whole_job(run, tmp_path):
    assert "4 rows" in run("build c.fpig cars.csv --id plate -k 2")
    assert run("search c.fpig wanted.csv -k 1").split()[-4:] == ["0", "1", "9", "0"]
    (tmp_path / "more.csv").write_text("plate,fuel,price,zip\n0011,diesel,1800,56789\n")
    assert "holds 5" in run("add c.fpig more.csv")
    assert "holds 3" in run("remove c.fpig 9 007")
    run("search c.fpig wanted.csv --rows --pairs -o hits.csv")
    hits = pd.read_csv("hits.csv", dtype={"id": str})
    assert hits["id"].tolist() == ["0011", "10", "8"]
    assert hits["distance"].tolist() == pytest.approx([0.1 / 3, 1.5 / 3, 2.375 / 3])
    assert hits["fuel"][1] == "'=cmd()"
    run("compact c.fpig")
    run("refit c.fpig -k 3")
    facts = json.loads(run("info c.fpig --json"))
    assert (facts["rows"], facts["clusters"], facts["removed"]) == (3, 3, 0)
    assert "1800 to 5000" in run("info c.fpig")
    assert run("check c.fpig").startswith("OK")


@pytest.mark.parametrize(
    ("where", "ids"),
    [
        ("--where fuel=diesel", [2, 0]),
        ("--where fuel=diesel --where fuel=petrol --where price=2000..", [0, 1]),
        ("--where price=..4000 --where zip=01234", [1]),
        ("--where fuel=steam", []),
    ],
)
def test_where_narrows_a_search(run, where, ids):
    run("build c.fpig cars.csv --ignore plate -k 2")
    run(f"search c.fpig wanted.csv {where} -o hits.parquet")
    assert pd.read_parquet("hits.parquet")["id"].tolist() == ids


def test_rows_without_ids_are_numbered_on(run):
    run("build c.fpig cars.csv -k 2")
    assert "ids 4 to 7" in run("add c.fpig cars.csv")
    with pytest.raises(InputError, match="--id"):
        run("add c.fpig cars.csv --replace")


@pytest.mark.parametrize(("last", "kind"), [("5000", "integer"), ("007", "text"), ("A1", "text")])
def test_ids_are_integers_only_if_all_are(run, tmp_path, monkeypatch, last, kind):
    frames = TableFile.frames
    monkeypatch.setattr(TableFile, "frames", lambda table, advance: frames(table, 500, advance))
    lines = [f"{id_},{at % 7}" for at, id_ in enumerate([*range(2000), last])]
    (tmp_path / "long.csv").write_text("\n".join(["key,x", *lines]))
    run("build l.fpig long.csv --id key -k 2")
    index = PairIndex.open("l.fpig")
    assert (index.info()["ids"], str(index.rows().index[-1])) == (kind, last)


def test_hits_never_overwrite_an_input(run):
    run("build c.fpig cars.csv -k 2")
    with pytest.raises(InputError, match="also an input"):
        run("search c.fpig wanted.csv -o wanted.csv")


def test_a_fault_is_one_line(tmp_path):
    done = subprocess.run([*FPIG, "info", "no.fpig"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "Error: no.fpig does not exist.\n")


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_leaves_the_old_index(index, make_rows, tmp_path, interruption):
    make_rows(200_000).to_parquet(tmp_path / "big.parquet")
    before, files = index.path.read_bytes(), set(tmp_path.iterdir())
    with subprocess.Popen(
        [*FPIG, "build", index.path, tmp_path / "big.parquet", "--replace"],
        stderr=subprocess.PIPE,
        text=True,
        # A shell's background jobs inherit a deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as build:
        while build.poll() is None and set(tmp_path.iterdir()) == files:
            time.sleep(0.005)
        build.send_signal(interruption)
        assert "Traceback" not in build.stderr.read()
    assert build.returncode == 128 + interruption
    assert (index.path.read_bytes(), set(tmp_path.iterdir())) == (before, files)


def test_build_and_search_say_what_they_did(run):
    assert "Categories: fuel (3 levels), zip" in run("build c.fpig cars.csv --id plate -k 2")
    assert "passes the filters" in run("search c.fpig wanted.csv --where fuel=coal")
    assert "Wrote 2 hits to hits.csv" in run("search c.fpig wanted.csv -k 2 -o hits.csv")


def test_rows_lead_from_a_node_to_its_rows(run):
    run("build c.fpig cars.csv --id plate -k 2")
    index, nodes = PairIndex.open("c.fpig"), json.loads(run("rows c.fpig --json"))
    assert sum(node["rows"] for node in nodes if node["node"].startswith("0,")) == 4
    for node, listed in zip(index.graph(), nodes, strict=True):
        found = json.loads(run(f"rows c.fpig {listed['node']} --json"))
        assert [row["id"] for row in found] == index.postings(node).tolist()
        assert list(found[0]) == ["id", "cluster", "fuel", "price", "zip"]
        by_label = CliRunner().invoke(app, ["rows", "c.fpig", listed["label"], "--json"])
        assert json.loads(by_label.stdout) == found
    source, target = (",".join(map(str, node)) for node in next(iter(index.graph().edges)))
    run(f"rows c.fpig {source} {target} -o edge.csv")
    assert len(pd.read_csv("edge.csv")) == next(iter(index.graph().edges(data="count")))[2]
    with pytest.raises(InputError, match="names no nodes"):
        run("rows c.fpig 9,9,9")


def test_search_prints_json_that_any_parser_reads(run, tmp_path):
    (tmp_path / "days.csv").write_text("day,size\n2024-01-05,1.5\n2024-03-09,\n2024-03-10,4\n")
    run("build d.fpig days.csv -k 1")
    printed = run("search d.fpig days.csv -k 1 --rows --pairs --json")
    hits = json.loads(printed, parse_constant=pytest.fail)
    assert [(hit["id"], hit["size"]) for hit in hits] == [(0, 1.5), (1, None), (2, 4)]
    assert (hits[0]["day"], hits[0]["shared_pairs"]) == ("2024-01-05T00:00:00", [["day", "size"]])
    assert (
        json.loads(run("search d.fpig days.csv --where size=9.. --json").split("No row")[0]) == []
    )
    with pytest.raises(InputError, match="Only one"):
        run("search d.fpig days.csv --json -o -")
