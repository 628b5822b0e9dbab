"""How far the islands go in each epoch, and when the search stops."""

import math

import numpy as np

from mfcgpe_dist.search.history import best_by_view
from mfcgpe_dist.search.island import EMPTY, State
from mfcgpe_dist.search.migration import migrant_count
from mfcgpe_dist.search.problem import Problem

# An epoch's length bounds the wait for progress, a checkpoint or a new worker, and the work that
# a crash loses. It never changes the model.
EPOCH_SECONDS = 2.0
_GROWTH = 5  # trees grow, so an early generation says little about the cost of a late one


class Schedule:
    def __init__(self, problem: Problem, state: State) -> None:
        self._settings = problem.settings
        self._last = problem.generations
        self._best = np.full(len(problem.views), -math.inf)
        self._improved_at = 0
        self._seconds_left = problem.settings.time_limit or math.inf
        self._epoch = 1
        for records in state.history:
            self._note_improvement(records)

    def next_stop(self, generation: int) -> int | None:
        """The generation to evolve to from this one; None when the search is over."""
        settings = self._settings
        if generation == EMPTY:
            return 0
        stops = [self._last, generation + self._epoch]
        if migrant_count(settings):
            interval = settings.migration_interval
            stops.append((generation // interval + 1) * interval)
        if settings.stall:
            stops.append(self._improved_at + settings.stall)
        return min(stops) if min(stops) > generation else None

    def note(self, records: np.ndarray, seconds: float) -> None:
        """Take in a finished epoch."""
        self._note_improvement(records)
        self._seconds_left -= seconds
        generations = len(records) // (len(self._best) * self._settings.islands)
        each = max(seconds, 1e-9) / generations
        affordable = int(min(EPOCH_SECONDS, self._seconds_left / 2) / each)
        epoch = max(1, min(affordable, _GROWTH * self._epoch))
        self._epoch = epoch if self._seconds_left > each / 2 else 0

    def _note_improvement(self, records: np.ndarray) -> None:
        if not self._settings.stall:
            return
        bests = best_by_view(records, len(self._best), self._settings.islands)
        for generation, best in enumerate(bests, int(records["generation"][0])):
            if (best > self._best).any():
                self._best, self._improved_at = np.maximum(best, self._best), generation
