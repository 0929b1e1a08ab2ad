"""What a classifier's main columns and pairs add to its scores, as small tables to draw."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from fpig.models.labeller import Labeller
from fpig.models.scoring.effects import Effects, join_effects, set_members
from fpig.models.scoring.scorer import Block
from fpig.pairs.groups import Groups

_MOST_COLUMNS, _MOST_PAIRS = 9, 6
_COLUMN_GROUPS, _PAIR_GROUPS = 8, 5
_LEAST_EFFECT = 0.01  # In log odds, on average.


@dataclass(frozen=True)
class EffectTable:
    """Mean effects in log odds, with the names of their lines and of their columns."""

    columns: list[str]
    lines: list[str]
    heads: list[str]
    means: np.ndarray
    label: str = ""

    @property
    def largest(self) -> float:
        return max(float(np.nanmax(np.abs(self.means))), _LEAST_EFFECT)


def effect_tables(
    labeller: Labeller, frame: pd.DataFrame, names: dict[int, str]
) -> tuple[list[EffectTable], list[EffectTable]]:
    """Return the tables of the main columns, and those of the main pairs, for the named labels.

    An effect is on a label's odds against the mean of the others that are named or, if it is the
    only one, against the other of two.
    """
    block, chain = Block(frame, labeller.binning), labeller.scorer.chain
    keys, effects = _contrasts(labeller, block, list(names))
    sizes, titles = np.abs(effects).mean(axis=2), list(names.values())
    members = set_members(keys)
    singles: list[EffectTable] = []
    pairs: list[EffectTable] = []
    for at in np.argsort(-sizes.max(axis=0), kind="stable"):
        columns = [chain[place] for place in members[at] if place >= 0]
        if sizes[:, at].max() < _LEAST_EFFECT or not set(columns) <= set(block.binning.names):
            continue
        if len(columns) == 1 and len(singles) < _MOST_COLUMNS:
            groups, lines = _groups(block, columns[0], _COLUMN_GROUPS)
            means = pd.DataFrame(effects[:, at].T).groupby(groups).mean().to_numpy()
            singles.append(EffectTable(columns, lines, titles, means))
        elif len(columns) == 2 and len(pairs) < _MOST_PAIRS:
            (down, lines), (across, heads) = (_groups(block, one, _PAIR_GROUPS) for one in columns)
            label = int(sizes[:, at].argmax())
            means = pd.Series(effects[label, at]).groupby([down, across]).mean().unstack()
            pairs.append(EffectTable(columns, lines, heads, means.to_numpy(), titles[label]))
    return singles, pairs


def _contrasts(
    labeller: Labeller, block: Block, labels: list[int]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the keys of all sets of columns, and their (n_labels, n_sets, n_rows) effects."""
    compared = labels if len(labels) > 1 else range(labeller.n_labels)
    own = {label: labeller.scorer.effects(block, label) for label in compared}
    total = join_effects(list(own.values()))
    against = Effects(total.keys, -total.scores)
    contrasts = [
        join_effects([Effects(own[label].keys, own[label].scores * len(own)), against]).scores
        for label in labels
    ]
    return total.keys, np.array(contrasts, np.float32) / max(len(own) - 1, 1)


def _groups(block: Block, name: str, most: int) -> tuple[np.ndarray, list[str]]:
    """Return each row's group in a column, and the names of the groups that have rows."""
    binning = block.binning
    at = binning.names.index(name)
    own = Groups.even(
        binning,
        at,
        np.arange(binning.slots),
        np.bincount(block.bins[at], minlength=binning.slots),
        most,
    )
    used, groups = np.unique(own.of_bin[block.bins[at]], return_inverse=True)
    return groups, [own.name(group) for group in used]
