"""Choosing the few pairs of tiles that can hold a sample's nearest stranger.

Half a squared distance is |q|² / 2 + |r|² / 2 - q·r. In single precision that takes a sixth of the
exact form's instructions. Every pair is estimated so, and those that come within the estimate's
error of the nearest stranger, or of the nearest held-out kin, are then measured exactly. So the
score is that of visiting every pair, to the last bit.
"""

import math

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, Matrix, kernel
from mfcgpe_dist.fitness.kernels.extremes import HELD_OUT_KIN, STRANGER, visit
from mfcgpe_dist.fitness.kernels.lanes import BLOCK, LANES, copy, estimate, lower, mark_within
from mfcgpe_dist.fitness.kernels.tiles import SIDE

_BAND = 256  # tiles whose estimates wait for later blocks; this keeps memory linear in the rows
_ROUNDING = 2.0**-23  # twice that of one step in single precision
_UNDERFLOW = 1e-30


def sieve_space(features: int, tiles: int) -> tuple:
    return (
        np.empty((tiles, (features + 1) * SIDE), np.float32),
        np.empty(tiles * SIDE),
        np.zeros((features + 1) * LANES, np.float32),
        np.zeros((-(-tiles // BLOCK), (min(tiles, _BAND) + BLOCK + 1) * LANES), np.float32),
        np.empty((tiles + 1, LANES), np.float32),
        np.empty((tiles, BLOCK), np.uint8),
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
def _estimate_block(
    coarse: np.ndarray,
    features: int,
    first: int,
    start: int,
    block: np.ndarray,
    estimates: np.ndarray,
    waiting: np.ndarray,
) -> None:
    """Estimate the block at tile `first` against the tiles from `start` on, for both sides."""
    for own in range(min(BLOCK, len(coarse) - first)):
        for row in range(features + 1):
            for r in range(SIDE):
                value = coarse[first + own, np.uint64(row * SIDE + r)]
                block[np.uint64(row * LANES + own * SIDE + r)] = value
    for other in range(start, len(coarse)):
        mirror = waiting[other // BLOCK][first % _BAND * LANES + other % BLOCK * SIDE :]
        estimate(block, coarse[other], features, estimates[other], mirror)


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
    """`kin[tile]` is the range of tiles that it has already visited, its own block among them."""
    coarse, norms, block, waiting, estimates, marks = space
    tiles, limits = len(coarse), estimates[-1]
    error = (len(repeats) + 4) * _ROUNDING
    _coarsen(points, repeats, error, coarse, norms)
    for band in range(0, tiles, _BAND):
        for first in range(band, tiles, BLOCK):
            count, end = min(BLOCK, tiles - first), band + _BAND
            for other in range(band, min(first, end)):
                copy(waiting[first // BLOCK][(other - band) * LANES :], estimates[other])
            if first < end:
                end = tiles
                _estimate_block(
                    coarse, len(repeats), first, kin[first, 1], block, estimates, waiting
                )
            for own in range(count):
                for other in range(kin[first + own, 0], kin[first + own, 1]):
                    estimates[other, own * SIDE : own * SIDE + SIDE].fill(math.nan)
            limits.fill(math.inf)
            for other in range(band, end):
                lower(limits, estimates[other])
            for lane in range(count * SIDE):
                sample = first * SIDE + lane
                nearest = min(2.0 * limits[lane], extremes[STRANGER, sample])
                wanted = max(nearest, extremes[HELD_OUT_KIN, sample])
                limits[lane] = wanted / 2.0 + 8.0 * error * (norms[sample] + wanted) + _UNDERFLOW
            for other in range(band, end):
                mark_within(estimates[other], limits, marks[other])
            for own in range(count):
                chosen = 0
                for other in range(band, end):
                    partners[chosen] = other
                    chosen += marks[other, own] != 0
                visit(points, repeats, tags, first + own, partners[:chosen], extremes)
