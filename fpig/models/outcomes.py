"""Columns that are kept out of the fit, and summed up by cluster with their uncertainty."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import scipy.special

from fpig.errors import InputError
from fpig.models.chunks import RowWeights, row_weights
from fpig.models.labeller import Labeller
from fpig.table.column import BLANK, Column
from fpig.table.frames import Labels, Table, as_frame, label_list, match_name
from fpig.table.levels import least_frequent
from fpig.table.missing_codes import MissingCodes
from fpig.table.schema import ColumnWarning, Schema

_MOST_LEVELS = 6
_CONFIDENCE = 0.95
_NEGATIVE = {"0", "false", "no", "n", BLANK}


@dataclass(frozen=True)
class Measure:
    """The share of one `level` of a column or, if that is None, its mean less `centre`."""

    column: Column
    level: str | float | None
    centre: float = 0.0

    def values(self, frame: pd.DataFrame) -> np.ndarray:
        """Return each row's number, NaN where it is missing."""
        name = match_name(frame.columns.tolist(), self.column.name)
        if name is None:
            return np.full(len(frame), np.nan)
        if self.column.kind == "category":
            codes, levels = self.column.categories(frame[name])
            return np.array([*(level == self.level for level in levels), np.nan])[codes]
        numbers = self.column.numbers(frame[name]).astype(np.float64)
        if self.level is None:
            return numbers - self.centre
        return np.where(np.isnan(numbers), np.nan, numbers == self.level)


@dataclass(frozen=True)
class Outcomes:
    """For each measure and cluster: rows, Σw, Σw², Σwx and Σwx² of its rows that have a value."""

    measures: tuple[Measure, ...]
    sums: np.ndarray

    @staticmethod
    def sums_of(
        measures: tuple[Measure, ...], labeller: Labeller, sample_weight: RowWeights, X: Table
    ) -> np.ndarray:
        """Return the `sums` of some rows. Those of separate rows add up."""
        frame = as_frame(X)
        labels, weights = labeller.labels(frame), row_weights(sample_weight, frame)
        sums = np.zeros((len(measures), 5, labeller.n_labels))
        for measure, own in zip(measures, sums, strict=True):
            values = measure.values(frame)
            known = np.isfinite(values) * (1.0 if weights is None else weights)
            values = np.where(known > 0, values, 0)
            parts = known > 0, known, known**2, known * values, known * values**2
            own[:] = [np.bincount(labels, part, labeller.n_labels) for part in parts]
        return sums

    def with_rows(self, labeller: Labeller, sample_weight: RowWeights, X: Table) -> "Outcomes":
        return replace(
            self, sums=self.sums + self.sums_of(self.measures, labeller, sample_weight, X)
        )

    def frame(self) -> pd.DataFrame:
        """Return a line for each measure and cluster."""
        frames = []
        for measure, sums in zip(self.measures, self.sums, strict=True):
            value, low, high = _estimates(measure, sums)
            level = measure.level
            lines = {
                "outcome": measure.column.name,
                "level": measure.column.format(level) if isinstance(level, float) else level,
                "cluster": np.arange(sums.shape[1]),
                "rows": sums[0].astype(np.int64),
                "value": value,
                "low": low,
                "high": high,
                "overall": _estimates(measure, sums.sum(axis=1))[0],
            }
            frames.append(pd.DataFrame(lines).astype({"level": object}))
        return pd.concat(frames, ignore_index=True)


def find_measures(
    frame: pd.DataFrame,
    names: list[str],
    categorical: Labels,
    numeric: Labels,
    missing: MissingCodes,
) -> tuple[Measure, ...]:
    """Decide from a sample how to sum up each of some columns."""
    if not names:
        return ()
    codes = (
        {name: missing[name] for name in names if name in missing}
        if isinstance(missing, Mapping)
        else missing
    )
    declared = ([one for one in label_list(own) if one in names] for own in (categorical, numeric))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ColumnWarning)
        try:
            schema = Schema.infer(
                frame[names], categorical=next(declared), numeric=next(declared), missing=codes
            )
        except InputError as error:
            raise InputError(_no_outcome(names[0])) from error
    return tuple(one for column in schema.columns for one in _measures(column, frame[column.name]))


def _no_outcome(name: str) -> str:
    return f"The outcome {name!r} must hold numbers or categories: not dates, ids or free text."


def _measures(column: Column, cells: pd.Series) -> list[Measure]:
    if column.kind == "number":
        numbers = column.numbers(cells).astype(np.float64)
        numbers = numbers[np.isfinite(numbers)]
        is_flag = np.isin(numbers, (0, 1)).all()
        return [
            Measure(column, 1.0) if is_flag else Measure(column, None, float(np.median(numbers)))
        ]
    if column.kind != "category":
        raise InputError(_no_outcome(column.name))
    codes, levels = column.categories(cells)
    counts = np.bincount(codes[codes >= 0], minlength=len(levels))
    named = [
        levels[at]
        for at in np.argsort(-counts, kind="stable")
        if counts[at] >= least_frequent(len(cells))
    ]
    if not named:
        raise InputError(_no_outcome(column.name))
    if len(levels) == 2:  # One share says it all: that of "yes", or else of the rarer level.
        named = ([level for level in named if level.lower() not in _NEGATIVE] or named)[-1:]
    return [Measure(column, level) for level in named[:_MOST_LEVELS]]


def _estimates(measure: Measure, sums: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return values and the ends of their intervals: Wilson's for a share, Student's for a mean."""
    _, total, squared_weights, first, second = sums
    with np.errstate(invalid="ignore", divide="ignore"):
        mean, size = first / total, total**2 / squared_weights  # Kish's effective number of rows.
        if measure.level is None:
            error = np.sqrt(np.maximum(second / total - mean**2, 0) / (size - 1))
            margin = scipy.special.stdtrit(size - 1, (1 + _CONFIDENCE) / 2) * error
            mean = mean + measure.centre + float(measure.column.origin)
            return mean, mean - margin, mean + margin
        pull = scipy.special.ndtri((1 + _CONFIDENCE) / 2) ** 2 / size
        middle, margin = mean + pull / 2, np.sqrt(pull * mean * (1 - mean) + pull**2 / 4)
        return mean, np.maximum(middle - margin, 0) / (1 + pull), (middle + margin) / (1 + pull)


def value_text(value: float, is_share: bool) -> str:
    """Return a share in percent, or a mean to about three digits."""
    if np.isnan(value):
        return "–"
    if is_share:
        return f"{value:.1%}"
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def outcome_title(name: str, level: str | None) -> str:
    return f"mean {name}" if level is None else f"{name} = {level}"
