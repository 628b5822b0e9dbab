"""The paper's objective: a view's data, laid out for the kernel."""

import hashlib

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, Matrix, writable
from mfcgpe_dist.fitness.kernels.extremes import EXTREMES
from mfcgpe_dist.fitness.kernels.paper import FEW_TILES, score_trees, tiles_to_visit
from mfcgpe_dist.fitness.kernels.sieve import sieve_space
from mfcgpe_dist.fitness.kernels.tiles import SIDE
from mfcgpe_dist.fitness.objective import WORST
from mfcgpe_dist.gp.trees import Trees


class PaperFitness:
    """Cross-validated KNN accuracy and class separation, on a table of one sample a row."""

    def __init__(self, table: Matrix, classes: Ints, folds: Ints, k: int) -> None:
        order = np.argsort(classes, kind="stable")
        padded = np.pad(order, (0, -len(order) % SIDE), mode="edge")
        fold_sizes = np.bincount(folds)
        self.rows = len(order)
        self._columns = np.ascontiguousarray(table[padded].T, np.float64)
        self._classes = classes[order].astype(np.int64)
        self._tags = np.array([classes[padded], folds[padded]], np.float64)
        # The mean of the folds' accuracies, as scikit-learn's cross_val_score gives it.
        self._weights = 1.0 / (np.count_nonzero(fold_sizes) * fold_sizes[folds[order]])
        self._k = k
        self._kin = tiles_to_visit(self._tags[0])

    def score(self, trees: Trees) -> Floats:
        return self._run(trees, None)

    def case_scores(self, trees: Trees) -> Matrix:
        cases = np.full((len(trees.lengths), self.rows), WORST)
        self._run(trees, cases)
        return cases

    def _run(self, trees: Trees, cases: Matrix | None) -> Floats:
        inputs, width = self._columns.shape
        nodes = trees.codes.shape[1]
        features = nodes // 2 + 1
        work = np.empty((inputs + nodes, width))
        work[:inputs] = self._columns
        space = (
            work,
            np.empty(nodes, np.int64),
            # An odd number of tiles a row keeps the features out of each other's cache sets.
            np.empty((features, width | SIDE)),
            np.empty(features),
            np.empty((EXTREMES, width)),
            np.empty(self.rows),
            np.empty(self._classes[-1] + 1),
        )
        scores = np.empty(len(trees.lengths))
        codes, lengths, classes, tags, weights, kin = writable(
            *trees, self._classes, self._tags, self._weights, self._kin
        )
        pairing = (kin, np.empty(len(kin), np.int64))
        sieve = sieve_space(features, len(kin)) if len(kin) > FEW_TILES else None
        score_trees(
            codes,
            lengths,
            inputs,
            classes,
            tags,
            weights,
            self._k,
            space,
            pairing,
            sieve,
            scores,
            cases,
        )
        return scores

    def digest(self) -> str:
        arrays = (self._columns, self._tags, np.array([self._k, self.rows]))
        return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()
