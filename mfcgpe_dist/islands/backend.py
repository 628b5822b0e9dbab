"""Where islands evolve."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from mfcgpe_dist.islands.host import Host
from mfcgpe_dist.islands.island import Island
from mfcgpe_dist.islands.problem import Problem


class Backend(Protocol):
    name: str
    recoveries: int

    def advance(self, islands: Sequence[Island], until: int) -> tuple[list[Island], np.ndarray]:
        """As `Host.advance`."""


class LocalBackend(Host):
    name = "local"
    recoveries = 0

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self.warm_up()
