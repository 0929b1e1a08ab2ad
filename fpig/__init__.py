"""Cluster, classify and search tables, images and scanned pages from one explainable index."""

from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fpig.errors import FpigError as FpigError
    from fpig.errors import FpigWarning as FpigWarning
    from fpig.errors import InputError as InputError
    from fpig.errors import StoreError as StoreError
    from fpig.evaluation.comparison import compare_methods as compare_methods
    from fpig.graph.export import write_graph as write_graph
    from fpig.graph.paper import pair_graph as pair_graph
    from fpig.images import ImageIndex as ImageIndex
    from fpig.index.pair_index import PairIndex as PairIndex
    from fpig.loading import load as load
    from fpig.models.classifier import FPIGClassifier as FPIGClassifier
    from fpig.models.clusterer import FPIG as FPIG
    from fpig.reports.classifier import write_classifier_report as write_classifier_report
    from fpig.reports.clusters import write_cluster_report as write_cluster_report
    from fpig.reports.drift import write_drift_report as write_drift_report
    from fpig.table.reading import read_chunks as read_chunks
    from fpig.table.reading import read_table as read_table
    from fpig.vectors.index import VectorIndex as VectorIndex
    from fpig.words import WordIndex as WordIndex

__version__ = "1.0.0"

# In a checkout, `baselines` and `datasets` lie beside this package, not inside it.
if not (Path(__file__).parent / "datasets").is_dir():
    __path__.append(str(Path(__file__).parent.parent))

# Names load on first use, so that `fpig --help` does not wait for scikit-learn.
_HOMES = {
    "FPIG": "fpig.models.clusterer",
    "FPIGClassifier": "fpig.models.classifier",
    "FpigError": "fpig.errors",
    "FpigWarning": "fpig.errors",
    "ImageIndex": "fpig.images",
    "InputError": "fpig.errors",
    "PairIndex": "fpig.index.pair_index",
    "StoreError": "fpig.errors",
    "VectorIndex": "fpig.vectors.index",
    "WordIndex": "fpig.words",
    "compare_methods": "fpig.evaluation.comparison",
    "load": "fpig.loading",
    "pair_graph": "fpig.graph.paper",
    "read_chunks": "fpig.table.reading",
    "read_table": "fpig.table.reading",
    "write_classifier_report": "fpig.reports.classifier",
    "write_cluster_report": "fpig.reports.clusters",
    "write_drift_report": "fpig.reports.drift",
    "write_graph": "fpig.graph.export",
}
# Without the images extra, `from fpig import *` must still work.
__all__ = [
    name for name in _HOMES if name not in ("ImageIndex", "WordIndex") or find_spec("pypdfium2")
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'fpig' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
