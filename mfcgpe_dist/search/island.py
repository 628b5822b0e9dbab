"""An island, and a search between two calls to its back end, as plain values."""

from dataclasses import dataclass

import numpy as np

from mfcgpe_dist.compiled import Floats
from mfcgpe_dist.gp.breeding import ranking
from mfcgpe_dist.gp.trees import Trees
from mfcgpe_dist.search.problem import Problem

EMPTY = -1  # the generation of an island that has no trees yet


@dataclass(frozen=True)
class Island:
    view: int
    index: int
    generation: int
    trees: Trees
    fitness: Floats

    @classmethod
    def empty(cls, view: int, index: int) -> "Island":
        return cls(view, index, EMPTY, Trees.empty(0, 0), np.empty(0))

    def ranking(self) -> np.ndarray:
        return ranking(self.trees.lengths, self.fitness)


@dataclass(frozen=True)
class State:
    islands: list[Island]  # by view and index, all of one age, before any migration that is due
    history: tuple[np.ndarray, ...] = ()
    seconds: float = 0.0

    @classmethod
    def empty(cls, problem: Problem) -> "State":
        views, islands = range(len(problem.views)), range(problem.settings.islands)
        return cls([Island.empty(view, index) for view in views for index in islands])

    @property
    def generation(self) -> int:
        return self.islands[0].generation
