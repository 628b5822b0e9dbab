"""A tree is its nodes' codes in prefix order. Its other forms here need no DEAP."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from mfcgpe_dist.compiled import Ints
from mfcgpe_dist.gp.primitives import (
    BLOCK_SIZE,
    CODES,
    CONSTANT_CODES,
    FCM_VECTOR,
    FEATURE,
    FIRST_INPUT,
    MAX_INPUTS,
    PRIMITIVES,
    VECTOR,
    Primitive,
    constant_code,
    constant_value,
)

# A node as a file holds it: a primitive's name, an input's position, or a constant.
Token = str | int | float


class Trees(NamedTuple):
    codes: np.ndarray  # int16, one tree a row, padded to a common width
    lengths: Ints

    @classmethod
    def empty(cls, count: int, width: int) -> "Trees":
        return cls(np.zeros((count, width), np.int16), np.zeros(count, np.int64))

    @classmethod
    def of(cls, trees: Sequence[Any], width: int | None = None) -> "Trees":
        packed = cls.empty(len(trees), width or max(map(len, trees)))
        for row, tree in enumerate(trees):
            packed.codes[row, : len(tree)] = tree
            packed.lengths[row] = len(tree)
        return packed

    def take(self, rows: Ints) -> "Trees":
        return Trees(self.codes.take(rows, axis=0), self.lengths.take(rows))

    def tree(self, row: int) -> Ints:
        return self.codes[row, : self.lengths[row]]


class Node(NamedTuple):
    code: int
    children: tuple["Node", ...] = ()

    @property
    def output(self) -> int:
        return VECTOR if 0 <= self.code <= FCM_VECTOR else FEATURE

    @property
    def primitive(self) -> Primitive:
        """Only for a node with children."""
        return PRIMITIVES[self.code]

    def codes(self) -> list[int]:
        return [self.code] + [code for child in self.children for code in child.codes()]

    def features(self) -> list["Node"]:
        """The constructed features, in the order of the tree's output."""
        if self.output == FEATURE:
            return [self]
        return [feature for child in self.children for feature in child.features()]


def arity(code: int) -> int:
    if code < 0 or code >= FIRST_INPUT:
        return 0
    return 2 if code <= FCM_VECTOR else code // BLOCK_SIZE


def inputs_of(codes: Iterable[int]) -> list[int]:
    """The positions of the inputs that a tree reads, each once, in order."""
    return sorted({int(code) - FIRST_INPUT for code in codes if code >= FIRST_INPUT})


def to_tokens(codes: Iterable[int]) -> list[Token]:
    return [_token(int(code)) for code in codes]


def _token(code: int) -> Token:
    if code < 0:
        return constant_value(code)
    return PRIMITIVES[code].name if code < FIRST_INPUT else code - FIRST_INPUT


def from_tokens(tokens: Iterable[Token], inputs: int = MAX_INPUTS) -> list[int]:
    """Raises ValueError at a token that is no node of a view with that many inputs."""
    return [_code(token, inputs) for token in tokens]


def _code(token: Token, inputs: int) -> int:
    if isinstance(token, float):
        return constant_code(token)
    if isinstance(token, str) and token in CODES:
        return CODES[token]
    if isinstance(token, int) and 0 <= token < inputs:
        return FIRST_INPUT + token
    raise ValueError(f"a tree has an unknown node, {token!r}")


def parse(codes: Iterable[int]) -> Node:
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
    code = int(code)
    if code >= FIRST_INPUT or code in CONSTANT_CODES:
        return Node(code)
    if code not in PRIMITIVES:
        raise ValueError("a tree has an unknown node")
    primitive = PRIMITIVES[code]
    children = tuple(_next_node(remaining) for _ in primitive.inputs)
    if tuple(child.output for child in children) != primitive.inputs:
        raise ValueError(f"{primitive.name} has an input of the wrong type")
    return Node(code, children)


def formula(node: Node, names: Sequence[str]) -> str:
    """A feature as an expression that repeats the tree's arithmetic exactly, in its order."""
    if node.code < 0:
        value = constant_value(node.code)
        return f"({value:g})" if value < 0 else f"{value:g}"
    if not node.children:
        return names[node.code - FIRST_INPUT]
    parts = [formula(child, names) for child in node.children]
    if not node.primitive.infix:
        return f"{node.primitive.name}({', '.join(parts)})"
    left, right = node.children
    if left.children and left.primitive.binding < node.primitive.binding:
        parts[0] = f"({parts[0]})"
    if right.children and right.primitive.binding <= node.primitive.binding:
        parts[1] = f"({parts[1]})"
    return f" {node.primitive.infix} ".join(parts)
