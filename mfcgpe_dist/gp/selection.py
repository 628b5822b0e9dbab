"""Which trees become parents, and under NSGA-II which survive."""

import math

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, Matrix, kernel
from mfcgpe_dist.gp.rng import below

_LOWEST_CASE = -1e300  # finite, so that it has a distance from the median


def ranking(lengths: Ints, fitness: Floats) -> Ints:
    """Rows from the best to the worst. Of two equally fit trees the smaller wins."""
    return np.lexsort((lengths, -fitness))


@kernel
def tournament(order: Ints, size: int, rng: Ints) -> int:
    """Of `size` rows drawn with replacement, the one that comes first in `order`."""
    best_rank = len(order)
    for _ in range(size):
        best_rank = min(best_rank, below(rng, len(order)))
    return order[best_rank]


def crowded_ranking(lengths: Ints, fitness: Floats) -> Ints:
    """Rows by NSGA-II's fronts of fitness against size, the least crowded first (Deb et al. 2002).

    Small trees are few and recur, and would soon fill the first front. So a row that repeats an
    earlier one's fitness and size comes after all that do not, and so does one without a fitness.
    """
    order = ranking(lengths, fitness)
    fit, size = fitness[order], lengths[order]
    counted = np.isfinite(fit)
    counted[1:] &= (fit[1:] != fit[:-1]) | (size[1:] != size[:-1])
    fronts = np.empty(np.count_nonzero(counted), np.int64)
    _number_fronts(size[counted], np.empty_like(fronts), fronts)
    by_front = np.argsort(fronts, kind="stable")
    rows, fronts = order[counted][by_front], fronts[by_front]
    first, last = fronts.searchsorted(fronts), fronts.searchsorted(fronts, "right") - 1
    inner = np.flatnonzero((first < np.arange(len(rows))) & (np.arange(len(rows)) < last))
    crowding = np.full(len(rows), np.inf)
    crowding[inner] = sum(
        (values[inner - 1] - values[inner + 1]) / (values[first[inner]] - values[last[inner]])
        for values in (fitness[rows], lengths[rows])
    )
    return np.concatenate([rows[np.lexsort((-crowding, fronts))], order[~counted]])


@kernel
def _number_fronts(sizes: Ints, smallest: Ints, fronts: Ints) -> None:
    """From the fittest down, a tree joins the first front whose trees so far are all larger."""
    count = 0
    for row in range(len(sizes)):
        front = 0
        while front < count and smallest[front] <= sizes[row]:
            front += 1
        count = max(count, front + 1)
        smallest[front], fronts[row] = sizes[row], front


def lexicase(cases: Matrix, count: int, rng: Ints) -> Ints:
    """`count` rows by dynamic epsilon-lexicase selection (La Cava et al. 2016).

    Case after case, in a random order, only the trees within a median absolute deviation of the
    best stay. On scores of pass or fail that is plain lexicase selection.
    """
    trees, columns = cases.shape
    by_case = np.ascontiguousarray(np.maximum(cases.T, _LOWEST_CASE), np.float64)
    chosen = np.empty(count, np.int64)
    _lexicase(by_case, np.arange(columns), np.empty(trees, np.int64), np.empty(trees), rng, chosen)
    return chosen


@kernel
def _lexicase(
    by_case: Matrix, order: Ints, pool: Ints, values: Floats, rng: Ints, chosen: Ints
) -> None:
    for pick in range(len(chosen)):
        left = len(pool)
        for row in range(left):
            pool[row] = row
        for step in range(len(order)):
            other = step + below(rng, len(order) - step)
            order[step], order[other] = order[other], order[step]
            left = _sift(by_case[order[step]], pool, values[:left])
            if left == 1:
                break
        chosen[pick] = pool[below(rng, left)]


@kernel
def _sift(scores: Floats, pool: Ints, values: Floats) -> int:
    """Move those of the first `len(values)` rows of `pool` that pass a case to its front."""
    best, worst = -math.inf, math.inf
    for i in range(len(values)):
        values[i] = scores[pool[i]]
        best, worst = max(best, values[i]), min(worst, values[i])
    if best == worst:
        return len(values)
    middle = _median(values)
    for i in range(len(values)):
        values[i] = abs(values[i] - middle)
    least, kept = best - _median(values), 0
    for i in range(len(values)):
        if scores[pool[i]] >= least:
            pool[kept] = pool[i]
            kept += 1
    return kept


@kernel
def _median(values: Floats) -> float:
    """By Hoare's selection, which reorders `values`. numpy's would allocate."""
    half, low, high = len(values) // 2, 0, len(values) - 1
    while low < high:
        pivot, i, j = values[half], low, high
        while i <= j:
            while values[i] < pivot:
                i += 1
            while values[j] > pivot:
                j -= 1
            if i <= j:
                values[i], values[j] = values[j], values[i]
                i, j = i + 1, j - 1
        low, high = i if j < half else low, j if half < i else high
    if len(values) % 2:
        return values[half]
    lower = values[0]
    for i in range(half):
        lower = max(lower, values[i])
    return (lower + values[half]) / 2
