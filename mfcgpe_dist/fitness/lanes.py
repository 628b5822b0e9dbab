"""Single-precision steps of the sieve, on 32 samples at once, for compiled code.

Unlike those in `tiles.py`, they may round differently from one processor to another. Arrays must
be contiguous, and offsets are not checked.
"""

from llvmlite import ir
from numba.core import cgutils

from mfcgpe_dist.fitness.tiles import SIDE, least_of, operation, repeat

LANES = 32
_LANES = ir.VectorType(ir.FloatType(), LANES)


def _load(builder: ir.IRBuilder, array: ir.Value) -> ir.Value:
    return builder.load(builder.bitcast(array, _LANES.as_pointer()), align=4)


def _store(builder: ir.IRBuilder, lanes: ir.Value, array: ir.Value) -> None:
    builder.store(lanes, builder.bitcast(array, _LANES.as_pointer()), align=4)


@operation
def least_remainder(
    builder: ir.IRBuilder, block: ir.Value, tile: ir.Value, features: ir.Value, out: ir.Value
) -> None:
    """out[lane] = min over r of tile[0, r] - sum over f of block[f, lane] * tile[f + 1, r]"""
    index = features.type

    def tile_row(row: ir.Value) -> list[ir.Value]:
        first = builder.gep(tile, [builder.mul(row, index(SIDE))])
        cells = [builder.load(builder.gep(first, [index(r)])) for r in range(SIDE)]
        return [repeat(builder, cell, LANES) for cell in cells]

    totals = [cgutils.alloca_once_value(builder, start) for start in tile_row(index(0))]
    with cgutils.for_range(builder, features) as loop:
        lanes = _load(builder, builder.gep(block, [builder.mul(loop.index, index(LANES))]))
        for total, value in zip(totals, tile_row(builder.add(loop.index, index(1))), strict=True):
            product = builder.fmul(lanes, value, flags=["contract"])
            builder.store(builder.fsub(builder.load(total), product, flags=["contract"]), total)
    rows = [builder.load(total) for total in totals]
    while len(rows) > 1:
        rows = [least_of(builder, a, b) for a, b in zip(rows[::2], rows[1::2], strict=True)]
    _store(builder, rows[0], out)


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
