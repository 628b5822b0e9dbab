"""Choosing the few pairs of tiles that can hold a sample's nearest stranger.

A squared distance is |q|² + 2 (|r|² / 2 - q·r). In single precision that takes a sixth of the
exact form's instructions. Every pair is estimated so, and those that come within the estimate's
error of the nearest stranger, or of the nearest held-out kin, are then measured exactly. So the
score is that of visiting every pair, to the last bit.
"""

import math

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, Matrix, kernel
from mfcgpe_dist.fitness.extremes import HELD_OUT_KIN, visit
from mfcgpe_dist.fitness.lanes import LANES, least_remainder, lower, mark_within
from mfcgpe_dist.fitness.tiles import SIDE

_TILES = LANES // SIDE  # in a block
_ROUNDING = 2.0**-23  # twice that of one step in single precision
_UNDERFLOW = 1e-30


def sieve_space(features: int, tiles: int) -> tuple:
    return (
        np.empty((tiles, (features + 1) * SIDE), np.float32),
        np.empty(tiles * SIDE),
        np.zeros(features * LANES, np.float32),
        np.empty((tiles + 1, LANES), np.float32),
        np.empty((tiles, _TILES), np.uint8),
    )


@kernel
def _coarsen(
    points: Matrix, repeats: Floats, error: float, coarse: np.ndarray, norms: Floats
) -> None:
    """Each tile's halved norms, lowered by their error, then its centred and weighted features."""
    norms.fill(0.0)
    for feature in range(len(repeats)):
        values, weight, centre = points[feature], math.sqrt(repeats[feature]), 0.0
        for tile in range(len(coarse)):
            centre += values[tile * SIDE]
        centre /= len(coarse)
        for i in range(len(norms)):
            norms[i] += ((values[i] - centre) * weight) ** 2
        for tile in range(len(coarse)):
            for r in range(SIDE):
                value = (values[np.uint64(tile * SIDE + r)] - centre) * weight
                coarse[tile, np.uint64((feature + 1) * SIDE + r)] = value
    for tile in range(len(coarse)):
        for r in range(SIDE):
            coarse[tile, r] = norms[np.uint64(tile * SIDE + r)] * (0.5 - error)


@kernel
def visit_near_strangers(
    points: Matrix,
    repeats: Floats,
    tags: Matrix,
    kin: np.ndarray,
    space: tuple,
    partners: Ints,
    extremes: Matrix,
) -> None:
    """`kin[tile]` is the range of tiles that share a class with it. Those are already visited."""
    coarse, norms, block, estimates, marks = space
    tiles, features, limits = len(coarse), len(repeats), estimates[-1]
    error = (features + 4) * _ROUNDING
    _coarsen(points, repeats, error, coarse, norms)
    for first in range(0, tiles, _TILES):
        count = min(_TILES, tiles - first)
        for own in range(count):
            for feature in range(features):
                for r in range(SIDE):
                    value = coarse[first + own, np.uint64((feature + 1) * SIDE + r)]
                    block[np.uint64(feature * LANES + own * SIDE + r)] = value
        limits.fill(math.inf)
        for other in range(tiles):
            if not kin[first + count - 1, 0] <= other < kin[first, 1]:
                least_remainder(block, coarse[other], features, estimates[other])
            if kin[first, 0] <= other < kin[first + count - 1, 1]:
                for own in range(count):
                    if kin[first + own, 0] <= other < kin[first + own, 1]:
                        estimates[other, own * SIDE : own * SIDE + SIDE].fill(math.nan)
            lower(limits, estimates[other])
        for lane in range(count * SIDE):
            sample = first * SIDE + lane
            norm = norms[sample]
            wanted = max(norm + 2.0 * limits[lane], extremes[HELD_OUT_KIN, sample])
            limits[lane] = (wanted - norm) / 2.0 + 5.0 * error * (norm + wanted) + _UNDERFLOW
        for other in range(tiles):
            mark_within(estimates[other], limits, marks[other])
        for own in range(count):
            chosen = 0
            for other in range(tiles):
                partners[chosen] = other
                chosen += marks[other, own] != 0
            visit(points, repeats, tags, first + own, partners[:chosen], extremes)
