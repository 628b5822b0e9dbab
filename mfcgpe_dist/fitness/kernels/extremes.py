"""Each sample's nearest and farthest neighbours, found a pair of tiles at a time.

Samples are sorted by class. One visit serves both tiles, and no distance is stored. The features
are the first `len(repeats)` rows of `points`; `tags` holds each sample's class and fold.
"""

import math

from mfcgpe_dist.compiled import Floats, Ints, Matrix, kernel
from mfcgpe_dist.fitness.kernels.tiles import (
    SIDE,
    across,
    down,
    filled,
    keep_least,
    squared_distances,
    subtract,
    where_equal,
)

# Rows of `extremes`: the squared distance to the nearest sample of another class, minus that to
# the farthest of its own, and that to the nearest of each kind outside its fold.
STRANGER, FAR_KIN, HELD_OUT_KIN, HELD_OUT_STRANGER = range(4)
EXTREMES = 4


@kernel
def visit(
    points: Matrix, repeats: Floats, tags: Matrix, tile: int, partners: Ints, extremes: Matrix
) -> None:
    width, stride = tags.shape[1], points.shape[1]
    zero, never = filled(0.0), filled(math.inf)
    i = tile * SIDE
    for partner in partners:
        j = partner * SIDE
        distance = squared_distances(points, stride, repeats, len(repeats), i, j)
        folds_i, folds_j = across(tags, width + i), down(tags, width + j)
        if tags[0, min(i, j)] == tags[0, max(i, j) + SIDE - 1]:  # all pairs share a class
            keep_least(extremes, FAR_KIN * width + i, FAR_KIN * width + j, subtract(zero, distance))
            kin = where_equal(folds_i, folds_j, never, distance)
            keep_least(extremes, HELD_OUT_KIN * width + i, HELD_OUT_KIN * width + j, kin)
            continue
        if tags[0, max(i, j)] <= tags[0, min(i, j) + SIDE - 1]:  # some pairs share a class
            classes_i, classes_j = across(tags, i), down(tags, j)
            kin = where_equal(classes_i, classes_j, subtract(zero, distance), never)
            keep_least(extremes, FAR_KIN * width + i, FAR_KIN * width + j, kin)
            kin = where_equal(classes_i, classes_j, distance, never)
            kin = where_equal(folds_i, folds_j, never, kin)
            keep_least(extremes, HELD_OUT_KIN * width + i, HELD_OUT_KIN * width + j, kin)
            distance = where_equal(classes_i, classes_j, never, distance)
        keep_least(extremes, STRANGER * width + i, STRANGER * width + j, distance)
        distance = where_equal(folds_i, folds_j, never, distance)
        keep_least(extremes, HELD_OUT_STRANGER * width + i, HELD_OUT_STRANGER * width + j, distance)
