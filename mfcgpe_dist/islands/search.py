"""The driver loop."""

from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

import numpy as np

from mfcgpe_dist.islands.backend import Backend
from mfcgpe_dist.islands.island import Island
from mfcgpe_dist.islands.problem import Problem


@dataclass(frozen=True)
class Progress:
    generation: int
    generations: int
    best_fitness: dict[str, float]


Callback = Callable[[Progress], None]


@dataclass(frozen=True)
class SearchResult:
    islands: list[Island]
    history: np.ndarray  # of history.RECORD
    seconds: float
    backend: str
    recoveries: int = 0
    resumed_from: int | None = None

    @property
    def evaluations(self) -> int:
        return int(self.history["evaluations"].sum())

    @property
    def cache_hits(self) -> int:
        return int(self.history["cache_hits"].sum())


def search(problem: Problem, backend: Backend, callback: Callback | None = None) -> SearchResult:
    settings = problem.settings
    started = perf_counter()
    islands = [
        Island.unborn(view, index)
        for view in range(len(problem.views))
        for index in range(settings.islands)
    ]
    history = []
    interval = settings.migration_interval
    for until in (*range(interval, settings.generations, interval), settings.generations):
        islands, records = backend.advance(islands, until)
        history.append(records)
        if callback:
            best = {
                view.name: float(records["best_fitness"][records["view"] == number].max())
                for number, view in enumerate(problem.views)
            }
            callback(Progress(until, settings.generations, best))
    seconds = perf_counter() - started
    return SearchResult(islands, np.concatenate(history), seconds, backend.name, backend.recoveries)
