import numpy as np
import pytest
from deap import gp
from hypothesis import given
from hypothesis import strategies as st

from mfcgpe_dist.gp.breeding import Rates, next_generation
from mfcgpe_dist.gp.primitives import ADD, ALWAYS_USED, FC2, FCM_FEATURE, FIRST_INPUT, VECTOR
from mfcgpe_dist.gp.pruning import simpler_trees
from mfcgpe_dist.gp.rng import rng_for, uniform
from mfcgpe_dist.gp.running import construct
from mfcgpe_dist.gp.selection import ranking
from mfcgpe_dist.gp.trees import formula, parse
from tests.oracles import EXTRAS, random_trees
from tests.plain_fitness import FUNCTIONS, deap_features

seeds = st.integers(0, 2**63 - 1)
TABLE = np.random.default_rng(0).integers(-3, 4, (13, 5)) * 0.7
A, B, C = range(FIRST_INPUT, FIRST_INPUT + 3)


def each(trees):
    return [trees.tree(row).tolist() for row in range(len(trees.lengths))]


@given(seeds, st.integers(1, 9), st.integers(3, 80), st.booleans(), st.booleans())
def test_breeding_keeps_types_and_limits(seed, depth, nodes, single, extras):
    limits = {"max_depth": depth, "max_nodes": nodes, "single_feature": single}
    grammar, trees = random_trees(12, 5, seed, extra_operators=EXTRAS * extras, **limits)
    for generation in range(4):
        for codes in each(trees):
            tree = grammar.tree(codes)  # fails on an operator outside the grammar
            assert tree.searchSubtree(0).stop == len(tree) <= nodes
            assert tree.height <= depth
            assert (parse(codes).output == VECTOR) != single
        # The largest trees are the fittest, which presses on the limits.
        order, generator = np.argsort(-trees.lengths), rng_for(seed, generation)
        trees = next_generation(trees, order, grammar.rules(), Rates(1, 3, 0.6, 0.4), generator)


def test_the_first_generation_is_ramped_and_uses_the_whole_grammar():
    grammar, trees = random_trees(400, 5, 1)
    assert {grammar.tree(codes).height for codes in each(trees)} == set(range(1, 7))
    used = {code for codes in each(trees) for code in codes}
    assert used == {*ALWAYS_USED, *range(FIRST_INPUT, FIRST_INPUT + 5)}


def test_the_elite_survives_and_the_smaller_tree_wins_a_tie():
    grammar, trees = random_trees(30, 5, 2)
    children = next_generation(
        trees,
        ranking(trees.lengths, np.zeros(30)),
        grammar.rules(),
        Rates(1, 5, 0.8, 0.2),
        rng_for(0),
    )
    assert each(children)[0] == min(each(trees), key=len)
    assert ranking(np.array([5, 3, 9]), np.array([1.0, 1.0, 2.0])).tolist() == [2, 1, 0]


def test_crossover_alone_brings_no_new_input_and_mutation_does():
    _, trees = random_trees(40, 2, 3)
    rules = random_trees(1, 50, 0)[0].rules()
    for rates, novel in ((Rates(0, 2, 1.0, 0.0), False), (Rates(0, 2, 0.0, 1.0), True)):
        children = next_generation(trees, np.arange(40), rules, rates, rng_for(0))
        assert (max(map(max, each(children))) > B) == novel
        assert any(child not in each(trees) for child in each(children))


def test_the_generator_is_splitmix64():
    state = np.array([1234567], np.uint64)
    published = [6457827717110365317, 3203168211198807973]
    assert [uniform(state), uniform(state)] == [(value >> 11) / 2**53 for value in published]


@given(seeds)
def test_running_a_tree_matches_deap(seed):
    grammar, trees = random_trees(4, 5, seed, extra_operators=EXTRAS)
    for codes in each(trees):
        expected = deap_features(grammar, grammar.tree(codes), TABLE)
        np.testing.assert_allclose(construct(codes, TABLE), expected, rtol=1e-9, atol=1e-12)


def test_the_primitive_set_compiles_in_deap_as_it_is():
    grammar, trees = random_trees(10, 5, 4)
    for codes in each(trees):
        made = gp.compile(grammar.tree(codes), grammar.primitives)(*TABLE.T)
        np.testing.assert_array_equal(np.column_stack(made), construct(codes, TABLE))


@given(seeds)
def test_a_printed_formula_gives_the_very_same_values(seed):
    names = list("abcde")
    scope = FUNCTIONS | dict(zip(names, TABLE.T, strict=True))
    for codes in each(random_trees(4, 5, seed)[1]):
        with np.errstate(all="ignore"):
            values = [eval(formula(node, names), scope) for node in parse(codes).features()]
        np.testing.assert_array_equal(np.column_stack(values), construct(codes, TABLE))


@pytest.mark.parametrize("codes", [[FC2, A], [A, B], [FCM_FEATURE, A, B], [ADD, FC2, A, B, C]])
def test_a_malformed_tree_is_refused(codes):
    with pytest.raises(ValueError):
        parse(codes)


@given(seeds)
def test_pruning_offers_every_feature_for_removal_and_stays_in_the_grammar(seed):
    grammar, trees = random_trees(2, 5, seed, extra_operators=EXTRAS, max_initial_depth=4)
    for codes in each(trees):
        features = sorted(parse(codes).features())
        simpler = [cut.tree for cut in simpler_trees(codes)]
        offered = [sorted(parse(tree).features()) for tree in simpler]
        assert all(len(tree) < len(codes) and parse(tree).output == VECTOR for tree in simpler)
        assert all(grammar.tree(tree).height <= grammar.tree(codes).height for tree in simpler)
        for at in range(len(features) if len(features) > 2 else 0):
            assert features[:at] + features[at + 1 :] in offered
