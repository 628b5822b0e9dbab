"""Typed tree generation, crossover and mutation (Koza 1992; Montana 1995), on integer codes."""

from typing import NamedTuple

import numpy as np

from mfcgpe_dist.compiled import Ints, kernel
from mfcgpe_dist.gp.chance import below, uniform
from mfcgpe_dist.gp.operators import FC2, FCM_VECTOR, FEATURE, FIRST_INPUT, OPERATORS, VECTOR

_ARITY = np.array([len(operator.inputs) for operator in OPERATORS] + [0])
_INPUT_TYPES = np.array([(operator.inputs * 2)[:2] for operator in OPERATORS])
_LEAF_CHANCE = 0.5  # of ending a branch early, when a tree is grown and not full
_MUTATION_HEIGHTS = 3
_ATTEMPTS = 8  # to make a child within the limits, before the parent is copied instead


class Rules(NamedTuple):
    """A view's grammar and limits, in the form that compiled code reads."""

    inputs: int
    operators: int  # bit c is set when the feature operator with code c may be used
    root: int
    min_initial_depth: int
    max_initial_depth: int
    max_depth: int
    max_nodes: int


@kernel
def _arity(code: int) -> int:
    return _ARITY[min(code, FIRST_INPUT)]


@kernel
def _output_type(code: int) -> int:
    return VECTOR if code <= FCM_VECTOR else FEATURE


@kernel
def subtree_end(tree: Ints, start: int) -> int:
    unfilled = 1
    while unfilled:
        unfilled += _arity(tree[start]) - 1
        start += 1
    return start


@kernel
def depth_of(tree: Ints, length: int, heights: Ints) -> int:
    top = 2
    for position in range(length - 1, -1, -1):
        arity = _arity(tree[position])
        first = heights[top - 1] + 1 if arity > 0 else 0
        second = heights[top - 2] + 1 if arity > 1 else 0
        top += 1 - arity
        heights[top - 1] = max(first, second)
    return heights[2]


@kernel
def generate(
    out: Ints, root: int, height: int, full: bool, rules: Rules, pending: Ints, generator: Ints
) -> int:
    """Write a random tree of at most `height` into `out`. Return its length; 0 if too long."""
    pending[0], pending[1] = root, height
    top, length = 2, 0
    while top:
        if length == len(out):
            return 0
        top -= 2
        wanted, room = pending[top], pending[top + 1]
        if wanted == VECTOR:
            code = FC2 if room <= 1 else below(generator, FCM_VECTOR + 1)
        elif room <= 0 or (not full and uniform(generator) < _LEAF_CHANCE):
            code = FIRST_INPUT + below(generator, rules.inputs)
        else:
            code = FC2
            while not rules.operators >> code & 1:
                code = below(generator, FIRST_INPUT)
        out[length] = code
        length += 1
        for argument in range(_arity(code) - 1, -1, -1):
            pending[top], pending[top + 1] = _INPUT_TYPES[code, argument], room - 1
            top += 2
    return length


@kernel
def half_and_half(out: Ints, rules: Rules, scratch: Ints, generator: Ints) -> int:
    """A tree for the first generation: full or grown, at a depth drawn from the initial range."""
    depths = rules.max_initial_depth - rules.min_initial_depth + 1
    height = min(rules.min_initial_depth + below(generator, depths), rules.max_depth)
    full = uniform(generator) < 0.5
    length = 0
    while not length:
        length = generate(out, rules.root, height, full, rules, scratch, generator)
        height -= 1
    return length


@kernel
def copy_nodes(source: Ints, start: int, stop: int, out: Ints, at: int) -> int:
    # Unsigned indices spare the test for negative ones, which lets the loop become a block copy.
    for offset in range(stop - start):
        out[np.uint64(at + offset)] = source[np.uint64(start + offset)]
    return at + stop - start


@kernel
def vary(
    child: Ints,
    parent: Ints,
    donor: Ints,
    mutating: bool,
    rules: Rules,
    scratch: Ints,
    generator: Ints,
) -> int:
    """Replace a subtree of `parent` with one of the same type; return the child's length.

    Crossover takes the new subtree from `donor`. Mutation grows one, with `donor` as its space.
    """
    for _ in range(_ATTEMPTS):
        cut = below(generator, len(parent))
        wanted = _output_type(parent[cut])
        if mutating:
            height = below(generator, _MUTATION_HEIGHTS) + (wanted == VECTOR)
            start = 0
            stop = generate(
                donor, wanted, height, uniform(generator) < 0.5, rules, scratch, generator
            )
        else:
            # Any tree has a feature, and a vector if the parent has one, so this ends.
            start = below(generator, len(donor))
            while _output_type(donor[start]) != wanted:
                start = below(generator, len(donor))
            stop = subtree_end(donor, start)
        rest = subtree_end(parent, cut)
        if stop == start or len(parent) - (rest - cut) + (stop - start) > rules.max_nodes:
            continue
        length = copy_nodes(parent, 0, cut, child, 0)
        length = copy_nodes(donor, start, stop, child, length)
        length = copy_nodes(parent, rest, len(parent), child, length)
        if depth_of(child, length, scratch) <= rules.max_depth:
            return length
    return copy_nodes(parent, 0, len(parent), child, 0)
