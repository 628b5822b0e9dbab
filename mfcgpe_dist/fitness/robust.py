"""The robust objective: how clearly a tree's features name the class, in altered copies too.

Each constructed feature is standardised. A sample at squared distance d from a class's mean gives
that class a weight of 1 / (1 + d)². The score is the mean square root of the share that goes to
the sample's own class. Unlike accuracy, this keeps rising after every sample is classified right.

On another machine any one input may mislead. So the copies lose some of their inputs at random,
which favours formulas that draw on several.
"""

import hashlib
import math

import numpy as np

from mfcgpe_dist.compiled import Floats, Ints, Matrix, kernel
from mfcgpe_dist.fitness.objective import WORST
from mfcgpe_dist.gp.running import run_tree
from mfcgpe_dist.gp.trees import Trees

_ROUNDING = 1e-12  # a variance below this share of the mean square is rounding error
_DROPPED = 0.25  # the share of a copy's inputs that are replaced by their overall mean


class RobustFitness:
    """`table[window, 0]` holds a window's features, and `table[window, 1:]` its copies'."""

    def __init__(self, table: np.ndarray, classes: Ints) -> None:
        groups = [table[classes == label] for label in np.unique(classes)]
        # Smaller classes are repeated up to the largest, so that every class counts alike.
        windows = np.arange(max(map(len, groups)))
        samples = np.stack([group[windows % len(group)] for group in groups], axis=2)
        dropped = np.random.default_rng(0).random(samples[:, 1:].shape) < _DROPPED
        samples[:, 1:] = np.where(dropped, samples.mean(axis=(0, 1, 2)), samples[:, 1:])
        self._classes = len(groups)
        self._columns = np.ascontiguousarray(samples.reshape(-1, table.shape[2]).T, np.float64)
        self.rows = self._columns.shape[1]

    def score(self, trees: Trees) -> Floats:
        inputs, nodes = len(self._columns), trees.codes.shape[1]
        work = np.empty((inputs + nodes, self.rows))
        work[:inputs] = self._columns
        scores = np.empty(len(trees.lengths))
        # Arrays that came through Ray are read-only, for which numba would compile again.
        codes, lengths = (np.require(array, requirements="W") for array in trees)
        _score_trees(
            codes,
            lengths,
            work,
            inputs,
            np.empty(nodes, np.int64),
            np.empty((2, self._classes)),
            np.empty(nodes),
            np.empty((self._classes + 1, self.rows), np.float32),
            scores,
        )
        return scores

    def digest(self) -> str:
        shape = np.array([self._classes, self.rows])
        return hashlib.sha256(b"robust" + shape.tobytes() + self._columns.tobytes()).hexdigest()


@kernel
def _mark(first: float, class_sums: Floats, per_class: int, mean: float, scale: float) -> float:
    """A number that is the same for a feature, its negative and its multiples."""
    mark = ((first - mean) * scale) ** 2
    for label in range(len(class_sums)):
        mark += (label + 1) * ((class_sums[label] / per_class - mean) * scale) ** 2
    return mark


@kernel
def _add_feature(values: Floats, sums: Matrix, marks: Floats, distances: np.ndarray) -> bool:
    """Add one feature's part to each sample's distance from each class. False if not finite.

    Sample i is of class i % classes. The last row of `distances` is scratch. The last of the
    `marks` becomes this feature's; one that repeats an earlier feature's mark adds nothing.
    """
    classes, samples = sums.shape[1], len(values)
    for label in range(classes):
        sums[0, label] = sums[1, label] = 0.0
    for start in range(0, samples, classes):
        for label in range(classes):
            value = values[np.uint64(start + label)]
            sums[0, label] += value
            sums[1, label] += value * value
    mean = square = 0.0
    for label in range(classes):
        mean += sums[0, label] / samples
        square += sums[1, label] / samples
    if not math.isfinite(square):
        return False
    marks[-1] = -1.0
    if square - mean * mean <= _ROUNDING * square:
        return True
    scale = 1.0 / math.sqrt(square - mean * mean)
    marks[-1] = _mark(values[0], sums[0], samples // classes, mean, scale)
    for earlier in range(len(marks) - 1):
        if abs(marks[earlier] - marks[-1]) < 1e-9:
            return True
    standard = distances[classes]
    for i in range(samples):
        standard[i] = (values[i] - mean) * scale
    for label in range(classes):
        centre = np.float32((sums[0, label] * classes / samples - mean) * scale)
        row = distances[label]
        for i in range(samples):
            row[i] += (standard[i] - centre) * (standard[i] - centre)
    return True


@kernel
def _own_share(distances: np.ndarray) -> float:
    classes, samples = len(distances) - 1, distances.shape[1]
    one = np.float32(1.0)
    total = distances[classes]
    for i in range(samples):
        total[i] = 0.0
    for label in range(classes):
        row = distances[label]
        for i in range(samples):
            row[i] = one / ((one + row[i]) * (one + row[i]))
            total[i] += row[i]
    score = 0.0
    for label in range(classes):
        for i in range(label, samples, classes):
            score += math.sqrt(distances[label, i] / total[i])
    return score / samples


@kernel
def _score_trees(
    codes: np.ndarray,
    lengths: Ints,
    work: Matrix,
    inputs: int,
    stack: Ints,
    sums: Matrix,
    marks: Floats,
    distances: np.ndarray,
    scores: Floats,
) -> None:
    for row in range(len(lengths)):
        count = run_tree(codes[row, : lengths[row]], work, inputs, stack)
        distances.fill(0.0)
        finite = True
        for feature in range(count):
            values = work[stack[feature]]
            finite = finite and _add_feature(values, sums, marks[: feature + 1], distances)
        scores[row] = _own_share(distances) if finite else WORST
