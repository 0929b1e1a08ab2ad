"""Writing reports and graphs."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import networkx as nx

from benchmarks.everything_inputs import K, Race, orders, wide
from fpig import FPIG, compare_methods, pair_graph, write_cluster_report, write_graph
from fpig.graph.export import FORMATS
from fpig.graph.flat import flat_graph
from fpig.reports.comparison import write_comparison_report


def reports(large: bool, folder: Path) -> Iterator[Race]:
    frame, group = orders(large)
    page = folder / "report.html"
    for prefix, rows in {"": frame, "wide: ": wide(large)}.items():
        model = FPIG(K).fit(rows)
        graph, plain = model.graph(), nx.DiGraph()
        flat = flat_graph(graph)
        plain.update(flat.edges, flat.nodes)
        yield Race(f"{prefix}cluster report", partial(write_cluster_report, model, rows, page))
        for kind in FORMATS:
            if prefix and kind in ("png", "pdf"):
                continue
            ours = partial(write_graph, graph, folder / f"graph.{kind}")
            race = Race(f"{prefix}graph as {kind}", ours)
            if kind in ("graphml", "gexf"):
                # networkx is handed the plain attributes and the layout, which fpig must work out.
                write = getattr(nx, f"write_{kind}")
                race = race._replace(peer="networkx", theirs=partial(write, plain, page))
            yield race
    yield Race("`pair_graph`", partial(pair_graph, frame[["x", "y", "z", "score"]], group))
    compare = partial(compare_methods, frame[:10_000], group[:10_000], seeds=1)
    done = []
    yield Race("`compare_methods`, one seed", lambda: done.append(compare()))
    yield Race("comparison report", partial(write_comparison_report, done[0], page))
