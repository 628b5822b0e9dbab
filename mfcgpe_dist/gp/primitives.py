"""What a tree is made of, and the 16-bit code of each part.

A negative code is a constant, and holds its value. From FIRST_INPUT on, a code is one of the view's
inputs. Those between are primitives: the collectors, then a block for each number of arguments.

To add a primitive, give it the next code in its block, a last row in PRIMITIVES and a branch in
`apply`. `extra_operators` then offers it.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mfcgpe_dist.compiled import Floats, portable

FEATURE, VECTOR = 0, 1

BLOCK_SIZE = 32
BUILT_IN_A_BLOCK = 16  # the rest of each block is for a user's own primitives
MAX_ARITY = 4
FC2, FCM_FEATURE, FCM_VECTOR = range(3)
SQRT, LOG, ABS = range(BLOCK_SIZE, BLOCK_SIZE + 3)
ADD, SUB, MUL, DIV, MIN, MAX = range(2 * BLOCK_SIZE, 2 * BLOCK_SIZE + 6)
FIRST_INPUT = (MAX_ARITY + 1) * BLOCK_SIZE
MAX_INPUTS = 32_000

# Constants have three significant digits. Their codes rise with their values, on both sides of 0.
ZERO_CODE = -16_384
_DECADE = 900
_LEAST_POWER = -11  # of the last digit
CONSTANT_CODES = range(ZERO_CODE - 18 * _DECADE, ZERO_CODE + 18 * _DECADE + 1)


class Primitive(NamedTuple):
    name: str
    inputs: tuple[int, ...]
    output: int
    function: Callable[..., np.ndarray | list[np.ndarray]]  # of whole columns
    sign: str = ""  # in a drawing, in place of the name
    infix: str = ""  # in a formula, between the arguments
    binding: int = 3  # an operator of a higher binding is applied first
    latex: str = ""  # `{}` stands for the arguments, if any; `<` and `>` mark brackets that grow
    meaning: str = ""  # where the name does not say it all

    @property
    def arity(self) -> int:
        return len(self.inputs)


@portable
def divide(a: float, b: float) -> float:
    return a / b if b != 0.0 else (a if math.isnan(a) else 0.0)


@portable
def apply(code: int, a: float, b: float) -> float:
    """One primitive on one value. A unary one ignores `b`. A missing value, NaN, stays missing."""
    if code == ADD:
        return a + b
    if code == SUB:
        return a - b
    if code == MUL:
        return a * b
    if code == DIV:
        return divide(a, b)
    if code == MIN:
        return b if b < a or math.isnan(b) else a
    if code == MAX:
        return b if b > a or math.isnan(b) else a
    if code == SQRT:
        return math.sqrt(abs(a))
    if code == LOG:
        return math.log(abs(a)) if a != 0.0 else 0.0
    return abs(a)


def _collect(*parts: Floats | list[Floats]) -> list[Floats]:
    return [column for part in parts for column in (part if isinstance(part, list) else [part])]


def _on_columns(code: int, a: Floats, b: Floats | float = 0.0) -> Floats:
    return np.vectorize(apply, otypes=[float])(code, a, b)


def _operator(code: int, name: str, **texts: Any) -> tuple[int, Primitive]:
    inputs = (FEATURE,) * (code // BLOCK_SIZE)
    return code, Primitive(name, inputs, FEATURE, partial(_on_columns, code), **texts)


# Random draws go by a row's place here, so moving a row changes what a seed gives.
PRIMITIVES = dict(
    [
        (FC2, Primitive("FC2", (FEATURE, FEATURE), VECTOR, _collect)),
        (FCM_FEATURE, Primitive("FCm", (VECTOR, FEATURE), VECTOR, _collect)),
        (FCM_VECTOR, Primitive("FCmv", (VECTOR, VECTOR), VECTOR, _collect, "FCm")),
        _operator(ADD, "add", sign="+", infix="+", binding=1, latex="+"),
        _operator(SUB, "sub", sign="−", infix="-", binding=1, latex="-"),
        _operator(MUL, "mul", sign="×", infix="*", binding=2, latex=r"\cdot"),
        _operator(DIV, "div", sign="÷", latex=r"\mathbin{/}", meaning="a / b, or 0 where b is 0"),
        _operator(MIN, "min", latex=r"\min<({}>)"),
        _operator(MAX, "max", latex=r"\max<({}>)"),
        _operator(
            SQRT,
            "sqrt",
            latex=r"<\lvert {}>\rvert^{{1/2}}",
            meaning="the square root of the size of a",
        ),
        _operator(
            LOG,
            "log",
            latex=r"\ln<\lvert {}>\rvert",
            meaning="the natural logarithm of the size of a, or 0 where a is 0",
        ),
        _operator(ABS, "abs", latex=r"<\lvert {}>\rvert"),
    ]
)
CODES = {primitive.name: code for code, primitive in PRIMITIVES.items()}
ALWAYS_USED = (FC2, FCM_FEATURE, FCM_VECTOR, ADD, SUB, MUL, DIV)
EXTRA_OPERATORS = tuple(name for name, code in CODES.items() if code not in ALWAYS_USED)


@portable
def constant_value(code: int) -> float:
    steps = abs(code - ZERO_CODE) - 1
    if steps < 0:
        return 0.0
    digits = float(100 + steps % _DECADE) * (1.0 if code > ZERO_CODE else -1.0)
    power = steps // _DECADE + _LEAST_POWER
    scale = 1.0
    for _ in range(abs(power)):
        scale *= 10.0
    # Both numbers are exact, so the result is the very float that its printed digits give.
    return digits * scale if power >= 0 else digits / scale


def constant_code(value: float) -> int:
    """The code of a finite value, rounded to three digits. Raises ValueError if it is too large."""
    digits, power = f"{abs(value):.2e}".replace(".", "").split("e")
    steps = max(0, (int(power) - 2 - _LEAST_POWER) * _DECADE + int(digits) - 99) if value else 0
    code = ZERO_CODE + (steps if value > 0 else -steps)
    if code not in CONSTANT_CODES:
        raise ValueError(f"the constant {value} is too large")
    return code
