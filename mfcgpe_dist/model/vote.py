"""What every vote on one window shares, and the paper's vote by majority.

Each view has two KNNs: `PLAIN` on its features, and `EVOLVED` on its trees' formulas. Once each has
been consulted, `majority_vote` or `weighted_vote` turns their distances into a verdict.
"""

import math
from typing import NamedTuple

from mfcgpe_dist.compiled import Floats, Ints, Matrix, portable
from mfcgpe_dist.gp.knn import majority_class
from mfcgpe_dist.gp.primitives import FIRST_INPUT
from mfcgpe_dist.gp.running import run_tree
from mfcgpe_dist.loops import clear
from mfcgpe_dist.model.reference import Reference, measure, nearest_by_class, strangeness_of
from mfcgpe_dist.model.samples import speed_offset

PLAIN = 0
EVOLVED = 1
KNNS = 2

# What the user said of the machine, where it is not a trained one's number.
UNSTATED = -1
UNTRAINED = -2

# A window's status.
FAMILIAR = 0
MOST_VIEWS_STRANGE = 1
STRANGE = 2
STRANGE_AT_TRAINED_SPEED = 3
OTHER_MACHINE = 4
DISPUTED = 5
UNTRAINED_SIGN = 6
TOO_QUIET = 7
NO_VIEW = 8


class Voter(NamedTuple):
    program: Ints  # constructs its features from the table's columns
    reference: Reference
    neighbours: int  # above 0 it casts a ballot: the commonest class among this many


class Workspace(NamedTuple):
    work: Matrix  # one column: the window's features, then scratch
    stack: Ints
    values: Floats
    distances: Floats


class Rules(NamedTuple):
    """What the vote knows of the model."""

    weights: Matrix  # view, KNN
    limits: Matrix  # view, class
    carries: Ints  # for each view, whether it means the same on another machine
    spectrum_view: int  # or -1, like the next two
    signs_view: int
    healthy: int
    machines: Ints  # of the spectrum view's exemplars
    trained: Matrix  # machine, class: 1 where it has examples. A last row of ones is any other
    speeds: Matrix  # rows of a machine and the log of a speed at which it has examples
    signatures: Matrix  # class, sign: how often its examples showed each
    sign_columns: Ints  # `SIGNS` for each channel
    level_columns: Ints  # one for each channel
    quietest: Floats  # of those levels in training
    transfer: float  # how often the views are right on a machine that they were not trained on


class Tally(NamedTuple):
    """One window's count. The voters fill in `nearest` and `closest`, and the vote the rest."""

    nearest: Matrix  # KNNS * view + KNN, class: squared distances; NaN for a voter that abstains
    closest: Ints  # each voter's nearest exemplar
    evidence: Matrix  # view, class; only differences between classes count
    strangeness: Floats  # for each view
    signs: Floats  # the chance of each, and of none
    by_signs: Floats  # each class's chance if the signs were all there is
    probabilities: Floats


@portable
def load_window(features: Floats, slopes: Floats, centre: float, reach: float, out: Floats) -> None:
    """The features, less what the shaft speed explains of them."""
    offset = speed_offset(features[len(features) - 1], centre, reach)
    for column in range(len(features)):
        out[column] = features[column] - offset * slopes[column]


@portable
def consult(voter: Voter, features: Floats, space: Workspace, nearest: Floats) -> int:
    """Fill in each class's distance from the loaded window, and return the nearest exemplar.

    A ballot puts its class at 0 and all others at 1.
    """
    for node in range(len(voter.program)):
        column = voter.program[node] - FIRST_INPUT
        if column >= 0:
            space.work[column, 0] = features[column]
    count = run_tree(voter.program, space.work, len(features), space.stack)
    for feature in range(count):
        space.values[feature] = space.work[space.stack[count - 1 - feature], 0]
    distances = space.distances[: len(voter.reference.classes)]
    if not measure(voter.reference, space.values[:count], distances):
        nearest[0] = math.nan
        return -1
    closest = nearest_by_class(distances, voter.reference.classes, nearest)
    if voter.neighbours > 0:
        ballot = majority_class(distances, voter.reference.classes, voter.neighbours, nearest)
        for label in range(len(nearest)):
            nearest[label] = 0.0 if label == ballot else 1.0
    return closest


@portable
def normalise(shares: Floats) -> None:
    total = 0.0
    for at in range(len(shares)):
        total += shares[at]
    for at in range(len(shares)):
        shares[at] = shares[at] / total if total > 0.0 else 1.0 / len(shares)


@portable
def find_strangeness(rules: Rules, tally: Tally) -> int:
    """Fill in each view's, and return the status that the majority of them gives."""
    strange = 0
    familiar = 0
    for view in range(len(tally.strangeness)):
        nearest = tally.nearest[KNNS * view + PLAIN]
        tally.strangeness[view] = math.nan
        if not math.isnan(nearest[0]):
            tally.strangeness[view] = strangeness_of(nearest, rules.limits[view])
            strange += tally.strangeness[view] > 1.0
            familiar += tally.strangeness[view] <= 1.0
    if strange + familiar == 0:
        return NO_VIEW
    return MOST_VIEWS_STRANGE if strange > familiar else FAMILIAR


@portable
def majority_vote(rules: Rules, features: Floats, machine: int, tally: Tally) -> int:
    """Each KNN's ballot counts by its weight. Returns the window's status."""
    clear(tally.probabilities)
    for view in range(len(tally.evidence)):
        clear(tally.evidence[view])
        for knn in range(KNNS):
            nearest = tally.nearest[KNNS * view + knn]
            if not math.isnan(nearest[0]):
                ballot = 0
                for label in range(len(nearest)):
                    ballot = label if nearest[label] < nearest[ballot] else ballot
                tally.evidence[view, ballot] += rules.weights[view, knn]
                tally.probabilities[ballot] += rules.weights[view, knn]
    normalise(tally.probabilities)
    return find_strangeness(rules, tally)
