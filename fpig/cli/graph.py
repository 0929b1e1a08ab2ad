"""`fpig graph`: draw or export the graph of a table or a saved model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fpig.cli import fitting, options
from fpig.cli.console import note, printable, progress
from fpig.cli.outputs import check_outputs
from fpig.cli.sources import labelled_rows, labelled_table
from fpig.errors import InputError

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

_SQLITE = b"SQLite format 3\0"


@options.reads_tables
def graph(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="SOURCE",
            help="iris, wine, breast-cancer, digits, a table's file, or a saved model or index.",
        ),
    ],
    reading: options.Reading,
    outputs: Annotated[
        list[Path],
        typer.Option(
            "--output",
            "-o",
            metavar="FILE",
            help="Write .svg, .png, .pdf, .html, .graphml, .gexf, .dot or .json. Repeatable.",
        ),
    ],
    label: Annotated[
        str | None, typer.Option(metavar="COL", help="Colour by this column, not by cluster.")
    ] = None,
    k: Annotated[
        int | None, typer.Option("-k", metavar="N", min=1, help="Colour by N clusters.")
    ] = None,
    paper: Annotated[
        bool, typer.Option("--paper", help="The paper's graph: pairs of whole numbers.")
    ] = False,
    max_pairs: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Column pairs to draw. Default: 5; HTML 16."),
    ] = None,
    max_nodes: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Nodes to draw for each pair. Default: 14."),
    ] = None,
    ignore: options.Ignore = None,
    categorical: options.Categorical = None,
    numeric: options.Numeric = None,
    missing: options.Missing = None,
) -> None:
    """Draw the graph, or export it for Gephi or Graphviz.

    A drawing shows the most telling part of a big graph. The data formats hold all of it.

    \b
    Examples:
      fpig graph iris -o iris.svg
      fpig graph plants.csv --label species -o plants.html -o plants.gexf
      fpig graph sales.fpig -o sales.png
    """
    from fpig.graph.export import graph_format, write_graph

    for output in outputs:
        graph_format(output)
    check_outputs([source], others=outputs)
    columns = fitting.column_options(ignore, categorical, numeric, missing)
    if _is_saved(source):
        if label or k or paper or ignore or categorical or numeric or missing:
            raise InputError(f"{source} is fitted already. Options for fitting need its table.")
        found = _saved_graph(source)
    else:
        fitting.check_clusters(k)
        frame, classes = labelled_table(source, label, columns, reading)
        with progress("Fitting"):
            found = _table_graph(frame, None if k else classes, k, paper, columns)
    title = f"Feature pair index graph of {source.name}"
    for output in outputs:
        left_out = write_graph(found, output, max_pairs=max_pairs, max_nodes=max_nodes, title=title)
        size = [fitting.counted(len(found), "node"), fitting.counted(len(found.edges), "edge")]
        note(printable(f"Wrote {output}. The graph has {' and '.join(size)}. {left_out}".strip()))


def _is_saved(source: Path) -> bool:
    if not source.is_file():
        return False
    with source.open("rb") as file:
        return source.suffix == ".fpig" or file.read(len(_SQLITE)) == _SQLITE


def _saved_graph(source: Path) -> "nx.DiGraph":
    from fpig.loading import load
    from fpig.store.file import file_kind

    if (kind := file_kind(source)) not in ("model", "pairs"):
        raise InputError(f"{source} is an index of {kind}, which has no graph.")
    return load(source).graph()


def _table_graph(
    frame: "pd.DataFrame",
    classes: "pd.Series | None",
    k: int | None,
    paper: bool,
    columns: dict[str, Any],
) -> "nx.DiGraph":
    from fpig.models.classifier import FPIGClassifier
    from fpig.models.clusterer import FPIG
    from fpig.table.classes import read_classes

    if classes is None:
        model = FPIG(k or "auto", **columns).fit(frame)
        if not paper:
            return model.graph()
        found = FPIGClassifier("paper", **columns).fit(frame, model.labels_).graph()
        found.graph["label_name"] = "cluster"
        return found
    known = read_classes(classes)
    if unlabelled := len(frame) - len(known):
        note(f"Left out {fitting.counted(unlabelled, 'row')} without a class.")
        frame = labelled_rows(frame, known, columns)
    classifier = FPIGClassifier("paper" if paper else "chain", **columns)
    found = classifier.fit(frame, known.to_numpy()).graph()
    found.graph["label_name"] = str(classes.name)
    return found
