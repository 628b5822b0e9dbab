"""The operators, and their integer codes. A tree is its nodes' codes in prefix order."""

import math
from typing import NamedTuple

from mfcgpe_dist.compiled import portable

FEATURE, VECTOR = 0, 1

FC2, FCM_FEATURE, FCM_VECTOR = 0, 1, 2
ADD, SUB, MUL, DIV, MIN, MAX = 3, 4, 5, 6, 7, 8
SQRT, LOG, ABS = 9, 10, 11
FIRST_UNARY = SQRT
FIRST_INPUT = 12  # the view's input i has the code FIRST_INPUT + i
MAX_INPUTS = 32_000  # codes are 16-bit


class Operator(NamedTuple):
    name: str
    inputs: tuple[int, ...]
    output: int
    infix: str | None = None


# In the order of their codes.
OPERATORS = (
    Operator("FC2", (FEATURE, FEATURE), VECTOR),
    Operator("FCm", (VECTOR, FEATURE), VECTOR),
    Operator("FCmv", (VECTOR, VECTOR), VECTOR),
    Operator("add", (FEATURE, FEATURE), FEATURE, "+"),
    Operator("sub", (FEATURE, FEATURE), FEATURE, "-"),
    Operator("mul", (FEATURE, FEATURE), FEATURE, "*"),
    Operator("div", (FEATURE, FEATURE), FEATURE),
    Operator("min", (FEATURE, FEATURE), FEATURE),
    Operator("max", (FEATURE, FEATURE), FEATURE),
    Operator("sqrt", (FEATURE,), FEATURE),
    Operator("log", (FEATURE,), FEATURE),
    Operator("abs", (FEATURE,), FEATURE),
)
CODES = {operator.name: code for code, operator in enumerate(OPERATORS)}
ARITHMETIC = ("add", "sub", "mul", "div")


@portable
def divide(a: float, b: float) -> float:
    return a / b if b != 0.0 else 0.0


@portable
def apply(code: int, a: float, b: float) -> float:
    """One operator on one value. A unary operator ignores `b`."""
    if code == ADD:
        return a + b
    if code == SUB:
        return a - b
    if code == MUL:
        return a * b
    if code == DIV:
        return divide(a, b)
    if code == MIN:
        return b if b < a else a
    if code == MAX:
        return b if b > a else a
    if code == SQRT:
        return math.sqrt(abs(a))
    if code == LOG:
        return math.log(abs(a)) if a != 0.0 else 0.0
    return abs(a)
