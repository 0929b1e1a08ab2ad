"""What a report says of each cluster or class: its card, and its place in the tables."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fpig.graph.style import class_colour, percent, shorten
from fpig.models.base import PairModel
from fpig.models.conditions import best_masks
from fpig.models.description import Trait
from fpig.pairs.groups import Groups
from fpig.table.cells import cell_text
from fpig.table.rounding import readable

_MOST_SHOWN, _MOST_TRAITS, _MOST_COMPARED = 60, 5, 14
_MOST_CUTS, _USUAL_CUTS = 5, 3
_LEAST_GROUP = 0.05  # Of the rows: a cut nearer to another than this is the same cut.
_LEAST_GAP = 0.1  # Between a label's share in a range and the others'.
# Rows are drawn from a larger sample, in which small clusters can be found.
_SAMPLE_ROWS, _SAMPLE_CELLS = 50_000, 5_000_000


@dataclass(frozen=True)
class Segment:
    """One cluster or class. A cluster's `title` has its number and its name."""

    number: int
    title: str
    name: str
    colour: str
    rows: int
    share: float
    stability: float | None
    summary: str


class Segments:
    """A model's largest labels, with some of the table's rows."""

    def __init__(self, model: PairModel, frame: pd.DataFrame) -> None:
        self.model, self.described = model, model.describe()
        self.binning, self._description = model._fitted.labeller.binning, model._fitted.description
        size = min(len(frame), _SAMPLE_ROWS, max(500, _SAMPLE_CELLS // frame.shape[1]))
        chosen = np.sort(np.random.default_rng(0).choice(len(frame), size, replace=False))
        self.rows = model._align(frame.take(chosen))
        self.labels = pd.Index(self.described.iloc[:, 0]).get_indexer(model.predict(self.rows))
        self.are_classes = hasattr(model, "classes_")
        self.all = [self._segment(*one) for one in enumerate(self.described.to_dict("records"))]
        largest = self.described["size"].nlargest(_MOST_SHOWN).sort_index().index
        self.shown = [self.all[number] for number in largest]
        self._traits = {
            one.number: self._description.traits(self.binning, one.number) for one in self.shown
        }
        self._groups: dict[int, Groups] = {}

    @property
    def note(self) -> str:
        others = len(self.all) - len(self.shown)
        rows = sum(one.rows for one in self.all) - sum(one.rows for one in self.shown)
        return f"The {others:,} smallest, with {rows:,} rows in all, are not shown." * (others > 0)

    @cached_property
    def telling_columns(self) -> list[int]:
        """The columns that rules name, and then those that set some label apart, in order."""
        merits = np.zeros(len(self.binning.names))
        for one in self.shown:
            for place, column in enumerate(self._description.conditions(one.number)):
                merits[column] += (1 + one.share) / (1 + place)
            for trait in self._traits[one.number]:
                gap = trait.share - trait.rest_share
                merits[trait.column] += gap * (gap > _LEAST_GAP) / len(self.shown)
        return np.argsort(-merits, kind="stable")[: np.count_nonzero(merits)].tolist()

    def groups(self, column: int) -> Groups:
        """Return the ranges in which the whole page speaks of a column: first, the rules' own."""
        if column not in self._groups:
            by_size = sorted(self.shown, key=lambda one: -one.rows)
            rules = [self._description.conditions(one.number).get(column) for one in by_size]
            traits = [
                t.mask for one in by_size for t in self._traits[one.number] if t.column == column
            ]
            of_bin = self._group_of_bin(
                column, [mask for mask in rules if mask is not None], traits
            )
            self._groups[column] = Groups(self.binning, column, np.arange(len(of_bin)), of_bin)
        return self._groups[column]

    def card_traits(self, segment: Segment) -> list[dict[str, Any]]:
        """Return the ranges that set a label apart: its rule's, or else some of the `groups`."""
        traits = [
            self._on_groups(segment.number, t) for t in self._traits[segment.number][:_MOST_TRAITS]
        ]
        return [
            {
                "column": brief(self.binning.names[column]),
                "range": brief(self._description.span_name(self.binning, column, mask)),
                "share": share,
                "share_text": percent(share),
                "rest": rest,
                "rest_text": percent(rest),
            }
            for column, mask, share, rest in sorted(traits, key=lambda t: t.rest_share - t.share)
            if share > rest
        ]

    def comparison(self) -> list[dict[str, Any]]:
        """Return a line for each telling column: a cell for each label, and the whole table's."""
        lines = []
        for column in self.telling_columns[:_MOST_COMPARED]:
            is_ordered = self.binning.ordered[column]
            *cells, whole = (self._medians if is_ordered else self._commonest)(column)
            name = brief(self.binning.names[column])
            lines.append({"column": name, "cells": cells, "whole": whole})
        return lines

    def examples(self, count: int) -> dict[str, Any]:
        """Return the most usual of each label's fullest rows, in its telling columns."""
        names = [self.binning.names[at] for at in self.telling_columns[:_MOST_COMPARED]]
        gaps = self.rows[names].isna().sum(axis=1).to_numpy()
        order = np.lexsort((-self.model.score_samples(self.rows), gaps))
        rows = {}
        for one in self.shown:
            chosen = self.rows[names].take(order[self.labels[order] == one.number][:count])
            cells = chosen.astype(object).where(chosen.notna(), "").to_numpy()
            rows[one.number] = [[brief(cell_text(cell)) for cell in row] for row in cells]
        return {"columns": [brief(name) for name in names], "rows": rows}

    def _segment(self, number: int, line: dict[str, Any]) -> Segment:
        name = brief(line["class"] if self.are_classes else line["name"])
        title = name if self.are_classes else f"{number}. {name}"
        stability = None if pd.isna(line.get("stability")) else line["stability"]
        size = line["size"], line["share"]
        return Segment(
            number, title, name, class_colour(number), *size, stability, line["summary"][:1000]
        )

    def _group_of_bin(
        self, column: int, rules: list[np.ndarray], traits: list[np.ndarray]
    ) -> np.ndarray:
        binning, slots = self.binning, np.arange(self.binning.slots)
        size, upto = binning.sizes[column], binning.frequencies[column].cumsum()
        if not binning.is_number[column]:
            named = [
                np.flatnonzero(mask[: size - 1] != mask[size - 1]) for mask in [*rules, *traits]
            ]
            levels = list(dict.fromkeys(np.concatenate([*named, slots[: size - 1]]).tolist()))[
                :_MOST_CUTS
            ]
            groups = np.where(np.isin(slots, levels), slots, size)
        else:
            cuts: list[int] = []
            for place, mask in enumerate([*rules, *traits]):
                for cut in (np.flatnonzero(np.diff(mask[1 : size - 1])) + 2).tolist():
                    is_new = all(
                        abs(upto[cut - 1] - upto[other - 1]) > _LEAST_GROUP for other in cuts
                    )
                    is_wanted = (
                        len(cuts) < _MOST_CUTS
                        if place < len(rules)
                        else is_new and len(cuts) < _USUAL_CUTS
                    )
                    cuts += [cut] * (is_wanted and cut not in cuts)
            groups = np.searchsorted(np.sort(cuts), slots, "right")
        return np.unique(np.append(groups[:-1], binning.slots), return_inverse=True)[1]

    def _on_groups(self, label: int, trait: Trait) -> Trait:
        if not self.binning.is_number[trait.column]:
            return trait
        inside, outside = (own[trait.column] for own in self._description.shares(label))
        if (mask := self._description.conditions(label).get(trait.column)) is not None:
            return Trait(trait.column, mask, inside @ mask, outside @ mask)
        groups = self.groups(trait.column)
        # Laid out as a column's bins are: an empty one at each end, and gaps last.
        gains = np.insert((inside - outside) @ groups.members, [0, len(groups) - 1], 0)
        chosen = best_masks(gains[None], np.array([len(groups) + 1]), np.array([True]))[0]
        mask = np.delete(chosen, [0, len(groups)])[groups.of_bin]
        return Trait(trait.column, mask, inside @ mask, outside @ mask)

    def _medians(self, at: int) -> list[dict[str, Any]]:
        """A cell's `lean` is how far the label's mean rank lies from the middle, from -1 to 1."""
        column = self.binning.columns[at]
        values = pd.Series(column.coerce(self.rows[column.name])[0])
        medians, ranks = (own.groupby(self.labels) for own in (values, values.rank(pct=True)))
        medians, leans = medians.median(), (2 * ranks.mean() - 1).fillna(0)
        return [
            {
                "text": readable(column, medians.get(one.number, np.nan)),
                "lean": leans.get(one.number, 0),
            }
            for one in self.shown
        ] + [{"text": readable(column, values.median()), "lean": 0}]

    def _commonest(self, at: int) -> list[dict[str, Any]]:
        counts, slots = self._description.bin_counts[at], np.arange(self.binning.slots)
        each = Groups(self.binning, at, slots, slots)
        whole, cells = counts.sum(axis=1), []
        for own in [*(counts[:, one.number] for one in self.shown), whole]:
            level = int(own.argmax())
            share, usual = own[level] / max(own.sum(), 1e-300), whole[level] / whole.sum()
            text = brief(each.name(level)) if own.any() else "–"
            cells.append({"text": text, "share": percent(share), "lean": max(share - usual, 0)})
        return cells


def brief(text: object) -> str:
    return shorten(text, 90, 1)
