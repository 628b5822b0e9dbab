"""An island's whole state, as plain values."""

from dataclasses import dataclass

import numpy as np

from mfcgpe_dist.compiled import Floats
from mfcgpe_dist.gp.breeding import Trees, ranking

UNBORN = -1


@dataclass(frozen=True)
class Island:
    view: int
    index: int
    generation: int
    trees: Trees
    fitness: Floats

    @classmethod
    def unborn(cls, view: int, index: int) -> "Island":
        return cls(view, index, UNBORN, Trees.empty(0, 0), np.empty(0))

    def ranking(self) -> np.ndarray:
        return ranking(self.trees.lengths, self.fitness)
