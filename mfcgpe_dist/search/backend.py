"""Where islands evolve."""

from collections.abc import Sequence
from time import perf_counter
from typing import Protocol

import numpy as np

from mfcgpe_dist.search.host import Host
from mfcgpe_dist.search.island import Island
from mfcgpe_dist.search.problem import Problem
from mfcgpe_dist.search.warming import warm_breeding, warm_scoring


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def recoveries(self) -> int:
        """How many workers it has lost and made up for."""

    @property
    def startup_seconds(self) -> float:
        """The time spent so far on getting ready, which a search's clock leaves out."""

    def advance(self, islands: Sequence[Island], until: int) -> tuple[list[Island], np.ndarray]:
        """As `Host.advance`."""


class LocalBackend(Host):
    name = "local"
    recoveries = 0

    def __init__(self, problem: Problem) -> None:
        started = perf_counter()
        super().__init__(problem)
        warm_breeding()
        warm_scoring(problem)
        self.startup_seconds = perf_counter() - started
