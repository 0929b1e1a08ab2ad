"""Marking the numeric columns that are plain measurements, all at once.

Judging a column takes a Series and a sort. Its extremes show whether that could find anything.
"""

import numpy as np
import pandas as pd

from fpig.table.identifiers import could_count
from fpig.table.missing_codes import FAR, looks_like_code
from fpig.table.times import EARLIEST_COMPACT_DATE

_BLOCK_CELLS = 1 << 19


def plain_measurements(frame: pd.DataFrame, n_rows: int) -> np.ndarray:
    """Mark the columns of a table's sample that surely are numbers, to be taken as they are."""
    plain = np.zeros(frame.shape[1], bool)
    dtypes = frame.dtypes.tolist()
    step = max(16, _BLOCK_CELLS // len(frame))
    for dtype in set(dtypes):
        if not (isinstance(dtype, np.dtype) and dtype.kind in "fiu"):
            continue
        alike = np.flatnonzero([other == dtype for other in dtypes])
        values = (frame if len(alike) == len(dtypes) else frame.iloc[:, alike]).to_numpy().T
        for start in range(0, len(alike), step):
            block = np.ascontiguousarray(values[start : start + step])
            plain[alike[start : start + step]] = _are_plain(block, n_rows)
    return plain


def _are_plain(columns: np.ndarray, n_rows: int) -> np.ndarray:
    least, greatest = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
    low, high = least.astype(np.float64), greatest.astype(np.float64)
    doubtful = ~(low < high) | could_count(low, high, columns.shape[1], n_rows)
    doubtful |= (np.maximum(high, -low) >= EARLIEST_COMPACT_DATE) & (high == np.floor(high))
    doubtful |= np.isinf(low) | np.isinf(high)
    for at in np.flatnonzero(np.abs(low) >= 1):
        doubtful[at] |= looks_like_code(float(str(least[at])))
    for at in np.flatnonzero(np.abs(high) >= 1):
        doubtful[at] |= looks_like_code(float(str(greatest[at])))
    # A far value at one end leaves all the others near the other end.
    for end, other_end in ((least, greatest), (greatest, least)):
        at_end = columns == end[:, None]
        for at in np.flatnonzero(~doubtful & (end != 0) & (at_end.sum(axis=1) > 2)):
            rest = columns[at, ~at_end[at]].astype(np.float64)
            spread = np.nanmax(np.abs(rest - other_end[at]))
            doubtful[at] = 0 < FAR * spread < high[at] - low[at]
    return ~doubtful
