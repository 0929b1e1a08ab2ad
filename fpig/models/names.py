"""A short name for each label, from what sets it apart: "high income, no children"."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from fpig.errors import InputError
from fpig.models.description import Description
from fpig.pairs.binning import Binning
from fpig.pairs.naming import span_name

_TRAITS, _LONGEST_TRAIT = 2, 36
_CLEAR_GAP = 0.2  # Between a label's share in a range and the others'.
_CLEAR_LEAD = 0.15  # Of a label's mean rank over the others'.
_YES, _NO = {"yes", "y", "true", "1"}, {"no", "n", "false", "0", "none", "(blank)"}
_AMOUNTS = ("very low", "low", "medium", "high", "very high")
_TIMES = ("earliest", "early", "mid", "recent", "latest")


def default_names(description: Description, binning: Binning) -> list[str]:
    """Return distinct names. Those that would be equal grow more exact until they differ."""
    n_labels = len(description.columns)
    if n_labels == 1:
        return ["all rows"]
    choices = [_wordings(description, binning, label) for label in range(n_labels)]
    names = [own[0] for own in choices]
    for step in range(1, len(choices[0])):
        counts = Counter(names)
        names = [
            own[step] if counts[name] > 1 else name
            for name, own in zip(names, choices, strict=True)
        ]
    return names


def _wordings(description: Description, binning: Binning, label: int) -> list[str]:
    """Return ever more exact names for a label."""
    inside, outside = description.shares(label)
    clearest = [(trait.column, trait.mask) for trait in description.traits(binning, label)[:3]]
    traits: dict[int, np.ndarray] = {}
    # A rule's later conditions may only trim it, and then say little of the label as a whole.
    for at, mask in [*description.conditions(label).items(), *clearest]:
        if not traits or (inside[at] - outside[at]) @ mask >= _CLEAR_GAP:
            traits.setdefault(at, mask)

    def words(most: int, is_graded: bool, longest: int) -> str:
        found = dict.fromkeys(
            _trait(description, binning, label, *one, is_graded) for one in traits.items()
        )
        short = [text for text in found if len(text) <= longest] or sorted(found, key=len)[:1]
        return ", ".join(short[:most]) or "the rest"

    rule = description.rule(binning, label)
    brief = (words(most, False, _LONGEST_TRAIT) for most in (_TRAITS, _TRAITS + 1))
    return [*brief, words(3, True, 2 * _LONGEST_TRAIT), rule, f"{rule} ({label})"]


def _trait(
    description: Description,
    binning: Binning,
    label: int,
    at: int,
    mask: np.ndarray,
    is_graded: bool,
) -> str:
    column, counts = binning.columns[at], description.bin_counts[at]
    own, name = counts[:, label] * mask, column.name.replace("_", " ").strip()
    if 2 * own[-1] > own.sum():
        return f"{name} missing"
    admitted = mask & (binning.frequencies[at] > 0)
    span = span_name(binning, at, np.append(mask[:-1], False))
    if admitted.sum() == 1 and span.lower() in _NO:
        return f"no {name}"
    if not binning.ordered[at] and span.lower() in _YES:
        return name
    if (
        not binning.is_number[at]
        and admitted.sum() == 1
        and span.count(" ") > 1
        and span[:4] != "not "
    ):
        return span.strip('"')  # A level such as "No internet service" speaks for itself.
    if not binning.ordered[at] or span == "not missing":
        return f"{name} {span}" if span != "not missing" else f"{name} known"
    grades = _TIMES if column.is_moment else _AMOUNTS
    present = counts[:-1, label]
    rank = binning.ranks[at, :-1] @ present / max(present.sum(), 1e-300)
    lead = (rank - 0.5) / max(1 - present.sum() / counts[:-1].sum(), 1e-9)
    grade = 2 + int(lead > _CLEAR_LEAD) - int(lead < -_CLEAR_LEAD)
    if grade == 2 and admitted[1] and admitted[binning.sizes[at] - 2]:
        return f"extreme {name}"
    if is_graded:
        grade = min(int(rank * len(grades)), len(grades) - 1)
    return f"{grades[grade]} {name}"


def checked_names(
    names: Mapping[int, str] | Sequence[str], earlier: dict[int, str], n_labels: int
) -> dict[int, str]:
    """Return the names that a user has given, with those given `earlier` that they leave."""
    if not isinstance(names, Mapping):
        if isinstance(names, str) or len(names) != n_labels:
            raise InputError(f"Give a list of {n_labels:,} names, or a dict from numbers to names.")
        names = dict(enumerate(names))
    for label, name in names.items():
        if label not in range(n_labels):
            raise InputError(f"There is no cluster {label!r}: they run from 0 to {n_labels - 1}.")
        if not (isinstance(name, str) and name.strip()):
            raise InputError(f"The name of cluster {label} must be some text, not {name!r}.")
    given = earlier | {int(label): name.strip() for label, name in names.items()}
    if twice := [name for name, count in Counter(given.values()).items() if count > 1]:
        raise InputError(f"Two clusters would be named {twice[0]!r}.")
    return given
