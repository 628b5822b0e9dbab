from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import rankdata

from mfcgpe_dist.evaluation.statistics import LEVEL, holm, runs_needed, signed_rank_p


@given(st.lists(st.integers(-4, 4), min_size=1, max_size=7))
def test_the_p_value_is_that_of_trying_every_sign(margins):
    kept = np.array([margin for margin in margins if margin])
    ranks = rankdata(abs(kept))
    sums = [abs(ranks @ signs) for signs in product((-1, 1), repeat=len(kept))]
    expected = np.mean(np.array(sums) >= abs(ranks @ np.sign(kept)))
    base = np.linspace(0.1, 0.9, len(margins))
    assert signed_rank_p(base + np.array(margins) / 70, base) == pytest.approx(expected)


@given(st.lists(st.floats(1e-6, 1), max_size=8), st.floats(0.001, 0.9))
def test_corrected_values_reject_what_holms_steps_reject(p_values, level):
    rejected = set()
    for step, at in enumerate(np.argsort(p_values)):
        if p_values[at] * (len(p_values) - step) > level:
            break
        rejected.add(at)
    corrected = holm(p_values)
    assert {at for at, p in enumerate(corrected) if p <= level} == rejected
    assert all(p <= 1 for p in corrected)


@pytest.mark.parametrize("comparisons", [1, 5, 19])
def test_the_runs_that_are_needed_are_the_fewest_that_suffice(comparisons):
    def best_case(runs):
        return holm([signed_rank_p(np.arange(1, runs + 1), np.zeros(runs))] * comparisons)[0]

    needed = runs_needed(comparisons)
    assert best_case(needed) < LEVEL <= best_case(needed - 1)
