"""A search between two calls to its back end, as plain values."""

from dataclasses import dataclass

import numpy as np

from mfcgpe_dist.search.island import Island
from mfcgpe_dist.search.problem import Problem


@dataclass(frozen=True)
class State:
    islands: list[Island]  # by view and index, all of one age, before any migration that is due
    history: tuple[np.ndarray, ...] = ()
    seconds: float = 0.0

    @classmethod
    def unborn(cls, problem: Problem) -> "State":
        views, islands = range(len(problem.views)), range(problem.settings.islands)
        return cls([Island.unborn(view, index) for view in views for index in islands])

    @property
    def generation(self) -> int:
        return self.islands[0].generation
