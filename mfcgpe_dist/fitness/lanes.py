"""Single-precision steps of the sieve, on 32 samples at once, for compiled code.

Unlike those in `tiles.py`, they may round differently from one processor to another. Arrays must
be contiguous, and offsets are not checked.
"""

from llvmlite import ir
from numba.core import cgutils

from mfcgpe_dist.fitness.tiles import SIDE, least_of, minima, operation, pick, repeat

BLOCK = 4  # tiles
LANES = BLOCK * SIDE
_LANES = ir.VectorType(ir.FloatType(), LANES)


def _load(builder: ir.IRBuilder, array: ir.Value) -> ir.Value:
    return builder.load(builder.bitcast(array, _LANES.as_pointer()), align=4)


def _store(builder: ir.IRBuilder, lanes: ir.Value, array: ir.Value) -> None:
    builder.store(lanes, builder.bitcast(array, lanes.type.as_pointer()), align=4)


@operation
def estimate(
    builder: ir.IRBuilder,
    block: ir.Value,
    tile: ir.Value,
    features: ir.Value,
    out: ir.Value,
    mirror: ir.Value,
) -> None:
    """Find e[q, r] = block[0, q] + tile[0, r] - sum over f > 0 of block[f, q] * tile[f, r].

    out[q] becomes the least over r, and mirror[t * LANES + r] the least over the block's tile t.
    """
    index = features.type

    def row(at: ir.Value) -> tuple[ir.Value, list[ir.Value]]:
        first = builder.gep(tile, [builder.mul(at, index(SIDE))])
        cells = [builder.load(builder.gep(first, [index(r)])) for r in range(SIDE)]
        lanes = _load(builder, builder.gep(block, [builder.mul(at, index(LANES))]))
        return lanes, [repeat(builder, cell, LANES) for cell in cells]

    lanes, values = row(index(0))
    totals = [cgutils.alloca_once_value(builder, builder.fadd(lanes, value)) for value in values]
    with cgutils.for_range(builder, features) as loop:
        lanes, values = row(builder.add(loop.index, index(1)))
        for total, value in zip(totals, values, strict=True):
            product = builder.fmul(lanes, value, flags=["contract"])
            builder.store(builder.fsub(builder.load(total), product, flags=["contract"]), total)
    by_lane, by_row = minima(builder, [builder.load(total) for total in totals])
    _store(builder, by_lane, out)
    for t in range(BLOCK):
        least = pick(builder, by_row, by_row, list(range(t, LANES, BLOCK)))
        _store(builder, least, builder.gep(mirror, [index(t * LANES)]))


@operation
def copy(builder: ir.IRBuilder, values: ir.Value, out: ir.Value) -> None:
    _store(builder, _load(builder, values), out)


@operation
def lower(builder: ir.IRBuilder, least: ir.Value, values: ir.Value) -> None:
    """least[lane] = min(least[lane], values[lane])"""
    _store(builder, least_of(builder, _load(builder, values), _load(builder, least)), least)


@operation
def mark_within(builder: ir.IRBuilder, values: ir.Value, limits: ir.Value, marks: ir.Value) -> None:
    """Set bit r of the byte marks[t] to whether lane r of tile t is within its limit."""
    within = builder.fcmp_ordered("<=", _load(builder, values), _load(builder, limits))
    bits = builder.bitcast(within, ir.IntType(LANES))
    builder.store(bits, builder.bitcast(marks, bits.type.as_pointer()), align=1)
