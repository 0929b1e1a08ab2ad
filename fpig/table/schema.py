"""The columns of a table: their types, and how to find them again in new rows."""

import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from fpig.errors import FpigWarning, InputError
from fpig.table.cells import cell_text
from fpig.table.column import Column
from fpig.table.frames import (
    Labels,
    Table,
    as_frame,
    has_labels,
    is_unnamed,
    label_list,
    loose_name,
    match_name,
    name_text,
)
from fpig.table.identifiers import naming
from fpig.table.inference import COUNTER, Context, infer_column
from fpig.table.missing_codes import MissingCodes, named_codes
from fpig.table.screening import plain_measurements

__all__ = ["Column", "ColumnWarning", "Schema", "as_frame", "find_column", "read_column_weights"]

_ASKED = "as asked"


class ColumnWarning(FpigWarning):
    """A column was left out, or some of its cells were. `Schema.summary` says the same."""


@dataclass(frozen=True)
class Schema:
    """The reading of each column of a table, in the table's order."""

    columns: tuple[Column, ...]

    @classmethod
    def infer(
        cls,
        frame: Table,
        *,
        ignore: Labels = (),
        categorical: Labels = (),
        numeric: Labels = (),
        missing: MissingCodes = "auto",
        n_rows: int | None = None,
        weights: np.ndarray | None = None,
    ) -> "Schema":
        """Decide each column's type. Options name columns, or give their positions.

        Identifiers, free text and empty columns are left out, with a warning. The cost grows
        with the text cells, so pass a sample of a large table, with that table's `n_rows`.
        """
        frame = as_frame(frame)
        names = frame.columns.tolist()
        asked = _requests(names, ignore=ignore, categorical=categorical, numeric=numeric)
        codes, table = _codes_by_column(names, missing), Context(n_rows or len(frame), weights)

        def read(name: str, **known: Any) -> Column:
            context = replace(table, declared=asked.get(name, ""), named_codes=codes[name])
            return infer_column(name, frame[name], replace(context, **known))

        columns, judged = {}, []
        for name, is_plain in zip(names, plain_measurements(frame, table.n_rows), strict=True):
            if asked.get(name) == "ignore":
                columns[name] = Column(name, "ignored", _ASKED)
            elif is_plain and not (name in asked or codes[name] or naming(name)):
                columns[name] = Column(name, "number")
            else:
                columns[name] = read(name)
                judged.append(name)
        if found := frozenset(code for name in judged for code in columns[name].missing_values):
            numbers = [name for name in judged if columns[name].kind == "number"]
            columns |= {name: read(name, other_codes=found) for name in numbers}
        if all(column.kind == "ignored" for column in columns.values()):
            counters = [name for name in judged if columns[name].note == COUNTER]
            columns |= {name: replace(read(name, declared="numeric"), note="") for name in counters}
        schema = cls(tuple(columns.values()))
        schema._report(frame)
        return schema

    @cached_property
    def used(self) -> tuple[Column, ...]:
        """The columns that are not left out."""
        return tuple(column for column in self.columns if column.kind != "ignored")

    def align(self, X: Table, needed: Sequence[str] | None = None) -> pd.DataFrame:
        """Return X as a frame that holds each used column under its name, without copying.

        Columns are matched by name (if need be, in another case or spacing), or by position
        where either side has no names. Other columns may be present or absent, in any order,
        and so may used ones that are not `needed`.
        """
        frame = as_frame(X)
        given = frame.columns.tolist()
        names = [column.name for column in self.columns]
        if given == names:
            return frame
        present = set(given)
        needed = [column.name for column in self.used] if needed is None else needed
        absent = [name for name in needed if name not in present]
        if not has_labels(X) or (absent and _only_positions_match(given, names)):
            if len(given) == len(self.used):
                names = [column.name for column in self.used]
            if len(given) != len(names):
                raise InputError(
                    f"X has {len(given)} features, but FPIG is expecting {len(names)} features "
                    "as input. Columns without names are matched by position."
                )
        elif absent:
            names = _respelled(given, absent, set(names))
        else:
            return frame
        frame = frame.copy(deep=False)
        frame.columns = names
        return frame

    def forgetting(self, present: Mapping[str, Collection[str]]) -> "Schema":
        """Return the same readings, without the names of levels that are not `present`."""
        return Schema(tuple(column.forgetting(present) for column in self.columns))

    def summary(self) -> pd.DataFrame:
        """Say how each column was read.

        Returns
        -------
        DataFrame
            column, kind and note.
        """
        rows = [(column.name, column.kind, column.note) for column in self.columns]
        return pd.DataFrame(rows, columns=["column", "kind", "note"])

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str | None:
        return self.summary()._repr_html_()

    def to_json(self) -> list[dict[str, Any]]:
        """Return plain data that `json.dumps` accepts and `from_json` reads."""
        return [_retyped(vars(column), tuple, list) for column in self.columns]

    @classmethod
    def from_json(cls, data: list[dict[str, Any]]) -> "Schema":
        return cls(tuple(Column(**_retyped(item, list, tuple)) for item in data))

    def _report(self, frame: pd.DataFrame) -> None:
        dropped = [column for column in self.columns if column.kind == "ignored"]
        if not self.used:
            reasons = _listed(f"{column.name!r} ({column.note})" for column in dropped)
            raise InputError(
                f"No column is left to use: {reasons}. To keep one, declare it categorical "
                "or numeric."
            )
        changes = [f"{c.name!r} is left out ({c.note})" for c in dropped if c.note != _ASKED]
        changes += [
            f"{column.name!r} has {column.note}{_unparseable_example(column, frame)}"
            for column in self.used
            if "read as missing" in column.note
        ]
        if changes:
            warnings.warn(f"Column {_listed(changes, '; ')}.", ColumnWarning, stacklevel=6)


def find_column(names: Sequence[str], wanted: Any) -> str:
    """Return the name that a label or a position refers to, or say which names there are."""
    text = name_text(wanted)
    if (name := match_name(names, text)) is not None:
        return name
    if isinstance(wanted, Integral) and -len(names) <= int(wanted) < len(names):
        return names[int(wanted)]
    if "," in text and all(match_name(names, part.strip()) for part in text.split(",")):
        raise InputError(f"The table has no column {wanted!r}. Give one name at a time.")
    raise InputError(f"The table has no column {wanted!r}.{_hint(text, names)}")


def read_column_weights(given: Any, names: Sequence[str], option: str) -> dict[str, float]:
    """Return checked weights by column name, from None or a mapping."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f"{option} must be a dict from columns to numbers.")
    for label, weight in given.items():
        if not (isinstance(weight, Real) and 0 <= float(weight) < np.inf):
            raise InputError(f"The weight of column {label!r} must be 0 or more, not {weight!r}.")
    return {find_column(names, label): float(weight) for label, weight in given.items()}


def _unparseable_example(column: Column, frame: pd.DataFrame) -> str:
    """Name a stray cell. Only the warning does, since a schema is saved and shown to others."""
    if "other text" not in column.note:
        return ""
    cells = frame[column.name]
    unparseable = replace(column, words=()).coerce(cells)[1]
    return (
        f", such as {min(map(cell_text, cells.iloc[unparseable]))[:40]!r}"
        if len(unparseable)
        else ""
    )


def _retyped(fields: dict[str, Any], old: type, new: type) -> dict[str, Any]:
    return {key: new(value) if isinstance(value, old) else value for key, value in fields.items()}


def _respelled(given: list[str], absent: list[str], known: set[str]) -> list[str]:
    """Return `given` with each absent name in place of the one that is spelled like it."""
    spare = defaultdict(list)
    for position, name in enumerate(given):
        if name not in known:
            spare[loose_name(name)].append(position)
    names, lacking = list(given), []
    for name in absent:
        positions = spare.pop(loose_name(name), [])
        if len(positions) == 1:
            names[positions[0]] = name
        else:
            lacking.append(name)
    if lacking:
        raise InputError(
            f"The table lacks the column{'s' * (len(lacking) > 1)} {_listed(map(repr, lacking))}, "
            f"used at fit.{_hint(lacking[0], given, known)}"
        )
    return names


def _only_positions_match(given: list[str], names: list[str]) -> bool:
    """Say whether labels that lack a needed name are no names. 0, 1, 2 may be, as 2, 1, 0 are."""
    if is_unnamed(given) and given[0] == "x0":  # A file without a header.
        return True
    return (is_unnamed(given) or is_unnamed(names)) and set(given).isdisjoint(names)


def _codes_by_column(names: list[str], missing: Any) -> dict[str, tuple[str, ...] | None]:
    if not isinstance(missing, Mapping):
        return dict.fromkeys(names, named_codes(missing))
    named = {find_column(names, label): named_codes(codes) for label, codes in missing.items()}
    return {name: named.get(name) for name in names}


def _requests(names: list[str], **options: Labels) -> dict[str, str]:
    asked: dict[str, str] = {}
    for option, labels in options.items():
        for label in label_list(labels):
            name = find_column(names, label)
            if asked.setdefault(name, option) != option:
                raise InputError(f"Column {name!r} is given as both {asked[name]} and {option}.")
    return asked


def _listed(items: Iterable[str], separator: str = ", ", most: int = 12) -> str:
    shown = list(items)
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return separator.join(shown[:most]) + rest


def _hint(wanted: str, names: Sequence[str], taken: Collection[str] = ()) -> str:
    folded = {name.casefold(): name for name in names if name not in taken}
    if close := get_close_matches(wanted.casefold(), folded, n=1, cutoff=0.75):
        return f" Did you mean {folded[close[0]]!r}?"
    return f" It has {_listed(repr(name[:60]) for name in names)}."
