"""Whole generations."""

from typing import NamedTuple

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, kernel
from mfcgpe_dist.gp.rng import below, uniform
from mfcgpe_dist.gp.trees import Trees
from mfcgpe_dist.gp.variation import Rules, copy_nodes, half_and_half, vary
from mfcgpe_dist.settings import MAX_NODES

_SCRATCH = 2 * MAX_NODES + 8


class Rates(NamedTuple):
    elites: int
    tournament: int
    crossover: float  # shares of the children that are not elites; the rest are plain copies
    mutation: float


def ranking(lengths: Ints, fitness: Floats) -> Ints:
    """Rows from the best to the worst. Of two equally fit trees the smaller wins."""
    return np.lexsort((lengths, -fitness))


def first_generation(size: int, rules: Rules, rng: Ints) -> Trees:
    trees = Trees.empty(size, rules.max_nodes)
    _seed(*trees, _plain(rules), np.zeros(_SCRATCH, np.int64), rng)
    return trees


def next_generation(
    parents: Trees, fitness: Floats, rules: Rules, rates: Rates, rng: Ints
) -> Trees:
    # The spare last row is where mutation grows its subtrees.
    codes, lengths = Trees.empty(len(fitness) + 1, rules.max_nodes)
    order = ranking(parents.lengths, fitness)
    scratch = np.zeros(_SCRATCH, np.int64)
    _breed(codes, lengths, *parents, order, _plain(rules), tuple(rates), scratch, rng)
    return Trees(codes[:-1], lengths[:-1])


def _plain(rules: Rules) -> tuple:
    """Numba types a plain tuple ten times faster, and compiles anew for Ray's read-only arrays."""
    return rules.inputs, rules.operators.copy(), rules.constants.copy(), *rules[3:]


@kernel
def _seed(codes: np.ndarray, lengths: Ints, plain: tuple, scratch: Ints, rng: Ints) -> None:
    for row in range(len(lengths)):
        lengths[row] = half_and_half(codes[row], Rules(*plain), scratch, rng)


@kernel
def _tournament(order: Ints, size: int, rng: Ints) -> int:
    best_rank = len(order)
    for _ in range(size):
        best_rank = min(best_rank, below(rng, len(order)))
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
    rng: Ints,
) -> None:
    rules, rates = Rules(*plain_rules), Rates(*plain_rates)
    for row in range(len(order)):
        elite = row < rates.elites
        mother = order[row] if elite else _tournament(order, rates.tournament, rng)
        parent = parents[mother, : parent_lengths[mother]]
        draw = uniform(rng)
        if elite or draw >= rates.crossover + rates.mutation:
            lengths[row] = copy_nodes(parent, 0, len(parent), codes[row], 0)
            continue
        mutating = draw >= rates.crossover
        father = _tournament(order, rates.tournament, rng)
        donor = codes[len(order)] if mutating else parents[father, : parent_lengths[father]]
        lengths[row] = vary(codes[row], parent, donor, mutating, rules, scratch, rng)
