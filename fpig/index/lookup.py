"""Look-ups as in a text index: a row is a sentence, and its cells are the words.

A word lies in a few of the graph's bins. Their posting lists give the rows that may hold it, and
the rows' own values decide.
"""

from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from fpig.errors import InputError
from fpig.index.filters import Filter, needs_digits, read_value
from fpig.index.ranges import Ranges
from fpig.index.values import Values
from fpig.index.view import Part, View
from fpig.pairs.binning import COARSE_SLOTS, Binning
from fpig.pairs.postings import Postings
from fpig.pairs.tokens import chain_windows
from fpig.store.file import Transaction
from fpig.table.schema import find_column

Phrase = dict[int, Any]
"""Values, by the position of their columns among the used ones."""
Word = str | tuple[float, float] | None
"""A level, the least and greatest of some numbers, or None for a missing value."""


def look_up(tx: Transaction, view: View, path: Any) -> pd.DataFrame:
    """Return the rows that hold a pair or a path: id, frequency and positions."""
    ranges, binning = view.ranges, view.binning(tx)
    rows, positions = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)]
    phrases = _phrases(ranges, path)
    for part in view.parts():
        for phrase, words in phrases:
            named = {ranges.schema.used[at].name: word for at, word in words.items()}
            holders = _holders(part, words, _candidates(binning, part.contents.postings(tx), named))
            if exact := _whole_numbers(ranges, phrase):
                allowed = Filter(ranges.schema, exact, None).allowed(tx, part.contents)
                holders = holders[allowed[holders]]
            rows.append(part.first + holders.astype(np.int64))
            positions.append(np.full(len(holders), min(phrase)))
    order = np.argsort(np.concatenate(rows), kind="stable")
    found, starts, counts = np.unique(
        np.concatenate(rows)[order], return_index=True, return_counts=True
    )
    lists = pa.LargeListArray.from_arrays(
        np.append(starts, len(order)), np.concatenate(positions)[order]
    )
    by_row = pd.Series(lists.to_pylist(), dtype=object)
    return pd.DataFrame({"id": view.ids(found), "frequency": counts, "positions": by_row})


def shared_pairs(view: View, queries: Values, asker: np.ndarray, rows: np.ndarray) -> list[Any]:
    """Return for each hit the pairs of columns in which it and its query hold the same words."""
    ranges, used = view.ranges, view.ranges.schema.used
    same = np.zeros((len(rows), len(used)), bool)
    for number, which, local in view.locate(rows):
        values = view.part(number).contents.values
        found, asked = values.cells[local], queries.coded_as(values)[asker[which]]
        for at in range(len(used)):
            least, greatest = ranges.alike(at, asked[:, at])
            same[which, at] = (found[:, at] >= least) & (found[:, at] <= greatest)
    pairs = chain_windows(len(used), 2)
    names = [tuple(used[at].name for at in pair) for pair in pairs]
    shared = same[:, pairs[:, 0]] & same[:, pairs[:, 1]]
    return [[names[at] for at in np.flatnonzero(hit)] for hit in shared]


def _candidates(binning: Binning, postings: Postings, words: dict[str, Word]) -> np.ndarray | None:
    """Return the rows on the fewest nodes that a holder must pass one of; None if any may hold."""
    bins = {
        column: _coarse_bins(binning, column, words[name])
        for column, name in enumerate(binning.names)
        if name in words
    }
    anything, options = range(COARSE_SLOTS), []
    for position, pair in enumerate(chain_windows(len(binning.names), 2).tolist()):
        if not bins.keys().isdisjoint(pair):
            nodes = product([position], bins.get(pair[0], anything), bins.get(pair[1], anything))
            options.append([postings.on_node(node) for node in nodes])
    return np.concatenate(min(options, key=lambda o: sum(map(len, o)))) if options else None


def _coarse_bins(binning: Binning, column: int, word: Word) -> range:
    if word is None:
        fine = [binning.slots - 1]
    elif isinstance(word, str):
        known = binning.level_bins[column]
        fine = [known.get(word, len(known))]
    else:
        fine = binning.number_bins(column, np.nan_to_num(word)).tolist()
    return range(binning.coarse[column, fine[0]], binning.coarse[column, fine[-1]] + 1)


def _holders(part: Part, words: dict[int, Word], candidates: np.ndarray | None) -> np.ndarray:
    values = part.contents.values
    rows = np.arange(len(part.live)) if candidates is None else candidates
    for at, word in words.items():
        cells = values.cells[rows, at]
        if word is None:
            rows = rows[np.isnan(cells)]
        elif isinstance(word, str):
            rows = rows[cells == values.levels[at].get(word, -1)]
        else:
            rows = rows[(cells >= word[0]) & (cells <= word[1])]
    return rows[part.live[rows]]


def _whole_numbers(ranges: Ranges, phrase: Phrase) -> dict[str, Any]:
    """Return the values that stand for themselves, but are too large for a float to."""
    used = ranges.schema.used
    return {
        used[at].name: value
        for at, value in phrase.items()
        if ranges.edges[at] is None and needs_digits(used[at], value)
    }


def _phrases(ranges: Ranges, path: Any) -> list[tuple[Phrase, dict[int, Word]]]:
    """Return each way in which the path could stand in a row, as given and as words."""
    used = ranges.schema.used
    if isinstance(path, Mapping) and path:
        names = [column.name for column in used]
        phrase = {names.index(find_column(names, label)): value for label, value in path.items()}
        return [(phrase, _words(ranges, phrase))]
    values, phrases = _path_values(path), []
    for start in range(len(used) - len(values) + 1):
        phrase = dict(enumerate(values, start))
        try:
            phrases.append((phrase, _words(ranges, phrase)))
        except InputError:
            continue  # Text, say, where these columns hold numbers.
    return phrases


def _words(ranges: Ranges, phrase: Phrase) -> dict[int, Word]:
    words: dict[int, Word] = {}
    for at, given in phrase.items():
        value = read_value(ranges.schema.used[at], given)
        if ranges.categorical[at]:
            words[at] = value
        else:
            least, greatest = ranges.alike(at, np.array(value))
            words[at] = None if np.isnan(value) else (float(least), float(greatest))
    return words


def _path_values(path: Any) -> list[Any]:
    steps = list(path) if pd.api.types.is_list_like(path) else []
    if steps and all(pd.api.types.is_list_like(step) and len(step) == 2 for step in steps):
        values = [steps[0][0]]
        for first, second in steps:
            if first != values[-1]:
                raise InputError(
                    f"In a path, each pair begins where the last one ended, but {first!r} "
                    f"follows {values[-1]!r}."
                )
            values.append(second)
        return values
    if len(steps) < 2 or any(map(pd.api.types.is_list_like, steps)):
        raise InputError(
            "Look up a pair such as (6, 2), a path such as [(6, 2), (2, 4)], or values by column "
            "such as {'cut': 'Ideal', 'color': 'E'}."
        )
    return steps
