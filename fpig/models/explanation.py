"""Why each row got its label: what each of its pairs says for it, against the runner-up."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from fpig.errors import InputError
from fpig.models.labeller import Labeller
from fpig.models.scoring.scorer import Block
from fpig.table.cells import distinct_texts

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
    order = np.argsort(-scores[:, :-1], axis=1, kind="stable")
    n_rows, n_pairs = order.shape
    rows = np.arange(n_rows).repeat(n_pairs + 1)
    pairs = np.column_stack([order, np.full(n_rows, n_pairs)]).ravel()
    titles = [" & ".join(chain[at : at + 2]) for at in range(n_pairs)]
    return pd.DataFrame(
        {
            "row": frame.index.to_flat_index().take(rows),
            "cluster": pd.Index(names).take(winners[rows]),
            "rival": pd.Index(names).take(rivals[rows]),
            "columns": pd.Index([*titles, BASELINE]).take(pairs),
            "values": _pair_texts(frame, chain).take(pairs * n_rows + rows).to_pandas(),
            "score": scores[rows, pairs],
        },
        copy=False,
    )


def _pair_texts(frame: pd.DataFrame, chain: list[str]) -> pa.Array:
    """Return the rows' cells as text, pair after pair, and then an empty text for each row."""
    cells = pa.concat_arrays([_texts(frame[name]) for name in chain]).fill_null("missing")
    if len(chain) > 1:
        between = pa.scalar(" & ", pa.large_string())
        cells = pc.binary_join_element_wise(cells[: -len(frame)], cells[len(frame) :], between)
    return pa.concat_arrays([cells, pa.repeat(pa.scalar("", pa.large_string()), len(frame))])


def _texts(series: pd.Series) -> pa.Array:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "fiu" and series.dtype != "f2":
        return pa.array(series.to_numpy(), from_pandas=True).cast(pa.large_string())
    codes, texts = distinct_texts(series)
    return texts.cast(pa.large_string()).take(pa.array(codes, mask=codes < 0))
