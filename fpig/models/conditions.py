"""The bins of one column that best tell a label's rows from the others."""

import numpy as np

from fpig.numerics.kernels import kernel

_MOST_LEVELS = 5  # A longer list is not read.
_SIMPLER = 0.005  # Of a label's rows: what an open end, or one level less, may cost.


@kernel
def best_condition(
    tally: np.ndarray, sizes: np.ndarray, is_number: np.ndarray, others: float, own: float
) -> tuple[int, np.ndarray, float]:
    """Return the column and bins of the most useful next condition, and the rule's correlation.

    `tally` holds, for each column and bin, the weight of other labels and of the label itself
    among the rows that meet the rule so far. `others` and `own` are those of all rows.
    """
    gains, left_others, left_own = np.empty(tally.shape[:2]), 1e-300, 1e-300
    for slot in range(tally.shape[1]):
        left_others, left_own = left_others + tally[0, slot, 0], left_own + tally[0, slot, 1]
    best, best_mask, best_score = 0, np.zeros(tally.shape[1], np.bool_), 0.0
    # At the first price on other rows a bin must beat the average; the second suits rare labels.
    for price in (left_own / left_others, np.sqrt(left_own / left_others)):
        for column in range(len(tally)):
            for slot in range(tally.shape[1]):
                gains[column, slot] = (
                    tally[column, slot, 1] - price * tally[column, slot, 0]
                ) / own
        masks = best_masks(gains, sizes, is_number)
        for column in range(len(tally)):
            wrong, kept = 0.0, 0.0
            for slot in range(tally.shape[1]):
                if masks[column, slot]:
                    wrong, kept = wrong + tally[column, slot, 0], kept + tally[column, slot, 1]
            # Matthews' correlation is 0 for a rule that all rows meet, however large the label.
            spread = (kept + wrong) * (own + others - kept - wrong) * own * others
            score = (kept * others - wrong * own) / np.sqrt(max(spread, 1e-9))
            if score > best_score + 1e-9:
                best, best_mask, best_score = column, masks[column], score
    return best, best_mask, best_score


@kernel
def best_masks(gains: np.ndarray, sizes: np.ndarray, is_number: np.ndarray) -> np.ndarray:
    """For each column, mark the bins that gain most, among the sets that are short to name."""
    masks = np.zeros(gains.shape, np.bool_)
    for column in range(len(gains)):
        own, mask = gains[column, : sizes[column]], masks[column, : sizes[column]]
        if is_number[column]:
            _mark_range(own, mask)
        else:
            _mark_levels(own, mask)
        masks[column, -1] = gains[column, -1] > 4 * _SIMPLER
    return masks


@kernel
def _mark_range(gains: np.ndarray, mask: np.ndarray) -> None:
    """Mark a run of bins or, where that gains clearly more, all but a run."""
    size, sums = len(gains), np.zeros(len(gains) + 1)
    for slot in range(size):
        sums[slot + 1] = sums[slot] + gains[slot]
    best, start, stop, is_inside = 0.0, 0, 0, True
    lowest = highest = 1
    for end in range(2, size + 1):
        for begin, inside in ((0, True), (lowest, True), (highest, False)):
            gain = sums[end] - sums[begin]
            cuts = (begin > 1) + (end < size - 1)
            gain = gain - _SIMPLER * cuts if inside else sums[size] - gain - 10 * _SIMPLER
            if gain > best + 1e-12:
                best, start, stop, is_inside = gain, begin, end, inside
        lowest = end if sums[end] < sums[lowest] + 1e-12 and end < size - 1 else lowest
        highest = end if sums[end] > sums[highest] else highest
    for slot in range(1, size - 1):
        mask[slot] = (start <= slot < stop) == is_inside
    # The end bins are for values beyond all that were seen.
    mask[0], mask[size - 1] = mask[1], mask[size - 2]


@kernel
def _mark_levels(gains: np.ndarray, mask: np.ndarray) -> None:
    """Mark a few levels, or all but a few. The last bin, of rare levels, cannot be named."""
    picks, totals = np.zeros((2, len(gains)), np.bool_), np.zeros(2)
    for negated in range(2):
        sign = 1 - 2 * negated
        for _ in range(_MOST_LEVELS):
            best, found = _SIMPLER, -1
            for slot in range(len(gains) - 1):
                if sign * gains[slot] > best + 1e-12 and not picks[negated, slot]:
                    best, found = sign * gains[slot], slot
            if found >= 0:
                picks[negated, found], totals[negated] = True, totals[negated] + best - _SIMPLER
    for slot in range(len(gains)):
        totals[1] += gains[slot]
    is_negated = totals[1] > totals[0] + _SIMPLER / 2
    for slot in range(len(gains)):
        mask[slot] = picks[int(is_negated), slot] != is_negated
