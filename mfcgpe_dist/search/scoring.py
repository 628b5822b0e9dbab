"""How a host gets its batches scored."""

from collections import deque
from time import perf_counter
from typing import Any, Protocol

from mfcgpe_dist.compiled import Floats
from mfcgpe_dist.gp.breeding import Trees
from mfcgpe_dist.search.problem import Problem

POOL_BATCH_SECONDS = 0.004  # less work than this does not pay for a remote call


class Scoring(Protocol):
    def submit(self, ticket: Any, view: int, trees: Trees, later: int) -> None:
        """Hand in a batch. Its island will need `later` more after it."""

    def collect(self) -> tuple[Any, Floats, float]:
        """Wait for any submitted batch. Return its ticket, its scores and the seconds they took."""


class InPlace:
    """Scores in the host's own process."""

    def __init__(self, problem: Problem) -> None:
        self._objectives = [view.objective for view in problem.views]
        self._queue: deque[tuple[Any, int, Trees]] = deque()

    def submit(self, ticket: Any, view: int, trees: Trees, later: int) -> None:
        self._queue.append((ticket, view, trees))

    def collect(self) -> tuple[Any, Floats, float]:
        ticket, view, trees = self._queue.popleft()
        started = perf_counter()
        scores = self._objectives[view].score(trees)
        return ticket, scores, perf_counter() - started
