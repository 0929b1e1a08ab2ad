"""What the commands that fit or apply a model share."""

import math
from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from fpig.cli.console import note, printable
from fpig.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from fpig.models.clusterer import FPIG
    from fpig.table.reading import TableFile
    from fpig.table.schema import Schema

_KINDS = {"number": "Numbers", "time": "Times", "category": "Categories", "ignored": "Left out"}
_MAX_LISTED = 40


def check_clusters(k: int | None) -> None:
    from fpig.models.clusterer import MAX_CLUSTERS

    if k and k > MAX_CLUSTERS:
        raise InputError(f"-k is {k:,}, past the limit of {MAX_CLUSTERS:,} clusters.")


def parse_weights(
    given: list[str] | None, option: str = "--weight", form: str = "COL=W"
) -> dict[str, float] | None:
    """Return the weights that options such as `--weight COL=W` give."""
    weights = {}
    for text in given or ():
        name, sign, number = text.rpartition("=")
        try:
            weight = float(number)
        except ValueError:
            weight = math.nan
        if not sign or not 0 <= weight < math.inf:
            raise InputError(f"{option} {text!r} must be {form}, with a number W of 0 or more.")
        weights[name] = weight
    return weights or None


def column_options(
    ignore: list[str] | None,
    categorical: list[str] | None,
    numeric: list[str] | None,
    missing: list[str] | None,
) -> dict[str, Any]:
    """Return the options on columns as a model takes them."""
    codes: dict[str, list[str]] = {}
    for text in missing or ():
        name, _, code = text.rpartition("=")
        codes.setdefault(name, []).extend([] if code == "none" else [code])
    if "" in codes and len(codes) > 1:
        raise InputError("Give --missing either as CODE, for all columns, or as COL=CODE.")
    return {
        "ignore": ignore or [],
        "categorical": categorical or [],
        "numeric": numeric or [],
        "missing": codes.get("", codes or "auto"),
    }


def open_table(
    file: Path, reading: dict[str, Any], columns: dict[str, Any], *text: str | None
) -> "TableFile":
    """Open a file so that `column_options` are obeyed, and the `text` columns stay as spelled."""
    from fpig.table.reading import TableFile

    spelled = [
        *columns["ignore"],
        *columns["categorical"],
        *(name for name in text if name is not None),
    ]
    return TableFile(file, text=spelled, numeric=columns["numeric"], **reading)


def tell_reading(table: "TableFile", schema: "Schema | None" = None) -> None:
    """Say on standard error what was decided in reading the file, and each of its columns."""
    for line in dict.fromkeys(table.notes):
        note(printable(line))
    if schema:
        tell_columns(schema)


def tell_columns(schema: "Schema") -> None:
    listed: dict[str, list[str]] = defaultdict(list)
    # Those with something to say come first, since a long list is cut.
    for column in sorted(schema.columns, key=lambda column: not column.note):
        listed[column.kind].append(column.name + f" ({column.note})" * bool(column.note))
    for kind, title in _KINDS.items():
        if names := listed[kind]:
            rest = f" and {len(names) - _MAX_LISTED:,} more" * (len(names) > _MAX_LISTED)
            note(printable(f"{title + ':':<11} {', '.join(names[:_MAX_LISTED])}{rest}"))


def tell_new_name(table: "TableFile", wanted: str) -> None:
    from fpig.table.appending import free_name

    if (name := free_name(table, wanted)) != wanted:
        note(f"The table has a column {wanted!r} already, so the new one is {name!r}.")


def quiet_column_warnings() -> None:
    """Drop the warnings that `tell_reading` would repeat."""
    import warnings

    from fpig.table.schema import ColumnWarning

    warnings.simplefilter("ignore", ColumnWarning)


def cluster_columns(model: "FPIG", labels: "np.ndarray") -> dict[str, Any]:
    """Return the columns that give rows their clusters' numbers and names."""
    import pandas as pd

    return {"cluster": labels, "cluster_name": pd.Categorical.from_codes(labels, model.names_)}


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 'es' if thing.endswith('s') else 's'}"
