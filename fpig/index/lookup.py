"""Look-ups as in a text index: a row is a sentence, and its cells are the words."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fpig.errors import InputError
from fpig.index.filters import Filter, needs_digits, read_value
from fpig.index.scales import Scales
from fpig.index.values import Values
from fpig.index.view import Part, View
from fpig.store.file import Transaction
from fpig.table.schema import find_column

# Values, by the position of their columns among the used ones.
Phrase = dict[int, Any]


def look_up(tx: Transaction, view: View, path: Any) -> pd.DataFrame:
    """Return the rows that hold a pair or a path: id, frequency and positions."""
    rows, positions = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    phrases = _phrases(view.scales, path)
    for part in view.parts():
        for phrase, wanted in phrases:
            holders = _holders(view.scales, part, wanted, list(phrase))
            if exact := _whole_numbers(view.scales, phrase):
                holders = holders[
                    Filter(view.scales.schema, exact, None).allowed(tx, part.contents)[holders]
                ]
            rows.append(part.first + holders)
            positions.append(np.full(len(rows[-1]), min(phrase)))
    order = np.argsort(np.concatenate(rows), kind="stable")
    held, starts, counts = np.unique(
        np.concatenate(rows)[order], return_index=True, return_counts=True
    )
    lists = pa.LargeListArray.from_arrays(
        np.append(starts, len(order)), np.concatenate(positions)[order]
    )
    places = pd.Series(lists.to_pylist(), dtype=object)
    return pd.DataFrame({"id": view.ids(held), "frequency": counts, "positions": places})


def shared_pairs(view: View, queries: Values, asker: np.ndarray, rows: np.ndarray) -> list[Any]:
    """Return for each hit the pairs of columns in which it and its query hold the same words."""
    scales = view.scales
    same = np.zeros((len(rows), len(scales.schema.used)), bool)
    for number, which, local in view.places(rows):
        values = view.part(number).contents.values
        found, asked = values.cells[local], queries.coded_as(values)[asker[which]]
        for at in range(same.shape[1]):
            same[which, at] = scales.terms(at, found[:, at]) == scales.terms(at, asked[:, at])
    names = [tuple(scales.schema.used[at].name for at in pair) for pair in scales.pairs]
    shared = same[:, scales.pairs[:, 0]] & same[:, scales.pairs[:, 1]]
    return [[names[at] for at in np.flatnonzero(hit)] for hit in shared]


def _whole_numbers(scales: Scales, phrase: Phrase) -> dict[str, Any]:
    """Return the values that stand for themselves, but are too large for a float to."""
    used = scales.schema.used
    return {
        used[at].name: value
        for at, value in phrase.items()
        if scales.edges[at] is None and needs_digits(used[at], value)
    }


def _phrases(scales: Scales, path: Any) -> list[tuple[Phrase, Values]]:
    """Return each place in a row where the path could stand, and a row that holds it there."""
    used = scales.schema.used
    if isinstance(path, Mapping) and path:
        names = [column.name for column in used]
        places = {names.index(find_column(names, label)): value for label, value in path.items()}
        return [(places, _as_row(scales, places))]
    words = _words(path)
    phrases = []
    for start in range(len(used) - len(words) + 1):
        phrase = dict(enumerate(words, start))
        try:
            phrases.append((phrase, _as_row(scales, phrase)))
        except InputError:
            continue  # Text, say, where these columns hold numbers.
    return phrases


def _words(path: Any) -> list[Any]:
    steps = list(path) if pd.api.types.is_list_like(path) else []
    if steps and all(pd.api.types.is_list_like(step) and len(step) == 2 for step in steps):
        words = [steps[0][0]]
        for first, second in steps:
            if first != words[-1]:
                raise InputError(
                    f"In a path, each pair begins where the last one ended, but {first!r} "
                    f"follows {words[-1]!r}."
                )
            words.append(second)
        return words
    if len(steps) < 2 or any(map(pd.api.types.is_list_like, steps)):
        raise InputError(
            "Look up a pair such as (6, 2), a path such as [(6, 2), (2, 4)], or values by column "
            "such as {'cut': 'Ideal', 'color': 'E'}."
        )
    return steps


def _as_row(scales: Scales, phrase: Phrase) -> Values:
    """Return a row that holds the phrase, and is missing elsewhere."""
    cells = np.full((1, len(scales.schema.used)), np.nan)
    levels: dict[int, dict[str, int]] = {int(at): {} for at in np.flatnonzero(scales.categorical)}
    for at, given in phrase.items():
        value = read_value(scales.schema.used[at], given)
        if at not in levels:
            cells[0, at] = value
        elif value is not None:
            cells[0, at], levels[at] = 0, {value: 0}
    return Values(cells, levels)


def _holders(scales: Scales, part: Part, wanted: Values, columns: list[int]) -> np.ndarray:
    """Intersect the pairs' posting lists, then drop the rows that only share a bin's hash."""
    values, bins = part.contents.values, scales.bins(wanted)
    covered = np.flatnonzero(np.isin(scales.pairs, columns).all(axis=1))
    lists = [part.contents.postings.rows(int(position), bins) for position in covered]
    if lists:
        rows = reduce(lambda some, more: np.intersect1d(some, more, assume_unique=True), lists)
        rows = rows[part.live[rows]]
    else:
        rows = np.flatnonzero(part.live)
    coded = wanted.coded_as(values)
    for at in columns:
        cells = values.cells[rows, at]
        if np.isnan(wanted.cells[0, at]):
            rows = rows[np.isnan(cells)]
        else:
            rows = rows[scales.terms(at, cells) == scales.terms(at, coded[:, at])]
    return rows
