"""8 x 8 tiles of float64 that stay in vector registers, for compiled code.

numba vectorises only the innermost loop and keeps its sums in memory. These few operations let a
kernel hold 64 distances in registers instead. LLVM maps them to whatever vectors the processor
has, and each is exact or rounds as its scalar form does, so the bits are the same everywhere.
Arrays must be contiguous, and offsets are not checked.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, register_model

SIDE = 8
_ROW = ir.VectorType(ir.DoubleType(), SIDE)
_TILE = ir.ArrayType(_ROW, SIDE)

Row: TypeAlias = ir.Value
Rows: TypeAlias = list[Row]


class _TileType(types.Type):
    def __init__(self) -> None:
        super().__init__("Tile")


@register_model(_TileType)
class _TileModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _TileType) -> None:
        super().__init__(manager, kind, _TILE)


def operation(emit: Callable[..., Rows | None]) -> Any:
    """Make `emit` callable from numba. It sees tiles as lists of rows, and arrays as pointers."""
    result = types.void if emit.__annotations__["return"] is None else _TileType()

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> ir.Value:
        values = []
        for position, kind in enumerate(signature.args[0]):
            value = builder.extract_value(arguments[0], position)
            if isinstance(kind, _TileType):
                value = [builder.extract_value(value, row) for row in range(SIDE)]
            elif isinstance(kind, types.Array):
                value = context.make_array(kind)(context, builder, value).data
            values.append(value)
        rows = emit(builder, *values)
        if rows is None:
            return context.get_dummy_value()
        tile = _TILE(ir.Undefined)
        for position, row in enumerate(rows):
            tile = builder.insert_value(tile, row, position)
        return tile

    def typed(context: Any, *arguments: Any) -> Any:
        return result(types.StarArgTuple.from_types(arguments)), generate

    typed.__name__ = typed.__qualname__ = emit.__name__
    return intrinsic(typed)


def _row_at(builder: ir.IRBuilder, array: ir.Value, offset: ir.Value) -> ir.Value:
    return builder.bitcast(builder.gep(array, [offset]), _ROW.as_pointer())


def pick(builder: ir.IRBuilder, a: Row, b: Row, lanes: list[int]) -> Row:
    return builder.shuffle_vector(a, b, ir.VectorType(ir.IntType(32), len(lanes))(lanes))


def repeat(builder: ir.IRBuilder, value: ir.Value, lanes: int = SIDE) -> Row:
    empty = ir.VectorType(value.type, lanes)(ir.Undefined)
    row = builder.insert_element(empty, value, ir.IntType(32)(0))
    return pick(builder, row, row, [0] * lanes)


def least_of(builder: ir.IRBuilder, a: Row, b: Row) -> Row:
    return builder.select(builder.fcmp_ordered("<", a, b), a, b)


def minima(builder: ir.IRBuilder, rows: Rows) -> tuple[Row, Row]:
    """The least of each lane; and, row after row, the least of each run of `SIDE` lanes."""
    even, odd = (list(range(start, 2 * rows[0].type.count, 2)) for start in (0, 1))
    lanes = runs = rows
    while len(runs) > 1:
        lanes = [least_of(builder, a, b) for a, b in zip(lanes[::2], lanes[1::2], strict=True)]
        runs = [
            least_of(builder, pick(builder, a, b, even), pick(builder, a, b, odd))
            for a, b in zip(runs[::2], runs[1::2], strict=True)
        ]
    return lanes[0], runs[0]


@operation
def filled(builder: ir.IRBuilder, value: ir.Value) -> Rows:
    return [repeat(builder, value)] * SIDE


@operation
def across(builder: ir.IRBuilder, array: ir.Value, offset: ir.Value) -> Rows:
    """tile[r, c] = array[offset + c]"""
    return [builder.load(_row_at(builder, array, offset), align=8)] * SIDE


@operation
def down(builder: ir.IRBuilder, array: ir.Value, offset: ir.Value) -> Rows:
    """tile[r, c] = array[offset + r]"""
    first = builder.gep(array, [offset])
    cells = [builder.gep(first, [offset.type(row)]) for row in range(SIDE)]
    return [repeat(builder, builder.load(cell)) for cell in cells]


@operation
def subtract(builder: ir.IRBuilder, a: Rows, b: Rows) -> Rows:
    return list(map(builder.fsub, a, b))


@operation
def add_square(builder: ir.IRBuilder, total: Rows, a: Rows, weight: ir.Value) -> Rows:
    """total + a * a * weight"""
    terms = map(builder.fmul, map(builder.fmul, a, a), [repeat(builder, weight)] * SIDE)
    return list(map(builder.fadd, total, terms))


@operation
def where_equal(builder: ir.IRBuilder, a: Rows, b: Rows, then: Rows, otherwise: Rows) -> Rows:
    equal = [builder.fcmp_ordered("==", x, y) for x, y in zip(a, b, strict=True)]
    return list(map(builder.select, equal, then, otherwise))


@operation
def keep_least(
    builder: ir.IRBuilder, least: ir.Value, across_at: ir.Value, down_at: ir.Value, tile: Rows
) -> None:
    """Lower `least[across_at + c]` to column c's minimum and `least[down_at + r]` to row r's."""
    for offset, found in zip((across_at, down_at), minima(builder, tile), strict=True):
        place = _row_at(builder, least, offset)
        builder.store(least_of(builder, found, builder.load(place, align=8)), place, align=8)
