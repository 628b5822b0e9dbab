"""Whole generations. A population is one array of codes, a tree a row, and the trees' lengths."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, kernel
from mfcgpe_dist.gp.chance import below, uniform
from mfcgpe_dist.gp.variation import Rules, copy_nodes, half_and_half, vary
from mfcgpe_dist.settings import MAX_NODES

_SCRATCH = 2 * MAX_NODES + 8


class Trees(NamedTuple):
    codes: np.ndarray  # int16, one tree a row, padded to a common width
    lengths: Ints

    @classmethod
    def empty(cls, count: int, width: int) -> "Trees":
        return cls(np.zeros((count, width), np.int16), np.zeros(count, np.int64))

    @classmethod
    def of(cls, trees: Sequence[Any]) -> "Trees":
        packed = cls.empty(len(trees), max(map(len, trees)))
        for row, tree in enumerate(trees):
            packed.codes[row, : len(tree)] = tree
            packed.lengths[row] = len(tree)
        return packed

    def take(self, rows: Ints) -> "Trees":
        return Trees(self.codes.take(rows, axis=0), self.lengths.take(rows))

    def tree(self, row: int) -> Ints:
        return self.codes[row, : self.lengths[row]]


class Rates(NamedTuple):
    elites: int
    tournament: int
    crossover: float  # shares of the children that are not elites; the rest are plain copies
    mutation: float


def ranking(lengths: Ints, fitness: Floats) -> Ints:
    """Rows from the best to the worst. Of two equally fit trees the smaller wins."""
    return np.lexsort((lengths, -fitness))


def first_generation(size: int, rules: Rules, generator: Ints) -> Trees:
    trees = Trees.empty(size, rules.max_nodes)
    _seed(*trees, tuple(rules), np.zeros(_SCRATCH, np.int64), generator)
    return trees


def next_generation(
    parents: Trees, fitness: Floats, rules: Rules, rates: Rates, generator: Ints
) -> Trees:
    # The spare last row is where mutation grows its subtrees.
    codes, lengths = Trees.empty(len(fitness) + 1, rules.max_nodes)
    order = ranking(parents.lengths, fitness)
    scratch = np.zeros(_SCRATCH, np.int64)
    _breed(codes, lengths, *parents, order, tuple(rules), tuple(rates), scratch, generator)
    return Trees(codes[:-1], lengths[:-1])


# Named tuples cross into compiled code as plain ones, which numba types ten times faster.
@kernel
def _seed(codes: np.ndarray, lengths: Ints, plain: tuple, scratch: Ints, generator: Ints) -> None:
    for row in range(len(lengths)):
        lengths[row] = half_and_half(codes[row], Rules(*plain), scratch, generator)


@kernel
def _tournament(order: Ints, size: int, generator: Ints) -> int:
    best_rank = len(order)
    for _ in range(size):
        best_rank = min(best_rank, below(generator, len(order)))
    return order[best_rank]


@kernel
def _breed(
    codes: np.ndarray,
    lengths: Ints,
    parents: np.ndarray,
    parent_lengths: Ints,
    order: Ints,
    plain_rules: tuple,
    plain_rates: tuple,
    scratch: Ints,
    generator: Ints,
) -> None:
    rules, rates = Rules(*plain_rules), Rates(*plain_rates)
    for row in range(len(order)):
        elite = row < rates.elites
        mother = order[row] if elite else _tournament(order, rates.tournament, generator)
        parent = parents[mother, : parent_lengths[mother]]
        draw = uniform(generator)
        if elite or draw >= rates.crossover + rates.mutation:
            lengths[row] = copy_nodes(parent, 0, len(parent), codes[row], 0)
            continue
        mutating = draw >= rates.crossover
        father = _tournament(order, rates.tournament, generator)
        donor = codes[len(order)] if mutating else parents[father, : parent_lengths[father]]
        lengths[row] = vary(codes[row], parent, donor, mutating, rules, scratch, generator)
