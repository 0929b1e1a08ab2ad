"""Why each row got its label: what its columns, alone and together, say against a rival label."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fpig.errors import InputError
from fpig.models.labeller import Labeller
from fpig.models.sample import BinnedSample
from fpig.models.scoring.effects import Effects, is_interaction, join_effects, set_members
from fpig.models.scoring.scorer import Block, Scorer
from fpig.table.cells import distinct_texts

MAX_LINES = 20_000_000
BASELINE, OTHER_INTERACTIONS = "(baseline)", "(other interactions)"
_IMPORTANCE_ROWS = 500
_LISTED_INTERACTIONS = 5
_BATCH_ROWS = 2048
_NO_LINE, _OTHERS = -1, -2


def margins(
    scorer: Scorer, block: Block, labels: np.ndarray, rivals: np.ndarray
) -> Iterator[tuple[np.ndarray, Effects]]:
    """Yield the numbers of some rows, and each effect on their label's lead over its rival."""
    contests = pd.Series(labels).groupby([labels, rivals]).indices
    for (label, rival), members in contests.items():
        for rows in np.array_split(members, -(-len(members) // _BATCH_ROWS)):
            some = block.take(rows)
            own, other = scorer.effects(some, int(label)), scorer.effects(some, int(rival))
            yield rows, join_effects([own, Effects(other.keys, -other.scores)])


def explain_rows(
    labeller: Labeller,
    frame: pd.DataFrame,
    labelling: Callable[[Block], np.ndarray],
    names: np.ndarray,
    noun: str,
) -> pd.DataFrame:
    """Return each row's columns and main interactions, strongest first, and then its baseline."""
    scorer, chain = labeller.scorer, labeller.scorer.chain
    if len(frame) * len(chain) > MAX_LINES:
        raise InputError(
            f"Explaining {len(frame):,} rows of {len(chain):,} columns would pass the limit of "
            f"{MAX_LINES:,} lines. Explain fewer rows at a time."
        )
    block = Block(frame, labeller.binning)
    winners = labelling(block)
    rivals = _runners_up(scorer.scores(block), winners)
    keys = np.full((len(frame), len(chain) + _LISTED_INTERACTIONS + 2), _NO_LINE)
    scores = np.zeros(keys.shape)
    for rows, effects in margins(scorer, block, winners, rivals):
        own_keys, own_scores = _lines(effects)
        keys[rows, : own_keys.shape[1]], scores[rows, : own_keys.shape[1]] = own_keys, own_scores
    listed = keys != _NO_LINE
    rows, (codes, sets) = np.nonzero(listed)[0], pd.factorize(keys[listed])
    members = set_members(np.maximum(sets, 0))
    titles = [
        " & ".join(chain[at] for at in own if at >= 0) or BASELINE for own in members.tolist()
    ]
    kinds = np.select(
        [sets == 0, (sets > 0) & ~is_interaction(sets)], ["baseline", "column"], "interaction"
    )
    return pd.DataFrame(
        {
            "row": frame.index.to_flat_index().take(rows),
            noun: pd.Index(names).take(winners[rows]),
            "rival": pd.Index(names).take(rivals[rows]),
            "kind": pd.Index(kinds).take(codes),
            "columns": pd.Index(titles).where(sets != _OTHERS, OTHER_INTERACTIONS).take(codes),
            "values": _cell_texts(frame, chain, members, codes, rows).to_pandas(),
            "score": scores[listed],
        },
        copy=False,
    )


def pending_importances(
    labeller: Labeller, frame: pd.DataFrame, sample: BinnedSample
) -> Callable[[], np.ndarray]:
    """Return what measures the importances on a few of a sample's rows, once they are wanted."""
    few = slice(_IMPORTANCE_ROWS)
    return partial(
        _importances, labeller, frame.take(sample.sources[few]), sample.rows.weights[few]
    )


def _importances(labeller: Labeller, frame: pd.DataFrame, weights: np.ndarray) -> np.ndarray:
    """Return each column's share of all effects on some rows, in the order of the schema.

    The rival is another row's label, as a runner-up would hide what parts distant labels.
    An interaction is shared evenly among its columns, which gives their Shapley values.
    """
    scorer, block = labeller.scorer, Block(frame, labeller.binning)
    totals = scorer.scores(block)
    labels = totals.argmax(axis=1)
    rivals = np.roll(labels, 1)
    rivals = np.where(rivals == labels, _runners_up(totals, labels), rivals)
    sizes = np.zeros(len(scorer.chain) + 1)
    for rows, effects in margins(scorer, block, labels, rivals):
        members = set_members(effects.keys)
        shares = effects.scores / np.maximum((members >= 0).sum(axis=1), 1)[:, None]
        by_column = np.zeros((len(sizes), len(rows)))  # The last line takes the padding.
        for columns in members.T:
            np.add.at(by_column, columns, shares)
        sizes += np.abs(by_column) @ weights[rows]
    by_name = dict(zip(scorer.chain, sizes[:-1], strict=True))
    found = np.array([by_name.get(column.name, 0.0) for column in labeller.schema.columns])
    return found / (found.sum() or 1)


def _runners_up(scores: np.ndarray, winners: np.ndarray) -> np.ndarray:
    return np.where(np.arange(scores.shape[1]) == winners[:, None], -np.inf, scores).argmax(axis=1)


def _lines(effects: Effects) -> tuple[np.ndarray, np.ndarray]:
    """Return the (n_rows, n_lines) keys and scores of the lines that are listed."""
    together, scores = is_interaction(effects.keys), effects.scores.T
    singles, pairs = np.flatnonzero(~together & (effects.keys > 0)), np.flatnonzero(together)
    listed = np.broadcast_to(pairs, (len(scores), len(pairs)))
    if is_cut := len(pairs) > _LISTED_INTERACTIONS:
        ranks = np.argpartition(-np.abs(scores[:, pairs]), _LISTED_INTERACTIONS, axis=1)
        listed = pairs[np.sort(ranks[:, :_LISTED_INTERACTIONS])]
    listed = np.hstack([np.broadcast_to(singles, (len(scores), len(singles))), listed])
    order = np.argsort(-np.take_along_axis(scores, listed, axis=1), axis=1, kind="stable")
    listed = np.take_along_axis(listed, order, axis=1)
    shown, baseline = (
        np.take_along_axis(scores, listed, axis=1),
        scores[:, effects.keys == 0].sum(axis=1),
    )
    others = scores.sum(axis=1) - shown.sum(axis=1) - baseline
    last = np.broadcast_to([_OTHERS if is_cut else _NO_LINE, 0], (len(scores), 2))
    return np.hstack([effects.keys[listed], last]), np.column_stack([shown, others, baseline])


def _cell_texts(
    frame: pd.DataFrame,
    chain: list[str],
    members: np.ndarray,
    codes: np.ndarray,
    rows: np.ndarray,
) -> pa.Array:
    """Return each line's cells as text. `codes` are the lines' places among the `members`."""
    nothing, between = (pa.scalar(text, pa.large_string()) for text in ("", " & "))
    texts = [_texts(frame[name]).fill_null("missing") for name in chain]
    cells = pa.concat_arrays([*texts, pa.repeat(nothing, len(frame))])
    padded = members.copy()
    padded[members[:, -1] < 0, -1] = len(chain)
    parts = [
        cells.take(pa.array(columns * len(frame) + rows, mask=columns < 0))
        for columns in padded.T[:, codes]
    ]
    return pc.binary_join_element_wise(*parts, between, null_handling="skip")


def _texts(series: pd.Series) -> pa.Array:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiu" and series.dtype != "f2":
        return pa.array(series.to_numpy(), from_pandas=True).cast(pa.large_string())
    codes, texts = distinct_texts(series)
    return texts.cast(pa.large_string()).take(pa.array(codes, mask=codes < 0))
