"""Opening any file that fpig wrote."""

import os
from pkgutil import resolve_name
from typing import Any

from fpig.errors import StoreError
from fpig.store.file import file_kind

# By name, so that opening a model needs none of the image libraries.
_OPENERS = {
    "model": "fpig.models.restoring:load_model",
    "pairs": "fpig.index.pair_index:PairIndex.open",
    "vectors": "fpig.vectors.index:VectorIndex.open",
    "words": "fpig.words:WordIndex.open",
    "images": "fpig.images:ImageIndex.open",
}


def load(path: str | os.PathLike[str]) -> Any:
    """Open an fpig file of any kind. No code in the file is ever run.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    FPIG, FPIGClassifier, PairIndex, VectorIndex, WordIndex or ImageIndex
    """
    kind = file_kind(path)
    if kind not in _OPENERS:
        raise StoreError(f"{path} holds {kind!r}, which this release cannot open. Upgrade fpig.")
    return resolve_name(_OPENERS[kind])(path)
