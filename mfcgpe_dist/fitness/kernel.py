"""The paper's fitness, (Acc + Dist) / 2, for a whole batch of trees.

Samples are sorted by class and padded to whole tiles with copies of the last one, which changes no
minimum or maximum. Each pair of samples is visited once, and no distance is stored.
"""

import math

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, Matrix, kernel
from mfcgpe_dist.fitness.objective import WORST
from mfcgpe_dist.fitness.tiles import (
    SIDE,
    across,
    add_square,
    down,
    filled,
    keep_least,
    subtract,
    where_equal,
)
from mfcgpe_dist.gp.neighbours import majority_class
from mfcgpe_dist.gp.running import run_tree
from mfcgpe_dist.gp.scaling import varies

# Rows of `extremes`: each sample's squared distance to the nearest of another class, minus that
# to the farthest of its own, and that to the nearest of each kind outside its fold.
STRANGER, FAR_KIN, HELD_OUT_STRANGER, HELD_OUT_KIN = range(4)
EXTREMES = 4


@kernel
def scale_features(work: Matrix, rows: Ints, count: int, points: Matrix) -> int:
    """Scale the varying features to [0, 1] in `points`. Return their number; -1 if not finite."""
    kept = 0
    width = work.shape[1]
    for feature in range(count - 1, -1, -1):
        row = rows[feature]
        low = high = work[row, 0]
        faults = 0
        for i in range(0, width, 2):
            a, b = work[row, i], work[row, min(i + 1, width - 1)]
            low, high = min(low, min(a, b)), max(high, max(a, b))
        for i in range(width):
            faults += math.isnan(work[row, i])
        if faults or not math.isfinite(high - low):
            return -1
        if varies(low, high):
            for i in range(width):
                points[kept, i] = (work[row, i] - low) / (high - low)
            kept += 1
    return kept


@kernel
def _find_extremes(points: Matrix, count: int, tags: Matrix, extremes: Matrix) -> None:
    width, stride = tags.shape[1], points.shape[1]
    for kind in range(EXTREMES):
        for i in range(width):
            extremes[kind, i] = math.inf
    zero, never = filled(0.0), filled(math.inf)
    for i in range(0, width, SIDE):
        for j in range(i, width, SIDE):
            distance = zero
            for feature in range(count):
                at = feature * stride
                gap = subtract(across(points, at + i), down(points, at + j))
                distance = add_square(distance, gap)
            folds_i, folds_j = across(tags, width + i), down(tags, width + j)
            if tags[0, j] <= tags[0, i + SIDE - 1]:  # some pairs share a class
                classes_i, classes_j = across(tags, i), down(tags, j)
                tile = where_equal(classes_i, classes_j, subtract(zero, distance), never)
                keep_least(extremes, FAR_KIN * width + i, FAR_KIN * width + j, tile)
                tile = where_equal(classes_i, classes_j, distance, never)
                tile = where_equal(folds_i, folds_j, never, tile)
                keep_least(extremes, HELD_OUT_KIN * width + i, HELD_OUT_KIN * width + j, tile)
                distance = where_equal(classes_i, classes_j, never, distance)
            keep_least(extremes, STRANGER * width + i, STRANGER * width + j, distance)
            tile = where_equal(folds_i, folds_j, never, distance)
            keep_least(extremes, HELD_OUT_STRANGER * width + i, HELD_OUT_STRANGER * width + j, tile)


@kernel
def _held_out_distances(points: Matrix, count: int, tags: Matrix, query: int, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = math.inf if tags[1, i] == tags[1, query] else 0.0
    for feature in range(count):
        origin = points[feature, query]
        for i in range(len(out)):
            out[i] += (points[feature, i] - origin) ** 2


@kernel
def score_trees(
    codes: np.ndarray,
    lengths: Ints,
    inputs: int,
    classes: Ints,
    tags: Matrix,
    weights: Floats,
    k: int,
    space: tuple[Matrix, Ints, Matrix, Matrix, Floats, Floats],
    scores: Floats,
) -> None:
    """`tags` holds each padded sample's class and fold; `weights` its share of the accuracy."""
    work, stack, points, extremes, distances, votes = space
    samples = len(classes)
    for row in range(len(lengths)):
        count = run_tree(codes[row, : lengths[row]], work, inputs, stack)
        count = scale_features(work, stack, count, points)
        if count < 0:
            scores[row] = WORST
            continue
        _find_extremes(points, count, tags, extremes)
        for i in range(samples):
            distances[i] = math.sqrt(extremes[STRANGER, i]) - math.sqrt(-extremes[FAR_KIN, i])
        margin = accuracy = 0.0
        for i in range(samples):
            margin += distances[i]
        for i in range(samples):
            kin, stranger = extremes[HELD_OUT_KIN, i], extremes[HELD_OUT_STRANGER, i]
            right = kin < stranger
            if k > 1 or kin == stranger:
                _held_out_distances(points, count, tags, i, distances)
                right = majority_class(distances, classes, k, votes) == classes[i]
            accuracy += weights[i] * right
        margin /= samples * math.sqrt(max(count, 1))
        scores[row] = (accuracy + 1.0 / (1.0 + math.exp(-5.0 * margin))) / 2.0
