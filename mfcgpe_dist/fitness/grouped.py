"""Cross-validated KNN whose folds are whole groups, such as machines or speeds.

Constructed features are standardised, and d is the mean squared difference from a sample to a
class's nearest sample in another fold. That class weighs 1 / (SOFTNESS + d)². The score is the
square root of the true class's share, averaged so that every class counts alike. Unlike accuracy,
it keeps rising after every sample is classified right.
"""

import hashlib

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, Matrix, writable
from mfcgpe_dist.fitness.kernels.grouped import score_trees
from mfcgpe_dist.fitness.kernels.lanes import LANES
from mfcgpe_dist.fitness.objective import WORST
from mfcgpe_dist.gp.trees import Trees


class GroupedKnnFitness:
    """A sample whose class occurs in no other fold is only ever a neighbour."""

    def __init__(self, table: Matrix, classes: Ints, folds: Ints) -> None:
        self.rows = len(table)
        self._classes = int(classes.max()) + 1
        # A cell is the samples of one fold and class.
        cells, cell_of, sizes = np.unique(
            folds * self._classes + classes, return_inverse=True, return_counts=True
        )
        order = np.argsort(cell_of, kind="stable")
        padded = np.pad(order, (0, -self.rows % LANES), "edge")
        scored = np.bincount(cells % self._classes)[classes] > 1
        counts = np.bincount(classes[scored], minlength=self._classes)
        shares = scored / (np.maximum(counts, 1)[classes] * max(1, np.count_nonzero(counts)))
        self._columns = np.ascontiguousarray(table[padded].T, np.float64)
        self._tags = classes[padded].astype(np.uint64), folds[padded].astype(np.int32)
        self._edges = np.concatenate([[0], np.cumsum(sizes)]).astype(np.uint64)
        self._weights = self.rows * shares[order]
        self._cases = order.argsort()[scored]

    def score(self, trees: Trees) -> Floats:
        return self._run(trees, 1)[0]

    def case_scores(self, trees: Trees) -> Matrix:
        scores, cases = self._run(trees, len(trees.lengths))
        cases[scores == WORST] = WORST
        return cases[:, self._cases].astype(np.float64)

    def digest(self) -> str:
        parts = (self._columns, *self._tags)
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()

    def _run(self, trees: Trees, kept_cases: int) -> tuple[Floats, np.ndarray]:
        (inputs, width), nodes = self._columns.shape, trees.codes.shape[1]
        features = nodes // 2 + 1
        work = np.empty((inputs + nodes, width))
        work[:inputs] = self._columns
        space = (
            np.empty(nodes, np.int64),
            np.empty(self.rows),
            np.empty((features + 2, width), np.float32),
            np.empty((features // 2 + 2, width), np.int32),
            np.empty((self._classes, LANES), np.int32),
            np.empty((self._classes + 1, LANES), np.float32),
        )
        codes, lengths, *layout = writable(*trees, *self._tags, self._edges, self._weights)
        scores, cases = np.empty(len(trees.lengths)), np.empty((kept_cases, width), np.float32)
        score_trees(codes, lengths, work, inputs, tuple(layout), space, cases, scores)
        return scores, cases
