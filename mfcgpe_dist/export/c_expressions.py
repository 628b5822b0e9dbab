"""Expressions of the portable subset, typed and written as C.

Where C differs from Python, as in `//`, `%`, `min` and slices, the text calls a helper from
templates/library.c.
"""

import ast
import math
from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

from mfcgpe_dist.export.literals import c_number
from mfcgpe_dist.export.source import NotPortable

C_TYPES = {
    "None": "void",
    "bool": "bool",
    "int": "Int",
    "float": "double",
    "Floats": "Floats",
    "Ints": "Ints",
    "Matrix": "Matrix",
}
NUMBERS = ("bool", "int", "float")  # each fits in those after it
_ELEMENTS = {"Floats": "float", "Ints": "int"}
_ARRAYS = (*_ELEMENTS, "Matrix")
_ARITHMETIC = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_FLOORED = {ast.FloorDiv: "floor_divide", ast.Mod: "modulo"}
_COMPARISONS = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}
_LIBM = ("sqrt", "exp", "expm1", "log", "log1p", "log2", "log10", "sin", "cos", "tanh", "fabs")
_TESTS = ("isnan", "isinf", "isfinite")
_RESERVED = """auto bool case char const default do double enum extern false float goto inline int
    long register restrict short signed sizeof static struct switch true typedef union unsigned void
    volatile pow"""


class Value(NamedTuple):
    text: str
    kind: str  # a key of C_TYPES, or a record's name
    compound: bool = False

    @property
    def operand(self) -> str:
        return f"({self.text})" if self.compound else self.text


class Signature(NamedTuple):
    """Of a function, or of a record: that takes its fields, and returns its own kind."""

    parameters: dict[str, str]
    returns: str


def local_name(name: str) -> str:
    return f"{name}_" if name in (*_RESERVED.split(), *_LIBM, *_TESTS) else name


def global_name(name: str) -> str:
    return f"MF_{name}" if name.isupper() else f"mf_{name}"


def c_type(kind: str) -> str:
    return C_TYPES.get(kind) or global_name(kind)


def fits(kind: str, wanted: str) -> bool:
    """Whether C converts a `kind` to a `wanted` without losing anything."""
    if kind in NUMBERS and wanted in NUMBERS:
        return NUMBERS.index(kind) <= NUMBERS.index(wanted)
    return kind == wanted


class Expressions:
    """Translates the expressions of one function. `variables` holds its locals' kinds."""

    def __init__(
        self, function: str, constants: dict[str, Any], signatures: dict[str, Signature]
    ) -> None:
        self.function, self.constants, self.signatures = function, constants, signatures
        self.variables: dict[str, str] = {}

    def refusal(self, node: ast.AST, why: str = "is outside the portable subset") -> NotPortable:
        return NotPortable(f"In {self.function}, `{ast.unparse(node).splitlines()[0]}` {why}.")

    def kind(self, annotation: ast.expr) -> str:
        name = ast.unparse(annotation)
        if name not in C_TYPES and name not in self.signatures:
            raise self.refusal(annotation, "is not a portable type")
        return name

    def typed(self, node: ast.expr, wanted: str) -> Value:
        value = self.value(node)
        if not fits(value.kind, wanted):
            raise self.refusal(node, f"is {value.kind} where {wanted} is needed")
        return value

    def value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(int() | float() as number):
                return Value(c_number(number), type(number).__name__)
            case ast.Name(name) if name in self.variables:
                return Value(local_name(name), self.variables[name])
            case ast.Name(name) if type(self.constants.get(name)).__name__ in NUMBERS:
                return Value(global_name(name), type(self.constants[name]).__name__)
            case ast.Attribute(ast.Name("math"), "inf" | "nan" | "pi" | "e" | "tau" as name):
                return Value(c_number(getattr(math, name)), "float")
            case ast.Attribute(owner, name) if (record := self.value(owner)).kind not in C_TYPES:
                kind = self.signatures[record.kind].parameters.get(name)
                if kind:
                    return Value(f"{record.text}.{local_name(name)}", kind)
            case ast.UnaryOp(ast.Not(), operand):
                return Value(f"!{self.typed(operand, 'bool').operand}", "bool", True)
            case ast.UnaryOp(ast.USub(), operand):
                (inner,), kind = self._numbers([operand])
                return Value(f"-{inner.operand}", kind, True)
            case ast.BinOp():
                return self._arithmetic(node)
            case ast.BoolOp(operator, operands):
                sign = " && " if isinstance(operator, ast.And) else " || "
                parts = (self.typed(each, "bool").operand for each in operands)
                return Value(sign.join(parts), "bool", True)
            case ast.Compare(_, operators) if all(type(each) in _COMPARISONS for each in operators):
                return self._comparison(node)
            case ast.IfExp(test, body, otherwise):
                (yes, no), kind = self._numbers([body, otherwise], least="bool")
                condition = self.typed(test, "bool").operand
                return Value(f"{condition} ? {yes.operand} : {no.operand}", kind, True)
            case ast.Subscript():
                return self._subscript(node)
            case ast.Call(keywords=[]):
                return self._call(node)
        raise self.refusal(node)

    def _numbers(self, nodes: Sequence[ast.expr], least: str = "int") -> tuple[list[Value], str]:
        """The values, and the kind that holds them all."""
        values = [self.typed(node, "float") for node in nodes]
        return values, max(least, *(each.kind for each in values), key=NUMBERS.index)

    def _arithmetic(self, node: ast.BinOp) -> Value:
        (left, right), kind = self._numbers([node.left, node.right])
        operator = type(node.op)
        if operator is ast.Div and kind == "int":
            return Value(f"(double){left.operand} / {right.operand}", "float", True)
        if operator in _ARITHMETIC:
            return Value(f"{left.operand} {_ARITHMETIC[operator]} {right.operand}", kind, True)
        if operator in _FLOORED and kind == "int":
            return Value(f"py_{_FLOORED[operator]}({left.text}, {right.text})", kind)
        if operator is ast.Pow and kind == "float":
            return Value(f"pow({left.text}, {right.text})", kind)
        raise self.refusal(node)

    def _comparison(self, node: ast.Compare) -> Value:
        values, _ = self._numbers([node.left, *node.comparators])
        links = zip(values, node.ops, values[1:], strict=False)
        parts = (f"{a.operand} {_COMPARISONS[type(sign)]} {b.operand}" for a, sign, b in links)
        return Value(" && ".join(parts), "bool", True)

    def _subscript(self, node: ast.Subscript) -> Value:
        array = self.value(node.value)
        match array.kind, node.slice:
            case "Floats" | "Ints", ast.Slice(lower, upper, None):
                start = self._index(lower) if lower else "0"
                stop = self._index(upper) if upper else "INT32_MAX"
                return Value(f"py_{array.kind.lower()}({array.text}, {start}, {stop})", array.kind)
            case "Floats" | "Ints", index:
                return Value(f"{array.text}.at[{self._index(index)}]", _ELEMENTS[array.kind])
            case "Matrix", ast.Tuple([row, column]):
                text = f"py_row({array.text}, {self._index(row)}).at[{self._index(column)}]"
                return Value(text, "float")
            case "Matrix", row:
                return Value(f"py_row({array.text}, {self._index(row)})", "Floats")
        raise self.refusal(node)

    def _index(self, node: ast.expr) -> str:
        if isinstance(node, ast.UnaryOp):
            raise self.refusal(node, "counts from the end, which C cannot")
        return self.typed(node, "int").text

    def _call(self, node: ast.Call) -> Value:
        match node.func, node.args:
            case ast.Name(name), arguments if name in self.signatures:
                parameters, returns = self.signatures[name]
                if len(arguments) == len(parameters):
                    values = map(self.typed, arguments, parameters.values())
                    texts = ", ".join(each.text for each in values)
                    call = "({}){{{}}}" if returns == name else "{}({})"
                    return Value(call.format(global_name(name), texts), returns)
            case ast.Name("len"), [array] if self.value(array).kind in _ARRAYS:
                return Value(f"{self.value(array).text}.len", "int")
            case ast.Name("int" | "float" as cast), [number]:
                return Value(f"({C_TYPES[cast]}){self.typed(number, 'float').operand}", cast)
            case ast.Name("abs"), [number]:
                (value,), kind = self._numbers([number])
                return Value(f"{'fabs' if kind == 'float' else 'py_abs'}({value.text})", kind)
            case ast.Name("min" | "max" as name), [_, _, *_] as arguments:
                values_, kind = self._numbers(arguments)
                each_text = (each.text for each in values_)
                return Value(reduce(f"py_{name}_{kind}({{}}, {{}})".format, each_text), kind)
            case ast.Attribute(ast.Name("math"), name), [number] if name in _LIBM:
                return Value(f"{name}({self.typed(number, 'float').text})", "float")
            case ast.Attribute(ast.Name("math"), "ceil" | "floor" as name), [number]:
                return Value(f"py_{name}({self.typed(number, 'float').text})", "int")
            case ast.Attribute(ast.Name("math"), name), [number] if name in _TESTS:
                return Value(
                    f"{name}((double){self.typed(number, 'float').operand}) != 0", "bool", True
                )
        raise self.refusal(node)
