"""The paper's fitness, (Acc + Dist) / 2, for a whole batch of trees.

Samples are sorted by class and padded to whole tiles with copies of the last one, which changes no
minimum or maximum.
"""

import math

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, Matrix, kernel
from mfcgpe_dist.fitness.kernels.extremes import (
    FAR_KIN,
    HELD_OUT_KIN,
    HELD_OUT_STRANGER,
    STRANGER,
    visit,
)
from mfcgpe_dist.fitness.kernels.lanes import BLOCK
from mfcgpe_dist.fitness.kernels.points import distinct_points
from mfcgpe_dist.fitness.kernels.sieve import visit_near_strangers
from mfcgpe_dist.fitness.kernels.tiles import SIDE
from mfcgpe_dist.fitness.objective import WORST
from mfcgpe_dist.gp.knn import majority_class
from mfcgpe_dist.gp.running import run_tree

FEW_TILES = 24  # up to here, visiting every pair is quicker than choosing among them


def tiles_to_visit(classes: Floats) -> np.ndarray:
    """For each tile, the range of those that it always visits: its block and kin, or all if few."""
    tiles = len(classes) // SIDE
    if tiles <= FEW_TILES:
        return np.tile([0, tiles], (tiles, 1))
    firsts, lasts = classes[::SIDE], classes[SIDE - 1 :: SIDE]
    block = np.arange(tiles) // BLOCK * BLOCK
    starts = np.minimum(lasts.searchsorted(firsts), block)
    ends = np.maximum(firsts.searchsorted(lasts, "right"), np.minimum(block + BLOCK, tiles))
    return np.column_stack([starts, ends])


@kernel
def _find_extremes(
    points: Matrix,
    repeats: Floats,
    tags: Matrix,
    pairing: tuple,
    sieve: tuple | None,
    extremes: Matrix,
) -> None:
    kin, partners = pairing
    extremes.fill(math.inf)
    for tile in range(len(kin)):
        partners[tile] = tile
    for tile in range(len(kin)):
        visit(points, repeats, tags, tile, partners[tile : kin[tile, 1]], extremes)
    if sieve is not None:  # decided when compiling, so a small fit never waits for this part
        visit_near_strangers(points, repeats, tags, kin, sieve, partners, extremes)


@kernel
def _held_out_distances(
    points: Matrix, repeats: Floats, tags: Matrix, query: int, out: Floats
) -> None:
    for i in range(len(out)):
        out[i] = math.inf if tags[1, i] == tags[1, query] else 0.0
    for feature in range(len(repeats)):
        origin, weight = points[feature, query], repeats[feature]
        for i in range(len(out)):
            out[i] += (points[feature, i] - origin) ** 2 * weight


@kernel
def _squashed(margin: float) -> float:
    return 1.0 / (1.0 + math.exp(-5.0 * margin))


@kernel
def score_trees(
    codes: np.ndarray,
    lengths: Ints,
    inputs: int,
    classes: Ints,
    tags: Matrix,
    weights: Floats,
    k: int,
    space: tuple[Matrix, Ints, Matrix, Floats, Matrix, Floats, Floats],
    pairing: tuple,
    sieve: tuple | None,
    scores: Floats,
    cases: Matrix | None,
) -> None:
    """`tags` holds each padded sample's class and fold; `weights` its share of the accuracy.

    `cases`, if given, gets the same measure for each sample alone.
    """
    work, stack, points, all_repeats, extremes, distances, votes = space
    samples = len(classes)
    for row in range(len(lengths)):
        count = run_tree(codes[row, : lengths[row]], work, inputs, stack)
        count = distinct_points(work, stack, count, points, all_repeats)
        if count < 0:
            scores[row] = WORST
            continue
        repeats = all_repeats[:count]
        _find_extremes(points, repeats, tags, pairing, sieve, extremes)
        for i in range(samples):
            distances[i] = math.sqrt(extremes[STRANGER, i]) - math.sqrt(-extremes[FAR_KIN, i])
        margin = accuracy = features = 0.0
        for i in range(samples):
            margin += distances[i]
        for times in repeats:
            features += times
        spread = math.sqrt(max(features, 1.0))
        if cases is not None:
            for i in range(samples):
                cases[row, i] = _squashed(distances[i] / spread) / 2.0
        for i in range(samples):
            kin, stranger = extremes[HELD_OUT_KIN, i], extremes[HELD_OUT_STRANGER, i]
            right = kin < stranger
            if k > 1 or kin == stranger:
                _held_out_distances(points, repeats, tags, i, distances)
                right = majority_class(distances, classes, k, votes) == classes[i]
            accuracy += weights[i] * right
            if cases is not None:
                cases[row, i] += right / 2.0
        scores[row] = (accuracy + _squashed(margin / (samples * spread))) / 2.0
