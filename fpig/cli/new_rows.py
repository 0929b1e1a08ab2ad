"""A file that a saved model is applied to: reading it as at fit, checking it and summing it up."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fpig.cli.console import note, print_frame, printable
from fpig.cli.fitting import counted
from fpig.errors import FpigWarning, InputError
from fpig.models.base import PairModel
from fpig.models.drift import CellCounts, sentence
from fpig.table.frames import match_name
from fpig.table.layout.rows import Chunk
from fpig.table.reading import TableFile
from fpig.table.schema import find_column

_MOST_LINES = 20


def open_for(
    model: PairModel, file: Path, renames: list[str], reading: dict[str, Any]
) -> TableFile:
    """Open a file so that only the model's numbers and times are converted."""
    kinds = {column.name: column.kind for column in model.schema_.columns}
    needed = {name: kinds[name] for name in model.needed_columns}
    return TableFile(
        file,
        text=[name for name in kinds if needed.get(name, "category") == "category"],
        numeric=[name for name, kind in needed.items() if kind == "number"],
        rename=lambda names: _renamed(names, renames, list(kinds)),
        **reading,
    )


def _renamed(names: list[str], renames: list[str], at_fit: list[str]) -> list[str]:
    new_names = {}
    for text in renames:
        # A name may itself hold an equals sign.
        pairs = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
        if not pairs:
            raise InputError(f"--rename {text!r} must be OLD=NEW.")
        # To someone whose file has changed, the model's name is the old one.
        pairs += [(new, old) for old, new in pairs]
        fitting = (p for p in pairs if match_name(names, p[0]) and match_name(at_fit, p[1]))
        old, new = next(fitting, pairs[0])
        old = find_column(names, old)
        if (known := match_name(at_fit, new)) is None:
            raise InputError(f"--rename {text!r} names no column of the model.")
        new_names[old] = known
    renamed = [new_names.get(name, name) for name in names]
    if twice := [name for name, count in Counter(renamed).items() if count > 1]:
        raise InputError(f"--rename would leave two columns named {twice[0]!r}.")
    return renamed


class Inspection:
    """Counts a file's cells and labels as they pass, beside those of the model's fit."""

    def __init__(self, model: PairModel) -> None:
        self._model = model
        self._cells = CellCounts(0, *np.zeros((3, len(model.drift_check.binning.names))))
        self._labels: Counter[Any] = Counter()

    def add_rows(self, frame: pd.DataFrame) -> None:
        if len(frame):
            aligned = self._model.schema_.align(frame, self._model.needed_columns)
            self._cells += self._model.drift_check.cell_counts(aligned)

    def counting(
        self, results: Iterable[tuple[Chunk, pd.DataFrame]], name: str
    ) -> Iterator[tuple[Chunk, pd.DataFrame]]:
        """Pass results on, and count the labels in their column `name`."""
        for chunk, frame in results:
            self._labels.update(frame[name].value_counts().to_dict())
            yield chunk, frame

    def judge(self, allow_drift: bool) -> None:
        """Stop, or only warn, if the model does not recognise a column that matters."""
        if not (faults := self._model.drift_check.faults(self._cells)):
            return
        if not allow_drift:
            raise InputError(
                f"{sentence(faults)} Nothing was written. Correct the file, fit again, or pass "
                "--allow-drift."
            )
        warnings.warn(sentence(faults), FpigWarning, stacklevel=1)

    def tell(self, title: str, label_name: str) -> None:
        """Print the labels' shares, and those of the cells that told the model nothing."""
        now, fit = self._cells, self._model.drift_check.at_fit
        sizes = self._model.counts_.sizes
        labels = pd.DataFrame({label_name: getattr(self._model, "classes_", range(len(sizes)))})
        labels["rows"] = [self._labels[label] for label in labels[label_name].tolist()]
        labels["share"] = _shares(labels["rows"], now.rows, sizes, sizes.sum())
        note(printable(f"Labelled {counted(int(now.rows), 'row')} of {title}.") + "\n")
        _print_most(labels, labels["rows"].to_numpy())
        unusable = now.empty + now.unknown
        if not unusable.any():
            note("\nNo cell that the model uses is empty, unseen or out of range.")
            return
        columns = pd.DataFrame(
            {
                "column": self._model.drift_check.binning.names,
                "empty": _shares(now.empty, now.rows, fit.empty, fit.rows),
                "rare, unseen or out of range": _shares(
                    now.unknown, now.rows, fit.unknown, fit.rows
                ),
            }
        )
        change = unusable / now.rows - (fit.empty + fit.unknown) / fit.rows
        note("")
        _print_most(columns[unusable > 0], change[unusable > 0])


def _shares(counts: Any, rows: float, counts_at_fit: Any, rows_at_fit: float) -> list[str]:
    return [
        f"{now / rows:.1%} ({then / rows_at_fit:.1%} at fit)"
        for now, then in zip(counts, counts_at_fit, strict=True)
    ]


def _print_most(lines: pd.DataFrame, interest: np.ndarray) -> None:
    shown = np.sort(np.argsort(-interest, kind="stable")[:_MOST_LINES])
    print_frame(lines.iloc[shown], stderr=True)
    if len(lines) > len(shown):
        note(f"and {len(lines) - len(shown):,} more")
