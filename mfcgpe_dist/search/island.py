"""An island, and a search between two calls to its back end, as plain values."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mfcgpe_dist.compiled import Floats, Matrix
from mfcgpe_dist.gp.selection import crowded_ranking, ranking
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
    cases: Matrix | None = None  # for lexicase, each tree's score on each training case

    @classmethod
    def empty(cls, view: int, index: int) -> "Island":
        return cls(view, index, EMPTY, Trees.empty(0, 0), np.empty(0))

    def ranking(self, selection: str = "tournament") -> np.ndarray:
        """Rows from the one that a selection values most, always the fittest, to the least."""
        rank = crowded_ranking if selection == "nsga2" else ranking
        return rank(self.trees.lengths, self.fitness)

    def columns(self) -> list[np.ndarray]:
        """All the arrays that have a row for each tree."""
        return [*self.trees, self.fitness, *([] if self.cases is None else [self.cases])]

    def with_columns(self, columns: Iterable[np.ndarray]) -> "Island":
        codes, lengths, *scores = columns
        return Island(self.view, self.index, self.generation, Trees(codes, lengths), *scores)

    def take(self, rows: np.ndarray) -> "Island":
        return self.with_columns(column[rows] for column in self.columns())

    def joined(self, *others: "Island") -> "Island":
        parts = (island.columns() for island in (self, *others))
        return self.with_columns(map(np.concatenate, zip(*parts, strict=True)))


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
