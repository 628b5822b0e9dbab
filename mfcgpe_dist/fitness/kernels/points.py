"""A tree's features as points in the unit cube."""

import math

from mfcgpe_dist.compiled import Floats, Ints, Matrix, kernel
from mfcgpe_dist.gp.knn import varies


@kernel
def _equal(a: Floats, b: Floats) -> bool:
    if a[0] != b[0]:
        return False
    differences = 0
    for i in range(len(a)):
        differences += a[i] != b[i]
    return differences == 0


@kernel
def scale(values: Floats, out: Floats) -> int:
    """Return 1 with the values in [0, 1] in `out`, 0 if they are constant, -1 if not finite."""
    low = high = values[0]
    faults = 0
    for i in range(0, len(values), 2):
        a, b = values[i], values[min(i + 1, len(values) - 1)]
        low, high = min(low, min(a, b)), max(high, max(a, b))
    for i in range(len(values)):
        faults += math.isnan(values[i])
    if faults or not math.isfinite(high - low):
        return -1
    if not varies(low, high):
        return 0
    for i in range(len(values)):
        out[i] = (values[i] - low) / (high - low)
    return 1


@kernel
def distinct_points(work: Matrix, stack: Ints, count: int, points: Matrix, repeats: Floats) -> int:
    """Scale each distinct, varying feature that `run_tree` left, and count its repeats.

    Returns their number, or -1 if a feature is not finite. `stack` is used up.
    """
    kept = 0
    for position in range(count - 1, -1, -1):
        row = stack[position]
        twin = 0
        while twin < kept and not _equal(work[stack[count - 1 - twin]], work[row]):
            twin += 1
        if twin < kept:
            repeats[twin] += 1.0
            continue
        outcome = scale(work[row], points[kept])
        if outcome < 0:
            return -1
        stack[count - 1 - kept], repeats[kept] = row, 1.0
        kept += outcome
    return kept
