"""Cross-validated KNN whose folds are whole groups, such as machines or speeds.

Constructed features are standardised, and d is the mean squared difference from a sample to a
class's nearest sample in another fold. That class weighs 1 / (SOFTNESS + d)². The score is the
square root of the true class's share, averaged so that every class counts alike. Unlike accuracy,
it keeps rising after every sample is classified right.
"""

import hashlib
import math
from typing import Any

import numpy as np
from llvmlite import ir

from mfcgpe_dist.compiled import Floats, Ints, Matrix, kernel
from mfcgpe_dist.fitness.kernels.lanes import LANES, load_lanes, store_lanes
from mfcgpe_dist.fitness.kernels.tiles import accumulate, least_of, operation, repeat
from mfcgpe_dist.fitness.objective import WORST
from mfcgpe_dist.gp.running import run_tree
from mfcgpe_dist.gp.trees import Trees

SOFTNESS = 0.2
_RUN = 4  # neighbours of one fold and class that are measured together
_ROUNDING = 1e-24  # a variance below this share of the squared mean is rounding error


class GroupedKnnFitness:
    """A sample whose class occurs in no other fold is only ever a neighbour."""

    def __init__(self, table: Matrix, classes: Ints, folds: Ints) -> None:
        self.rows = len(table)
        self._columns = np.ascontiguousarray(table.T, np.float64)
        self._classes = int(classes.max()) + 1
        cells, cell_of, sizes = np.unique(
            folds * self._classes + classes, return_inverse=True, return_counts=True
        )
        # A cell is the samples of one fold and class. Repeats fill the last block of lanes.
        self._edges = np.concatenate([[0], np.cumsum(sizes)])
        self._slots = np.pad(np.argsort(cell_of, kind="stable"), (0, -self.rows % LANES), "edge")
        self._tags = np.array([classes[self._slots], folds[self._slots]], np.float32)
        scored = np.bincount(cells % self._classes)[classes] > 1
        counts = np.bincount(classes[scored], minlength=self._classes)
        self._weights = scored / (np.maximum(counts, 1)[classes] * max(1, np.count_nonzero(counts)))

    def score(self, trees: Trees) -> Floats:
        return self._run(trees, np.empty((1, self.rows)))

    def case_scores(self, trees: Trees) -> Matrix:
        cases = np.empty((len(trees.lengths), self.rows))
        cases[self._run(trees, cases) == WORST] = WORST
        return cases[:, self._weights > 0]

    def digest(self) -> str:
        parts = (self._columns, self._slots, self._tags)
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()

    def _run(self, trees: Trees, cases: Matrix) -> Floats:
        inputs, nodes = len(self._columns), trees.codes.shape[1]
        work = np.empty((inputs + nodes, self.rows))
        work[:inputs] = self._columns
        space = (
            np.empty(nodes, np.int64),
            np.empty((nodes // 2 + 1, len(self._slots)), np.float32),
            np.empty((self._classes + 1, LANES), np.float32),
        )
        layout = (self._slots, self._tags, self._edges, self._weights)
        scores = np.empty(len(trees.lengths))
        # Arrays that came through Ray are read-only, for which numba would compile again.
        codes, lengths = (np.require(array, requirements="W") for array in trees)
        _score_trees(codes, lengths, work, inputs, layout, space, cases, scores)
        return scores


def _approaching(neighbours: int) -> Any:
    @operation
    def approach(
        builder: ir.IRBuilder,
        points: ir.Value,
        stride: ir.Value,
        features: ir.Value,
        folds: ir.Value,
        block: ir.Value,
        run: ir.Value,
        nearest: ir.Value,
    ) -> None:
        """Lower each lane of `nearest` to its squared distance from a run of another fold."""

        def add_feature(total: ir.Value, r: int, feature: ir.Value) -> ir.Value:
            values = builder.gep(points, [builder.mul(feature, stride)])
            other = builder.load(builder.gep(builder.gep(values, [run]), [run.type(r)]))
            own = load_lanes(builder, builder.gep(values, [block]))
            gap = builder.fsub(own, repeat(builder, other, LANES))
            return builder.fadd(total, builder.fmul(gap, gap))

        least = before = load_lanes(builder, nearest)
        zeros = [before.type([0.0] * LANES)] * neighbours
        for total in accumulate(builder, zeros, features, add_feature):
            least = least_of(builder, total, least)
        ours = load_lanes(builder, builder.gep(folds, [block]))
        theirs = repeat(builder, builder.load(builder.gep(folds, [run])), LANES)
        shared = builder.fcmp_ordered("==", ours, theirs)
        store_lanes(builder, builder.select(shared, before, least), nearest)

    return approach


_approach_run, _approach_one = _approaching(_RUN), _approaching(1)


@kernel
def _moment(values: Floats, centre: float, squared: bool) -> float:
    # Four running sums, because each addition must wait for the one before it.
    a = b = c = d = 0.0
    whole = len(values) // 4 * 4
    for i in range(0, whole, 4):
        at = np.uint64(i)
        w, x = values[at] - centre, values[at + np.uint64(1)] - centre
        y, z = values[at + np.uint64(2)] - centre, values[at + np.uint64(3)] - centre
        if squared:
            w, x, y, z = w * w, x * x, y * y, z * z
        a, b, c, d = a + w, b + x, c + y, d + z
    for i in range(whole, len(values)):
        a += (values[i] - centre) ** 2 if squared else values[i] - centre
    return ((a + b) + (c + d)) / len(values)


@kernel
def _standardise(work: Matrix, formulas: Ints, slots: Ints, points: np.ndarray) -> int:
    """Fill `points` with the formulas that vary, and count them; -1 if one is not finite."""
    kept = 0
    for row in formulas:
        values = work[row]
        mean = _moment(values, 0.0, False)
        variance = _moment(values, mean, True)
        if not math.isfinite(variance):
            return -1
        if variance > _ROUNDING * mean * mean:
            gain, out = 1.0 / math.sqrt(variance), points[kept]
            for slot in range(len(slots)):
                out[slot] = (values[np.uint64(slots[slot])] - mean) * gain
            kept += 1
    return kept


@kernel
def _own_shares(
    points: np.ndarray, features: int, layout: tuple, nearest: np.ndarray, out: Floats
) -> None:
    slots, tags, edges, _ = layout
    classes, folds, total = tags[0], tags[1], nearest[-1]
    gain, softness = np.float32(1.0 / features), np.float32(SOFTNESS)
    for block in range(0, len(slots), LANES):
        nearest.fill(math.inf)
        for cell in range(len(edges) - 1):
            start, stop = edges[cell], edges[cell + 1]
            if not folds[block] == folds[start] == folds[block + LANES - 1]:
                own, rest = nearest[int(classes[start])], stop - (stop - start) % _RUN
                for run in range(start, rest, _RUN):
                    _approach_run(points, len(slots), features, folds, block, run, own)
                for one in range(rest, stop):
                    _approach_one(points, len(slots), features, folds, block, one, own)
        total.fill(0.0)
        for label in range(len(nearest) - 1):
            weights = nearest[label]
            for lane in range(LANES):
                gap = softness + gain * weights[lane]
                weights[lane] = np.float32(1.0) / (gap * gap)
                total[lane] += weights[lane]
        for lane in range(LANES):
            share = nearest[int(classes[block + lane]), lane] / max(total[lane], np.float32(1e-30))
            out[np.uint64(slots[block + lane])] = math.sqrt(share)


@kernel
def _score_trees(
    codes: np.ndarray,
    lengths: Ints,
    work: Matrix,
    inputs: int,
    layout: tuple,
    space: tuple,
    cases: Matrix,
    scores: Floats,
) -> None:
    stack, points, nearest = space
    slots, _, _, weights = layout
    for row in range(len(lengths)):
        count = run_tree(codes[row, : lengths[row]], work, inputs, stack)
        features = _standardise(work, stack[:count], slots, points)
        scores[row] = WORST
        if features > 0:
            shares = cases[row % len(cases)]
            _own_shares(points, features, layout, nearest, shares)
            score = 0.0
            for sample in range(len(weights)):
                score += weights[sample] * shares[sample]
            scores[row] = score
