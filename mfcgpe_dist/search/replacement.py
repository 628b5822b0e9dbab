"""Which trees make room for immigrants. An island's best tree never does."""

from collections.abc import Callable

import numpy as np

from mfcgpe_dist.compiled import Ints

# Takes an island's rows from best to worst, how many to give up, and a generator.
Replacement = Callable[[Ints, int, np.random.Generator], Ints]


def worst(ranking: Ints, count: int, generator: np.random.Generator) -> Ints:
    return ranking[-count:]


def random(ranking: Ints, count: int, generator: np.random.Generator) -> Ints:
    return ranking[1:][generator.random(len(ranking) - 1).argsort()[:count]]


REPLACEMENTS: dict[str, Replacement] = {"worst": worst, "random": random}
