"""Drawings, exports and reports on small, long and wide tables: python -m benchmarks.reports"""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.datasets import make_blobs

from benchmarks.timing import best_seconds, print_table
from fpig import FPIG, write_graph
from fpig.graph.export import FORMATS
from fpig.reports.clusters import write_cluster_report

SHAPES = [(150, 4, 3), (1_000_000, 16, 8), (2000, 5000, 20)]  # Rows, columns and clusters.
MOST_EXPORTED_COLUMNS = 100


def rows(folder: Path) -> Iterator[dict[str, object]]:
    for n_rows, width, k in SHAPES:
        values = make_blobs(n_rows, width, centers=k, cluster_std=4, random_state=0)[0]
        values = values.astype(np.float32)
        model = FPIG(k).fit(values)
        works = {"report": partial(write_cluster_report, model, values, folder / "report.html")}
        if width <= MOST_EXPORTED_COLUMNS:
            graph = model.graph()
            works |= {kind: partial(write_graph, graph, folder / f"g.{kind}") for kind in FORMATS}
        times = {name: round(1000 * best_seconds(work, 2)) for name, work in works.items()}
        yield {
            "table": f"{n_rows:,} × {width:,}, k = {k}",
            "report, MB": round((folder / "report.html").stat().st_size / 1e6, 2),
            **{name: times.get(name, "") for name in ("report", *FORMATS)},
        }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        print_table(rows(Path(folder)))


if __name__ == "__main__":
    main()
