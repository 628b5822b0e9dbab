import random

import numpy as np
import pytest
from deap import base, tools
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2_contingency

from mfcgpe_dist.gp.breeding import Rates, next_generation
from mfcgpe_dist.gp.primitives import FIRST_INPUT
from mfcgpe_dist.gp.rng import rng_for
from mfcgpe_dist.gp.selection import crowded_ranking, lexicase, ranking
from mfcgpe_dist.gp.trees import Trees
from tests.oracles import random_trees

DRAWS = 3000


def individuals(values, weights):
    fitness = type("Fitness", (base.Fitness,), {"weights": tuple(weights)})
    kind = type("Individual", (int,), {})
    made = [kind(row) for row in range(len(values))]
    for individual, own in zip(made, values, strict=True):
        individual.fitness = fitness(tuple(own))
    random.seed(0)
    return made


def assert_same_odds(ours, theirs):
    counts = np.array([np.bincount(each, minlength=99) for each in (ours, theirs)])
    assert chi2_contingency(counts[:, counts.any(axis=0)]).pvalue > 0.001


def copies(count, order, rates, chosen=None):
    """The parent of each child, in a generation that only copies."""
    rules = random_trees(1, count, 0, single_feature=True)[0].rules()
    parents = Trees.of([[FIRST_INPUT + row] for row in range(count)], rules.max_nodes)
    rng = rng_for(0)
    for _ in range(DRAWS // count):
        children = next_generation(parents, order, rules, rates, rng, chosen)
        yield from children.codes[:, 0] - FIRST_INPUT


@pytest.mark.parametrize("size", [1, 2, 7])
def test_the_tournament_picks_parents_with_the_odds_of_deaps(size):
    fitness = np.random.default_rng(size).random(10)
    ours = list(copies(10, ranking(np.ones(10), fitness), Rates(0, size, 0.0, 0.0)))
    assert_same_odds(ours, tools.selTournament(individuals(fitness[:, None], [1]), DRAWS, size))


def test_chosen_parents_are_the_ones_bred():
    chosen = np.array([3, 0, 3, 0, 1, 0, 2, 0])
    assert list(copies(4, np.arange(4), Rates(0, 0, 0.0, 0.0), chosen))[:4] == [3, 3, 1, 2]


@pytest.mark.parametrize("seed", range(2))
def test_lexicase_picks_with_the_odds_of_deaps(seed):
    graded = np.random.default_rng(seed).random((11 + seed, 5)).round(1)
    passed = (graded > 0.5) * 1.0
    for cases, oracle in ((graded, tools.selAutomaticEpsilonLexicase), (passed, tools.selLexicase)):
        theirs = oracle(individuals(cases, [1] * 5), DRAWS)
        assert_same_odds(lexicase(cases, DRAWS, rng_for(seed)), theirs)


def test_lexicase_passes_over_trees_without_a_fitness():
    cases = np.full((4, 3), -np.inf)
    assert set(lexicase(cases, 50, rng_for(0))) == {0, 1, 2, 3}
    cases[2] = 0.1
    assert set(lexicase(cases, 50, rng_for(0))) == {2}


@given(st.sets(st.tuples(st.integers(0, 15), st.integers(1, 12)), min_size=1, max_size=40))
def test_nsga2_ranks_by_deaps_fronts_and_crowding(points):
    points = np.array(list(points))
    order = crowded_ranking(points[:, 1], points[:, 0] / 7)
    theirs = individuals(points / [7, 1], [1, -1])
    tools.selNSGA2(theirs, len(theirs))
    fronts = tools.sortNondominated(theirs, len(theirs))
    merit = {
        row: (number, -round(row.fitness.crowding_dist, 9))
        for number, front in enumerate(fronts)
        for row in front
    }
    for count in {1, len(points) // 2, len(points)}:
        survivors = tools.selNSGA2(theirs, count)
        assert [merit[row] for row in order[:count]] == sorted(merit[row] for row in survivors)


def test_nsga2_puts_repeats_and_trees_without_a_fitness_last():
    fitness, lengths = np.array([-np.inf, 0.9, 0.9, 0.1]), np.array([1, 3, 3, 9])
    assert crowded_ranking(lengths, fitness).tolist() == [1, 3, 2, 0]
    assert crowded_ranking(lengths[:1], fitness[:1]).tolist() == [0]
