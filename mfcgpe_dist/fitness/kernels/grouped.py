"""The grouped fitness for a whole batch of trees.

Samples are sorted by fold and class, and padded to whole blocks of lanes with copies of the last.
Half a squared distance is |q|² / 2 - (q·r - |r|² / 2), and only the bracket depends on the
neighbour r. Coordinates are rounded to 16 bits, so the brackets are exact on every processor, and
one instruction multiplies and adds two features.
"""

import math
from functools import partial, reduce

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from mfcgpe_dist.compiled import Floats, Ints, Matrix, kernel
from mfcgpe_dist.fitness.kernels.lanes import LANES, load_lanes, store_lanes
from mfcgpe_dist.fitness.kernels.tiles import (
    SIDE,
    accumulate,
    operation,
    pick,
    repeat,
    row_at,
)
from mfcgpe_dist.fitness.objective import WORST
from mfcgpe_dist.gp.running import run_tree
from mfcgpe_dist.loops import mean_of

SOFTNESS = 0.2
_RUNS = (4, 2, 1)  # neighbours that are measured together, as many as are left
_LONGEST = 32_000  # steps from the centre to the furthest sample: a bracket then fits 32 bits
_NO_NEIGHBOUR = -(2**31)
_ROUNDING = 1e-24  # a variance below this share of the squared mean is rounding error


@operation
def _sum_powers(
    builder: ir.IRBuilder, values: ir.Value, origin: ir.Value, rows: ir.Value, out: ir.Value
) -> None:
    """`out` gets the sums of `values - origin` and of its squares, over `rows` of `SIDE` values."""

    def add_row(total: ir.Value, power: int, row: ir.Value) -> ir.Value:
        own = builder.load(row_at(builder, values, builder.mul(row, row.type(SIDE))), align=8)
        gap = builder.fsub(own, repeat(builder, origin))
        return builder.fadd(total, builder.fmul(gap, gap) if power else gap)

    zero = repeat(builder, origin.type(0.0))
    for power, total in enumerate(accumulate(builder, [zero, zero], rows, add_row)):
        lanes = (builder.extract_element(total, rows.type(lane)) for lane in range(SIDE))
        builder.store(reduce(builder.fadd, lanes), builder.gep(out, [rows.type(power)]))


def paired_products(builder: ir.IRBuilder, a: ir.Value, b: ir.Value) -> ir.Value:
    """Each lane holds two 16-bit numbers. LLVM knows this pattern as x86's `pmaddwd`."""
    narrow, wide = (ir.VectorType(ir.IntType(bits), 2 * LANES) for bits in (16, 32))
    products = builder.mul(*(builder.sext(builder.bitcast(x, narrow), wide) for x in (a, b)))
    halves = (pick(builder, products, products, [*range(at, 2 * LANES, 2)]) for at in (0, 1))
    return builder.add(*halves)


@operation
def _approach(
    builder: ir.IRBuilder,
    pairs: ir.Value,
    stride: ir.Value,
    count: ir.Value,
    folds: ir.Value,
    block: ir.Value,
    start: ir.Value,
    stop: ir.Value,
    nearest: ir.Value,
    label: ir.Value,
) -> None:
    """Raise row `label` of `nearest` to a cell's greatest bracket, in the lanes of other folds."""
    index = stride.type

    def neighbour(values: ir.Value, run: ir.Value, r: int) -> ir.Value:
        value = builder.load(builder.gep(builder.gep(values, [run]), [index(r)]))
        return repeat(builder, value, LANES)

    def add_pair(run: ir.Value, total: ir.Value, r: int, pair: ir.Value) -> ir.Value:
        values = builder.gep(builder.gep(pairs, [stride]), [builder.mul(pair, stride)])
        own = load_lanes(builder, builder.gep(values, [block]))
        return builder.add(total, paired_products(builder, own, neighbour(values, run, r)))

    def greater(a: ir.Value, b: ir.Value) -> ir.Value:
        return builder.select(builder.icmp_signed(">", a, b), a, b)

    out = builder.gep(nearest, [builder.mul(label, index(LANES))])
    before, first = load_lanes(builder, out), start
    most = cgutils.alloca_once_value(builder, before)
    for size in _RUNS:
        end = builder.sub(stop, builder.urem(builder.sub(stop, first), index(size)))
        with cgutils.for_range_slice(builder, first, end, index(size)) as (run, _):
            norms = [neighbour(pairs, run, r) for r in range(size)]
            totals = accumulate(builder, norms, count, partial(add_pair, run))
            builder.store(reduce(greater, totals, builder.load(most)), most)
        first = end
    theirs = repeat(builder, builder.load(builder.gep(folds, [start])), LANES)
    shared = builder.icmp_signed("==", load_lanes(builder, builder.gep(folds, [block])), theirs)
    store_lanes(builder, builder.select(shared, before, builder.load(most)), out)


@kernel
def _standardise(work: Matrix, formulas: Ints, rows: int, sums: Floats, points: np.ndarray) -> int:
    """Fill `points` with the formulas that vary, and count them; -1 if one is not finite.

    Sums are taken about the last sample, so its copies add nothing, and little cancels.
    """
    kept = 0
    for row in formulas:
        values = work[row]
        _sum_powers(values, values[-1], len(values) // SIDE, sums)
        shift = sums[0] / rows
        mean, variance = values[-1] + shift, sums[1] / rows - shift * shift
        if not math.isfinite(variance):
            return -1
        if variance > _ROUNDING * mean * mean:
            gain, out = 1.0 / math.sqrt(variance), points[kept]
            for i in range(len(values)):
                out[i] = (values[i] - mean) * gain
            kept += 1
    return kept


@kernel
def _round_in_pairs(points: np.ndarray, features: int, pairs: np.ndarray) -> np.float32:
    """Fill `pairs` with -|r|² / 2 and then two features a row. Return the steps to a unit."""
    squares, norms, longest = points[-1], pairs[0], 0
    points[features].fill(0.0)  # the last one's partner, if it has none
    squares.fill(1.0)
    for feature in range(features):
        for i in range(len(squares)):
            squares[i] += points[feature, i] * points[feature, i]
    for i in range(len(squares)):
        longest = max(longest, int(squares[i]))
    steps = np.float32(_LONGEST / math.sqrt(longest))
    norms.fill(0)
    for pair in range((features + 1) // 2):
        first, second, out = points[2 * pair], points[2 * pair + 1], pairs[1 + pair]
        for i in range(len(out)):
            a, b = np.int32(np.rint(steps * first[i])), np.int32(np.rint(steps * second[i]))
            out[i] = a << 16 | b & 0xFFFF
            norms[i] -= a * a + b * b
    for i in range(len(norms)):
        norms[i] >>= 1
    return steps


@kernel
def _find_nearest(
    pairs: np.ndarray, features: int, block: int, layout: tuple, nearest: np.ndarray
) -> None:
    """For each class and lane, the greatest bracket among the samples of other folds."""
    classes, folds, edges, _ = layout
    count, first, last = (features + 1) // 2, folds[block], folds[block + LANES - 1]
    nearest.fill(_NO_NEIGHBOUR)
    for cell in range(len(edges) - 1):
        start, stop = edges[cell], edges[cell + 1]
        if not first == folds[start] == last:
            _approach(pairs, len(folds), count, folds, block, start, stop, nearest, classes[start])


@kernel
def _root_shares(
    norms: np.ndarray,
    nearest: np.ndarray,
    gain: np.float32,
    classes: Ints,
    weights: np.ndarray,
    out: np.ndarray,
) -> None:
    """Of each lane's own class. `gain` turns half a squared distance into the mean difference."""
    softness, total = np.float32(SOFTNESS), weights[-1]
    total.fill(1e-30)
    for label in range(len(nearest)):
        brackets, own = nearest[label], weights[label]
        for lane in range(LANES):
            gap = softness - gain * (np.float32(norms[lane]) + np.float32(brackets[lane]))
            own[lane] = np.float32(brackets[lane] != _NO_NEIGHBOUR) / (gap * gap)
            total[lane] += own[lane]
    for lane in range(LANES):
        out[lane] = weights[classes[lane], lane]
    for lane in range(LANES):
        out[lane] = math.sqrt(out[lane] / total[lane])


@kernel
def score_trees(
    codes: np.ndarray,
    lengths: Ints,
    work: Matrix,
    inputs: int,
    layout: tuple,
    space: tuple,
    cases: np.ndarray,
    scores: Floats,
) -> None:
    """Each tree's root shares go to its row of `cases`, or to the only row."""
    stack, sums, points, pairs, nearest, weights = space
    classes, _, _, importance = layout
    for row in range(len(lengths)):
        count = run_tree(codes[row, : lengths[row]], work, inputs, stack)
        features = _standardise(work, stack[:count], len(importance), sums, points)
        scores[row] = WORST
        if features > 0:
            steps, shares = _round_in_pairs(points, features, pairs), cases[row % len(cases)]
            gain = np.float32(2.0 / features / steps / steps)
            for at in range(0, len(classes), LANES):
                _find_nearest(pairs, features, at, layout, nearest)
                _root_shares(pairs[0][at:], nearest, gain, classes[at:], weights, shares[at:])
            for sample in range(len(importance)):
                sums[sample] = importance[sample] * shares[sample]
            scores[row] = mean_of(sums)
