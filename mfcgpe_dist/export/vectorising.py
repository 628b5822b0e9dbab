"""Rewrites a portable function's element-wise loops as whole-array numpy, with the same bits.

In `for i in range(n)`, `i` becomes `np.arange(n)` and the body runs once. That holds only where no
turn depends on an earlier one, other than through a running sum, minimum or maximum. The source
cannot show whether two names stand for the same memory, so `all_at_once` checks as it runs.
"""

import ast
import copy
import re

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints
from mfcgpe_dist.export.source import names_in

# Calls, by their number of arguments, that numpy rounds exactly as the scalar code does.
_EXACT_CALLS = {"abs": 1, "math.sqrt": 1, "min": 2, "max": 2}
_ELEMENT_WISE = (ast.Name, ast.Constant, ast.Tuple, ast.Attribute, ast.BinOp)
_OPERATORS = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Load, ast.Store)


def all_at_once(counter: Ints, written: list, read: list) -> list[Ints]:
    """The counter's values all at once, or one by one if a written array may overlap another."""
    for at, array in enumerate(written):
        for other in written[:at] + read:
            if np.may_share_memory(array, other):
                return list(counter[:, None])
    return [counter] if len(counter) else []


def running_sum(start: float, terms: Floats) -> float:
    """Adds in order, as a loop does; np.sum would add in pairs and round differently."""
    return np.add.accumulate(np.concatenate(([start], terms)))[-1]


def running_min(start: float, values: Floats) -> float:
    return min(start, np.fmin.reduce(values, initial=np.inf))


def running_max(start: float, values: Floats) -> float:
    return max(start, np.fmax.reduce(values, initial=-np.inf))


def each_min(a: Floats, b: Floats) -> Floats:
    """Like `min`, and unlike np.minimum, it passes over a NaN that comes second."""
    return np.where(b < a, b, a)


def each_max(a: Floats, b: Floats) -> Floats:
    return np.where(b > a, b, a)


HELPERS = (all_at_once, each_min, each_max, running_sum, running_min, running_max)


def vectorised(function: ast.AST) -> ast.AST:
    function = copy.deepcopy(function)
    return _Loops(_live_after_loops(function)).visit(function)


def _live_after_loops(function: ast.AST) -> set[str]:
    """The names that are read somewhere other than in a loop that has just assigned them."""
    live: set[str] = set()

    def visit(node: ast.AST, fresh: frozenset[str]) -> None:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id not in fresh:
            live.add(node.id)
        elif isinstance(node, ast.For):
            visit(node.iter, fresh)
            fresh |= set(names_in([node.target], ast.Store))
            for statement in node.body:
                inner = isinstance(statement, ast.For | ast.If | ast.While)
                stored = frozenset(names_in([statement], ast.Store))
                visit(statement, fresh - stored if inner else fresh)
                fresh = fresh | stored if isinstance(statement, ast.Assign) else fresh - stored
        else:
            for child in ast.iter_child_nodes(node):
                visit(child, fresh)

    visit(function, frozenset())
    return live


class _Loops(ast.NodeTransformer):
    def __init__(self, live: set[str]) -> None:
        self.live = live

    def visit_For(self, loop: ast.For) -> ast.AST | list[ast.stmt]:
        match loop:
            case ast.For(ast.Name(counter), ast.Call(ast.Name("range"), bounds), body, []):
                varying = {counter}
                lines = [self._statement(each, loop, varying) for each in body]
                if all(lines) and counter not in self.live:
                    written = dict.fromkeys(_arrays(loop, ast.Store))
                    read = [each for each in dict.fromkeys(_arrays(loop)) if each not in written]
                    values = f"np.arange({', '.join(map(ast.unparse, bounds))})"
                    every = f"all_at_once({values}, [{', '.join(written)}], [{', '.join(read)}])"
                    return ast.parse(f"for {counter} in {every}: {'; '.join(lines)}").body
        return self.generic_visit(loop)

    def _statement(self, node: ast.stmt, loop: ast.For, varying: set[str]) -> str:
        """The statement for all turns at once, or "" if there is none."""
        if running := _running_value(node):
            name, helper, term = running
            alone = _mentions(loop, name) == _mentions(node, name)
            if alone and name not in names_in([term]) and _is_array(term, varying):
                return f"{name} = {helper}({name}, {_with_numpy(term)})"
            return ""
        match node:
            case ast.Assign([ast.Name(name)], value) if _is_array(value, varying):
                if name not in self.live and name not in varying and _starts_in(loop, node, name):
                    varying.add(name)
                    return _with_numpy(node)
            case ast.Assign([ast.Subscript() as place], value) | ast.AugAssign(
                ast.Subscript() as place, ast.Add() | ast.Sub() | ast.Mult(), value
            ):
                if _element_wise([place, value], varying) and _is_own_element(place, loop):
                    return _with_numpy(node)
        return ""


def _running_value(node: ast.stmt) -> tuple[str, str, ast.expr] | None:
    match node:
        case ast.AugAssign(ast.Name(name), ast.Add(), term):
            return name, "running_sum", term
        case ast.Assign([ast.Name(name)], ast.Call(ast.Name("min" | "max" as rule), [old, term])):
            if ast.unparse(old) == name:
                return name, f"running_{rule}", term
        case ast.Assign([ast.Name(name)], ast.IfExp(_, term) as choice):
            new = ast.unparse(term)
            for rule, sign in (("min", "<"), ("max", ">")):
                if ast.unparse(choice) == f"{new} if {new} {sign} {name} else {name}":
                    return name, f"running_{rule}", term
    return None


def _mentions(node: ast.AST, name: str) -> int:
    return (names_in([node]) + names_in([node], ast.Store)).count(name)


def _starts_in(loop: ast.For, assignment: ast.Assign, name: str) -> bool:
    """Whether each turn assigns the name before it reads it."""
    earlier = loop.body[: loop.body.index(assignment)]
    return name not in names_in([*earlier, assignment.value])


def _elements(loop: ast.For) -> list[ast.Subscript]:
    return [
        each for part in loop.body for each in ast.walk(part) if isinstance(each, ast.Subscript)
    ]


def _arrays(loop: ast.For, context: type[ast.expr_context] = ast.Load) -> list[str]:
    """Those whose elements the loop reads, or with `ast.Store` writes."""
    return [ast.unparse(each.value) for each in _elements(loop) if isinstance(each.ctx, context)]


def _is_own_element(place: ast.Subscript, loop: ast.For) -> bool:
    """Whether no two turns touch one element of the place's array."""
    array, counter = ast.unparse(place.value), ast.unparse(loop.target)
    touched = {
        ast.unparse(each.slice) for each in _elements(loop) if ast.unparse(each.value) == array
    }
    indices = place.slice.elts if isinstance(place.slice, ast.Tuple) else [place.slice]
    in_pairs = touched <= {f"2 * {counter}", f"2 * {counter} + 1"}
    return in_pairs or (len(touched) == 1 and counter in map(ast.unparse, indices))


def _is_array(node: ast.expr, varying: set[str]) -> bool:
    return _element_wise([node], varying) and not varying.isdisjoint(names_in([node]))


def _element_wise(nodes: list[ast.expr], varying: set[str]) -> bool:
    return all(_is_exact(each, varying) for node in nodes for each in ast.walk(node))


def _is_exact(node: ast.AST, varying: set[str]) -> bool:
    match node:
        case ast.Call(ast.Name("len"), [array]) | ast.Subscript(array):
            # An array or a record's field, and the same in every turn: so no row of a matrix.
            named = all(map(str.isidentifier, ast.unparse(array).split(".")))
            return named and varying.isdisjoint(names_in([array]))
        case ast.Call(function, arguments):
            return _EXACT_CALLS.get(ast.unparse(function)) == len(arguments)
    return isinstance(node, _ELEMENT_WISE + _OPERATORS)


def _with_numpy(node: ast.AST) -> str:
    return re.sub(r"\b(min|max)\(", r"each_\1(", ast.unparse(node)).replace(
        "math.sqrt(", "np.sqrt("
    )
