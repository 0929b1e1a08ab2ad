from itertools import combinations
from xml.etree import ElementTree

import matplotlib as mpl
import networkx as nx
import numpy as np
import pytest
from matplotlib.image import imread

from fpig import FpigWarning, InputError, pair_graph, write_graph
from fpig.datasets import load_iris
from fpig.graph.drawing import captioned, draw
from fpig.graph.style import class_colour, percent, shorten, text_width


def extent(mark):
    boxes = np.array([(b.x, b.y, b.x + b.width, b.y + b.height) for b in mark.boxes])
    return (*boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0))


def assert_tidy(graph):
    scene = captioned(draw(graph, 5))
    nodes = [extent(mark) for mark in scene.marks if mark.number is not None]
    corners = [point for box in nodes for point in (box[:2], box[2:])]
    corners += [point for curve in scene.curves for point in curve.arrow]
    assert all(0 <= x <= scene.width and 0 <= y <= scene.height for x, y in corners)
    assert all(np.isfinite(curve.points).all() for curve in scene.curves)
    for one, other in combinations(nodes, 2):
        assert min(one[2], other[2]) <= max(one[0], other[0]) or min(one[3], other[3]) <= max(
            one[1], other[1]
        )


@pytest.mark.parametrize("seed", range(25))
def test_layered_nodes_lie_apart_and_on_the_page(random_graph, seed):
    assert_tidy(random_graph(seed))


@pytest.mark.parametrize("seed", range(25))
def test_papers_nodes_lie_apart_and_on_the_page_despite_loops_and_islands(seed):
    rng = np.random.default_rng(seed)
    rows = rng.integers(
        rng.choice([1, 2, 6, 9000]), size=(rng.choice([1, 5, 60]), rng.integers(2, 6))
    )
    assert_tidy(pair_graph(rows, rng.integers(3, size=len(rows))))


def test_papers_iris_graph_is_drawn_whole():
    frame, species = load_iris()
    drawing = draw(pair_graph(np.floor(frame), species), 5)
    assert len(drawing.scene.marks) == 22
    assert len({curve.ends for curve in drawing.scene.curves}) == 35
    assert drawing.note == ""


def test_ribbons_run_rightwards_in_their_classs_colour_as_thick_as_their_count(small_graph):
    curves = draw(small_graph, 5).scene.curves
    assert all(curve.points[0][0] < curve.points[3][0] for curve in curves)
    ribbons = sorted((c.colour, round(c.points[-1][1] - c.points[0][1])) for c in curves)
    cat, dog = class_colour(0), class_colour(1)
    assert ribbons == [(cat, 66), (cat, 132), (dog, 66), (dog, 66)]


def test_png_shows_each_class(small_graph, tmp_path):
    write_graph(small_graph, tmp_path / "graph.PNG")
    pixels = (imread(tmp_path / "graph.PNG")[..., :3] * 255).round()
    for number in range(2):
        assert (pixels == list(bytes.fromhex(class_colour(number)[1:]))).all(axis=2).sum() > 500


@pytest.mark.parametrize("kind", ["svg", "png", "pdf"])
def test_picture_does_not_depend_on_the_users_matplotlib_settings(small_graph, kind, tmp_path):
    write_graph(small_graph, tmp_path / f"first.{kind}")
    with mpl.rc_context(
        {"text.usetex": True, "figure.facecolor": "black", "savefig.bbox": "tight"}
    ):
        write_graph(small_graph, tmp_path / f"second.{kind}")
        assert mpl.rcParams["text.usetex"]
    assert (tmp_path / f"first.{kind}").read_bytes() == (tmp_path / f"second.{kind}").read_bytes()


def test_names_stay_text_in_both_kinds_of_svg(hostile_graph, hostile_names, tmp_path):
    write_graph(hostile_graph, tmp_path / "graph.svg")
    for svg in ((tmp_path / "graph.svg").read_bytes(), hostile_graph._repr_svg_()):
        texts = set(ElementTree.fromstring(svg).itertext())
        assert {hostile_names[number] for number in (0, 2, 3, 6, 7)} <= texts


def test_letters_that_no_font_has_give_one_warning(make_graph, tmp_path):
    with pytest.warns(FpigWarning, match="No installed font") as caught:
        write_graph(make_graph([[0, 0]], [0], ["\U000f1234", "\U000f1235"]), tmp_path / "graph.png")
    assert len(caught) == 1


def test_picture_carries_the_note_that_is_returned(small_graph, tmp_path):
    note = write_graph(small_graph, tmp_path / "graph.svg", max_pairs=1)
    assert note.startswith("Showing 1 of 2 column pairs")
    assert note in " ".join(
        " ".join(ElementTree.parse(tmp_path / "graph.svg").getroot().itertext()).split()
    )


@pytest.mark.parametrize(
    ("graph", "name", "options", "cause"),
    [
        (None, "graph.jpg", {}, "must end in one of"),
        (None, "graph.svg", {"max_nodes": 0}, "A drawing holds"),
        (nx.DiGraph(), "graph.json", {}, "no nodes"),
        (nx.DiGraph([(1, 2)]), "graph.png", {}, "has no 'count'"),
        ("model", "graph.html", {}, "not a str"),
    ],
)
def test_refusal_names_the_cause_and_keeps_the_old_file(
    small_graph, graph, name, options, cause, tmp_path
):
    (tmp_path / name).write_text("old")
    with pytest.raises(InputError, match=cause):
        write_graph(small_graph if graph is None else graph, tmp_path / name, **options)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_long_names_that_differ_at_the_end_stay_apart():
    one, other = (shorten("survey question " * 900 + end, 150, 12) for end in "12")
    assert one != other
    assert text_width(one, 12) <= 150


def test_percent_never_rounds_to_none_or_all():
    assert [percent(x) for x in (0, 0.001, 0.5, 0.999, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]


def test_each_of_many_classes_has_its_own_colour():
    assert len({class_colour(number) for number in range(200)}) == 200
