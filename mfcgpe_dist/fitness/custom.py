"""A fitness of the user's own."""

import hashlib
from collections.abc import Callable

import numpy as np

from mfcgpe_dist.compiled import Floats, Matrix
from mfcgpe_dist.errors import InputError
from mfcgpe_dist.fitness.kernels.points import scale
from mfcgpe_dist.fitness.objective import WORST
from mfcgpe_dist.gp.primitives import FC2, FIRST_INPUT
from mfcgpe_dist.gp.running import construct
from mfcgpe_dist.gp.trees import Trees

FitnessFunction = Callable[[Matrix, np.ndarray], float | Floats]


class CustomFitness:
    """Calls `function(features, labels)`, with a tree's varying features scaled to [0, 1].

    It returns a score, or one for each sample, whose mean is then the score.
    """

    def __init__(self, function: FitnessFunction, table: Matrix, labels: np.ndarray) -> None:
        self.rows = len(table)
        self._function = function
        self._table = table
        self._labels = labels

    def score(self, trees: Trees) -> Floats:
        return np.array([self._score(trees.tree(row)) for row in range(len(trees.lengths))])

    def case_scores(self, trees: Trees) -> Matrix:
        cases = np.full((len(trees.lengths), self.rows), WORST)
        for row in range(len(cases)):
            if (scores := self._call(trees.tree(row))) is None:
                continue
            if not scores.ndim:
                raise InputError(
                    "Lexicase selection needs your fitness function to return an array with a "
                    "score for each sample. It returns one number."
                )
            cases[row] = scores
        return cases

    def _score(self, tree: np.ndarray) -> float:
        scores = self._call(tree)
        return WORST if scores is None else float(scores.mean())

    def _call(self, tree: np.ndarray) -> np.ndarray | None:
        features = np.ascontiguousarray(construct(tree, self._table).T)
        points = np.empty_like(features)
        outcomes = np.array(list(map(scale, features, points)))
        if outcomes.min() < 0 or not outcomes.any():
            return None
        result = self._function(points[outcomes > 0].T, self._labels.copy())
        scores = np.asarray(result, float).squeeze()
        if result is None or scores.shape not in ((), (self.rows,)):
            raise InputError("A fitness function must return a number, or one for each sample.")
        return scores if np.isfinite(scores).all() else None

    def digest(self) -> str:
        # A pickle differs from process to process, so the function is known by what it returns.
        probes = [self._score(np.array(tree)) for tree in _probe_trees(self._table.shape[1])]
        content = self._table.tobytes() + repr((self._labels.tolist(), probes)).encode()
        return hashlib.sha256(content).hexdigest()


def _probe_trees(inputs: int) -> list[list[int]]:
    return [[FC2, FIRST_INPUT + i % inputs, FIRST_INPUT + (i + 1) % inputs] for i in range(8)]
