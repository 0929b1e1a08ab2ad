import json
from pathlib import Path

import pytest

from fpig import FPIG
from fpig.datasets import load_iris
from fpig.graph.export import FORMATS


def written(fpig, *arguments):
    assert fpig("graph", *arguments, "-o", "graph.json").status == 0
    return json.loads(Path("graph.json").read_bytes())


def classes_in(graph):
    return {label for node in graph["nodes"] for label, _ in node["classes"]}


def test_writes_every_format_in_one_run(fpig):
    result = fpig("graph", "iris", *(f"--output=iris.{kind}" for kind in FORMATS))
    assert (result.status, result.err.count("Wrote")) == (0, 8)
    assert Path("iris.png").read_bytes().startswith(b"\x89PNG")
    assert Path("iris.pdf").read_bytes().startswith(b"%PDF")
    for kind in set(FORMATS) - {"png", "pdf"}:
        assert "setosa" in Path(f"iris.{kind}").read_text("utf-8")


def test_papers_graph_of_iris(fpig):
    graph = written(fpig, "iris", "--paper")
    assert (len(graph["nodes"]), len(graph["edges"])) == (22, 35)
    assert classes_in(written(fpig, "iris", "--paper", "-k", 2)) == {0, 1}


def test_file_is_coloured_by_its_label_or_else_by_cluster(fpig, customers):
    assert classes_in(written(fpig, "customers.csv", "--label", "plan")) == set(customers["plan"])
    clustered = written(fpig, "customers.csv", "--label", "plan", "-k", 3)
    assert classes_in(clustered) == {0, 1, 2}
    assert "plan:" not in str(clustered)


def test_saved_model_gives_the_graph_of_its_fit(fpig):
    FPIG(3).fit(load_iris()[0]).save("model.bin")
    assert written(fpig, "model.bin") == written(fpig, "iris", "-k", 3)
    assert "fitted already" in fpig("graph", "model.bin", "-k", 2, "-o", "graph.svg").err


def test_says_what_a_picture_leaves_out(fpig):
    assert (
        "Showing 2 of 12 column pairs" in fpig("graph", "wine", "--max-pairs", 2, "-o", "w.svg").err
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["iris", "-o", "graph.jpeg"], "must end in one of"),
        (["iris", "-o", "nowhere/graph.svg"], "folder does not exist"),
        (["customers.csv", "--label", "nothing", "-o", "graph.svg"], "no column 'nothing'"),
        (["customers.csv", "--label", "plan", "--paper", "-o", "graph.svg"], "needs numbers"),
    ],
)
def test_fault_is_one_line_and_writes_nothing(fpig, customers, arguments, cause):
    result = fpig("graph", *arguments)
    assert result.status == 1
    assert cause in result.err.splitlines()[-1]
    assert [path.name for path in Path().iterdir()] == ["customers.csv"]
