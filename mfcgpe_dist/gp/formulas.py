"""Trees as nested nodes and as text, without DEAP."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from mfcgpe_dist.gp.operators import FCM_VECTOR, FEATURE, FIRST_INPUT, MUL, OPERATORS, VECTOR


class Node(NamedTuple):
    code: int
    children: tuple["Node", ...] = ()

    @property
    def output(self) -> int:
        return VECTOR if self.code <= FCM_VECTOR else FEATURE

    def codes(self) -> list[int]:
        return [self.code] + [code for child in self.children for code in child.codes()]

    def features(self) -> list["Node"]:
        """The constructed features, in the order of the tree's output."""
        if self.output == FEATURE:
            return [self]
        return [feature for child in self.children for feature in child.features()]


def parse(codes: Sequence[int]) -> Node:
    """Nest a tree's codes. Raises ValueError unless they are exactly one well-typed tree."""
    remaining = iter(codes)
    root = _next_node(remaining)
    if next(remaining, None) is not None:
        raise ValueError("a tree has nodes left over")
    return root


def _next_node(remaining: Iterator[int]) -> Node:
    code = next(remaining, None)
    if code is None:
        raise ValueError("a tree ends too early")
    if code >= FIRST_INPUT:
        return Node(int(code))
    operator = OPERATORS[code]
    children = tuple(_next_node(remaining) for _ in operator.inputs)
    if tuple(child.output for child in children) != operator.inputs:
        raise ValueError(f"{operator.name} has an input of the wrong type")
    return Node(int(code), children)


def formula(node: Node, names: Sequence[str]) -> str:
    """A feature as an expression that repeats the tree's arithmetic exactly, in its order."""
    if not node.children:
        return names[node.code - FIRST_INPUT]
    operator = OPERATORS[node.code]
    parts = [formula(child, names) for child in node.children]
    if operator.infix is None:
        return f"{operator.name}({', '.join(parts)})"
    left, right = node.children
    if _binding(left) < _binding(node):
        parts[0] = f"({parts[0]})"
    if _binding(right) <= _binding(node):
        parts[1] = f"({parts[1]})"
    return f" {operator.infix} ".join(parts)


def _binding(node: Node) -> int:
    if not node.children or OPERATORS[node.code].infix is None:
        return 3
    return 2 if node.code == MUL else 1
