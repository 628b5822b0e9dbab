"""The views' vote on one window.

A fitted ensemble is packed into two arrays. `plan` starts with a record of `RECORD` integers for
each view, which point into the rest of `plan` and into `numbers`. A space is a place where windows
are compared: a program that constructs its features, their offsets, their gains, and the training
windows' coordinates, one feature after another.
"""

import math

from mfcgpe_dist.compiled import Floats, Ints, Matrix, portable
from mfcgpe_dist.gp.neighbours import majority_class
from mfcgpe_dist.gp.running import run_tree

# A view's record: its two spaces, then where its weight and its reach are in `numbers`.
PLAIN = 0
EVOLVED = 3
CONSTANTS = 6
RECORD = 7

FAMILIAR = 0
UNKNOWN = 1
OTHER_MACHINE = 2

FAR = 1e100  # stands for a coordinate that overflowed


@portable
def measure(
    space: Ints, plan: Ints, numbers: Floats, work: Matrix, inputs: int, stack: Ints, out: Floats
) -> None:
    """Squared distances from the window in `work` to the training windows, in one space."""
    count = run_tree(plan[space[0] : space[1]], work, inputs, stack)
    rows = len(out)
    for row in range(rows):
        out[row] = 0.0
    for feature in range(count):
        gain = numbers[space[2] + count + feature]
        if gain != 0.0:
            x = (work[stack[count - 1 - feature], 0] - numbers[space[2] + feature]) * gain
            if not abs(x) < FAR:
                x = FAR
            start = space[2] + 2 * count + feature * rows
            points = numbers[start : start + rows]
            for row in range(rows):
                out[row] += (points[row] - x) * (points[row] - x)


@portable
def judge(
    features: Floats,
    plan: Ints,
    numbers: Floats,
    classes: Ints,
    k: int,
    work: Matrix,
    stack: Ints,
    distances: Floats,
    votes: Matrix,
    strangeness: Floats,
) -> int:
    """Fill in each view's weighted `votes` and its `strangeness`; return the window's standing."""
    inputs = len(features)
    for column in range(inputs):
        work[column, 0] = features[column]
    strange = 0
    for view in range(len(strangeness)):
        record = plan[view * RECORD : (view + 1) * RECORD]
        vote = votes[view]
        measure(record[PLAIN:EVOLVED], plan, numbers, work, inputs, stack, distances)
        nearest = math.inf
        for row in range(len(distances)):
            nearest = min(nearest, distances[row])
        strangeness[view] = math.sqrt(nearest) / numbers[record[CONSTANTS] + 1]
        if strangeness[view] > 1.0:
            strange += 1
        measure(record[EVOLVED:CONSTANTS], plan, numbers, work, inputs, stack, distances)
        winner = majority_class(distances, classes, k, vote)
        for label in range(len(vote)):
            vote[label] = numbers[record[CONSTANTS]] if label == winner else 0.0
    return UNKNOWN if 2 * strange > len(strangeness) else FAMILIAR
