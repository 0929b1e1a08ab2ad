"""Why each row got its label: what each of its pairs says for it, against the runner-up."""

from itertools import pairwise

import numpy as np
import pandas as pd

from fpig.errors import InputError
from fpig.models.labeller import Labeller
from fpig.models.scoring.scorer import Block

MAX_LINES = 20_000_000
BASELINE = "(baseline)"


def explain_rows(labeller: Labeller, frame: pd.DataFrame, names: np.ndarray) -> pd.DataFrame:
    """Return a line for each row and pair, strongest first, and one for the row's baseline."""
    scorer, chain = labeller.scorer, labeller.scorer.chain
    if len(frame) * len(chain) > MAX_LINES:
        raise InputError(
            f"Explaining {len(frame):,} rows of {len(chain):,} columns would pass the limit of "
            f"{MAX_LINES:,} lines. Explain fewer rows at a time."
        )
    block = Block(frame, labeller.binning)
    ranking = np.argsort(-scorer.scores(block), axis=1, kind="stable")
    winners, rivals = ranking[:, 0], ranking[:, min(1, labeller.n_labels - 1)]
    scores = scorer.pair_scores(block, winners) - scorer.pair_scores(block, rivals)
    cells = [
        frame[name].astype(str).where(frame[name].notna(), "missing").to_numpy(object)
        for name in chain
    ]
    if len(chain) > 1:
        chain = [f"{one} & {other}" for one, other in pairwise(chain)]
        cells = [one + " & " + other for one, other in pairwise(cells)]
    values = np.column_stack([*cells, np.full(len(frame), "", dtype=object)])
    order = np.argsort(-scores[:, :-1], axis=1, kind="stable")
    order = np.column_stack([order, np.full(len(frame), len(chain))])
    rows = np.arange(len(frame)).repeat(order.shape[1])
    pairs = order.ravel()
    return pd.DataFrame(
        {
            "row": frame.index.to_flat_index()[rows],
            "cluster": names[winners[rows]],
            "rival": names[rivals[rows]],
            "columns": np.array([*chain, BASELINE], dtype=object)[pairs],
            "values": values[rows, pairs],
            "score": scores[rows, pairs],
        }
    )
