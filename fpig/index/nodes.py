"""From nodes of the graph to the ids of their rows."""

from collections.abc import Iterable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from fpig.errors import InputError
from fpig.index.catalogue import Catalogue
from fpig.pairs.binning import COARSE_SLOTS
from fpig.pairs.postings import Node
from fpig.store.file import Transaction


def ids_on(tx: Transaction, given: Sequence[Any]) -> pd.Index:
    """Return, in insertion order, the ids of the rows that pass all of some nodes."""
    catalogue, nodes = Catalogue.read(tx), _checked(given, len(tx.get_array("counts/nodes")))
    found = [np.zeros(0, object if catalogue.id_kind == "text" else np.int64)]
    for segment in catalogue.segments:
        rows = segment.postings(tx).on_path(nodes).astype(np.int64)
        if len(rows := rows[segment.live(tx)[rows]]):
            found.append(segment.ids(tx, rows))
    return catalogue.index(np.concatenate(found))


def _checked(given: Sequence[Any], n_positions: int) -> list[Node]:
    if len(given) == 1 and isinstance(given[0], Iterable) and not isinstance(given[0], str):
        parts = list(given[0])
        is_path = all(isinstance(part, Iterable) for part in parts)
        given = parts if is_path else [parts]
    if not given:
        raise InputError("Name at least one node of the index's graph.")
    nodes = []
    for node in given:
        numbers = tuple(node) if isinstance(node, Iterable) else ()
        limits = n_positions, COARSE_SLOTS, COARSE_SLOTS
        if len(numbers) != len(limits) or not all(
            isinstance(number, Integral) and 0 <= int(number) < limit
            for number, limit in zip(numbers, limits, strict=True)
        ):
            raise InputError(
                f"{node!r} is no node of the graph. A node is a position from 0 to "
                f"{n_positions - 1}, and two bins from 0 to {COARSE_SLOTS - 1}."
            )
        nodes.append((int(numbers[0]), int(numbers[1]), int(numbers[2])))
    return nodes
