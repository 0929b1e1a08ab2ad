"""One step of boosting: choose three columns and their cuts by gain, and fit their table.

A table is a tree of three levels, each of which reads one column. Node 1 is the root, node n has
the children 2n and 2n + 1, and the leaves are 8 to 15. A histogram holds a gradient and a
curvature for each node, column and bin.
"""

import numpy as np

from fpig.models.scoring.boosted import LEAVES, LEVELS, cell_of, leaf_of
from fpig.numerics.kernels import kernel
from fpig.numerics.simd import loader, store

_RATE = 0.3
_LONGEST_STEP = 1.0  # In log odds: where curvature is slight, Newton's step overshoots.
_RIDGE = 2.0
_LEAST_CURVATURE = 1.0
_LEVEL_PRIOR = 10.0  # Curvature that draws a rare level to the middle of the levels' order.
_LEVEL_PRICE = 0.3  # About what sorting one more level gains by chance.
_SAMPLING = 4.0  # Times its gradient and curvature, the chance that a row is read.
_SEARCHED_ROWS = 16_000  # Those past this set the table's values, but not its cuts.
_LEAST_ODDS = np.float32(1e-20)  # Keeps clear of subnormal numbers, which are slow.
_load = loader(2)


@kernel(fastmath={"contract"})
def draw_rows(
    odds: np.ndarray,
    totals: np.ndarray,
    is_own: np.ndarray,
    weights: np.ndarray,
    keys: np.ndarray,
    salt: int,
    rows: np.ndarray,
    slopes: np.ndarray,
) -> int:
    """Sample rows by how much they have to teach of one class, and return how many.

    Most rows are plainly not of a given class, so many classes cost little more than a few.
    """
    one, taken, count = np.float32(1), np.empty(len(keys), np.uint8), 0
    for row in range(len(keys)):
        share = odds[row] / totals[row]
        size = abs(np.float32(is_own[row]) - share) + share * (one - share)
        luck = np.float32(np.uint32(keys[row] * np.uint32(salt)) >> np.uint32(8))
        taken[row] = luck < size * weights[row] * np.float32(_SAMPLING * 2**24)
    for row in range(len(keys)):
        rows[count] = row
        count += taken[row]
    for at in range(count):
        row = rows[at]
        share = min(odds[row] / totals[row], one)
        gradient, curvature = np.float32(is_own[row]) - share, share * (one - share)
        weight = max(weights[row], one / (np.float32(_SAMPLING) * (abs(gradient) + curvature)))
        slopes[at, 0], slopes[at, 1] = weight * gradient, weight * curvature
    return count


@kernel
def choose_cuts(
    by_row: np.ndarray,
    sizes: np.ndarray,
    is_number: np.ndarray,
    rows: np.ndarray,
    slopes: np.ndarray,
    histograms: np.ndarray,
    columns: np.ndarray,
    groups: np.ndarray,
) -> float:
    """Fill in each level's column and its bins' groups, and return the gain.

    Bit b of a bin's group says whether the level's b-th node sends it right. A first column that
    is given, and so not negative, keeps its groups.
    """
    count, slots = min(len(rows), _SEARCHED_ROWS), groups.shape[1]
    nodes, members = np.ones(count, np.uint8), np.empty(count + 1, np.uint32)
    order, ratios, total = np.empty(slots, np.int64), np.empty(slots), 0.0
    for level in range(LEVELS):
        for node in range(2**level, 2 ** (level + 1), 2):
            _count_siblings(by_row, rows, slopes, nodes, node, members, histograms)
        own = histograms[2**level : 2 ** (level + 1)]
        if level or columns[0] < 0:
            best = -1.0
            for column in range(len(sizes)):
                gain, size, by_order = 0.0, sizes[column], is_number[column]
                for node in range(len(own)):
                    gain += _best_cut(own[node, column], size, by_order, order, ratios)[0]
                if gain > best:
                    best, columns[level] = gain, column
            column, total = columns[level], total + best
            for node in range(len(own)):
                _, cut, with_gaps = _best_cut(
                    own[node, column], sizes[column], is_number[column], order, ratios
                )
                for at in range(cut):
                    groups[level, order[at]] |= 1 << node
                groups[level, slots - 1] |= with_gaps << node
        sides, column = groups[level], columns[level]
        for at in range(count if level < LEVELS - 1 else 0):
            side = sides[by_row[rows[at], column]] >> (nodes[at] - 2**level) & 1
            nodes[at] = 2 * nodes[at] + side
    return total


@kernel
def fit_values(
    bins: np.ndarray,
    columns: np.ndarray,
    groups: np.ndarray,
    rows: np.ndarray,
    slopes: np.ndarray,
    values: np.ndarray,
    odds: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Set each leaf's value by a damped Newton step, and apply it to every row's odds."""
    first, second, third = bins[columns[0]], bins[columns[1]], bins[columns[2]]
    leaves, leaf_in = np.empty(len(odds), np.uint8), np.zeros(256, np.uint8)
    for a in range(2):
        for b in range(4):
            for c in range(16):
                leaf_in[cell_of(a, b, c)] = leaf_of(a, b, c)
    for row in range(len(odds)):
        cell = cell_of(groups[0, first[row]], groups[1, second[row]], groups[2, third[row]])
        leaves[row] = leaf_in[cell]
    sums, factors = np.zeros((LEAVES, 2), np.float32), np.empty(LEAVES, np.float32)
    for at in range(len(rows)):
        place = 2 * np.int64(leaves[rows[at]])
        store(sums, place, _load(sums, place) + _load(slopes, 2 * at))
    for leaf in range(LEAVES):
        step = _RATE * sums[leaf, 0] / (sums[leaf, 1] + _RIDGE)
        values[leaf] = min(max(step, -_LONGEST_STEP), _LONGEST_STEP)
        factors[leaf] = np.exp(values[leaf])
    for row in range(len(odds)):
        changed = max(odds[row] * factors[leaves[row]], _LEAST_ODDS)
        totals[row] += changed - odds[row]
        odds[row] = changed


@kernel
def _count_siblings(
    by_row: np.ndarray,
    rows: np.ndarray,
    slopes: np.ndarray,
    nodes: np.ndarray,
    left: int,
    members: np.ndarray,
    histograms: np.ndarray,
) -> None:
    """Count the rows of the smaller of two nodes. The other has the rest of their parent's."""
    lead = np.int64(0)
    for at in range(len(nodes)):
        lead += np.int64(nodes[at] == left) - np.int64(nodes[at] == left + 1)
    node, count = left + (lead > 0 and left > 1), 0
    for at in range(len(nodes)):
        members[count] = at
        count += nodes[at] == node
    own, stride = histograms[node].ravel(), 2 * histograms.shape[2]
    for place in range(len(own)):
        own[place] = 0
    for at in members[:count]:
        slope, cells = _load(slopes, 2 * np.int64(at)), by_row[rows[at]]
        for column in range(len(cells)):
            place = column * stride + 2 * np.int64(cells[column])
            store(own, place, _load(own, place) + slope)
    other, parent = histograms[node ^ 1].ravel(), histograms[node // 2].ravel()
    for place in range(len(own) if left > 1 else 0):
        other[place] = parent[place] - own[place]


@kernel(fastmath={"contract"})
def _best_cut(
    histogram: np.ndarray, size: int, is_number: bool, order: np.ndarray, ratios: np.ndarray
) -> tuple[float, int, int]:
    """Return the best gain, how many bins of `order` go right, and whether gaps go with them.

    Numbers keep their order, and levels are sorted by their own Newton step.
    """
    gap_gradient, gap_curvature = np.float64(histogram[-1, 0]), np.float64(histogram[-1, 1])
    gradient, curvature, count = gap_gradient, gap_curvature, 0
    for slot in range(size):
        gradient, curvature = gradient + histogram[slot, 0], curvature + histogram[slot, 1]
        order[count] = slot
        count += is_number or histogram[slot, 1] > 1e-3
    if curvature < 2 * _LEAST_CURVATURE:
        return 0.0, 0, 0
    for at in range(0 if is_number else count):
        slot, place = order[at], at
        pull = _LEVEL_PRIOR * gradient / (curvature + _RIDGE)
        ratio = (histogram[slot, 0] + pull) / (histogram[slot, 1] + _LEVEL_PRIOR)
        while place and ratios[place - 1] > ratio:
            ratios[place], order[place] = ratios[place - 1], order[place - 1]
            place -= 1
        ratios[place], order[place] = ratio, slot
    price = 0.0 if is_number else _LEVEL_PRICE * max(count - 2, 0)
    uncut = gradient**2 / (curvature + _RIDGE) + price
    best, cut, best_with_gaps = uncut, 0, 0
    for with_gaps in range(1 + (gap_curvature > 1e-3)):
        right, weight = with_gaps * gap_gradient, with_gaps * gap_curvature + _RIDGE
        for at in range(count):
            right, weight = right + histogram[order[at], 0], weight + histogram[order[at], 1]
            rest = curvature + 2 * _RIDGE - weight
            crossed = right**2 * rest + (gradient - right) ** 2 * weight
            if crossed > best * weight * rest and min(weight, rest) > _RIDGE + _LEAST_CURVATURE:
                best, cut, best_with_gaps = crossed / (weight * rest), at + 1, with_gaps
    return best - uncut, cut, best_with_gaps
