"""Evolving islands from one migration to the next. Every back end runs this code."""

from collections.abc import Callable, Sequence
from time import perf_counter

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, kernel
from mfcgpe_dist.fitness.cache import ScoreCache
from mfcgpe_dist.fitness.objective import WORST
from mfcgpe_dist.gp.breeding import Trees, first_generation, next_generation
from mfcgpe_dist.gp.chance import generator_for
from mfcgpe_dist.islands.history import RECORD
from mfcgpe_dist.islands.island import UNBORN, Island
from mfcgpe_dist.islands.problem import Problem

# Takes a view's number and a batch. Returns a function that waits for the batch's scores.
Scorer = Callable[[int, Trees], Callable[[], Floats]]


class Host:
    """Holds nothing but caches between calls, so any host can take over any island."""

    def __init__(self, problem: Problem, scorer: Scorer | None = None) -> None:
        self._problem = problem
        self._rates = problem.rates()
        self._submit = scorer or self._score_in_place
        self._caches = [ScoreCache() for _ in problem.views]

    def advance(self, islands: Sequence[Island], until: int) -> tuple[list[Island], np.ndarray]:
        """Evolve islands of one age up to generation `until`. Return them and their records."""
        islands = list(islands)
        steps = [self._start_generation(island) for island in islands]
        records = []
        # An island's next batch is out as soon as its last is back, which keeps a pool busy.
        for generation in range(islands[0].generation + 1, until + 1):
            for position, finish in enumerate(steps):
                islands[position], record = finish()
                records.append(record)
                if generation < until:
                    steps[position] = self._start_generation(islands[position])
        return islands, np.array(records, RECORD)

    def warm_up(self) -> None:
        """Load or compile every kernel, so that a search's clock does not count that."""
        for number, view in enumerate(self._problem.views):
            generator = generator_for(number)
            trees = first_generation(2, view.rules, generator)
            trees = next_generation(trees, np.zeros(2), view.rules, self._rates, generator)
            cache = ScoreCache(slots=1)
            lookup = cache.look_up(trees)
            scores = cache.complete(lookup, view.objective.score(trees.take(lookup.missing)))
            _summary(scores, trees.lengths)

    def _score_in_place(self, view: int, trees: Trees) -> Callable[[], Floats]:
        return lambda: self._problem.views[view].objective.score(trees)

    def _breed(self, island: Island) -> Trees:
        settings, rules = self._problem.settings, self._problem.views[island.view].rules
        generator = generator_for(settings.seed, island.view, island.index, island.generation + 1)
        if island.generation == UNBORN:
            return first_generation(settings.population, rules, generator)
        return next_generation(island.trees, island.fitness, rules, self._rates, generator)

    def _start_generation(self, island: Island) -> Callable[[], tuple[Island, tuple]]:
        started = perf_counter()
        trees = self._breed(island)
        cache = self._caches[island.view]
        lookup = cache.look_up(trees)
        wait_for_scores = self._submit(island.view, trees.take(lookup.missing))
        breeding = perf_counter() - started

        def finish() -> tuple[Island, tuple]:
            waiting_since = perf_counter()
            fresh = wait_for_scores()
            scoring = perf_counter() - waiting_since
            fitness = self._problem.fitness(cache.complete(lookup, fresh), trees.lengths)
            identity = (island.view, island.index, island.generation + 1)
            size = len(fitness)
            counts = (lookup.distinct / size, 0, size, size - len(fresh))
            record = (*identity, *_summary(fitness, trees.lengths), *counts, breeding, scoring)
            return Island(*identity, trees, fitness), record

        return finish


@kernel
def _summary(fitness: Floats, lengths: Ints) -> tuple[float, float, int, float]:
    best = finite = nodes = 0
    total = 0.0
    for row in range(len(fitness)):
        nodes += lengths[row]
        if fitness[row] > WORST:
            finite += 1
            total += fitness[row]
        tied = fitness[row] == fitness[best]
        if fitness[row] > fitness[best] or (tied and lengths[row] < lengths[best]):
            best = row
    return fitness[best], total / finite if finite else WORST, lengths[best], nodes / len(fitness)
