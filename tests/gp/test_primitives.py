import numpy as np
import pytest
from deap import gp
from hypothesis import given
from hypothesis import strategies as st

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.gp.breeding import Rates, next_generation
from mfcgpe_dist.gp.primitives import (
    ADD,
    CONSTANT_CODES,
    FIRST_INPUT,
    constant_code,
    constant_value,
)
from mfcgpe_dist.gp.rng import rng_for
from mfcgpe_dist.gp.running import construct
from mfcgpe_dist.gp.trees import Trees, formula, from_tokens, inputs_of, parse, to_tokens
from tests.oracles import EXTRAS, random_trees

seeds = st.integers(0, 2**63 - 1)
TABLE = np.random.default_rng(0).integers(-2, 3, (25, 4)) * 0.7


def each_tree(seed):
    grammar, trees = random_trees(4, 4, seed, extra_operators=EXTRAS, constants=(-3, 3))
    return [(grammar, trees.tree(row).tolist()) for row in range(4)]


def test_every_constant_is_exactly_its_three_printed_digits():
    values = [constant_value(code) for code in CONSTANT_CODES]
    assert values == sorted(set(values))
    assert values == [float(f"{value:.3g}") for value in values]
    assert list(map(constant_code, values)) == list(CONSTANT_CODES)


@given(seeds)
def test_trees_with_constants_run_as_deap_and_their_formulas_do(seed):
    for grammar, codes in each_tree(seed):
        made = construct(codes, TABLE)
        compiled = gp.compile(grammar.tree(codes), grammar.primitives)(*TABLE.T)
        scope = grammar.primitives.context | dict(zip("abcd", TABLE.T, strict=True))
        printed = [eval(formula(node, "abcd"), scope) for node in parse(codes).features()]
        for columns in (compiled, printed):
            assert all((a == b).all() for a, b in zip(columns, made.T, strict=True))
        assert from_tokens(to_tokens(codes), 4) == codes


@given(seeds)
def test_a_missing_input_is_missing_in_just_the_formulas_that_read_it(seed):
    table = TABLE.copy()
    table[:, 0] = np.nan
    for _, codes in each_tree(seed):
        reads = [0 in inputs_of(node.codes()) for node in parse(codes).features()]
        assert (np.isnan(construct(codes, table)) == reads).all()


def test_mutation_moves_a_constant_by_small_steps_within_its_range():
    rules = random_trees(1, 1, 0, constants=(0, 10), single_feature=True)[0].rules()
    parents = Trees.of([[ADD, FIRST_INPUT, constant_code(9.8)]] * 2000, rules.max_nodes)
    children = next_generation(parents, np.arange(2000), rules, Rates(0, 1, 0.0, 1.0), rng_for(0))
    values = np.array([constant_value(code) for code in children.codes[:, 2] if code < 0])
    moved = values[values != 9.8]
    assert np.mean(abs(moved - 9.8) <= 1) > 0.7
    assert 0 <= moved.min() < 9.8 < moved.max() <= 10


@pytest.mark.parametrize("token", ["hypot", 4, -1, 1e30, float("nan"), None])
def test_an_unknown_token_is_refused(token):
    with pytest.raises(ValueError):
        from_tokens([token], 4)


def test_an_unknown_extra_operator_is_refused_with_the_choices():
    with pytest.raises(InputError, match="'sin'.*sqrt"):
        random_trees(1, 1, 0, extra_operators=["sin"])
