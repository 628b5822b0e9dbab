"""The views' vote on one window. docs/robust.md gives the formulas and their reasons.

Each view has two KNNs: `PLAIN` on its features, and `EVOLVED` on its trees' formulas. Once each has
been consulted, `majority_vote` or `weighted_vote` turns their distances into a verdict.
"""

import math
from typing import NamedTuple

from mfcgpe_dist.compiled import Floats, Ints, Matrix, portable
from mfcgpe_dist.gp.knn import majority_class
from mfcgpe_dist.gp.primitives import FIRST_INPUT
from mfcgpe_dist.gp.running import run_tree
from mfcgpe_dist.model.reference import Reference, measure, nearest_by_class, strangeness_of
from mfcgpe_dist.model.samples import speed_offset
from mfcgpe_dist.views.loops import clear

PLAIN = 0
EVOLVED = 1
KNNS = 2

# What the user said of the machine, where it is not a trained one's number.
UNSTATED = -1
UNTRAINED = -2

# A window's status.
FAMILIAR = 0
MOST_VIEWS_STRANGE = 1
STRANGE_AT_TRAINED_DUTY = 2
STRANGE_AND_DISPUTED = 3
OTHER_MACHINE = 4
UNTRAINED_SIGN = 5
TOO_QUIET = 6
NO_VIEW = 7

SIGNS = 3  # inner, outer and ball; "no sign" comes after them
REACH = 3.0  # the squared distance beyond which only ratios of distances count
HEALTHY_ODDS = 3.0  # of the healthy class against any one fault, before the evidence
SAME_SPEED = 0.01
QUIET = math.log(3.0)
CLEAR = 0.9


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
    duties: Matrix  # rows of a machine and the log of a speed at which it has examples
    signatures: Matrix  # class, sign: how often its examples showed each
    sign_columns: Ints  # `SIGNS` for each channel
    level_columns: Ints  # one for each channel
    quietest: Floats  # of those levels in training
    held_out_accuracy: float  # NaN where no groups were held out


class Tally(NamedTuple):
    """One window's count. The voters fill in `nearest` and `closest`, and the vote the rest."""

    nearest: Matrix  # KNNS * view + KNN, class: squared distances; NaN for a voter that abstains
    closest: Ints  # each voter's nearest exemplar
    evidence: Matrix  # view, class; only differences between classes count
    strangeness: Floats  # for each view
    signs: Floats  # the chance of each, and of none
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
def best_of(values: Floats) -> int:
    best = 0
    for at in range(len(values)):
        if values[at] > values[best]:
            best = at
    return best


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


@portable
def weigh(nearest: Floats, trained: Floats, weight: float, evidence: Floats) -> None:
    """Count against each class how much further it lies than the nearest of the `trained` ones."""
    least = math.inf
    for label in range(len(nearest)):
        if trained[label] > 0.0:
            least = min(least, nearest[label])
    for label in range(len(nearest)):
        evidence[label] -= weight * (nearest[label] - least) / (REACH + least)


@portable
def read_signs(columns: Ints, features: Floats, signs: Floats) -> bool:
    """The chance of each sign, on the channel that shows it best. False if none can be read."""
    clear(signs)
    readable = False
    for at in range(len(columns)):
        if not math.isnan(features[columns[at]]):
            readable = True
            signs[at % SIGNS] = max(signs[at % SIGNS], features[columns[at]])
    signs[SIGNS] = 1.0 - signs[best_of(signs)]
    normalise(signs)
    return readable


@portable
def weighted_vote(rules: Rules, features: Floats, machine: int, tally: Tally) -> int:
    """Fill in the evidence and each class's probability. Returns the window's status."""
    status = find_strangeness(rules, tally)
    readable = read_signs(rules.sign_columns, features, tally.signs)
    anywhere = len(rules.trained) - 1
    here = machine if machine >= 0 else anywhere
    strangeness = math.nan
    if rules.spectrum_view >= 0:
        strangeness = tally.strangeness[rules.spectrum_view]
        if machine == UNSTATED and strangeness >= 0.0:
            here = rules.machines[tally.closest[KNNS * rules.spectrum_view + PLAIN]]
    trained = rules.trained[here]
    odds = tally.probabilities
    clear(odds)
    for view in range(len(tally.evidence)):
        evidence = tally.evidence[view]
        clear(evidence)
        for knn in range(KNNS):
            nearest = tally.nearest[KNNS * view + knn]
            if not math.isnan(nearest[0]):
                weigh(nearest, trained, rules.weights[view, knn], evidence)
        for label in range(len(odds)):
            odds[label] += evidence[label]
    best = -math.inf
    for label in range(len(odds)):
        best = max(best, odds[label]) if trained[label] > 0.0 else best
    for label in range(len(odds)):
        odds[label] = math.exp(odds[label] - best) if trained[label] > 0.0 else 0.3
    normalise(odds)
    doubt = 0.9 if machine == UNTRAINED and readable else 0.005
    for label in range(len(odds)):
        prior = (HEALTHY_ODDS if label == rules.healthy else 1.0) / (len(odds) + HEALTHY_ODDS - 1)
        odds[label] = (1.0 - doubt) * odds[label] + doubt * prior
        if readable:
            likelihood = 0.0
            for sign in range(SIGNS + 1):
                likelihood += tally.signs[sign] * rules.signatures[label, sign]
            odds[label] *= likelihood
    normalise(odds)
    return status
