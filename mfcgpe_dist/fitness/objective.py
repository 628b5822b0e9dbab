"""What the search needs from a fitness."""

import math
from typing import Protocol

from mfcgpe_dist.compiled import Floats
from mfcgpe_dist.gp.trees import Trees

WORST = -math.inf  # never NaN, which would compare as better than everything


class Objective(Protocol):
    """One view's training data and its way of scoring. It pickles, so that workers can hold it.

    A tree's score must depend on that tree alone, never on its batch or on earlier calls.
    Lexicase selection also needs `case_scores(trees)`: a row for each tree, a column for each case.
    """

    @property
    def rows(self) -> int: ...

    def score(self, trees: Trees) -> Floats:
        """One score a tree; higher is better, and `WORST` marks a non-finite feature."""

    def digest(self) -> str:
        """A hash of all that the scores depend on."""
