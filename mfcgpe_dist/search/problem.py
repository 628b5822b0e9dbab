"""A search to be run: all that a worker needs, sent to it once."""

from dataclasses import dataclass

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints
from mfcgpe_dist.fitness.objective import Objective
from mfcgpe_dist.gp.breeding import Rates
from mfcgpe_dist.gp.variation import Rules
from mfcgpe_dist.settings import SearchSettings


@dataclass(frozen=True)
class ViewProblem:
    name: str
    rules: Rules
    objective: Objective


@dataclass(frozen=True)
class Problem:
    views: tuple[ViewProblem, ...]
    settings: SearchSettings

    @property
    def islands(self) -> int:
        """In all views together."""
        return len(self.views) * self.settings.islands

    def rates(self) -> Rates:
        settings = self.settings
        # There is always one elite, so an island never loses its best tree.
        elites = max(1, round(settings.elitism * settings.population))
        bred = max(1 - settings.elitism, settings.crossover + settings.mutation, 1e-9)
        return Rates(
            elites, settings.tournament, settings.crossover / bred, settings.mutation / bred
        )

    def fitness(self, scores: Floats, lengths: Ints) -> Floats:
        """Scores less the size penalty, rounded so that noise in the last bits breaks no tie."""
        return np.rint((scores - self.settings.size_penalty * lengths) * 1e12) / 1e12
