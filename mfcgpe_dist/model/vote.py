"""The views' vote on one window.

A fitted ensemble is packed into two arrays. `plan` starts with a header and a record for each view,
which point into the rest of `plan` and into `numbers`. A view has two voters, each a KNN: one on
its plain features and one on its tree's. In `plan` a voter has the program that constructs its
features, then its exemplars' classes. In `numbers` it has its weight, its reach, the features'
offsets and gains, and the exemplars' coordinates, one feature after another.
"""

import math

from mfcgpe_dist.compiled import Floats, Ints, Matrix, portable
from mfcgpe_dist.gp.knn import majority_class
from mfcgpe_dist.gp.primitives import FIRST_INPUT
from mfcgpe_dist.gp.running import run_tree

# The header: the band view and the envelope view (-1 for none), the column of the overall level,
# and where each class's lowest and highest level are in `numbers`.
BAND_VIEW = 0
FAULT_VIEW = 1
LEVEL_COLUMN = 2
LEVEL_RANGES = 3
HEADER = 4

# A view's record: its two voters, then where its classes' limits of distance are in `numbers`.
PLAIN = 0
EVOLVED = 4
LIMITS = 8
RECORD = 9

FAMILIAR = 0
UNKNOWN = 1
OTHER_MACHINE = 2

FAR = 1e100  # stands for a coordinate that overflowed
SHARPNESS = 5.0  # from evidence to log probability
FOREIGN = 3.0  # the band view's strangeness beyond which loads and speeds seldom explain it
GAIN_SLACK = math.log(1.8)
STOPPED = math.log(3.0)  # how far below the quietest training window a stopped rig lies
CLEAR_LINE = 1.5  # an envelope feature that noise seldom reaches


@portable
def measure(
    voter: Ints, plan: Ints, numbers: Floats, work: Matrix, inputs: int, stack: Ints, out: Floats
) -> None:
    """Squared distances from the window in `work` to a voter's exemplars."""
    count = run_tree(plan[voter[0] : voter[1]], work, inputs, stack)
    rows = len(out)
    at = voter[3] + 2
    for row in range(rows):
        out[row] = 0.0
    for feature in range(count):
        gain = numbers[at + count + feature]
        if gain != 0.0:
            x = (work[stack[count - 1 - feature], 0] - numbers[at + feature]) * gain
            if not abs(x) < FAR:
                x = FAR
            start = at + 2 * count + feature * rows
            points = numbers[start : start + rows]
            for row in range(rows):
                out[row] += (points[row] - x) * (points[row] - x)


@portable
def weigh(
    distances: Floats, classes: Ints, weight: float, reach: float, nearest: Floats, evidence: Floats
) -> float:
    """Count each class's `nearest` exemplar against it. Return the voter's familiarity."""
    for label in range(len(nearest)):
        nearest[label] = math.inf
    for row in range(len(distances)):
        nearest[classes[row]] = min(nearest[classes[row]], distances[row])
    least = math.inf
    for label in range(len(nearest)):
        least = min(least, nearest[label])
    familiarity = reach / max(least, reach)
    for label in range(len(nearest)):
        evidence[label] -= weight * familiarity * (nearest[label] - least)
    return familiarity


@portable
def pool(evidence: Matrix, soft: bool, probabilities: Floats) -> int:
    """Add up the views' evidence, as log probabilities or as ballots. Return the winner."""
    winner = 0
    for label in range(len(probabilities)):
        probabilities[label] = 0.0
        for view in range(len(evidence)):
            probabilities[label] += evidence[view, label]
        if probabilities[label] > probabilities[winner]:
            winner = label
    best = probabilities[winner]
    total = 0.0
    for label in range(len(probabilities)):
        if soft:
            probabilities[label] = math.exp(SHARPNESS * (probabilities[label] - best))
        total += probabilities[label]
    for label in range(len(probabilities)):
        probabilities[label] = probabilities[label] / max(total, 1e-300)
    return winner


@portable
def standing_by_majority(strangeness: Floats) -> int:
    """Unknown when most of the views that could be computed find the window strange."""
    strange = 0
    familiar = 0
    for view in range(len(strangeness)):
        if strangeness[view] > 1.0:
            strange += 1
        elif strangeness[view] <= 1.0:
            familiar += 1
    return UNKNOWN if strange > familiar or familiar == 0 else FAMILIAR


@portable
def standing_by_spectrum(
    strangeness: float, level: float, ranges: Floats, winner: int, fault_line: float
) -> int:
    """From the band view's strangeness. `fault_line` is below 0 without the envelope view."""
    if strangeness > FOREIGN and fault_line >= 0.0:
        quietest = math.inf
        for label in range(len(ranges) // 2):
            quietest = min(quietest, ranges[2 * label])
        if level > quietest - STOPPED or fault_line > CLEAR_LINE:
            return OTHER_MACHINE
    usual_level = ranges[2 * winner] - GAIN_SLACK < level < ranges[2 * winner + 1] + GAIN_SLACK
    return FAMILIAR if usual_level and strangeness <= 1.0 else UNKNOWN


@portable
def judge(
    features: Floats,
    plan: Ints,
    numbers: Floats,
    k: int,
    work: Matrix,
    stack: Ints,
    distances: Floats,
    nearest: Floats,
    evidence: Matrix,
    probabilities: Floats,
    strangeness: Floats,
) -> int:
    """Fill in the last three arguments, and return the window's standing.

    With `k` above 0, each view casts one ballot, for the commonest class of its tree's k nearest.
    """
    inputs = len(features)
    for column in range(inputs):
        work[column, 0] = features[column]
    trust_in_trees = 1.0
    fault_line = -1.0
    for view in range(len(strangeness)):
        voter = plan[HEADER + view * RECORD + PLAIN :]
        for label in range(len(nearest)):
            evidence[view, label] = 0.0
        missing = False
        tallest = 0.0
        for node in range(voter[0], voter[1]):
            value = features[plan[node] - FIRST_INPUT]
            missing = missing or math.isnan(value)
            tallest = max(tallest, value)
        strangeness[view] = math.nan
        if missing:
            continue
        own = distances[: voter[2] - voter[1]]
        measure(voter, plan, numbers, work, inputs, stack, own)
        weight = numbers[voter[3]]
        reach = numbers[voter[3] + 1]
        familiarity = weigh(own, plan[voter[1] :], weight, reach, nearest, evidence[view])
        least = math.inf
        for label in range(len(nearest)):
            least = min(least, nearest[label] / numbers[voter[LIMITS] + label])
        strangeness[view] = math.sqrt(least)
        if view == plan[BAND_VIEW]:
            trust_in_trees = familiarity  # they were bred for this machine
        if view == plan[FAULT_VIEW]:
            fault_line = tallest
    for view in range(len(strangeness)):
        if math.isnan(strangeness[view]):
            continue
        voter = plan[HEADER + view * RECORD + EVOLVED :]
        own = distances[: voter[2] - voter[1]]
        measure(voter, plan, numbers, work, inputs, stack, own)
        weight = trust_in_trees * numbers[voter[3]]
        if k > 0:
            evidence[view, majority_class(own, plan[voter[1] :], k, nearest)] = weight
        else:
            weigh(own, plan[voter[1] :], weight, numbers[voter[3] + 1], nearest, evidence[view])
    winner = pool(evidence, k == 0, probabilities)
    if plan[BAND_VIEW] < 0:
        return standing_by_majority(strangeness)
    ranges = numbers[plan[LEVEL_RANGES] : plan[LEVEL_RANGES] + 2 * len(nearest)]
    level = features[plan[LEVEL_COLUMN]]
    return standing_by_spectrum(strangeness[plan[BAND_VIEW]], level, ranges, winner, fault_line)
