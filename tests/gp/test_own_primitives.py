import gc
import math
import operator
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pytest
from deap import gp
from scipy import special

from mfcgpe_dist.errors import InputError
from mfcgpe_dist.gp.breeding import Rates, first_generation, next_generation
from mfcgpe_dist.gp.grammar import Grammar
from mfcgpe_dist.gp.own_primitives import own_primitives
from mfcgpe_dist.gp.primitives import CODES, LOG
from mfcgpe_dist.gp.pruning import simpler_trees
from mfcgpe_dist.gp.rng import rng_for
from mfcgpe_dist.gp.running import construct
from mfcgpe_dist.gp.trees import from_tokens, parse
from mfcgpe_dist.presets import search_settings

TABLE = np.random.default_rng(0).integers(-3, 4, (20, 4)) * 0.7


def protected(a, b):
    try:
        return a / b
    except ZeroDivisionError:
        return 1


def in_place(a):
    a[a < 0] = 0
    return a


def own(**functions):
    primitives = gp.PrimitiveSet("mine", 0)
    for name, (function, arity) in functions.items():
        primitives.addPrimitive(function, arity, name=name)
    return own_primitives(primitives)


def run(primitives, tokens, table=TABLE):
    with primitives.in_use():
        return construct(from_tokens(tokens), table)[:, 0]


@pytest.fixture(scope="module")
def mine():
    return own(
        hypot=(np.hypot, 2),
        choose=(lambda a, b, c, d: c if a < b else d, 4),
        clip=(in_place, 1),
        squash=(special.expit, 1),
        over=(protected, 2),
    )


def test_each_style_of_function_gives_its_own_values_and_is_compiled_if_it_can_be(mine):
    a, b, c, d = TABLE.T
    expected = {
        ("hypot", 0, 1): np.hypot(a, b),
        ("choose", 0, 1, 2, 3): np.where(a < b, c, d),
        ("sub", "clip", 0, 0): np.maximum(a, 0) - a,
        ("squash", 2): 1 / (1 + np.exp(-c)),
        ("over", 1, 0): list(map(protected, b.tolist(), a.tolist())),
    }
    for primitives in (mine, cloudpickle.loads(cloudpickle.dumps(own(over=(protected, 2))))):
        for tokens in expected if primitives is mine else [("over", 1, 0)]:
            np.testing.assert_allclose(run(primitives, tokens), expected[tokens], rtol=1e-12)
    compiled = [member.name for member in mine.members if member.compiled]
    assert compiled == ["hypot", "choose", "clip"]


def test_bred_trees_keep_their_limits_and_run_as_in_deap(mine):
    grammar = Grammar(4, search_settings("paper", max_depth=4, max_nodes=40), mine)
    trees, rng = first_generation(30, grammar.rules(), rng_for(0)), rng_for(1)
    for _ in range(3):
        order = np.argsort(-trees.lengths)
        trees = next_generation(trees, order, grammar.rules(), Rates(0, 2, 0.5, 0.5), rng)
    names = set()
    for codes in (trees.tree(row).tolist() for row in range(30)):
        tree = grammar.tree(codes)
        names |= {node.name for node in tree}
        assert tree.height <= 4
        assert grammar.codes(tree) == tuple(codes)
        expected = np.column_stack(gp.compile(tree, grammar.primitives)(*TABLE.T))
        with mine.in_use():
            np.testing.assert_allclose(construct(codes, TABLE), expected, rtol=1e-9, atol=1e-9)
            assert all(parse(cut.tree).output for cut in simpler_trees(codes))
    assert names >= {member.name for member in mine.members}


def test_a_missing_input_stays_missing(mine):
    assert np.isnan(run(mine, ["choose", 0, 1, 2, 3], TABLE * [np.nan, 1, 1, 1])).all()


def test_a_value_outside_the_domain_is_nan():
    values = run(own(root=(lambda a: math.isqrt(int(a)) if a else 0, 1)), ["root", 0])
    assert (np.isnan(values) == (TABLE[:, 0] <= -1)).all()


def test_sets_of_the_same_names_stay_apart_across_threads_and_leave_no_trace():
    sets = [own(log=(function, 1)) for function in (special.expit, special.erf)] * 50
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda each: run(each, ["log", 0]), sets))
    assert (np.array(results[::2]) == special.expit(TABLE[:, 0])).all()
    assert (np.array(results[1::2]) == special.erf(TABLE[:, 0])).all()
    assert CODES["log"] == LOG


def test_an_exception_comes_through_and_names_the_primitive():
    primitives = own(picky=(lambda a: {}[0] if len(a) == len(TABLE) else special.erf(a), 1))
    with pytest.raises(KeyError) as raised:
        run(primitives, ["picky", 0])
    assert "picky" in raised.value.__notes__[0]
    assert np.isfinite(run(primitives, ["picky", 0], TABLE[:5])).all()


def test_ctrl_c_is_not_swallowed(mine):
    table = np.ones((20_000, 1))
    gc.collect()  # or the signal may strike a finaliser of what earlier tests compiled
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    for _ in range(10):
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.02, os.kill, (os.getpid(), signal.SIGINT)).start()
            for _ in range(300):
                run(mine, ["squash", *["hypot", 0] * 20, 0], table)
    signal.signal(signal.SIGINT, before)


def test_one_that_repeats_ours_is_left_to_ours():
    assert own(add=(operator.add, 2)).members == ()


@pytest.mark.parametrize(
    ("add", "named"),
    [
        (lambda s: s.addPrimitive(lambda a: a - np.mean(a), 1, "centred"), "centred.*alone"),
        (lambda s: s.addPrimitive(lambda a: a + np.random.rand(), 1, "noisy"), "noisy.*alone"),
        (lambda s: s.addPrimitive(lambda a: a, 2, "short"), "short.*fails"),
        (lambda s: s.addPrimitive(lambda a: "text", 1, "wordy"), "wordy.*fails"),
        (lambda s: s.addPrimitive(lambda a: a, 1), "lambda.*name"),
        (lambda s: s.addPrimitive(max, 5), "max.*1 to 4"),
        (lambda s: s.addPrimitive(protected, 2, "div"), "already called 'div'"),
        (lambda s: s.addTerminal(1.5), "1.5.*constants"),
    ],
)
def test_what_cannot_join_the_trees_is_refused_by_name(add, named):
    primitives = gp.PrimitiveSet("mine", 2)
    add(primitives)
    with pytest.raises(InputError, match=named):
        own_primitives(primitives)
